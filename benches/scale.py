"""The engine with a large cache, and with a large file."""

from measure import Bench, measure, row

# Each of the many tasks stores 20 kB. The table `few` rests on ten of them, and `whole` on all.
CACHE = """
[stages.parts]
op = "command"
matrix.n.count = TASKS
params.args = ["sh", "-c", "printf 'n\\n${n}\\n' > a.csv; printf %20000d ${n} > b"]
params.outputs = ["a.csv", "b"]
[stages.few]
op = "concat"
inputs.tables = { stage = "parts", where.n = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] }
[stages.whole]
op = "concat"
inputs.tables.stage = "parts"
publish."table.csv" = "results/whole.csv"
[stages.apart]
op = "row"
params.cells.n = 1
"""
LARGE_FILE = """
[stages.make]
op = "command"
params = { args = ["sh", "-c", "yes | head -c 10000000000 > big"], outputs = ["big"] }
publish.big = "results/big"
[stages.count]
op = "command"
inputs.big.stage = "make"
params = { args = ["sh", "-c", "wc -c < {big} > bytes"], outputs = ["bytes"] }
publish.bytes = "results/bytes"
"""


def cache(bench: Bench) -> None:
    row("Tasks", "Command", "Seconds", "µs per task", "MB")
    for tasks in [15_000, 150_000]:
        folder = bench.empty_folder()
        (folder / "pipeline.toml").write_text(CACHE.replace("TASKS", str(tasks)))
        for command in ["repro -j2", "repro", "show apart", "show few", "show whole"]:
            repeats = 1 if command == "repro -j2" else 3
            runs = [measure(folder, bench.calibo, *command.split()) for _ in range(repeats)]
            usage = min(runs, key=lambda usage: usage.seconds)
            row(tasks, command, usage.seconds, 1e6 * usage.seconds / tasks, usage.megabytes)
        packs = sum(pack.stat().st_size for pack in (folder / ".calibo/packs").iterdir())
        row(tasks, "GB in the cache", packs / 1e9)


def large_file(bench: Bench) -> None:
    folder = bench.empty_folder()
    (folder / "pipeline.toml").write_text(LARGE_FILE)
    row("A file of 10 GB", "Seconds", "MB")
    for case in ["Cold", "Nothing to do, first time", "Nothing to do"]:
        usage = measure(folder, bench.calibo, "repro")
        row(case, usage.seconds, usage.megabytes)
        assert usage.megabytes < 300
    assert (folder / "results/default/bytes").read_text().strip() == str(10**10)
    bench.empty_folder()
