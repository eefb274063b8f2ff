"""`calibo run` against the paper's Python libraries, by CPU time on one thread."""

import math
import random
import statistics
from pathlib import Path

from measure import ROOT, Bench, measure, row

NAMES = ["gp", "de", "rf", "bnn-small", "bnn"]


def compare(bench: Bench, tables: list[Path], name: str, start: int, steps: int) -> list[float]:
    """Python's seconds without its start-up, then the median of calibo's with it."""
    options = ["--surrogate", name, "--start-rows", start, "--iterations", steps]
    run = ["run", tables[0], "--test", tables[1], "--acquisition", "ei", "--as-is", *options]

    def rounds() -> list[float]:
        return [measure(ROOT, bench.calibo, *run).cpu_seconds for _ in range(3)]

    before = rounds()
    theirs = measure(ROOT, bench.tool("python"), "benches/python_stack.py", *tables, *options)
    return [theirs.json()["cpu_seconds"], statistics.median(before + rounds())]


def report(case: str, times: list[list[float]]) -> None:
    theirs, ours = (sum(column) for column in zip(*times, strict=True))
    row(case, theirs, ours, round(theirs / ours))


def speed(bench: Bench) -> None:
    row("Case", "Python, s", "calibo, s", "Ratio")
    tables = [ROOT / f"tests/golden/ackley-5d.{part}.csv" for part in ["pool", "test"]]
    times = []
    for name in NAMES:
        times.append(compare(bench, tables, name, start=10, steps=100))
        report(name, times[-1:])
    report("all five", times)
    # Ten steps around the mean size of a run's training set spare an hour of Python.
    for case, dim, rows in [("at 10 inputs", 10, 5000), ("with a pool of 20,000", 5, 20000)]:
        folder = bench.empty_folder()
        tables = [write_bowl(folder / f"{part}.csv", dim, rows) for part in ["pool", "test"]]
        report(f"all five {case}", [compare(bench, tables, name, 55, 10) for name in NAMES])


def write_bowl(path: Path, dim: int, rows: int) -> Path:
    """A noisy, rippled bowl, with inputs and objective of about unit variance."""
    rng = random.Random(path.name)
    with path.open("w") as file:
        print(*(f"x{i}" for i in range(dim)), "y", sep=",", file=file)
        for _ in range(rows):
            x = [rng.uniform(-1.73, 1.73) for _ in range(dim)]
            y = sum(v * v - 1 + 0.5 * math.sin(3 * v) for v in x) / math.sqrt(dim)
            print(*(f"{value:.6f}" for value in [*x, y + rng.gauss(0, 0.1)]), sep=",", file=file)
    return path
