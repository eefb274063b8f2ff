"""The project in examples/pendulums, with more files, under calibo, Snakemake and DVC."""

import shutil
from pathlib import Path

from measure import ROOT, Bench, measure, row

FILES = 60
STATUS = {"Snakemake": ["--dry-run"], "DVC": ["status"], "calibo": ["status"]}
SNAKEFILE = """
import csv
METRES = {row["pendulum"]: row["metres"] for row in csv.DictReader(open("pendulums.csv"))}
rule plot:
    input: table="periods.csv", script="scripts/plot.py"
    output: directory("plots")
    shell: "PYTHONPATH=lib python3 {input.script} {input.table} {output}"
rule table:
    input: parts=expand("periods/{pendulum}.csv", pendulum=METRES), script="scripts/gather.py"
    output: "periods.csv"
    shell: "python3 {input.script} {output} {input.parts}"
rule periods:
    input: timings="raw/{pendulum}.csv", script="scripts/period.py"
    output: "periods/{pendulum}.csv"
    params: metres=lambda wildcards: METRES[wildcards.pendulum]
    shell: "PYTHONPATH=lib python3 {input.script} {params.metres} {input.timings} {output}"
"""
DVC_YAML = """
stages:
  periods:
    foreach: LENGTHS
    do:
      cmd: PYTHONPATH=lib python3 scripts/period.py ${item} raw/${key}.csv periods/${key}.csv
      deps: [scripts/period.py, "raw/${key}.csv"]
      outs: ["periods/${key}.csv"]
  table:
    cmd: python3 scripts/gather.py periods.csv periods/*.csv
    deps: [scripts/gather.py, periods]
    outs: [periods.csv]
  plot:
    cmd: PYTHONPATH=lib python3 scripts/plot.py periods.csv plots
    deps: [scripts/plot.py, periods.csv]
    outs: [plots]
"""


def prepare(bench: Bench) -> Path:
    example, folder = ROOT / "examples/pendulums", bench.empty_folder()
    for part in ["scripts", "lib"]:
        shutil.copytree(example / part, folder / part)
    shutil.copy(example / "pipeline.toml", folder)
    lengths = {f"p{index:03}": f"{0.2 + index / 100:.2f}" for index in range(FILES)}
    for part in ["raw", "periods"]:
        (folder / part).mkdir()
    for name, metres in lengths.items():
        seconds = 20.06 * float(metres) ** 0.5
        (folder / f"raw/{name}.csv").write_text(f"swings,seconds\n10,{seconds:.2f}\n")
    rows = "".join(f"{name},{metres}\n" for name, metres in lengths.items())
    (folder / "pendulums.csv").write_text("pendulum,metres\n" + rows)
    (folder / "Snakefile").write_text(SNAKEFILE)
    (folder / "dvc.yaml").write_text(DVC_YAML.replace("LENGTHS", str(lengths)))
    return folder


def plot(folder: Path) -> str:
    return next(folder.glob("**/plots/periods.svg")).read_text()


def against_peers(bench: Bench) -> None:
    commands: dict[str, list[object]] = {
        "Snakemake": [bench.tool("snakemake"), "--cores", 2, "--quiet", "all"],
        "DVC": [bench.tool("dvc"), "repro", "--quiet"],
        "calibo": [bench.calibo, "repro", "-j2"],
    }
    row(f"{FILES} files", "Cold, s", "Nothing to do, s", "One file edited, s")
    plots, edits = set(), []
    for tool, command in commands.items():
        folder = prepare(bench)
        if tool == "DVC":
            measure(folder, bench.tool("dvc"), "init", "--no-scm")
            measure(folder, bench.tool("dvc"), "config", "core.check_update", "false")
        cold, idle = (measure(folder, *command) for _ in range(2))
        (folder / "raw/p000.csv").write_text("swings,seconds\n10,9.5\n")
        row(tool, cold.seconds, idle.seconds, measure(folder, *command).seconds)
        plots.add(before := plot(folder))
        # No tool has been told of the helper package.
        helper = folder / "lib/fitting/__init__.py"
        helper.write_text(helper.read_text().replace("return sum", "return 1.01 * sum"))
        said = measure(folder, command[0], *STATUS[tool]).output
        measure(folder, *command)
        verdict = "is new" if plot(folder) != before else "is the old one"
        edits.append(f"After an edit to the helper, {tool} says:\n{said}and its plot {verdict}.")
    print(*edits, sep="\n\n")
    assert len(plots) == 1, "the tools gave different plots"
