"""Families of problems with the common troubles of tuning, as Optuna objectives to minimise.

Each family has eight problems. calibo's defaults were chosen on the first four, and the benchmark
reports on the last four. The models are really trained, on data that scikit-learn ships or makes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import optuna
from sklearn import datasets
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

DIVERGED, EPOCHS, ROWS = 1e6, 8, 240


def first_column(load: Callable[..., Any]) -> tuple[Any, Any]:
    x = load().data
    return x[:, 1:], x[:, 0]


TABLES: dict[str, Callable[[], Any]] = {
    "friedman1": partial(datasets.make_friedman1, ROWS, noise=0.5, random_state=0),
    "diabetes": partial(datasets.load_diabetes, return_X_y=True),
    "iris": partial(first_column, datasets.load_iris),
    "linear": partial(datasets.make_regression, ROWS, 12, noise=20, random_state=0),
    "friedman2": partial(datasets.make_friedman2, ROWS, noise=20, random_state=0),
    "friedman3": partial(datasets.make_friedman3, ROWS, noise=0.03, random_state=0),
    "wine": partial(first_column, datasets.load_wine),
    "cancer": partial(first_column, datasets.load_breast_cancer),
}


@cache
def halves(name: str) -> list[Any]:
    """The inputs and the targets to train on, and then those to validate on."""
    x, y = map(scale, TABLES[name]())
    rows = np.random.default_rng(0).permutation(len(y))[:ROWS]
    return [part[half] for half in (rows[::2], rows[1::2]) for part in (x, y)]


def error(model: Any, name: str) -> float:
    *_, x, y = halves(name)
    return float(np.mean((model.predict(x) - y) ** 2))


def network(name: str, seed: int, trial: optuna.Trial, is_pruned: bool = False) -> float:
    model = MLPRegressor(
        solver="sgd",
        learning_rate_init=trial.suggest_float("rate", 1e-4, 3, log=True),
        momentum=trial.suggest_float("momentum", 0, 0.99),
        alpha=trial.suggest_float("decay", 1e-5, 10, log=True),
        hidden_layer_sizes=[trial.suggest_int("width", 4, 128, log=True)],
        batch_size=trial.suggest_int("batch", 16, 75, log=True),
        max_iter=EPOCHS,
        random_state=0,
    )
    for epoch in range(EPOCHS if is_pruned else 1):
        try:
            (model.partial_fit if is_pruned else model.fit)(*halves(name)[:2])
            loss = float(np.fmin(error(model, name), DIVERGED))
        except ValueError:
            return DIVERGED
        if is_pruned:
            trial.report(loss, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
    return loss


def support_vectors(trial: optuna.Trial) -> Any:
    return SVR(
        C=trial.suggest_float("C", 1e-2, 1e3, log=True),
        gamma=trial.suggest_float("gamma", 1e-4, 10, log=True),
        epsilon=trial.suggest_float("epsilon", 1e-3, 1, log=True),
        max_iter=5000,
    )


def conditional(name: str, seed: int, trial: optuna.Trial) -> float:
    kind = trial.suggest_categorical("model", ["neighbours", "svr", "tree", "polynomial"])
    if kind == "svr":
        model = support_vectors(trial)
    elif kind == "neighbours":
        weights = trial.suggest_categorical("weights", ["uniform", "distance"])
        model = KNeighborsRegressor(trial.suggest_int("k", 1, 50, log=True), weights=weights)
    elif kind == "tree":
        depth, leaf = trial.suggest_int("depth", 1, 12), trial.suggest_int("leaf", 1, 30, log=True)
        model = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=leaf, random_state=0)
    else:
        model = KernelRidge(
            trial.suggest_float("ridge", 1e-5, 100, log=True),
            kernel="poly",
            degree=trial.suggest_int("degree", 1, 5),
            gamma=trial.suggest_float("scale", 1e-3, 1, log=True),
        )
    return error(model.fit(*halves(name)[:2]), name)


def outliers(name: str, seed: int, trial: optuna.Trial) -> float:
    """One result in ten is 10 to 1,000 times too high."""
    loss = error(support_vectors(trial).fit(*halves(name)[:2]), name)
    chance, power = np.random.default_rng([seed, trial.number]).random(2)
    return float(loss * 10 ** (1 + 2 * power) if chance < 0.1 else loss)


def levy(x: Any) -> Any:
    w = 1 + 10 * x / 4
    middle = (w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)
    last = (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + middle.sum() + last


def ackley(x: Any) -> Any:
    waves = np.exp(np.mean(np.cos(10 * np.pi * x)))
    return 20 + np.e - 20 * np.exp(-np.sqrt(np.mean(x**2))) - waves


def zakharov(x: Any) -> Any:
    weighted = np.arange(1, len(x) + 1) @ (5 * x) / 2
    return 25 * x @ x + weighted**2 + weighted**4


# Each has its minimum, 0, at the origin. Surjanovic and Bingham's library describes them.
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "ellipsoid": lambda x: np.logspace(0, 2, len(x)) @ x**2,
    "ackley": ackley,
    "rosenbrock": lambda x: (
        np.sum(100 * (2 * x[1:] + 1 - (2 * x[:-1] + 1) ** 2) ** 2) + np.sum(4 * x[:-1] ** 2)
    ),
    "rastrigin": lambda x: np.sum(4 * x**2 + 10 - 10 * np.cos(4 * np.pi * x)),
    "bowl": lambda x: np.sum(np.cumsum(x) ** 2),
    "levy": levy,
    "zakharov": zakharov,
    "well": lambda x: -np.expm1(-8 * np.mean(x**2)),
}


def shifted(name: str, seed: int, x: Any) -> float:
    """The seed moves the minimum, so that no sampler gains by starting in the middle."""
    return float(FUNCTIONS[name](x - np.random.default_rng(seed).uniform(-0.6, 0.6, len(x))))


def clean(dim: int, name: str, seed: int, trial: optuna.Trial) -> float:
    return shifted(name, seed, np.array([trial.suggest_float(f"x{i}", -1, 1) for i in range(dim)]))


@dataclass
class Family:
    objective: Callable[[str, int, optuna.Trial], float]
    problems: list[str]
    peers: tuple[str, ...] = ("gp", "tpe")
    batch: int = 1
    seeds: int = 5


FAMILIES = {
    "diverging": Family(network, list(TABLES), seeds=15),
    "pruned": Family(partial(network, is_pruned=True), list(TABLES), seeds=15),
    "conditional": Family(conditional, list(TABLES), seeds=15),
    "outliers": Family(outliers, list(TABLES), seeds=15),
    "clean-2": Family(partial(clean, 2), list(FUNCTIONS), ("gp", "tpe", "egobox")),
    **{f"clean-{dim}": Family(partial(clean, dim), list(FUNCTIONS)) for dim in (5, 10, 20)},
    "diverging-batches": Family(network, list(TABLES), ("gp", "tpe", "hebo"), 5, 15),
    "outliers-batches": Family(outliers, list(TABLES), ("gp", "tpe", "hebo"), 5),
}
