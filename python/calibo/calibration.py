"""How well predictions describe their own errors.

Each function takes the true values, and a mean and an SD for each. For a predictive of another
shape, give `quantiles` in their place: a function that takes an array of levels, and returns a row
for each true value and a column for each level.

The calibration curve C(p) is the share of values below their predicted quantile p. It is read at
`levels`, which by default are the paper's 20 from 0.001 to 0.999.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import floats

Array = NDArray[np.float64]
Quantiles = Callable[[Array], ArrayLike]


def _measures(
    y: ArrayLike,
    mean: ArrayLike | None,
    sd: ArrayLike | None,
    levels: ArrayLike | None,
    quantiles: Quantiles | None,
) -> tuple[dict[str, float], list[tuple[float, float]]]:
    given = [floats(it).ravel() for it in (y, mean, sd) if it is not None]
    if len(given) != (3 if quantiles is None else 1):
        raise _native.InputError("give either `mean` and `sd`, or `quantiles`")
    columns: Any = given
    if quantiles is not None:
        columns = (given[0], lambda at: np.atleast_2d(floats(quantiles(np.array(at)))))
    return _native.measures(columns, None if levels is None else np.ravel(levels).tolist())


def scores(
    y: ArrayLike,
    mean: ArrayLike | None = None,
    sd: ArrayLike | None = None,
    levels: ArrayLike | None = None,
    *,
    quantiles: Quantiles | None = None,
) -> dict[str, float]:
    """Every measure, under the name that it has in `runs.parquet`."""
    return _measures(y, mean, sd, levels, quantiles)[0]


def calibration_mse(
    y: ArrayLike,
    mean: ArrayLike | None = None,
    sd: ArrayLike | None = None,
    levels: ArrayLike | None = None,
    *,
    quantiles: Quantiles | None = None,
) -> float:
    """The mean of (C(p) − p)², which the paper calls ECE."""
    return scores(y, mean, sd, levels, quantiles=quantiles)["calibration_mse"]


def calibration_curve(
    y: ArrayLike,
    mean: ArrayLike | None = None,
    sd: ArrayLike | None = None,
    levels: ArrayLike | None = None,
    *,
    quantiles: Quantiles | None = None,
) -> tuple[Array, Array]:
    """The levels p, and C(p) at each."""
    expected, observed = np.transpose(_measures(y, mean, sd, levels, quantiles)[1])
    return expected, observed


def sharpness(sd: ArrayLike) -> float:
    """The mean of −½·ln(2πe·σ²). Higher means narrower predictions."""
    return scores(sd, sd, sd)["sharpness"]
