"""Optuna's tree-structured Parzen estimator (Bergstra et al. 2011), with its default settings."""

import numpy as np
import optuna
from numpy.typing import NDArray

Array = NDArray[np.float64]
optuna.logging.set_verbosity(optuna.logging.WARNING)


class Tpe:
    def __init__(self, bounds: Array, seed: int) -> None:
        self.study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        self.space: dict[str, optuna.distributions.BaseDistribution] = {
            f"x{index}": optuna.distributions.FloatDistribution(low, high)
            for index, (low, high) in enumerate(bounds.tolist())
        }

    def ask(self) -> list[float]:
        trial = self.study.ask(self.space)
        # The nearest row of the pool is observed in place of this point, and `tell` adds that row.
        self.study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return [trial.params[name] for name in self.space]

    def tell(self, x: Array, y: float) -> None:
        at = dict(zip(self.space, x.tolist(), strict=True))
        self.study.add_trial(optuna.create_trial(params=at, distributions=self.space, value=y))
