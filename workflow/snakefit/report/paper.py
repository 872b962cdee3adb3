"""For a manuscript: models side by side in Markdown and LaTeX, and a methods paragraph."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from snakefit.errors import counted, listing
from snakefit.inference.schemas import Coefficient
from snakefit.report import prose
from snakefit.report.overview import Overview, StudyOverview
from snakefit.report.rounding import fixed, number, within

_MODELS_PER_TABLE = 4
_NOTE = "Standard errors (posterior sds for Bayesian fits) are in brackets; penalised fits have none. "
_NOTE += "* p < 0.05, ** p < 0.01, *** p < 0.001."
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}",
    "−": "$-$", "∞": r"$\infty$", "λ": r"$\lambda$", "€": r"\texteuro{}",
}  # fmt: skip


@dataclass
class _Comparison:
    caption: str
    header: list[str]
    terms: list[list[str]]
    figures: list[list[str]]


def _comparisons(study: StudyOverview) -> Iterator[_Comparison]:
    for contest in study.contests:
        names = [row.experiment for row in contest.standings if row.experiment in study.experiments and row.variant]
        for start in range(0, len(names), _MODELS_PER_TABLE):
            models = [study.experiments[name] for name in names[start : start + _MODELS_PER_TABLE]]
            cells = [{row.term: _estimate(row) for row in model.rows("coefficients")} for model in models]
            terms = dict.fromkeys(term for column in cells for term in column)
            figures = {
                "Left side": [model.left_side for model in models],
                "Method": [model.shown.settings.method.replace("_", " ").replace("ols", "OLS") for model in models],
                "Rows": [number(model.summary.n) for model in models],
                "R²": [fixed(model.summary.r2) for model in models],
                "AIC, original scale": [fixed(model.summary.aic_original_scale, 1) for model in models],
                "Validation MSE": [within(model.summary.cv_mse, model.summary.cv_mse_se) for model in models],
            }
            yield _Comparison(
                f"Models of {contest.target} in {contest.dataset}",
                ["", *(model.plan.name for model in models)],
                [[prose.term(term), *(column.get(term, "") for column in cells)] for term in terms],
                [[name, *values] for name, values in figures.items()],
            )


def _estimate(row: Coefficient) -> str:
    stars = "*" * sum(row.p_value < level for level in (0.05, 0.01, 0.001))
    error = within(row.std_error, row.std_error)
    return within(row.estimate, row.std_error) + stars + (f" ({error})" if error else "")


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~^$&#])", r"\\\1", " ".join(text.split()))


def markdown(study: StudyOverview) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(map(_markdown_text, cells)) + " |"

    blocks = []
    for table in _comparisons(study):
        rule = "|:--|" + "--:|" * (len(table.header) - 1)
        lines = [line(table.header), rule, *map(line, table.terms + table.figures)]
        blocks += [f"## {_markdown_text(table.caption)}", "\n".join(lines), _markdown_text(_NOTE)]
    return "\n\n".join(blocks) + "\n"


def _latex_text(text: str) -> str:
    """pdfLaTeX knows only Latin letters, so any other character is written as its code point."""

    def escaped(character: str) -> str:
        known = " " <= character <= "~" or ("¡" <= character <= "ž" and character not in "ĦħĸĿŀŉŦŧ\xad")
        plain = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
        return _LATEX.get(character) or (
            character if known else plain if plain.isalnum() else f"(U+{ord(character):04X})"
        )

    return "".join(map(escaped, " ".join(text.split())))


def latex(study: StudyOverview) -> str:
    """A whole document, from which each table can be copied."""

    def lines(*rows: list[str]) -> list[str]:
        return [" & ".join(map(_latex_text, row)) + r" \\" for row in rows]

    body = []
    for table in _comparisons(study):
        body += [
            rf"\begin{{longtable}}{{l{'r' * (len(table.header) - 1)}}}",
            rf"\caption{{{_latex_text(table.caption)}}} \\",
            r"\toprule",
            *lines(table.header),
            r"\midrule",
            *lines(*table.terms),
            r"\midrule",
            *lines(*table.figures),
            r"\bottomrule",
            r"\end{longtable}",
            "",
        ]
    preamble = [r"\documentclass{article}", r"\usepackage[T1]{fontenc}", r"\usepackage{booktabs,longtable}"]
    preamble += [r"\usepackage[landscape,margin=15mm]{geometry}", r"\begin{document}", r"\small"]
    return "\n".join([*preamble, *body, _latex_text(_NOTE), r"\end{document}", ""])


def methods(study: StudyOverview) -> str:
    return "\n\n".join(map(_markdown_text, methods_paragraphs(study))) + "\n"


def methods_paragraphs(study: StudyOverview) -> list[str]:
    paragraphs = []
    for name, dataset in study.manifest.datasets.items():
        total, *left_out, kept, _ = study.datasets[name].flow
        reasons = listing(f"{step.rows:,} ({step.step.removeprefix('left out: ')})" for step in left_out)
        sentences = [
            f"Dataset {name} comes from {dataset.path}, which has {counted(total.rows, 'row')}"
            + (f"; we left out {reasons}, and kept {kept.rows:,}." if left_out else "."),
            f"We estimated prediction error by {prose.validation(dataset.validation)}.",
            *(_model_sentences(overview) for overview in study.experiments.values() if overview.plan.dataset == name),
        ]
        paragraphs.append(" ".join(sentences))
    versions = study.manifest.versions
    closing = (
        "Each model used the rows complete in its own columns. Outlier removal, scaling and the choice of any "
        "penalty, prior or variant were repeated within every training set, and all held-out rows were scored in the "
        "target's own units, undoing a transform by Duan's smearing. Models were compared on their common rows by "
        "paired differences across folds, with Nadeau and Bengio's variance correction. Analyses used snakefit with "
        f"Python {versions['python']}, NumPy {versions['numpy']} and SciPy {versions['scipy']}."
    )
    return [*paragraphs, closing]


def _model_sentences(overview: Overview) -> str:
    settings, summary = overview.shown.settings, overview.summary
    text = f"Model {overview.plan.name}, {settings.formula}, was fitted by {prose.method(settings, summary.lambda_)}"
    text += f" to {counted(summary.n, 'row')}"
    if (rule := settings.outlier_rule).rule != "keep":
        text += f" after one pass of the {rule.rule} rule at {rule.cutoff:g} removed {summary.removed:,}"
    text += f"; its standard errors are {prose.errors(settings)}." if settings.method == "ols" else "."
    chosen = ["λ"] * (settings.penalized and not isinstance(settings.lambda_, float))
    chosen += [f"the variant, out of {len(overview.plan.variants)},"] * (len(overview.plan.variants) > 1)
    rule_name = "the one-standard-error rule" if settings.select == "one_se" else "the lowest validation error"
    return f"{text} We chose {listing(chosen)} by {rule_name}." if chosen else text
