"""Pieces that the messages share."""

from snakefit.arrays import Integers
from snakefit.checks.schemas import Finding
from snakefit.errors import listing
from snakefit.validation.variant import Variant

ALPHA = 0.005
"""How sure a test must be before it makes a finding."""


def warning(code: str, *sentences: str) -> Finding:
    return Finding(code, "warning", " ".join(sentences))


def note(code: str, *sentences: str) -> Finding:
    return Finding(code, "info", " ".join(sentences))


def named_rows(variant: Variant, positions: Integers) -> str:
    return f"row{'s' * (len(positions) > 1)} {listing(variant.problem.rows[positions] + 1)}"


def exclude_line(variant: Variant, positions: Integers) -> str:
    return f"`exclude: {(variant.problem.rows[positions[:20]] + 1).tolist()}`"


def p_is(value: float) -> str:
    return f"p = {value:.2g}" if value > 1e-300 else "p < 1e-300"
