import subprocess
import sys
from pathlib import Path

import pytest

import calibo

COMMAND = Path(sys.executable).with_name("calibo")


def test_the_command_runs_a_study_whose_runs_and_steps_open_as_data_frames(tmp_path):
    for arguments in [["init", "."], ["repro", "all"], ["audit", "--recompute", "2"]]:
        subprocess.run([COMMAND, *arguments], cwd=tmp_path, check=True)
    runs = calibo.runs(tmp_path / "results/default")
    steps = calibo.runs(tmp_path / "results/default", steps=True)
    assert len(runs) == 24 and len(steps) == 24 * 31
    axes = ["problem", "dim", "seed", "surrogate", "acquisition"]
    sums = steps.groupby(axes).agg(regret=("regret", "sum"), error=("calibration_mse", "mean"))
    both = runs.join(sums, on=axes)
    assert list(both["regret"]) == pytest.approx(list(both["total_regret"]))
    assert list(both["error"]) == pytest.approx(list(both["calibration_mse"]))
    with pytest.raises(calibo.InputError, match="holds no trace"):
        calibo.runs(tmp_path / "results/default", steps=True, cache=tmp_path / "empty")
    assert subprocess.run([COMMAND, "show", "nothing"], cwd=tmp_path).returncode == 2
