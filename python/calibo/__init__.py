"""Calibrated Bayesian optimisation: surrogates, calibration measures, an optimiser and results.

>>> import calibo
>>> optimizer = calibo.Optimizer({"heat": (40.0, 120.0)}, direction="maximize", seed=0)
>>> point = optimizer.ask()
>>> optimizer.tell(point, 71.5)
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._native import Error, InputError

if TYPE_CHECKING:
    from . import optuna as optuna
    from .calibration import calibration_curve, calibration_mse, scores, sharpness
    from .optimizer import Optimizer, Validation
    from .problem import Problem, problems
    from .regressors import BNN, BNNSmall, DeepEnsemble, GaussianProcess, RandomForest
    from .results import runs
    from .space import Range

__all__ = [
    "BNN",
    "BNNSmall",
    "DeepEnsemble",
    "Error",
    "GaussianProcess",
    "InputError",
    "Optimizer",
    "Problem",
    "RandomForest",
    "Range",
    "Validation",
    "calibration_curve",
    "calibration_mse",
    "problems",
    "runs",
    "scores",
    "sharpness",
]

# A module is imported on first use, so that the command does not wait a second for scikit-learn.
_MODULES = {
    "calibration": ["calibration_curve", "calibration_mse", "scores", "sharpness"],
    "optimizer": ["Optimizer", "Validation"],
    "problem": ["Problem", "problems"],
    "regressors": ["BNN", "BNNSmall", "DeepEnsemble", "GaussianProcess", "RandomForest"],
    "results": ["runs"],
    "space": ["Range"],
    "optuna": [],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name == module or name in names:
            loaded = importlib.import_module(f".{module}", __name__)
            return loaded if name == module else getattr(loaded, name)
    raise AttributeError(f"module 'calibo' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "optuna"]
