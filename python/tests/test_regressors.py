import json
import pickle
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import calibo

ROOT = Path(__file__).parents[2]
MODELS = ["GaussianProcess", "DeepEnsemble", "RandomForest", "BNN", "BNNSmall"]


@pytest.mark.parametrize("name", MODELS)
def test_it_passes_scikit_learns_checks(name):
    check_estimator(getattr(calibo, name)())


@pytest.mark.parametrize("name", MODELS)
def test_predictions_are_in_the_objectives_units_and_survive_a_pickle(name):
    x = np.random.default_rng(0).uniform(100, 200, (80, 2))
    y = 5000 + 30 * x[:, 0]
    model = getattr(calibo, name)().fit(x[:60], y[:60])
    mean, sd = model.predict(x[60:], return_std=True)
    assert np.abs(mean - y[60:]).mean() < 0.2 * y.std() and 0 < np.median(sd) < y.std()
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(x[60:]), mean)


def test_a_bad_setting_names_its_cure():
    with pytest.raises(calibo.InputError, match="did you mean `kernel`"):
        calibo.GaussianProcess(settings={"kernal": "rbf"}).fit([[0], [1]], [0, 1])


def test_other_threads_run_during_a_fit():
    x = np.random.default_rng(0).random((400, 3))
    fit = threading.Thread(target=calibo.BNN(settings={"epochs": 4000}).fit, args=(x, x[:, 0]))
    fit.start()
    turns = 0
    while fit.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 10


def test_the_measures_match_uncertainty_toolbox():
    table = pd.read_csv(ROOT / "examples/predictions.csv")
    expected = json.loads((ROOT / "tests/golden/predictions.json").read_text())
    columns = table["truth"], table["mean"], table["sd"]
    scores = calibo.scores(*columns)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-9)
    levels, shares = calibo.calibration_curve(*columns)
    assert calibo.calibration_mse(*columns) == pytest.approx(np.mean((shares - levels) ** 2))
    assert calibo.sharpness([1]) == pytest.approx(-0.5 * np.log(2 * np.pi * np.e))
    with pytest.raises(ValueError, match="index 1"):
        calibo.calibration_mse([0, 1], [0, 1], [1, 0])
