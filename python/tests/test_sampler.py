import pickle

import optuna
import pytest
from optuna.testing import pytest_samplers as checks

import calibo


class TestOptunasChecks(
    checks.BasicSamplerTestCase,
    checks.RelativeSamplerTestCase,
    checks.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: calibo.optuna.Sampler(n_startup_trials=0)


def objective(trial):
    x = trial.suggest_float("x", -5, 5)
    layers = trial.suggest_int("layers", 1, 64, log=True)
    if trial.suggest_categorical("kind", [None, 3, "wide"]) == 3:
        return float("inf")
    return (x - 1) ** 2 + abs(layers - 8) / 8


def study_of(function, trials, **options):
    study = optuna.create_study(sampler=calibo.optuna.Sampler(seed=0))
    study.optimize(function, n_trials=trials, **options)
    return study


def test_it_finds_the_minimum_avoids_failures_and_repeats_itself():
    study = study_of(objective, 40)
    assert study.best_value < 0.3
    assert sum(trial.params["kind"] == 3 for trial in study.trials[20:]) <= 2
    assert study_of(objective, 40).best_params == study.best_params
    restored = pickle.loads(pickle.dumps(study))
    restored.optimize(objective, n_trials=6, n_jobs=3)
    assert len({tuple(trial.params.values()) for trial in restored.trials}) == 46


def test_it_keeps_to_a_trials_constraint():
    def constrained(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("heat", x - 0.6)
        return -x

    assert 0.58 < study_of(constrained, 15).best_params["x"] <= 0.6
