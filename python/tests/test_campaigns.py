"""Saving a campaign, telling it much at once, a user's own objects, and bad input."""

import copy
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import BayesianRidge, LinearRegression

import calibo

SQUARE = {"a": (0.0, 1.0), "b": (0.0, 1.0)}


def bowl(point):
    return (point["a"] - 0.3) ** 2 + (point["b"] - 0.3) ** 2


def run(optimizer, count, measure=bowl):
    for _ in range(count):
        point = optimizer.ask()
        optimizer.tell(point, measure(point))
    return optimizer


def grid():
    steps = np.linspace(0, 1, 6)
    return pd.DataFrame([{"a": a, "b": b} for a in steps for b in steps])


def test_a_pickle_and_a_frame_of_the_history_go_on_as_the_original_does():
    optimizer = run(calibo.Optimizer(SQUARE, direction="minimize"), 25)
    told = calibo.Optimizer(SQUARE, direction="minimize")
    told.tell(optimizer.history())
    assert told.ask(2) == copy.deepcopy(optimizer).ask(2)
    optimizer.fail(optimizer.ask())
    optimizer.ask(2)
    restored = pickle.loads(pickle.dumps(optimizer))
    assert list(restored.history().index[-4:]) == ["measured", "failed", "pending", "pending"]
    assert restored.ask(3) == optimizer.ask(3)


def test_a_frame_is_told_whole_or_not_at_all():
    optimizer, frame = calibo.Optimizer(SQUARE, direction="minimize"), grid()
    values = bowl(frame)
    with pytest.raises(calibo.InputError, match="position 7.*`objective` is NaN"):
        optimizer.tell(frame, values.mask(frame.index == 7))
    with pytest.raises(calibo.InputError, match="36 points, but 35 results"):
        optimizer.tell(frame, values[1:])
    assert optimizer.history().empty and optimizer.best() == []
    optimizer.tell(frame, values)
    assert optimizer.best()[0][1]["objective"] == values.min()


def test_a_frames_result_column_is_no_input():
    frame = grid()
    frame["loss"] = bowl(frame).where(frame.index % 3 == 0)
    with pytest.raises(calibo.InputError, match="objective='loss'"):
        calibo.Optimizer(frame, direction="minimize")
    optimizer = calibo.Optimizer(frame, direction="minimize", objective="loss")
    assert len(optimizer.history()) == 12 and set(optimizer.ask()) == {"a", "b"}


def test_costs_noise_and_fidelities_steer_the_picks():
    for is_dear in (grid()["a"] > 0.5, grid()["a"] < 0.5):
        frame = grid().assign(price=np.where(is_dear, 1e6, 1.0))
        optimizer = calibo.Optimizer(frame, direction="maximize", cost="price")
        optimizer.tell(frame.loc[[0, 2, 30, 32]], [0, 1, 0, 1])
        assert optimizer.ask()["price"] == 1

    frame = grid().assign(sd=np.where(np.arange(36) == 14, 100.0, 0.01))
    optimizer = calibo.Optimizer(frame, direction="minimize", noise="sd")
    optimizer.tell(frame, bowl(frame) + 30 * (frame["sd"] > 1))
    assert abs(optimizer.predict(frame[14:15])[0][0] - bowl(frame.loc[14])) < 0.1

    optimizer = calibo.Optimizer(grid(), direction="minimize", fidelity="b")
    optimizer.tell(grid()[::5], bowl(grid()[::5]))
    assert optimizer.best()[0][0]["b"] == 1


def test_the_level_set_is_the_rows_above_the_threshold():
    optimizer = run(calibo.Optimizer(grid(), threshold=0.9), 15, lambda own: own["a"] + own["b"])
    assert optimizer.level_set().equals(grid().query("a + b > 0.9"))


def test_a_stopped_experiment_teaches_but_is_never_the_best():
    optimizer = calibo.Optimizer({"a": (0.0, 1.0)}, direction="maximize")
    for a in (0.1, 0.2, 0.3):
        optimizer.report({"a": a}, {1: 5 - a})
        optimizer.tell({"a": a}, 9 - a)
    optimizer.report({"a": 0.9}, {1: 4.1})
    optimizer.stop({"a": 0.9})
    assert optimizer.quantiles({"a": 0.9}, [0.5])[0, 0] == pytest.approx(8.1, abs=0.05)
    assert optimizer.best() == [({"a": 0.1}, {"objective": 8.9})]


def test_a_users_surrogate_and_acquisition_choose():
    def slope(point):
        return point["a"] - point["b"]

    def fit(x, y):
        return BayesianRidge().fit(x, y)

    for surrogate in (BayesianRidge(), fit):
        options = {"surrogate": surrogate, "method": lambda mean: -mean}
        optimizer = run(
            calibo.Optimizer(grid(), direction="minimize", start=4, **options), 5, slope
        )
        assert optimizer.best()[0][0] == {"a": 0, "b": 1}
    for options, error, words in [
        ({"method": lambda mean: 1 / 0}, ZeroDivisionError, "division"),
        ({"method": lambda mean: mean[:2]}, calibo.InputError, "acquisition's scores"),
        ({"method": lambda mu: mu}, calibo.InputError, "takes `mu`"),
        ({"surrogate": LinearRegression()}, calibo.InputError, "predicts no SDs"),
    ]:
        optimizer = run(calibo.Optimizer(SQUARE, direction="minimize", **options), 3)
        with pytest.raises(error, match=words):
            optimizer.ask(2)
        assert list(optimizer.history().index) == ["measured"] * 3


def test_a_users_quantiles_and_the_history_reach_the_optimiser():
    class Skewed:
        def __init__(self, y):
            self.least = y.min()

        def quantiles(self, x, levels):
            return np.tile(self.least - np.log1p(-levels), (len(x), 1))

    def farthest(x, observed_x):
        return np.linalg.norm(x[:, None] - observed_x, axis=2).min(axis=1)

    optimizer = calibo.Optimizer(
        grid(), direction="minimize", surrogate=lambda y: Skewed(y), method=farthest
    )
    optimizer.tell(grid()[:2], [4.0, 6.0])
    assert optimizer.ask() == {"a": 1, "b": 1}
    assert np.allclose(optimizer.quantiles(grid()[:1], [0.5, 0.9]), 4 + np.log([2, 10]))


def test_a_misspelt_or_missing_name_is_an_error():
    with pytest.raises(calibo.InputError, match="did you mean `a`"):
        calibo.Optimizer(SQUARE, direction="minimize", require="A <= 0.5")
    optimizer = calibo.Optimizer(SQUARE, direction="minimize", require="purity >= 95")
    point = optimizer.ask()
    for at, result, words in [
        (point, 1.0, "`purity` is missing"),
        (point, {"purity": 96}, "`objective` is missing"),
        (point, {"objective": 1, "purty": 96}, "did you mean `purity`"),
        ({**point, "c": 1}, {"objective": 1, "purity": 96}, "`c` is not an input"),
    ]:
        with pytest.raises(calibo.InputError, match=words):
            optimizer.tell(at, result)
    optimizer.tell(point, {"objective": 1, "purity": None})


def test_a_huge_range_is_not_walked():
    assert 0 <= calibo.Optimizer({"n": range(2**50)}, direction="minimize").ask()["n"] < 2**50


def test_a_record_arrays_column_is_read_rightly():
    x = np.linspace(0, 1, 20)
    records = pd.DataFrame({"x": x, "id": np.arange(20, dtype="int32")}).to_records(index=False)
    packed, plain = records["x"][:, None], x[:, None]
    model = calibo.GaussianProcess().fit(packed, records["x"])
    assert np.allclose(model.predict(packed), x, atol=0.01)
    assert (calibo.Problem("Ackley", 1)(packed) == calibo.Problem("Ackley", 1)(plain)).all()
    assert calibo.scores(records["x"], x, x + 1) == calibo.scores(x, x, x + 1)


def test_numpy_settings_work_and_a_failed_refit_leaves_no_model():
    x = np.linspace(0, 1, 20)[:, None]
    model = calibo.BNNSmall(settings={"epochs": np.int64(10)}).fit(x, x[:, 0])
    with pytest.raises(ValueError, match="epoch"):
        model.set_params(settings={"epoch": 1}).fit(x, x[:, 0])
    with pytest.raises(ValueError, match="not fitted"):
        pickle.loads(pickle.dumps(model)).predict(x)


def test_ctrl_c_ends_a_fit_that_would_take_hours():
    script = """
import calibo, numpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
x, model = numpy.random.rand(2000, 5), calibo.BNN(settings={"epochs": 10**5})
print(flush=True)
model.fit(x, x[:, 0])"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()
