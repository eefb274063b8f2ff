"""How `suggest`, `compare` and `regress` grow with the length of a table.

Run with the path of calibo's binary, it measures `regress` alone, and fails above its budget.
"""

import random
import sys
import tempfile
from pathlib import Path

from measure import Bench, measure, row
from surrogates import write_bowl

REGRESS_BUDGET_MB = 400


def growth(bench: Bench) -> None:
    row("Rows", "suggest, s", "MB", "compare, s", "MB")
    for rows in [10_000, 100_000, 1_000_000]:
        folder = bench.empty_folder()
        full, sheet = write_bowl(folder / "full.csv", 5, rows), folder / "sheet.csv"
        with full.open() as lines, sheet.open("w") as out:
            for number, line in enumerate(lines):
                out.write(line if number <= 200 else line.rpartition(",")[0] + ",\n")
        suggest = measure(folder, bench.calibo, "suggest", sheet, "--minimize")
        options = ["--minimize", "--surrogate", "gp", "--seeds", "4"]
        compare = measure(folder, bench.calibo, "compare", full, *options)
        row(rows, suggest.seconds, suggest.megabytes, compare.seconds, compare.megabytes)
    with full.open() as lines, sheet.open("w") as out:
        for number, line in zip(range(15_001), lines, strict=False):
            out.write(line if number <= 5000 else line.rpartition(",")[0] + ",\n")
    usage = measure(folder, bench.calibo, "suggest", sheet, "--minimize")
    row("5,000 measured, 10,000 candidates", usage.seconds, usage.megabytes)


def regression(bench: Bench) -> None:
    """A million rows of five numbers with all their digits, and two columns of ten labels."""
    folder, rng = bench.empty_folder(), random.Random(0)
    with (folder / "long.csv").open("w") as file:
        print("a,b,c,d,site,batch,y", file=file)
        for number in range(1_000_000):
            x = [rng.uniform(1, 9) for _ in range(4)]
            y = sum(x) + rng.gauss(0, 1) if number % 1000 else ""
            labels = [f"{name} {rng.randrange(10)}" for name in ["site", "batch"]]
            print(*x, *labels, y, sep=",", file=file)
    row("Model", "regress, s", "MB")
    for model in [["y ~ a + b + c + d"], ["y ~ log(a) * site + b + c + d + batch", "--robust"]]:
        usage = measure(folder, bench.calibo, "regress", "long.csv", "--formula", *model)
        row(" ".join(model), usage.seconds, usage.megabytes)
        if usage.megabytes > REGRESS_BUDGET_MB:
            raise SystemExit(f"regress took more than {REGRESS_BUDGET_MB} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        regression(Bench(Path(sys.argv[1]).resolve(), Path(scratch), Path(scratch)))
