"""`calibo.optuna.Sampler` beside Optuna's GP and TPE samplers, each with its defaults.

Its argument is a scratch folder.
"""

import math
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import calibo
import optuna

from measure import row
from paired import gap, interval, kept
from range_loops import FUNCTIONS as TEXTBOOK

SEEDS, TRIALS = 20, 40
FUNCTIONS = {**TEXTBOOK, "Ackley": (4, 0.0), "HimmelBlau": (2, 0.0), "Sphere": (6, 0.0)}
SAMPLERS: dict[str, Any] = {
    "calibo": calibo.optuna.Sampler,
    "gp": optuna.samplers.GPSampler,
    "tpe": optuna.samplers.TPESampler,
}


def run(sampler: str, name: str, seed: int) -> dict[str, Any]:
    dim, least = FUNCTIONS[name]
    problem = calibo.Problem(name, dim)

    def objective(trial: optuna.Trial) -> float:
        x = [trial.suggest_float(f"x{i}", *bounds) for i, bounds in enumerate(problem.bounds)]
        return float(problem(x))

    study, began = optuna.create_study(sampler=SAMPLERS[sampler](seed=seed)), time.process_time()
    study.optimize(objective, n_trials=TRIALS)
    milliseconds = 1000 * (time.process_time() - began) / TRIALS
    return {"regret": math.log10(max(study.best_value - least, 1e-8)), "ms": milliseconds}


def report(name: str, runs: list[list[dict[str, Any]]]) -> None:
    ours, gp, tpe = ([own["regret"] for own in side] for side in zip(*runs, strict=True))
    timed = runs[::SEEDS]
    times = [sum(own["ms"] for own in side) / len(timed) for side in zip(*timed, strict=True)]
    row(name, interval(ours), gap(ours, gp), gap(ours, tpe), *(f"{ms:.1f}" for ms in times))


def main(scratch: Path) -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for sampler in SAMPLERS:
        run(sampler, "Branin", 0)  # The imports are not timed.
    row("Function", "log₁₀ regret", "Less GP's", "Less TPE's", "ms a trial", "GP", "TPE")
    every = []
    for name in FUNCTIONS:
        for seed in range(SEEDS):
            peers = [
                kept(scratch / f"optuna/{own}-{name}-{seed}", seed, partial(run, own, name, seed))
                for own in ["gp", "tpe"]
            ]
            every.append([run("calibo", name, seed), *peers])
        report(name, every[-SEEDS:])
    report("All", every)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
