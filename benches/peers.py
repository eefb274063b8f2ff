#!/usr/bin/env python3
"""Installs calibo's peers into a scratch environment, and prints how the two compare."""

import argparse
import subprocess
import venv
from pathlib import Path

import engine
import package
import project
import regret
import scale
import surrogates
import tables
import trainers
from measure import ROOT, Bench

SPEED = {
    "surrogates": surrogates.speed,
    "choosing": package.script("choosing.py"),
    "tables": tables.growth,
    "regression": tables.regression,
    "project": project.against_peers,
    "commands": engine.commands,
    "engine": engine.against_peers,
    "watching": engine.watching,
    "cache": scale.cache,
    "large-file": scale.large_file,
    "study": engine.study,
    "trainers": trainers.against_pytorch,
}
CHOICES = {
    "table-loops": package.script("table_loops.py", "optimum"),
    "thresholds": package.script("table_loops.py", "threshold"),
    "range-loops": package.script("range_loops.py"),
    "chances": package.script("chances.py", "held-out"),
    "samplers": package.script("samplers.py"),
    "long-studies": package.script("long_studies.py"),
    "regret": regret.against_peers,
}
PARTS = SPEED | CHOICES
GROUPS = {"speed": [*SPEED], "choices": [*CHOICES]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of: {', '.join(GROUPS | PARTS)} (default: all)")
    parser.add_argument("--scratch", type=Path, default=ROOT / "target/peers")
    parser.add_argument("--data", type=Path, default=ROOT / "data/downloads")
    parser.add_argument("--experiments", type=Path, help="the tables that experiments.py names")
    parser.add_argument("--binary", type=Path, help="a calibo to measure (default: build it)")
    args = parser.parse_args()
    parts = [part for name in args.parts or GROUPS for part in GROUPS.get(name, [name])]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")

    if not args.binary:
        subprocess.run(["cargo", "build", "--profile", "training"], cwd=ROOT, check=True)
    binary = args.binary or ROOT / "target/training/calibo"
    bench = Bench(binary.resolve(), args.scratch.resolve(), args.data.resolve())
    bench.experiments = (args.experiments or args.data).resolve()
    if not bench.tool("pip").exists():
        venv.create(bench.scratch / "env", with_pip=True)
    for what in (["-r", "benches/requirements.txt"], ["--no-deps", "HEBO==0.3.6"]):
        subprocess.run([bench.tool("pip"), "install", "--quiet", *what], cwd=ROOT, check=True)
    for part in parts:
        print(f"\n## {part}\n", flush=True)
        PARTS[part](bench)


if __name__ == "__main__":
    main()
