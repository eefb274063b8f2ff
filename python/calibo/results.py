"""A study's results as data frames."""

import os
from pathlib import Path

import pandas as pd

from . import _native


def runs(
    results: str | os.PathLike[str],
    *,
    steps: bool = False,
    cache: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """The runs of a result set such as `results/paper`, with a row for each.

    With `steps`, there is a row for each step instead, of those runs whose traces are in the cache.
    That is `cache`, or `CALIBO_CACHE`, or else the study's `.calibo`.
    """
    folder = Path(results).absolute()
    if not steps:
        return pd.DataFrame(dict(_native.read_table(folder / "runs.parquet")))
    root = folder.parent.parent
    store = Path(cache or os.environ.get("CALIBO_CACHE") or root / ".calibo")
    if columns := _native.read_steps(root, folder.name, store):
        return pd.DataFrame(dict(columns))
    raise _native.InputError(
        f"{store} holds no trace of the runs in {results}\n"
        "help: compute them with `calibo repro --force`, or fetch them with `calibo pull`"
    )
