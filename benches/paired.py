"""Paired differences, and results of slow peers that are kept from run to run."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats


def interval(values: Sequence[float]) -> str:
    """The mean, with half of its 95% t interval."""
    reach = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.2f} ± {reach:.2f}"


def gap(ours: Sequence[float], theirs: Sequence[float]) -> str:
    return interval([a - b for a, b in zip(ours, theirs, strict=True)])


def kept(path: Path, run: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run()))
    result: dict[str, Any] = json.loads(path.read_text())
    return result
