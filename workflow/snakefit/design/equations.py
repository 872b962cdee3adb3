"""A weighted sum of a design's columns, as text."""

import numpy as np

from snakefit.arrays import Floats

_MOST_TERMS = 12


def linear_combination(weights: Floats, names: list[str], digits: int = 6) -> str:
    used = np.flatnonzero(weights)
    text = ""
    for column in used[:_MOST_TERMS]:
        size, name = f"{abs(weights[column]):.{digits}g}", names[column]
        size = f"{float(size):.0f}" if 1000 < float(size) < 1e9 and "e" in size else size
        term = size if name == "Intercept" else name if size == "1" else f"{size}·{name}"
        text += f" {'−' if weights[column] < 0 else '+'} {term}"
    text = text[3:] if text.startswith(" +") else "−" + text[3:] if text else "0"
    return text + " + …" * (len(used) > _MOST_TERMS)
