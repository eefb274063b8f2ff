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


def bowl(trial):
    return (trial.suggest_float("a", -5, 5) - 1) ** 2 + (trial.suggest_float("b", -5, 5) + 2) ** 2


def test_pruned_trials_teach_and_are_not_repeated():
    def pruned(trial):
        loss = bowl(trial)
        for epoch in range(5):
            trial.report(loss + 5 / (epoch + 1), epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    def unreported(trial):
        if (loss := bowl(trial)) > 20:
            raise optuna.TrialPruned
        return loss

    for function in (pruned, unreported):
        study = study_of(function, 50)
        assert len({tuple(trial.params.values()) for trial in study.trials}) == 50
        assert study.best_value < 1e-4


def test_it_leaves_where_trials_fail_early_or_break_a_constraint_infinitely():
    def early(trial):
        if (x := trial.suggest_float("x", 0, 1)) > 0.7:
            raise MemoryError
        return (trial.suggest_float("y", 0, 1) - 0.3) ** 2 - x

    def infinite(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("c", float("inf") if x > 0.7 else -1.0)
        return -x

    for function in (early, infinite):
        study = study_of(function, 40, catch=MemoryError)
        assert sum(trial.params["x"] > 0.8 for trial in study.trials) <= 6
        assert sum(trial.params["x"] > 0.7 for trial in study.trials) <= 20
        assert study.best_value < -0.6


def test_conditional_parameters_are_modelled():
    def nested(trial):
        if trial.suggest_categorical("kind", ["flat", "deep"]) == "flat":
            return 3 + trial.suggest_float("slope", 0, 1)
        if trial.suggest_int("layers", 1, 4) < 3:
            return 4.0
        return bowl(trial) / 10

    assert study_of(nested, 50).best_value < 1e-3


def test_a_changed_range_and_a_fixed_parameter_are_modelled():
    def within(low, high):
        return lambda trial: (trial.suggest_float("x", low, high) - 7) ** 2

    study = study_of(within(0, 5), 8)
    study.optimize(within(0, 100), n_trials=10)
    assert study.best_value < 1e-2
    study.optimize(within(20, 30), n_trials=8)
    assert min(trial.params["x"] for trial in study.trials[-5:]) < 20.1

    def valley(trial):
        a, b = trial.suggest_float("a", -5, 5), trial.suggest_float("b", -5, 5)
        return (a - b) ** 2 + 0.1 * (b - 3) ** 2

    study = study_of(valley, 15)
    study.sampler = optuna.samplers.PartialFixedSampler({"b": -2.0}, study.sampler)
    study.optimize(valley, n_trials=10)
    assert min(abs(trial.params["a"] + 2) for trial in study.trials[15:]) < 0.1


def test_workers_with_one_seed_never_share_a_point():
    storage = optuna.storages.InMemoryStorage()

    def join():
        sampler = calibo.optuna.Sampler(seed=3)
        return optuna.create_study(
            storage=storage, study_name="s", load_if_exists=True, sampler=sampler
        )

    losses = []
    for _ in range(4):
        # The later worker chooses first, before the earlier one has stored anything.
        trials = [join().ask() for _ in range(3)][::-1]
        losses += [bowl(trial) for trial in trials]
        for trial, loss in zip(trials, losses[-3:], strict=True):
            join().tell(trial.number, loss)
    assert len(set(losses)) == 12


def test_a_constraint_that_a_trial_does_not_set_is_met():
    def partly(trial):
        if (x := trial.suggest_float("x", -5, 5)) > 0:
            trial.set_constraint("c", x - 2)
        return -x

    for seed in range(4):
        study = optuna.create_study(sampler=calibo.optuna.Sampler(seed=seed))
        study.optimize(partly, n_trials=25)
        assert 1.9 < study.best_params["x"] <= 2
