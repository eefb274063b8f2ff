"""Joins tables that have the same heading."""

import sys
from pathlib import Path

output, *parts = map(Path, sys.argv[1:])
tables = [part.read_text().splitlines(keepends=True) for part in parts]
output.write_text("".join([tables[0][0], *(row for table in tables for row in table[1:])]))
