"""Closed loops on real tables: `Optimizer` beside BoTorch and random picks, and level sets.

Arguments: a scratch folder, the folder of the tables, and `optimum` or `threshold`.
"""

import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import calibo
import numpy as np
import pandas as pd

from experiments import HELD_OUT, SIGNS, Pool, pool, starting_rows
from measure import row
from paired import gap, interval, kept

SEEDS, START, PICKS = 30, 10, 20
THRESHOLD_SEEDS, THRESHOLD_PICKS = 10, 30
RULES = ["straddle", "truvar", "lse", "var"]


def summary(table: Pool, seen: list[int], ends: Any, seconds: float) -> dict[str, Any]:
    """The regret of the best design so far, averaged over the picks; and the intervals' record."""
    regrets = np.minimum.accumulate(table.means[seen])[START:] - table.means.min()
    measured = table.measured[seen[START:]]
    held = [bool(low <= own <= high) for own, (low, high) in zip(measured, ends, strict=False)]
    return {"regret": float(regrets.mean()), "held": held, "seconds": seconds}


def started(table: Pool, seed: int, **options: Any) -> tuple[calibo.Optimizer, list[int], Any]:
    points = table.designs.to_dict("records")
    rows = {tuple(point.values()): index for index, point in enumerate(points)}
    optimizer = calibo.Optimizer(table.designs, seed=seed, **options)
    seen = starting_rows(table, seed, START)
    for index in seen:
        optimizer.tell(points[index], table.measured[index])
    return optimizer, seen, lambda point: rows[tuple(point.values())]


def by_calibo(table: Pool, seed: int) -> dict[str, Any]:
    """The prediction at each pick is not timed, since choosing does not need it."""
    optimizer, seen, row_of = started(table, seed, direction="minimize")
    ends, seconds = [], 0.0
    for _ in range(PICKS):
        start = time.process_time()
        point = optimizer.ask()
        seconds += time.process_time() - start
        ends.append(optimizer.quantiles([point], [0.05, 0.95])[0])
        seen.append(row_of(point))
        start = time.process_time()
        optimizer.tell(point, table.measured[seen[-1]])
        seconds += time.process_time() - start
    return summary(table, seen, ends, seconds)


def by_botorch(table: Pool, seed: int) -> dict[str, Any]:
    from botorch_loop import best_row

    x = pd.get_dummies(table.designs).to_numpy(dtype=np.float64)
    x = (x - x.min(axis=0)) / np.ptp(x, axis=0)
    seen, ends, start = starting_rows(table, seed, START), [], time.process_time()
    for _ in range(PICKS):
        pick, mean, sd = best_row(x, table.measured, seen)
        seen.append(pick)
        ends.append((mean - 1.645 * sd, mean + 1.645 * sd))
    return summary(table, seen, ends, time.process_time() - start)


def at_random(table: Pool, seed: int) -> dict[str, Any]:
    seen = starting_rows(table, seed, START)
    rest = np.setdiff1d(np.arange(len(table.means)), seen)
    return summary(
        table, seen + list(np.random.default_rng([seed, 1]).permutation(rest)[:PICKS]), [], 0
    )


def optimum(scratch: Path, folder: Path) -> None:
    row("Table", "Regret", "Less BoTorch's", "Less random", "Held, %", "BoTorch's")
    held_out: list[Any] = []
    for name in SIGNS:
        runs = []
        for seed in range(SEEDS):
            table = pool(folder, name, seed)
            peer = kept(scratch / f"botorch/{name}-{seed}", partial(by_botorch, table, seed))
            runs.append((by_calibo(table, seed), peer, at_random(table, seed)))
        report(name, runs)
        held_out += runs * (name in HELD_OUT)
    report("The last four", held_out)


def report(name: str, runs: list[Any]) -> None:
    ours, peer, chance = ([run[side]["regret"] for run in runs] for side in range(3))
    held = [round(100 * np.mean([run[side]["held"] for run in runs])) for side in range(2)]
    row(name, interval(ours), gap(ours, peer), gap(ours, chance), *held)


def f1(table: Pool, seed: int, rule: str) -> float:
    """The F1 of the best quarter of the designs, as the final means class them."""
    level = float(np.quantile(table.means, 0.25))
    optimizer, _, row_of = started(table, seed, threshold=level, method=rule)
    for _ in range(THRESHOLD_PICKS):
        point = optimizer.ask()
        optimizer.tell(point, table.measured[row_of(point)])
    classed, truth = optimizer.predict(table.designs)[0] < level, table.means < level
    return float(2 * (classed & truth).sum() / (classed.sum() + truth.sum()))


def threshold(folder: Path) -> None:
    row("Table", "F1 of straddle", *(f"Less {rule}'s" for rule in RULES[1:]))
    held_out: list[Any] = []

    def show(name: str, scores: list[Any]) -> None:
        first, *others = zip(*scores, strict=True)
        row(name, interval(first), *(gap(first, other) for other in others))

    for name in SIGNS:
        tables = [pool(folder, name, seed) for seed in range(THRESHOLD_SEEDS)]
        scores = [[f1(table, seed, rule) for rule in RULES] for seed, table in enumerate(tables)]
        show(name, scores)
        held_out += scores * (name in HELD_OUT)
    show("The last four", held_out)


if __name__ == "__main__":
    scratch, folder = map(Path, sys.argv[1:3])
    optimum(scratch, folder) if sys.argv[3] == "optimum" else threshold(folder)
