"""Long studies: the precision reached, and the regret beside Optuna's GP sampler.

Its first argument is a scratch folder.
"""

import itertools
import math
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna

from measure import row
from paired import gap, interval, kept
from samplers import sampler
from tuning_jobs import FUNCTIONS, clean


def best_of(name: str, objective: Any, seed: int, given: int, count: int) -> dict[str, Any]:
    """The log₁₀ regret of `count` trials, which follow `given` random ones."""
    study = optuna.create_study(sampler=sampler("random", seed))
    study.optimize(objective, n_trials=given)
    study.sampler = sampler(name, seed)
    study.optimize(objective, n_trials=count)
    return {"regret": math.log10(min(trial.values[0] for trial in study.trials[given:]) + 1e-8)}


def regret(scratch: Path) -> None:
    """A whole study of 1,000 trials would take the GP sampler half an hour."""
    row("Inputs", "Random trials", "Chosen trials", "log₁₀ regret", "Less the GP sampler's")
    for dim, (given, count) in itertools.product((5, 20), [(0, 200), (1000, 4)]):
        ours, peer = [], []
        for seed, problem in enumerate([*FUNCTIONS][4:] * 2):
            arguments = (partial(clean, dim, problem, seed), seed, given, count)
            ours.append(best_of("calibo", *arguments)["regret"])
            path = scratch / f"long/{dim}-{given}-{seed}"
            peer.append(kept(path, partial(best_of, "gp", *arguments))["regret"])
        row(dim, given, count, interval(ours), gap(ours, peer))


def precision() -> None:
    sizes = (50, 125, 250)
    row("Inputs of the bowl", *(f"log₁₀ regret after {size}" for size in sizes))
    for dim in (2, 3):
        bests = []
        for seed in range(5):
            study = optuna.create_study(sampler=sampler("calibo", seed))
            study.optimize(partial(clean, dim, "bowl", seed), n_trials=sizes[-1])
            values = np.minimum.accumulate([trial.values[0] for trial in study.trials])
            bests.append([math.log10(max(values[size - 1], 1e-30)) for size in sizes])
        row(dim, *(f"{own:.1f}" for own in np.median(bests, axis=0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    precision()
    regret(Path(sys.argv[1]))
