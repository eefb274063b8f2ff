"""Adaptive conformal inference (Gibbs and Candès 2021), run at every quantile level.

Deshpande, Marx and Kuleshov (2024) proposed such online recalibration for Bayesian optimisation.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def adapt(levels: Array, pit: Array, rate: float) -> Array:
    """Lowers a level when a pick fell below its quantile, and otherwise raises it."""
    moved = levels.copy()
    for probability in pit:
        moved += rate * (levels - (probability <= moved))
    return moved
