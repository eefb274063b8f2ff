"""Long studies: the precision reached, and time and regret beside Optuna's GP sampler.

Its argument is a scratch folder.
"""

import itertools
import math
import sys
import time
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

# Each size, with how many trials are timed. calibo's span a whole period of its refits.
SIZES = {50: (10, 10), 200: (40, 6), 1000: (200, 3)}
PROBLEM = "levy"


def milliseconds(name: str, trials: list[Any], objective: Any, count: int) -> float:
    """The CPU time of a trial, in a study that goes on from `trials`. Joining it is not timed."""
    study = optuna.create_study(sampler=sampler(name, 0))
    study.add_trials(trials[:-1])
    study.optimize(objective, n_trials=1)
    began = time.process_time()
    study.optimize(objective, n_trials=count)
    return 1000 * (time.process_time() - began) / count


def speed() -> None:
    """Ten trials are over in a moment, so at the smallest size the least of five turns counts."""
    row("Inputs", "Trials", "calibo, ms", "GP sampler, ms", "Times faster")
    for dim in (5, 20):
        objective = partial(clean, dim, PROBLEM, 0)
        study = optuna.create_study(sampler=sampler("calibo", 0))
        for size, counts in SIZES.items():
            study.optimize(objective, n_trials=size - len(study.trials))
            sides = [*zip(["calibo", "gp"], counts, strict=True)]
            turns = [
                [milliseconds(name, study.trials, objective, count) for name, count in sides]
                for _ in range(5 if size == min(SIZES) else 1)
            ]
            ours, peer = np.min(turns, axis=0).tolist()
            row(dim, size, ours, peer, round(peer / ours))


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
    speed()
