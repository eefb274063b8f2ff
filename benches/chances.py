"""Whether the stated chance of improvement comes true as often as it says.

Arguments: a scratch folder, the folder of the tables, and `held-out` or `chosen-on`.
"""

import itertools
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import calibo
import numpy as np

from experiments import SIGNS, pool
from measure import row
from tuning_jobs import FUNCTIONS, shifted

SEEDS, EXPERIMENTS = 4, 48


def cases(space: Any, measure: Callable[[Any], float], batch: int, seed: int) -> Iterator[Any]:
    """Each batch's stated chance, and whether it then beat the best so far."""
    optimizer, best = calibo.Optimizer(space, direction="minimize", seed=seed), np.inf
    for _ in range(EXPERIMENTS // batch):
        picks = optimizer.ask(batch)
        chance, values = optimizer.chance_of_improvement(picks), [measure(own) for own in picks]
        if chance is not None:
            yield chance, min(values) < best
        optimizer.tell(picks, values)
        best = min(best, *values)


def noisy(name: str, seed: int, noise: float, rng: Any, point: Any) -> float:
    return float(shifted(name, seed, np.array([*point.values()])) + noise * rng.normal())


def looked_up(results: dict[Any, float], point: Any) -> float:
    return results[tuple(point.values())]


def every_case(folder: Path, half: slice) -> Iterator[Any]:
    for seed, batch in itertools.product(range(SEEDS), [1, 4, 8]):
        rng = np.random.default_rng(seed)
        for name, dim, share in itertools.product([*FUNCTIONS][half], [2, 5, 10], [0, 0.05]):
            sd = np.std([shifted(name, seed, x) for x in rng.uniform(-1, 1, (100, dim))])
            space = {f"x{index}": (-1.0, 1.0) for index in range(dim)}
            yield from cases(space, partial(noisy, name, seed, share * sd, rng), batch, seed)
        for name, own in itertools.product([*SIGNS][half], range(3 * seed, 3 * seed + 3)):
            table = pool(folder, name, own)
            designs = table.designs.itertuples(index=False)
            results = dict(zip(designs, table.measured, strict=True))
            yield from cases(table.designs, partial(looked_up, results), batch, own)


def main(folder: Path, half: slice) -> None:
    chances, outcomes = np.transpose([*every_case(folder, half)])
    row("Stated chance", "Batches", "Mean stated, %", "Came true, %")
    for low in range(0, 100, 20):
        own = np.minimum(100 * chances // 20, 4) == low // 20
        shares = [round(100 * column[own].mean()) for column in (chances, outcomes)]
        row(f"{low}% to {low + 20}%", own.sum(), *shares)
    brier, base = np.mean((chances - outcomes) ** 2), outcomes.var()
    print(f"The Brier score is {brier:.3f}, and the base rate's is {base:.3f}.")


if __name__ == "__main__":
    main(Path(sys.argv[2]), slice(4, 8) if sys.argv[3] == "held-out" else slice(4))
