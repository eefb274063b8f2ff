"""Writes one table as pandas, pyarrow, polars, openpyxl and NumPy save it.

Each folder under the one that is given holds a `clean.csv`, and files that must give its results.
Every table has the inputs `T`, `dose` and `solvent`, perhaps an `extra` one, and last `y`.
"""

import csv
import datetime as dt
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = range(36)
Columns = dict[str, Sequence[Any]]
INPUTS: Columns = {
    "T": [20 + 5 * (row // 3) for row in ROWS],
    "dose": [1.125 + 0.25 * (row * 7 % 11) for row in ROWS],
    "solvent": [["water", "-OMe", "1,2"][row % 3] for row in ROWS],
}
Y = [None if row % 5 == 4 else (row * 37 % 23) / 8 - 1 for row in ROWS]
LEVELS = [row * row % 7 for row in ROWS]


def table(extra: Sequence[Any] | None = None) -> Columns:
    return {**INPUTS, **({} if extra is None else {"extra": extra}), "y": Y}


def group(root: Path, name: str, columns: Columns) -> Path:
    folder = root / name
    folder.mkdir(parents=True)
    with (folder / "clean.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return folder


def workbook(path: Path, columns: Columns, is_1904: bool = False) -> None:
    book = openpyxl.Workbook()
    if is_1904:
        book.epoch = dt.datetime(1904, 1, 1)
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.worksheets[0].append(row)
    book.save(path)


def types(root: Path) -> None:
    """For each kind of cell: its values, and its types in pandas, pyarrow and polars."""
    sizes = ["8", "16", "32", "64"]
    integers = [sign + size for sign in ["Int", "UInt"] for size in sizes]
    day, units = dt.datetime(2024, 2, 26), ["s", "ms", "us", "ns"]
    kinds: dict[str, tuple[list[Any], list[Any], list[Any], list[Any]]] = {
        "integers": (
            LEVELS,
            [*integers, *map(str.lower, integers), "int16[pyarrow]", "category"],
            [getattr(pa, name.lower())() for name in integers],
            [getattr(pl, name) for name in [*integers, "Int128"]],
        ),
        "gaps": (
            [None if row == 7 else LEVELS[row] for row in ROWS],
            ["Int8", "UInt64", "Float32"],
            [pa.int8(), pa.uint16()],
            [pl.Int16],
        ),
        "huge": ([10**19 + 10**18 * level for level in LEVELS], ["uint64"], [pa.uint64()], []),
        "floats": (
            [level / 8 - 0.25 for level in LEVELS],
            ["float16", "float32", "float64", "Float32", "Float64"],
            [pa.float16(), pa.float32()],
            [pl.Float16, pl.Float32],
        ),
        "decimals": (
            [Decimal(level * 35 - 105) / 100 for level in LEVELS],
            [object],
            [pa.decimal32(5, 2), pa.decimal64(12, 3), pa.decimal128(30, 4), pa.decimal256(50, 2)],
            [pl.Decimal(10, 2)],
        ),
        "booleans": (
            [level > 1 for level in LEVELS],
            [bool, "boolean"],
            [pa.bool_()],
            [pl.Boolean],
        ),
        "labels": (
            [f"µ{level}" for level in LEVELS],
            [object, "string", "category"],
            [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.utf8())],
            [pl.String, pl.Categorical, pl.Enum([f"µ{level}" for level in range(7)])],
        ),
        "dates": (
            [day.date() + dt.timedelta(days=level) for level in LEVELS],
            [object, "datetime64[ns]"],
            [pa.date32(), pa.date64()],
            [pl.Date],
        ),
        "timestamps": (
            [day + dt.timedelta(hours=7 * level, seconds=1) for level in LEVELS],
            [*(f"datetime64[{unit}]" for unit in units), "datetime64[ns, UTC]"],
            [*map(pa.timestamp, units), pa.timestamp("us", "Europe/Oslo")],
            [pl.Datetime, pl.Datetime("ms", "UTC")],
        ),
        "times": (
            [dt.time(8 + level, 30) for level in LEVELS],
            [object],
            [pa.time32("s"), pa.time32("ms"), pa.time64("us")],
            [pl.Time],
        ),
        "durations": (
            [dt.timedelta(hours=3 + level) for level in LEVELS],
            ["timedelta64[s]", "timedelta64[ns]"],
            [pa.duration("ms")],
            [pl.Duration],
        ),
        "lists": ([[level, 1] for level in LEVELS], [object], [pa.list_(pa.int8(), 2)], [pl.List]),
        "records": ([{"a": level} for level in LEVELS], [object], [], [None]),
        "nothing": ([None for _ in ROWS], [object, float], [pa.null()], [pl.Null]),
    }
    for kind, (cells, in_pandas, in_arrow, in_polars) in kinds.items():
        folder = group(root, kind, table(cells))
        # A workbook's times and durations are numbers of days.
        fits_workbook = kind not in ["times", "durations", "lists", "records"]
        for number, dtype in enumerate(in_pandas):
            frame = pd.DataFrame(table(pd.Series(cells, dtype=dtype)))
            frame.to_parquet(folder / f"pandas-{number}.parquet")
            if number == 0:
                frame.to_csv(folder / "pandas.csv")
            if number == 0 and fits_workbook:
                frame.to_excel(folder / "pandas.xlsx", engine="openpyxl")
        for number, dtype in enumerate(in_arrow):
            arrow = pa.table(table(pa.array(cells, dtype)))
            pq.write_table(arrow, folder / f"arrow-{number}.parquet")
        for number, dtype in enumerate(in_polars):
            typed = pl.DataFrame(table(LEVELS)).with_columns(pl.Series("extra", cells, dtype))
            typed.write_parquet(folder / f"polars-{number}.parquet")
        if fits_workbook:
            workbook(folder / "openpyxl.xlsx", table(cells))
            workbook(folder / "openpyxl-1904.xlsx", table(cells), is_1904=True)


def indexes(root: Path) -> None:
    folder, plain = group(root, "indexes", table()), pd.DataFrame(table())
    frames = {
        "range": plain,
        "filtered": plain.set_axis([3 * row + row % 2 for row in ROWS]),
        "joined": plain.set_axis([row % 20 for row in ROWS]),
        "words": plain.set_axis([f"run {row}" for row in ROWS]),
        "days": plain.set_axis(pd.date_range("2024-01-01", periods=len(ROWS))),
        "named": plain.set_index("T"),
        "two": plain.set_index(["T", "dose"]),
        "three": plain.set_index(["T", "dose", "solvent"]),
    }
    counted = {**table(), "T": range(20, 20 + 5 * len(ROWS), 5)}
    ranged = pd.DataFrame(counted).drop(columns="T").set_axis(pd.RangeIndex(20, 200, 5, name="T"))
    targets = [(folder / name, frame) for name, frame in frames.items()]
    for stem, frame in [*targets, (group(root, "named-range", counted) / "range", ranged)]:
        frame.to_csv(f"{stem}.csv")
        frame.to_parquet(f"{stem}.parquet")
        for engine in ["openpyxl", "xlsxwriter"]:
            frame.to_excel(f"{stem}-{engine}.xlsx", engine=engine)


def compressions(root: Path) -> None:
    folder, arrow = group(root, "compressions", table()), pa.table(table())
    for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
        for pages in ["1.0", "2.0"]:
            path = folder / f"arrow-{codec}-{pages}.parquet"
            pq.write_table(arrow, path, compression=codec, data_page_version=pages)
    layouts: dict[str, dict[str, Any]] = {
        "groups": {"row_group_size": 7},
        "pages": {"data_page_size": 1, "write_batch_size": 5, "write_page_checksum": True},
        "bare": {"store_schema": False, "use_dictionary": False, "version": "1.0"},
        "deltas": {
            "use_dictionary": False,
            "column_encoding": {
                "T": "DELTA_BINARY_PACKED",
                "dose": "BYTE_STREAM_SPLIT",
                "solvent": "DELTA_BYTE_ARRAY",
            },
        },
    }
    for name, options in layouts.items():
        pq.write_table(arrow, folder / f"arrow-{name}.parquet", **options)
    polars = pl.DataFrame(table())
    write: Callable[..., None] = polars.write_parquet
    for codec in ["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"]:
        write(folder / f"polars-{codec}.parquet", compression=codec)
    polars.write_csv(folder / "polars.csv")
    polars.write_excel(folder / "polars.xlsx")
    for ending in ["gz", "zip"]:
        pd.DataFrame(table()).to_csv(folder / f"pandas.csv.{ending}")
    with pa.CompressedOutputStream(folder / "arrow.csv.zst", "zstd") as packed:
        packed.write((folder / "clean.csv").read_bytes())


def arrays(root: Path) -> None:
    """Their columns are `x1`, `x2` and `y`, and every row is measured."""
    columns: Columns = {"x1": INPUTS["T"], "x2": LEVELS, "y": [row * 37 % 23 for row in ROWS]}
    folder, array = group(root, "arrays", columns), np.array(list(columns.values())).T
    for dtype in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", ">i4", ">f8"]:
        for order, laid_out in [("c", np.ascontiguousarray), ("f", np.asfortranarray)]:
            np.save(folder / f"{dtype.replace('>', 'big-')}-{order}.npy", laid_out(array, dtype))


def write_all(root: Path) -> None:
    for part in [types, indexes, compressions, arrays]:
        part(root)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
