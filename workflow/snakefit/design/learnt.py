"""A basis that a method builds from its training rows."""

import msgspec

from snakefit.arrays import Floats, Mask
from snakefit.data.evaluate import Reader
from snakefit.design.target import Target


class LearntBasis(msgspec.Struct):
    """`target` is the left side that was fitted. Its `original` is the formula's."""

    target: Target

    def linear(self, read: Reader, n_rows: int) -> Floats:
        """The fit on the scale of `target.expr`."""
        raise NotImplementedError

    def variance(self, read: Reader, n_rows: int, root: Floats) -> Floats:
        """‖x · root‖² for each row x of the basis."""
        raise NotImplementedError

    def contributions(self, read: Reader, n_rows: int) -> dict[str, Floats]:
        """Each table column's part of the fit, with a training mean of zero."""
        raise NotImplementedError

    def outside(self, read: Reader, n_rows: int) -> Mask:
        """Which rows have a number outside the training range."""
        raise NotImplementedError

    def unseen(self, read: Reader, n_rows: int) -> Mask:
        """Which rows have a level that the training rows lack."""
        raise NotImplementedError
