"""Eight tables of real experiments, as pools of designs with their measurements.

They are not part of calibo. The first five are in the repository PV-Lab/Benchmarking (Liang et al.
2021), arylation and suzuki in b-shields/edbo (Shields et al. 2021), and hplc in
aspuru-guzik-group/olympus (Roch et al. 2018). Put them in one folder, under these names.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# Each table, with the sign that makes its objective one to minimise.
SIGNS = {
    "AgNP": 1,
    "Crossed_barrel": -1,
    "Perovskite": 1,
    "arylation": -1,
    "AutoAM": -1,
    "P3HT": -1,
    "hplc": -1,
    "suzuki": -1,
}
# calibo's defaults were tried on the first four only.
HELD_OUT = list(SIGNS)[4:]


@dataclass
class Pool:
    designs: pd.DataFrame
    # The mean of each design's replicates, and one of those replicates, in SDs of the means.
    means: Any
    measured: Any


def pool(folder: Path, name: str, seed: int) -> Pool:
    table = pd.read_csv(folder / f"{name}.csv", header=None if name == "hplc" else 0)
    table = table.drop(columns="entry", errors="ignore").rename(columns=str)
    *inputs, objective = table.columns
    replicates = table.sample(frac=1, random_state=seed).groupby(inputs)[objective]
    means, scale = replicates.mean(), SIGNS[name] / replicates.mean().std()
    designs = means.index.to_frame(index=False)
    return Pool(designs, scale * means.to_numpy(), scale * replicates.first().to_numpy())


def starting_rows(pool: Pool, seed: int, count: int) -> list[int]:
    rows = np.random.default_rng(seed).choice(len(pool.designs), count, replace=False)
    return [int(row) for row in rows]
