"""Plots the squared period against the length. The slope is 4π²/g."""

import csv
import math
import sys
from pathlib import Path

import fitting

table, folder = map(Path, sys.argv[1:])
rows = csv.DictReader(table.read_text().splitlines())
points = [(float(row["metres"]), float(row["period"]) ** 2) for row in rows]
slope = fitting.slope(points)
gravity = f"g = {4 * math.pi**2 / slope:.2f} m/s²"
longest = max(x for x, _ in points)
top = slope * longest
dots = "".join(
    f'<circle cx="{70 + 300 * x / longest:.1f}" cy="{250 - 220 * y / top:.1f}" r="4"/>'
    for x, y in points
)
svg = f"""<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300" text-anchor="middle"
font-family="sans-serif" font-size="13"><rect width="400" height="300" fill="white"/>
<path d="M70 30V250H370" fill="none" stroke="black"/><path d="M70 250L370 30" stroke="steelblue"/>
{dots}<text x="160" y="60">{gravity}</text><text x="60" y="266">0</text>
<text x="370" y="266">{longest:g}</text><text x="52" y="34">{top:.1f}</text>
<text x="220" y="284">Length, m</text>
<text transform="translate(30 140) rotate(-90)">Squared period, s²</text></svg>
"""
folder.mkdir(exist_ok=True)
(folder / "periods.svg").write_text(svg, encoding="utf-8")
(folder / "gravity.txt").write_text(gravity + "\n", encoding="utf-8")
