"""Names for the array types."""

from typing import TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray
Integers: TypeAlias = np.ndarray
Mask: TypeAlias = np.ndarray
