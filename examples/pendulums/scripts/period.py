"""The period of one pendulum, as the slope of the time against the number of swings."""

import csv
import sys
from pathlib import Path

import fitting

metres, timings, output = sys.argv[1:]
rows = list(csv.DictReader(Path(timings).read_text().splitlines()))
period = fitting.slope([(float(row["swings"]), float(row["seconds"])) for row in rows])
print(f"{len(rows)} readings give a period of {period:.3f} s")
Path(output).write_text(f"metres,period\n{metres},{period:.4f}\n")
