"""Running a command and measuring it."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "CALIBO_CACHE"},
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    "DVC_NO_ANALYTICS": "1",
}


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str

    def json(self) -> Any:
        return json.loads(self.output)


def measure(folder: Path, *command: object) -> Usage:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        words = [str(word) for word in command]
        process = subprocess.Popen(words, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status != 0:
            raise SystemExit(f"{' '.join(words)} failed:\n{errors.read()[-3000:]}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Usage(seconds, cpu_seconds, usage.ru_maxrss / 1024, output.read())


@dataclass
class Bench:
    calibo: Path
    scratch: Path
    data: Path
    experiments: Path = ROOT / "data/downloads"

    def tool(self, name: str) -> Path:
        return self.scratch / "env/bin" / name

    def empty_folder(self) -> Path:
        folder = self.scratch / "work"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def study(self) -> Path:
        """A copy of the paper's study, with no results and no cache."""
        folder = self.empty_folder()
        shutil.copy(ROOT / "pipeline.toml", folder)
        for part in ["stages", "data/datasets", "data/grids", "data/published"]:
            shutil.copytree(ROOT / part, folder / part)
        return folder


def row(*cells: object) -> None:
    spelt = [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(spelt) + " |", flush=True)
