"""`calibo run` against the paper's Python libraries, by CPU time on one thread."""

import math
import random
import statistics
from pathlib import Path

from measure import ROOT, Bench, measure, row

NAMES = ["gp", "de", "rf", "bnn-small", "bnn"]


def compare(bench: Bench, tables: list[Path], name: str, start: int, steps: int) -> list[float]:
    """Python's seconds without its start-up, and the median of calibo's with it."""
    options = ["--surrogate", name, "--start-rows", start, "--iterations", steps]
    ours = [bench.calibo, "run", tables[0], "--test", tables[1], "--acquisition", "ei", "--as-is"]
    before = [measure(ROOT, *ours, *options).cpu_seconds for _ in range(3)]
    theirs = measure(ROOT, bench.tool("python"), "benches/python_stack.py", *tables, *options)
    after = [measure(ROOT, *ours, *options).cpu_seconds for _ in range(3)]
    return [theirs.json()["cpu_seconds"], statistics.median(before + after)]


def full_runs(bench: Bench) -> None:
    tables = [ROOT / f"tests/golden/ackley-5d.{part}.csv" for part in ["pool", "test"]]
    row("Surrogate", "Python, s", "calibo, s", "Ratio")
    all_theirs = all_ours = 0.0
    for name in NAMES:
        theirs, ours = compare(bench, tables, name, start=10, steps=100)
        row(name, theirs, ours, theirs / ours)
        all_theirs, all_ours = all_theirs + theirs, all_ours + ours
    row("all five", all_theirs, all_ours, all_theirs / all_ours)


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


def other_shapes(bench: Bench) -> None:
    """Ten steps around the mean size of a run's training set, to spare an hour of Python."""
    row("Inputs", "Pool and test", *NAMES, "all five")
    for dim, rows in [(1, 5000), (10, 5000), (5, 1000), (5, 20000)]:
        folder = bench.empty_folder()
        tables = [write_bowl(folder / f"{part}.csv", dim, rows) for part in ["pool", "test"]]
        times = [compare(bench, tables, name, start=55, steps=10) for name in NAMES]
        times.append([sum(column) for column in zip(*times, strict=True)])
        row(dim, rows, *(round(theirs / ours) for theirs, ours in times))
