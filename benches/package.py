"""Runs the benchmarks that need calibo's Python package, in the peers' environment."""

import subprocess
from collections.abc import Callable

from measure import ENVIRONMENT, ROOT, Bench


def script(name: str, *arguments: str) -> Callable[[Bench], None]:
    def run(bench: Bench) -> None:
        subprocess.run([bench.tool("pip"), "install", "--quiet", ROOT], check=True)
        folders = [bench.scratch, bench.experiments]
        command = [bench.tool("python"), ROOT / "benches" / name, *folders, *arguments]
        subprocess.run([str(word) for word in command], env=ENVIRONMENT, check=True)

    return run
