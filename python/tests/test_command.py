import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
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


@pytest.mark.parametrize(
    "options",
    [
        {"direction": "maximize", "method": method}
        for method in ["ei", "ucb", "ts", "random", "mes", "truvar"]
    ]
    + [{"threshold": 0.5, "method": method} for method in ["straddle", "random", "lse"]]
    + [
        {"target": 0.5, "method": "ei"},
        {"threshold": 0.5, "method": "straddle", "surrogate": "rf"},
    ],
    ids=str,
)
def test_the_optimiser_picks_what_the_command_picks(
    tmp_path: Path, options: dict[str, object]
) -> None:
    pool = pd.DataFrame({"x": [row / 8 for row in range(60)]})
    results = {3: 0.2, 17: 0.9, 30: -0.4, 52: 0.6}
    pool.assign(y=pd.Series(results)).to_csv(tmp_path / "t.csv", index=False)
    flags = [
        f"--{value}" if key == "direction" else f"--{key}={value}" for key, value in options.items()
    ]
    arguments = [COMMAND, "suggest", "t.csv", "--batch=3", "--json", *flags]
    reply = json.loads(subprocess.check_output(arguments, cwd=tmp_path))
    optimizer = calibo.Optimizer(pool, **options)
    for row, result in results.items():
        optimizer.tell({"x": row / 8}, result)
    assert optimizer.ask(3) == [pick["values"] for pick in reply["suggestions"]]
