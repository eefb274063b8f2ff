"""`calibo.optuna.Sampler` beside other optimisers, each with its defaults, on `tuning_jobs.py`.

Its first argument is a scratch folder.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.trial import TrialState
from scipy import stats

from measure import row
from paired import gap, interval, kept
from tuning_jobs import FAMILIES, FUNCTIONS, shifted

TRIALS = 50


def sampler(name: str, seed: int) -> Any:
    if name == "calibo":
        import calibo

        return calibo.optuna.Sampler(seed=seed)
    kinds = {"gp": "GPSampler", "tpe": "TPESampler"}
    return getattr(optuna.samplers, kinds.get(name, "RandomSampler"))(seed=seed)


def hebo(objective: Callable[[optuna.Trial], float], seed: int) -> Any:
    import torch
    from hebo.design_space.design_space import DesignSpace
    from hebo.optimizers.hebo import HEBO

    def entry(name: str, own: Any) -> dict[str, Any]:
        kind = ["num", "pow"] if isinstance(own.low, float) else ["int", "pow_int"]
        return {"name": name, "type": kind[own.log], "lb": own.low, "ub": own.high}

    np.random.seed(seed)
    torch.manual_seed(seed)
    trial = optuna.create_study().ask()
    objective(trial)
    space = DesignSpace().parse([entry(*item) for item in trial.distributions.items()])
    return HEBO(space, scramble_seed=seed)


def by_egobox(problem: str, seed: int) -> float:
    import egobox

    def values(x: Any) -> Any:
        return np.array([[shifted(problem, seed, point)] for point in x])

    optimizer = egobox.Egor([[-1, 1]] * 2, n_doe=5)
    return float(optimizer.minimize(values, max_iters=TRIALS - 5, seed=seed).y_doe.min())


def run(name: str, family: str, problem: str, seed: int) -> dict[str, Any]:
    if name == "egobox":
        return {"best": by_egobox(problem, seed)}
    objective, batch = partial(FAMILIES[family].objective, problem, seed), FAMILIES[family].batch
    study = optuna.create_study(sampler=sampler(name, seed))
    other = hebo(objective, seed) if name == "hebo" else None
    for _ in range(TRIALS // batch):
        picks = other.suggest(batch) if other else pd.DataFrame()
        for pick in picks.to_dict("records"):
            study.enqueue_trial(pick)
        # The trials of a batch choose their parameters in turn, and end together.
        ended: list[tuple[optuna.Trial, float | None]] = []
        for trial in (study.ask() for _ in range(batch)):
            try:
                ended.append((trial, objective(trial)))
            except optuna.TrialPruned:
                ended.append((trial, None))
        for trial, value in ended:
            study.tell(trial, value, state=TrialState.PRUNED if value is None else None)
        if other:
            other.observe(picks, np.array([[value] for _, value in ended]))
    return {"best": study.best_value}


def regrets(problem: str, bests: Any) -> Any:
    """A trained model's regret is counted from 0.1% below the best loss that any run has found."""
    least = -1e-8 if problem in FUNCTIONS else 0.999 * bests.min()
    return np.log10(bests - least)


def compare(scratch: Path, family: str) -> dict[str, Any]:
    """Each optimiser's log₁₀ regret on each of the held-out problems and each seed."""

    def best(name: str, problem: str, seed: int) -> float:
        path = scratch / f"samplers/{family}-{name}-{problem}-{seed}"
        again = partial(run, name, family, problem, seed)
        return float((again() if name == "calibo" else kept(path, again))["best"])

    names, seeds = ["calibo", *FAMILIES[family].peers], range(FAMILIES[family].seeds)
    each = [
        regrets(own, np.array([[best(name, own, seed) for seed in seeds] for name in names]))
        for own in FAMILIES[family].problems[4:]
    ]
    return dict(zip(names, np.hstack(each), strict=True))


def main(scratch: Path) -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    row("Family", "Runs", "log₁₀ regret", "Less GP's", "Less TPE's", "Less a third peer's")
    ranks = []
    for family in FAMILIES:
        all_regrets = compare(scratch, family)
        ours, *peers = all_regrets.values()
        gaps = [gap(ours, peer) for peer in peers]
        row(
            family,
            len(ours),
            interval(ours),
            *gaps[:2],
            f"{gaps[2]}, {[*all_regrets][3]}" if gaps[2:] else "",
        )
        ranks.append(stats.rankdata([ours, *peers[:2]], axis=0))
    row("Mean rank of the three", "", *(interval(own) for own in np.hstack(ranks)), "")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
