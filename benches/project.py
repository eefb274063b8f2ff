"""The project in examples/pendulums, with more files, under calibo, Snakemake and DVC."""

import shutil
from pathlib import Path

from measure import ROOT, Bench, measure, row

FILES = 60
SNAKEFILE = """
PENDULUMS = sorted(glob_wildcards("raw/{pendulum}.csv").pendulum)
rule plot:
    input: table="periods.csv", script="scripts/plot.py"
    output: directory("plots")
    shell: "python3 {input.script} {input.table} {output}"
rule table:
    input: parts=expand("periods/{pendulum}.csv", pendulum=PENDULUMS), script="scripts/gather.py"
    output: "periods.csv"
    shell: "python3 {input.script} {output} {input.parts}"
rule periods:
    input: timings="raw/{pendulum}.csv", script="scripts/period.py"
    output: "periods/{pendulum}.csv"
    shell: "python3 {input.script} {input.timings} {output}"
"""
DVC_YAML = """
stages:
  periods:
    foreach: NAMES
    do:
      cmd: python3 scripts/period.py raw/${item}.csv periods/${item}.csv
      deps: [scripts/period.py, "raw/${item}.csv"]
      outs: ["periods/${item}.csv"]
  table:
    cmd: python3 scripts/gather.py periods.csv periods/*.csv
    deps: [scripts/gather.py, periods]
    outs: [periods.csv]
  plot:
    cmd: python3 scripts/plot.py periods.csv plots
    deps: [scripts/plot.py, periods.csv]
    outs: [plots]
"""


def prepare(bench: Bench) -> Path:
    example, folder = ROOT / "examples/pendulums", bench.empty_folder()
    shutil.copytree(example / "scripts", folder / "scripts")
    shutil.copy(example / "pipeline.toml", folder)
    names = [f"p{index:03}" for index in range(FILES)]
    for part in ["raw", "periods"]:
        (folder / part).mkdir()
    for index, name in enumerate(names):
        metres = 0.2 + index / 100
        text = f"metres,swings,seconds\n{metres:.2f},10,{20.06 * metres**0.5:.2f}\n"
        (folder / f"raw/{name}.csv").write_text(text)
    (folder / "Snakefile").write_text(SNAKEFILE)
    (folder / "dvc.yaml").write_text(DVC_YAML.replace("NAMES", str(names)))
    return folder


def against_peers(bench: Bench) -> None:
    commands: dict[str, list[object]] = {
        "Snakemake": [bench.tool("snakemake"), "--cores", 2, "--quiet", "all"],
        "DVC": [bench.tool("dvc"), "repro", "--quiet"],
        "calibo": [bench.calibo, "repro", "-j2"],
    }
    row(f"{FILES} files", "Cold, s", "Nothing to do, s", "One file edited, s")
    plots = set()
    for tool, command in commands.items():
        folder = prepare(bench)
        if tool == "DVC":
            measure(folder, bench.tool("dvc"), "init", "--no-scm")
            measure(folder, bench.tool("dvc"), "config", "core.check_update", "false")
        cold, idle = (measure(folder, *command) for _ in range(2))
        (folder / "raw/p000.csv").write_text("metres,swings,seconds\n0.2,10,9.5\n")
        row(tool, cold.seconds, idle.seconds, measure(folder, *command).seconds)
        plots.add(next(folder.glob("**/plots/periods.svg")).read_text())
    assert len(plots) == 1, "the tools gave different plots"
