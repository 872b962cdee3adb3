"""Whether the prediction intervals hold their level on held-out rows."""

from collections.abc import Sequence

from scipy.special import bdtr, bdtrc

from snakefit.checks import remedies
from snakefit.checks.finding import ALPHA, Check, finding
from snakefit.checks.residuals import Residuals
from snakefit.validation.schemas import Coverage

# As multiples of the share that should miss: at a level of 95%, under 92.5% or over 98%, and in a part under 90%.
_TOO_MANY, _TOO_FEW, _TOO_MANY_IN_PART = 1.5, 0.4, 2.0
# With fewer misses expected, even intervals that miss three times too often would pass.
_FEWEST_MISSES = 2


def coverage(residuals: Residuals, rows: Sequence[Coverage]) -> Check:
    """`rows` are the whole's, and then the parts'."""
    variant = residuals.variant
    if residuals.binary or not rows:
        return Check(obstacle="binary" if residuals.binary else "no_intervals")
    whole, *parts = rows
    off = [whole] if _too_narrow(whole, _TOO_MANY, ALPHA) or _too_wide(whole) else []
    off = off or [part for part in parts if _too_narrow(part, _TOO_MANY_IN_PART, ALPHA / len(parts))]
    if not off:
        return Check(obstacle="few_rows" if whole.n * (1 - whole.nominal) < _FEWEST_MISSES else None)
    worst = max(off, key=lambda row: (row.quarter is not None, (row.nominal - row.coverage) * row.n))
    # No interval promises its level within each level of a category.
    by_level = worst.column and not worst.quarter
    found = finding(
        "miscalibrated",
        worst.coverage < worst.nominal and not (variant.settings.focus or by_level),
        None if variant.settings.focus else remedies.calibrate(variant),
        nominal=worst.nominal,
        coverage=worst.coverage,
        n=worst.n,
        part=(worst.column, worst.level) if by_level else None,
        quarter=worst.quarter,
    )
    return Check([found])


def _too_narrow(row: Coverage, multiple: float, alpha: float) -> bool:
    chance = bdtr(round(row.coverage * row.n), row.n, row.nominal)
    return 1 - row.coverage > multiple * (1 - row.nominal) and chance < alpha


def _too_wide(row: Coverage) -> bool:
    chance = bdtrc(round(row.coverage * row.n) - 1, row.n, row.nominal)
    return 1 - row.coverage < _TOO_FEW * (1 - row.nominal) and chance < ALPHA
