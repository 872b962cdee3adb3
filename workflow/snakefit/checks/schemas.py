"""The rows of this layer's tables. NaN and None are written as empty cells."""

from math import nan

from msgspec import Struct


class Test(Struct):
    test: str
    statistic: float = nan
    p_value: float = nan
