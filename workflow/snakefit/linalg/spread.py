"""How the size of errors changes along the predictions."""

import numpy as np

from snakefit.arrays import Floats, Integers

_ROWS_FOR_A_SCALE, _MOST_SCALES = 30, 16
# No part of the range is taken to be more exact than this share of the mean error.
_SMALLEST_SCALE = 0.02
# Beyond the outermost bin, the scale grows by at most this factor.
_MOST_GROWTH = 5


def bins_of(n_rows: int) -> list[Integers]:
    return np.array_split(np.arange(n_rows), np.clip(n_rows // _ROWS_FOR_A_SCALE, 1, _MOST_SCALES))


def scale_curve(centre: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The typical size of the errors along the sorted predictions, continued to their ends where it grows."""
    bins = bins_of(len(errors))
    knots = np.array([np.median(centre[rows]) for rows in bins])
    scales = np.array([_typical_size(errors[rows]) for rows in bins])
    scales = np.maximum(scales, _SMALLEST_SCALE * scales.mean() + np.finfo(float).tiny)
    if len(bins) < 3:
        return knots, scales
    scales[1:-1] = scales[:-2] ** 0.25 * scales[1:-1] ** 0.5 * scales[2:] ** 0.25

    def continued(end: int, inner: int) -> float:
        steps = (centre[end] - knots[end]) / (knots[end] - knots[inner]) if knots[end] != knots[inner] else 0.0
        return float(
            np.clip(scales[end] + steps * (scales[end] - scales[inner]), scales[end], _MOST_GROWTH * scales[end])
        )

    return np.array([centre[0], *knots, centre[-1]]), np.array([continued(0, 2), *scales, continued(-1, -3)])


def _typical_size(errors: Floats) -> float:
    """The mean size, in which one absurd error counts as a merely large one."""
    sizes = np.abs(errors)
    return float(np.minimum(sizes, 2 * np.quantile(sizes, 0.95, method="lower")).mean())
