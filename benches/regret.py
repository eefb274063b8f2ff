"""calibo's default GP beside the paper's, Optuna's TPE and BoTorch's default, on the tuning grids.

Run as a script, it replays one peer on one pool.
"""

import argparse
import csv
import json
import math
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import ROOT, Bench, measure, row

GRIDS = ["mnist", "fashionmnist", "mnist_cnn", "fashionmnist_cnn", "news", "svm_digits"]
LOGGED = {"learning_rate", "c", "gamma", "size"}
SEEDS, POOL, START, STEPS = 6, 1000, 10, 40
METHODS = ["sound", "published", "tpe", "botorch"]

# From the inputs, the objective and the rows observed so far, a score for every row.
Scorer = Callable[[Any, Any, list[int]], Any]


def botorch_scores(x: Any, y: Any, seen: list[int]) -> Any:
    import torch
    from botorch.acquisition.analytic import LogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    points, values = torch.tensor(x), -torch.tensor(y[seen])[:, None]
    model = SingleTaskGP(points[seen], values)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    with torch.no_grad():
        return LogExpectedImprovement(model, best_f=values.max())(points[:, None, :]).numpy()


def tpe_scores(x: Any, y: Any, seen: list[int]) -> Any:
    """TPE proposes a point anywhere, and the nearest row that is left stands in for it."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: Any = {str(i): optuna.distributions.FloatDistribution(0, 1) for i in range(x.shape[1])}
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=len(seen)))
    for index in seen:
        params = dict(zip(space, x[index].tolist(), strict=True))
        trial = optuna.trial.create_trial(params=params, distributions=space, value=y[index])
        study.add_trial(trial)
    proposal = study.ask(space).params
    return -((x - [proposal[name] for name in space]) ** 2).sum(axis=1)


def replay(path: Path, score: Scorer) -> dict[str, Any]:
    import numpy as np

    table = np.loadtxt(path, delimiter=",", skiprows=1)
    x, y, seen = table[:, :-1], table[:, -1], list(range(START))
    x = (x - x.min(axis=0)) / np.ptp(x, axis=0)
    score(x, y, seen)  # The imports are not timed.
    start = time.process_time()
    for _ in range(STEPS):
        scores = score(x, y, seen)
        scores[seen] = -np.inf
        seen.append(int(scores.argmax()))
    return {"picks": [index + 1 for index in seen[START:]], "cpu": time.process_time() - start}


def write_pool(path: Path, grid: str, seed: int) -> list[float]:
    """All methods get the same rows and the same inputs in logs. Returns the errors, in percent."""
    with (ROOT / f"data/grids/{grid}.csv").open() as file:
        rows = random.Random(seed).sample(list(csv.DictReader(file)), POOL)
    names = [name for name in rows[0] if name not in ("accuracy", "cost")]
    errors = [100 * (1 - float(cells["accuracy"])) for cells in rows]
    lines = [[*names, "error"]]
    for cells, error in zip(rows, errors, strict=True):
        values = [math.log(float(cells[name])) if name in LOGGED else cells[name] for name in names]
        lines.append([str(value) for value in [*values, error]])
    path.write_text("".join(",".join(line) + "\n" for line in lines))
    return errors


def one_run(bench: Bench, method: str, pool: Path, errors: list[float]) -> tuple[float, float]:
    """The mean regret over the picks, and the CPU seconds."""
    if method in ("sound", "published"):
        options = ["--surrogate", "gp", "--acquisition", "ei", "--protocol", method, "--json"]
        options += ["--start-rows", str(START), "--iterations", str(STEPS)]
        usage = measure(pool.parent, bench.calibo, "run", pool, "--test", pool, *options)
        picks, seconds = usage.json()["picks"], usage.cpu_seconds
    else:
        answer = measure(ROOT, bench.tool("python"), __file__, method, pool).json()
        picks, seconds = answer["picks"], answer["cpu"]
    seen = errors[:START] + [errors[pick - 1] for pick in picks]
    regrets = [min(seen[: START + step + 1]) - min(errors) for step in range(STEPS)]
    return statistics.mean(regrets), seconds


def against_peers(bench: Bench) -> None:
    row("Grid", *METHODS)
    pool, runs = bench.empty_folder() / "pool.csv", []
    for grid in GRIDS:
        for seed in range(SEEDS):
            errors = write_pool(pool, grid, seed)
            runs.append([one_run(bench, method, pool, errors) for method in METHODS])
        row(grid, *(statistics.mean(r for r, _ in own) for own in zip(*runs[-SEEDS:], strict=True)))
    by_method = list(zip(*runs, strict=True))
    row("all", *(statistics.mean(regret for regret, _ in own) for own in by_method))
    gaps = [[run[index][0] - run[0][0] for run in runs] for index in range(len(METHODS))]
    row("SE of the gap to sound", *(statistics.stdev(gap) / len(gap) ** 0.5 for gap in gaps))
    row("CPU seconds", *(statistics.mean(seconds for _, seconds in own) for own in by_method))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["tpe", "botorch"])
    parser.add_argument("pool", type=Path)
    args = parser.parse_args()
    print(json.dumps(replay(args.pool, tpe_scores if args.peer == "tpe" else botorch_scores)))
