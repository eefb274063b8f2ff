"""How `suggest` and `compare` grow with the length of a table."""

from measure import Bench, measure, row
from surrogates import write_bowl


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
