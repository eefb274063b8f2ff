"""An acquisition: a confidence bound whose weight of exploration falls with the step."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def cooling_bound(mean: Array, sd: Array, step: int, start: float) -> Array:
    """Lower values of the objective are better, and the highest score is picked."""
    weight: float = start / step**0.5
    return weight * sd - mean
