"""Damages the tables of `write_tables.py`. Under a 2 GB cap, each must give a table or an error.

Usage: damage.py CALIBO [COUNT] [SEED]. It tries COUNT files of each format, 1,000 by default.
"""

import io
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from write_tables import write_all

CAP = 2_000_000_000


def damaged(data: bytes, rng: random.Random) -> bytes:
    """Half of the faults fall near an end, where the formats keep their sizes."""
    at = rng.randrange(len(data))
    if rng.random() < 0.5:
        at = rng.choice([at % 128, len(data) - 1 - at % 2048])
    before, after, length = data[:at], data[at:], rng.choice([1, 2, 4, 8, 64])
    faults = [
        bytes([after[0] ^ 1 << rng.randrange(8)]) + after[1:],
        rng.randbytes(length) + after[length:],
        rng.choice([b"\xff", b"\xfc", b"\x00", b"9"]) * length + after[length:],
        b"\xfc\xff\xff\xff\x07" + after[5:],
        b"9" * length + after,
        after[length:],
        b"",
    ]
    return before + rng.choices(faults, [6, 4, 3, 2, 1, 1, 1])[0]


def damaged_inside(data: bytes, rng: random.Random) -> bytes:
    """A workbook with sound checksums, so that the fault reaches the parser of its XML."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        parts = [name for name in old.namelist() if name.startswith("xl/")]
        victim = rng.choice(parts + 4 * [name for name in parts if "worksheets/" in name])
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if name == victim else old.read(name))
    return packed.getvalue()


def regress(calibo: str, path: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [calibo, "regress", str(path), "--formula", "y ~ 1"],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    )


def write_oversized(folder: Path) -> list[Path]:
    """Small files that hold more rows, or more text, than a table may."""
    rows, text = folder / "rows.parquet", folder / "text.parquet"
    block = pa.table({"y": np.zeros(1_000_000, np.int8)})
    with pq.ParquetWriter(rows, block.schema) as writer:
        for _ in range(150):
            writer.write_table(block)
    labels = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"y": labels}), text)
    return [rows, text]


def main(calibo: str, count: str = "1000", seed: str = "0") -> int:
    rng, folder, failures = random.Random(seed), Path(tempfile.mkdtemp()), 0
    write_all(folder / "sound")
    for ending in ["parquet", "xlsx", "npy"]:
        sources, statuses = sorted(folder.glob(f"sound/*/*.{ending}")), Counter[int]()
        for number in range(int(count)):
            path = folder / f"{number}.{ending}"
            harm = damaged_inside if ending == "xlsx" and number % 3 else damaged
            path.write_bytes(harm(rng.choice(sources).read_bytes(), rng))
            run = regress(calibo, path)
            statuses[run.returncode] += 1
            is_refused = run.returncode == 2 and path.name in run.stderr.partition("error:")[2]
            if (run.returncode == 0 or is_refused) and "panicked" not in run.stderr:
                path.unlink()
            else:
                failures += 1
                print(f"{path} exits with {run.returncode}: {run.stderr[-300:]}")
        print(f"{ending}: {statuses[0]} read and {statuses[2]} refused, of {count}")
    for path in write_oversized(folder):
        run = regress(calibo, path)
        print(f"{path.name} exits with {run.returncode}: {run.stderr.strip()}")
        failures += run.returncode != 2 or "a table has at most" not in run.stderr
        path.unlink()
    if failures == 0:
        shutil.rmtree(folder)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
