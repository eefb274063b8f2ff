"""The CPU time of choosing points, beside BoTorch and Optuna's GP sampler.

Arguments: a scratch folder, and the folder of the tables.
"""

import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna

import range_loops
import table_loops
from experiments import SIGNS, pool
from measure import row
from samplers import sampler
from tuning_jobs import clean

# Each size, with how many trials are timed. calibo's span a whole period of its refits.
SIZES = {50: (10, 10), 200: (40, 6), 1000: (200, 3)}
PROBLEM = "levy"


def loops(folder: Path) -> None:
    """The first seed of each closed loop."""
    row("Problem", "calibo, s", "BoTorch, s", "Times faster")
    cases: list[tuple[str, Any, Any]] = [
        (name, table_loops, pool(folder, name, 0)) for name in SIGNS
    ]
    cases += [(name, range_loops, name) for name in range_loops.FUNCTIONS]
    for name, loop, problem in cases:
        ours, peer = (side(problem, 0)["seconds"] for side in (loop.by_calibo, loop.by_botorch))
        row(name, ours, peer, round(peer / ours))


def milliseconds(name: str, trials: list[Any], objective: Any, count: int) -> float:
    """The CPU time of a trial, in a study that goes on from `trials`. Joining it is not timed."""
    study = optuna.create_study(sampler=sampler(name, 0))
    study.add_trials(trials[:-1])
    study.optimize(objective, n_trials=1)
    began = time.process_time()
    study.optimize(objective, n_trials=count)
    return 1000 * (time.process_time() - began) / count


def studies() -> None:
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


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    loops(Path(sys.argv[2]))
    studies()
