"""The period of one pendulum, by least squares through the origin."""

import csv
import sys
from pathlib import Path

timings, output = map(Path, sys.argv[1:])
rows = list(csv.DictReader(timings.read_text().splitlines()))
products = sum(float(row["swings"]) * float(row["seconds"]) for row in rows)
period = products / sum(float(row["swings"]) ** 2 for row in rows)
print(f"{len(rows)} readings give a period of {period:.3f} s")
output.write_text(f"metres,period\n{rows[0]['metres']},{period:.4f}\n")
