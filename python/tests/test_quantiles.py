import numpy as np
import pytest
from scipy import stats

import calibo

MEDIANS = np.linspace(0.5, 2, 5000)[:, None]
TRUTH = stats.lognorm(1, scale=MEDIANS)
Y = TRUTH.rvs(random_state=0)


def test_a_perfect_log_normal_is_calibrated_only_by_its_quantiles():
    # A perfect model stays below 1e-4 on 95% of test sets of this size.
    assert calibo.calibration_mse(Y, quantiles=TRUTH.ppf) < 1e-4
    assert calibo.calibration_mse(Y, TRUTH.mean(), TRUTH.std()) > 0.01
    density = calibo.scores(Y, quantiles=TRUTH.ppf)["log_density"]
    assert density == pytest.approx(TRUTH.logpdf(Y).mean(), rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"quantiles": lambda levels: TRUTH.ppf(levels).T}, "have the shape"),
        ({"quantiles": TRUTH.isf}, "fall or are not finite"),
        ({"quantiles": TRUTH.ppf, "mean": Y}, "give either"),
        ({}, "give either"),
    ],
)
def test_faulty_quantiles_are_refused(arguments, words):
    with pytest.raises(calibo.InputError, match=words):
        calibo.scores(Y, **arguments)
