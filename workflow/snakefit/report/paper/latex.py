"""Tables as LaTeX, with booktabs."""

import unicodedata

from snakefit.report.paper.regression import RegressionTable, Row, printable

# A float cannot break across pages, and about this many rows fill one.
_ROWS_PER_PAGE = 44
# As a share of the line.
_MODEL_WIDTH = 0.13
_ESCAPES = str.maketrans({character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}",
    "−": "$-$", "×": r"$\times$", "∞": r"$\infty$", "≤": r"$\leq$", "≥": r"$\geq$", "λ": r"$\lambda$",
})  # fmt: skip
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=20mm]{geometry}
\usepackage{booktabs,graphicx,longtable}
"""
# Only LuaLaTeX can borrow each letter from whichever installed font has it.
_OTHER_SCRIPTS = r"""\usepackage{iftex}
\ifLuaTeX
  \usepackage{fontspec}
  \def\fallbacks{}
  \makeatletter
  \@for\face:={Noto Serif,DejaVu Serif,Times New Roman,Noto Serif CJK SC,Songti SC,SimSun,Droid Sans Fallback,%
    DejaVu Sans}\do{\IfFontExistsTF{\face}{\edef\fallbacks{\fallbacks"\face:mode=node;",}}{}}
  \makeatother
  \directlua{luaotfload.add_fallback("scripts", {\fallbacks})}
  \setmainfont{Latin Modern Roman}[RawFeature={fallback=scripts}]
\fi
\ifPDFTeX
  \usepackage[T1]{fontenc}
"""


def document(tables: list[RegressionTable]) -> str:
    body = "\n".join(map(fragment, tables))
    preamble = _PREAMBLE + "\\usepackage[T1]{fontenc}\n"
    if foreign := sorted(character for character in set(body) if not _is_latin(character)):
        stand_ins = "".join(f"  \\DeclareUnicodeCharacter{{{ord(c):04X}}}{{{_stand_in(c)}}}\n" for c in foreign)
        preamble = f"% !TEX program = lualatex\n{_PREAMBLE}{_OTHER_SCRIPTS}{stand_ins}\\fi\n"
    return f"{preamble}\\begin{{document}}\n\n{body}\n\\end{{document}}\n"


def fragment(table: RegressionTable) -> str:
    """For a manuscript to input. It needs booktabs, graphicx and longtable."""
    models = "c" * (len(table.header[0]) - 1)
    caption = rf"\caption{{{_escaped(table.title)}}}" + (rf"\label{{tab:{table.file_name}}}" if table.name else "")
    head = [r"\toprule", *map(_line, table.header), r"\midrule"]
    body = [*map(_line, table.estimates), r"\midrule", *map(_line, table.facts), r"\bottomrule"]
    note = rf"\par\smallskip{{\footnotesize {_escaped(table.note)}\par}}"
    if len(head) + len(body) > _ROWS_PER_PAGE:
        width = max(0.9 - _MODEL_WIDTH * len(models), 2 * _MODEL_WIDTH)
        opening = rf"{{\footnotesize\begin{{longtable}}{{p{{{width:.2f}\linewidth}}{models}}}"
        lines = [
            opening,
            caption + r"\\",
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            *body,
            r"\end{longtable}}",
            note,
        ]
    else:
        shrink_to_fit = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        tabular = [rf"\begin{{tabular}}{{l{models}}}", *head, *body, r"\end{tabular}}"]
        lines = [r"\begin{table}[!htbp]", r"\centering", caption, r"\smallskip", shrink_to_fit, *tabular, note]
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _line(row: Row) -> str:
    cells = (_escaped(cell.text) + (rf"\rlap{{$^{{{cell.stars}}}$}}" if cell.stars else "") for cell in row)
    return " & ".join(cells) + r" \\"


def _escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _is_latin(character: str) -> bool:
    """Whether pdfLaTeX has it in the T1 encoding."""
    return character <= "~" or character in "€–—‘’“”…‰" or ("¡" <= character <= "ž" and character not in "ĦħĸĿŀŉŦŧ")


def _stand_in(character: str) -> str:
    """What pdfLaTeX prints for a letter that it lacks: the letter without its accent, or else its code point."""
    plain = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return plain if plain.isalnum() else f"(U+{ord(character):04X})"
