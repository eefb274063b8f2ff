"""How well Gaussian predictions describe their own errors.

Each function takes the true values, and a mean and an SD for each. The calibration curve C(p) is
the share of values below their predicted quantile p. It is read at `levels`, which by default are
the paper's 20 from 0.001 to 0.999.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import floats


def _measures(
    y: ArrayLike, mean: ArrayLike, sd: ArrayLike, levels: ArrayLike | None
) -> tuple[dict[str, float], list[tuple[float, float]]]:
    columns = [floats(column).ravel() for column in (y, mean, sd)]
    return _native.measures(columns, None if levels is None else np.ravel(levels).tolist())


def scores(
    y: ArrayLike, mean: ArrayLike, sd: ArrayLike, levels: ArrayLike | None = None
) -> dict[str, float]:
    """Every measure, under the name that it has in `runs.parquet`."""
    return _measures(y, mean, sd, levels)[0]


def calibration_mse(
    y: ArrayLike, mean: ArrayLike, sd: ArrayLike, levels: ArrayLike | None = None
) -> float:
    """The mean of (C(p) − p)², which the paper calls ECE."""
    return scores(y, mean, sd, levels)["calibration_mse"]


def calibration_curve(
    y: ArrayLike, mean: ArrayLike, sd: ArrayLike, levels: ArrayLike | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The levels p, and C(p) at each."""
    expected, observed = np.transpose(_measures(y, mean, sd, levels)[1])
    return expected, observed


def sharpness(sd: ArrayLike) -> float:
    """The mean of −½·ln(2πe·σ²). Higher means narrower predictions."""
    return scores(sd, sd, sd)["sharpness"]
