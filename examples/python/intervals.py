"""A metric: how often the central 90% interval holds."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def coverage(y: Array, mean: Array, sd: Array) -> float:
    return float(np.mean(np.abs(y - mean) <= 1.645 * sd))
