"""The engine on a fan-out of trivial tasks and one gather, and on the study's own graph."""

from measure import Bench, Usage, measure, row

PIPELINE = """
[stages.parts]
op = "row"
matrix.n.count = TASKS
params.cells.n = "${n}"
[stages.whole]
op = "concat"
inputs.tables.stage = "parts"
publish."table.csv" = "results/whole.csv"
"""
# As in the Snakefile, each task starts a shell.
COMMANDS = """
[stages.parts]
op = "command"
matrix.n.count = TASKS
params = { args = ["bash", "-c", "echo ${n} > part.csv"], outputs = ["part.csv"] }
[stages.whole]
op = "command"
inputs.parts.stage = "parts"
params = { args = ["bash", "-c", "cat inputs/parts/*/* > whole.csv"], outputs = ["whole.csv"] }
publish."whole.csv" = "results/whole.csv"
"""
SNAKEFILE = """
rule whole:
    input: expand("parts/{n}.csv", n=range(TASKS))
    output: "whole.csv"
    shell: "cat parts/* > {output}"
rule part:
    output: "parts/{n}.csv"
    shell: "echo {wildcards.n} > {output}"
"""
DVC_YAML = """
stages:
  part:
    foreach: NUMBERS
    do: {cmd: "echo ${item} > parts/${item}.csv", outs: ["parts/${item}.csv"]}
  whole: {cmd: "cat parts/*.csv > whole.csv", deps: [parts], outs: [whole.csv]}
"""


def calibo(bench: Bench, tasks: int, pipeline: str = PIPELINE) -> tuple[Usage, Usage]:
    """Cold, and then with nothing to do."""
    folder = bench.empty_folder()
    (folder / "pipeline.toml").write_text(pipeline.replace("TASKS", str(tasks)))
    cold, idle = (measure(folder, bench.calibo, "repro", "-j2", "--json") for _ in range(2))
    assert (cold.json()["ran"], idle.json()["ran"]) == (tasks + 1, 0)
    return cold, idle


def snakemake(bench: Bench, tasks: int, is_cold: bool) -> Usage:
    folder = bench.empty_folder()
    (folder / "Snakefile").write_text(SNAKEFILE.replace("TASKS", str(tasks)))
    if not is_cold:
        # Writing the outputs directly spares ten minutes, and leaves it no metadata to read.
        (folder / "parts").mkdir()
        for name in [*(f"parts/{n}.csv" for n in range(tasks)), "whole.csv"]:
            (folder / name).write_text("ready\n")
    usage = measure(folder, bench.tool("snakemake"), "--cores", 2, "--quiet", "all")
    assert len((folder / "whole.csv").read_text().split()) == (tasks if is_cold else 1)
    return usage


def dvc(bench: Bench, tasks: int) -> tuple[Usage, Usage]:
    folder = bench.empty_folder()
    (folder / "parts").mkdir()
    (folder / "dvc.yaml").write_text(DVC_YAML.replace("NUMBERS", str(list(range(tasks)))))
    measure(folder, bench.tool("dvc"), "init", "--no-scm")
    measure(folder, bench.tool("dvc"), "config", "core.check_update", "false")
    cold, idle = (measure(folder, bench.tool("dvc"), "repro", "--quiet") for _ in range(2))
    assert len((folder / "whole.csv").read_text().split()) == tasks
    return cold, idle


def against_peers(bench: Bench) -> None:
    def report(case: str, tasks: int, theirs: Usage, ours: Usage) -> None:
        row(case, tasks, theirs.seconds, ours.seconds, round(theirs.seconds / ours.seconds))

    row("Case", "Tasks", "Peer, s", "calibo, s", "Ratio")
    report("Snakemake, cold", 1000, snakemake(bench, 1000, True), calibo(bench, 1000)[0])
    idle = snakemake(bench, 10000, False)
    report("Snakemake, nothing to do", 10000, idle, calibo(bench, 10000)[1])
    tasks, theirs = 50, dvc(bench, 50)
    while (larger := dvc(bench, 2 * tasks))[0].seconds < 60:
        tasks, theirs = 2 * tasks, larger
    ours = calibo(bench, tasks)
    report("DVC, cold", tasks, theirs[0], ours[0])
    report("DVC, nothing to do", tasks, theirs[1], ours[1])


def commands(bench: Bench) -> None:
    """Starting the same shells with no engine at all is the limit."""
    theirs, ours = snakemake(bench, 1000, True), calibo(bench, 1000, COMMANDS)[0]
    spawn = "seq 1000 | xargs -P2 -I{} bash -c 'echo {} > {}.csv'"
    bare = measure(bench.empty_folder(), "sh", "-c", spawn)
    row("1,000 shells", "Seconds", "Times Snakemake's rate")
    for name, usage in [("Snakemake", theirs), ("calibo", ours), ("xargs", bare)]:
        row(name, usage.seconds, theirs.seconds / usage.seconds)


def watching(bench: Bench) -> None:
    """The same tasks with and without the watch, in turns. The least of five times counts."""
    script = f'["{bench.tool("python")}", "-c", "import pandas; open(\'part.csv\', \'w\')"]'
    pandas = COMMANDS.replace('["bash", "-c", "echo ${n} > part.csv"]', script)
    row("Tasks", "Unwatched, s", "Watched, s", "Ratio")
    for name, pipeline, tasks in [("import pandas", pandas, 10), ("echo", COMMANDS, 1000)]:
        seconds: dict[str, list[float]] = {"off": [], "on": []}
        for watch in ["off", "on"] * 5:
            folder = bench.empty_folder()
            (folder / "pipeline.toml").write_text(pipeline.replace("TASKS", str(tasks)))
            usage = measure(folder, "env", f"CALIBO_WATCH={watch}", bench.calibo, "repro", "-j2")
            seconds[watch].append(usage.seconds)
        unwatched, watched = min(seconds["off"]), min(seconds["on"])
        row(f"{tasks} that {name}", unwatched, watched, watched / unwatched)


def study(bench: Bench) -> None:
    sample = ["repro", "synthetic_runs", "--set", "singles=[]", "--set"]
    sample.append("families={problem=['Ackley','Sphere','Step'],dim=6}")
    one, two = (measure(bench.study(), bench.calibo, *sample, "-j", jobs) for jobs in [1, 2])
    row("60 runs on one core and on two, s", one.seconds, two.seconds, one.seconds / two.seconds)

    # Every optimisation of `paper`, made trivial: the memory that is left is the graph's.
    trivial = ["steps=1", "pool=20", "test=20", "run.start_rows=2"]
    trivial += [f"models.{name}.settings.epochs=1" for name in ["de", "bnn", "bnn-small"]]
    options = [word for setting in trivial for word in ["--set", setting]]
    targets = ["runs", "table5", "table6", "table7", "main_tables", "--profile", "paper"]
    usage = measure(bench.study(), bench.calibo, "repro", *targets, "--json", *options)
    row("The graph of `paper`: tasks, MB", usage.json()["ran"], usage.megabytes)
