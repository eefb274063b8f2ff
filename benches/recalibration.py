"""Writes tests/golden/recalibration.json: the published recalibration, in a few lines of NumPy.

The model predicts the mean and SD of the rows that it was fitted to, at every point.
"""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import KFold

from measure import ROOT


def recalibrated(y: NDArray[Any], mean: float, sd: float, factor: float = 1) -> list[float]:
    folds = KFold(10).split(y)
    q = np.concatenate(
        [norm.cdf(y[held], y[kept].mean(), factor * y[kept].std()) for kept, held in folds]
    )
    shares = [(q < value).mean() for value in q]
    z = np.linspace(-3, 3, 100)
    masses = np.diff(IsotonicRegression(out_of_bounds="clip").fit(q, shares).predict(norm.cdf(z)))
    values = mean + sd * z[1:]
    first, second = masses @ values, masses @ values**2
    return [first, np.sqrt(second - first**2)]


if __name__ == "__main__":
    y = (2 + 0.3 * np.random.default_rng(0).standard_t(3, 23)).round(4)
    last_fold = y[:-2]
    expected = {
        "y": y.tolist(),
        "scored": recalibrated(y[:-1], y.mean(), y.std()),
        "picked_by_last_fold": recalibrated(y, last_fold.mean(), np.sqrt(last_fold.std())),
        "picked_by_whole": recalibrated(y, y.mean(), np.sqrt(y.std())),
        # With a narrow model, many quantiles lie within 1e-15 of 0 or 1.
        "first_of_a_narrow_model": recalibrated(y, last_fold.mean(), 0.05 * last_fold.std(), 0.05),
    }
    (ROOT / "tests/golden/recalibration.json").write_text(json.dumps(expected) + "\n")
