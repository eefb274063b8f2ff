"""Closed loops over ranges: `Optimizer` beside BoTorch and random picks.

Its first argument is a scratch folder.
"""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import calibo
import numpy as np

from measure import row
from paired import gap, interval, kept

SEEDS, PICKS = 10, 30
# Each function's number of inputs, and its minimum.
FUNCTIONS = {
    "Branin": (2, 0.397887357),
    "Hartmann3": (3, -3.862782148),
    "Hartmann6": (6, -3.322368011),
    "Rosenbrock": (4, 0.0),
    "Levy": (4, 0.0),
}


def start(dim: int, seed: int, picks: int = 0) -> Any:
    """The 2·dim + 2 random points that every method starts from, and `picks` more."""
    return np.random.default_rng(seed).random((2 * dim + 2 + picks, dim))


def loop(dim: int, seed: int, measure: Callable[[Any], Any], **options: Any) -> list[Any]:
    names = [f"x{index}" for index in range(dim)]
    optimizer = calibo.Optimizer(dict.fromkeys(names, (0, 1)), seed=seed, **options)
    given = [dict(zip(names, x, strict=True)) for x in start(dim, seed)]
    results = []
    for step in range(len(given) + PICKS):
        point = given[step] if step < len(given) else optimizer.ask()
        results.append(measure(np.array(list(point.values()))))
        optimizer.tell(point, results[-1])
    return results


def value(name: str, x: Any) -> Any:
    problem = calibo.Problem(name, FUNCTIONS[name][0])
    return problem(problem.bounds[:, 0] + x * np.ptp(problem.bounds, axis=1))


def by_calibo(name: str, seed: int) -> dict[str, Any]:
    began = time.process_time()
    values = loop(FUNCTIONS[name][0], seed, partial(value, name), direction="minimize")
    return {"best": min(values), "seconds": time.process_time() - began}


def by_botorch(name: str, seed: int) -> dict[str, Any]:
    from botorch_loop import best_point

    x, began = start(FUNCTIONS[name][0], seed), time.process_time()
    for _ in range(PICKS):
        x = np.vstack([x, best_point(x, value(name, x))])
    return {"best": float(value(name, x).min()), "seconds": time.process_time() - began}


def functions(scratch: Path) -> None:
    row("Function", "log₁₀ regret", "Less BoTorch's", "Less random")
    for name, (dim, least) in FUNCTIONS.items():
        runs = []
        for seed in range(SEEDS):
            peer = kept(scratch / f"botorch/{name}-{seed}", partial(by_botorch, name, seed))
            chance = {"best": value(name, start(dim, seed, PICKS)).min()}
            runs.append((by_calibo(name, seed), peer, chance))
        ours, peers, chances = (
            [math.log10(max(run[side]["best"] - least, 1e-8)) for run in runs] for side in range(3)
        )
        row(name, interval(ours), gap(ours, peers), gap(ours, chances))


def gramacy(x: Any) -> dict[str, float]:
    """The toy problem of Gramacy et al. (2016), whose least feasible sum is 0.59979."""
    wave = 0.5 * math.sin(2 * math.pi * (x[0] ** 2 - 2 * x[1])) + x[0] + 2 * x[1] - 1.5
    return {"objective": x.sum(), "wave": wave, "disc": 1.5 - x @ x}


def feasible_regret(results: list[dict[str, float]]) -> float:
    sums = [own["objective"] for own in results if min(own["wave"], own["disc"]) >= 0]
    return min(sums, default=2) - 0.59978


def branin_currin(x: Any) -> dict[str, float]:
    """Up to (18, 6), its whole front dominates an area of 59.36 (Daulton et al. 2020)."""
    ratio = np.polyval([2300, 1900, 2092, 60], x[0]) / np.polyval([100, 500, 4, 20], x[0])
    return {"branin": value("Branin", x), "currin": -math.expm1(-0.5 / max(x[1], 1e-9)) * ratio}


def missing_area(results: list[dict[str, float]]) -> float:
    area, ceiling = 0.0, 6.0
    for branin, currin in sorted((own["branin"], own["currin"]) for own in results):
        if branin < 18 and currin < ceiling:
            area, ceiling = area + (18 - branin) * (ceiling - currin), currin
    return 59.36 - area


def beyond_one_objective() -> None:
    row("Problem", "log₁₀ regret", "Less random")
    both = {"branin": "minimize", "currin": "minimize"}
    cases: list[tuple[str, Any, Any, dict[str, Any]]] = [
        (
            "Gramacy",
            gramacy,
            feasible_regret,
            {"direction": "minimize", "require": ["wave >= 0", "disc >= 0"]},
        ),
        ("Branin–Currin", branin_currin, missing_area, {"direction": both}),
    ]
    for name, measure, regret, options in cases:
        seeds = range(3 * SEEDS)
        ours = [math.log10(regret(loop(2, seed, measure, **options))) for seed in seeds]
        chances = [
            math.log10(regret([measure(x) for x in start(2, seed, PICKS)])) for seed in seeds
        ]
        row(name, interval(ours), gap(ours, chances))


if __name__ == "__main__":
    functions(Path(sys.argv[1]))
    beyond_one_objective()
