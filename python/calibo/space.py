"""The inputs of an optimiser, as Python values and as the texts that the compiled code reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from ._arguments import refusal, unknown

Point = dict[str, Any]
Cells = list[tuple[str, str]]


@dataclass(frozen=True)
class Range:
    """Numbers from `low` to `high`, both included. With a `step`, they are `low` plus multiples.

    If the bounds and the step are all `int`, so are the values.
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None

    def _value(self, text: str) -> float:
        is_whole = all(isinstance(own, Integral) for own in (self.low, self.high, self.step))
        return round(float(text)) if is_whole else float(text)


def text(value: Any) -> str:
    """A value as the optimiser reads it. Equal numbers give equal texts, whatever their types."""
    if isinstance(value, float | Real) and not isinstance(value, bool):
        return repr(float(value)).removesuffix(".0")
    return str(value)


def values_of(name: str, values: Any) -> Range | list[Any]:
    if isinstance(values, range) and values:
        low, high = sorted([values[0], values[-1]])
        return Range(low, high, step=abs(values.step))
    if isinstance(values, tuple) and len(values) == 2 and all(isinstance(v, Real) for v in values):
        return Range(*values)
    if isinstance(values, Range):
        return values
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise refusal(f"`{name}` is {values!r}", "give it a pair of bounds, or a list of levels")
    return list(values)


def described(values: Range | list[Any]) -> Any:
    if isinstance(values, Range):
        return values.low, values.high, values.log, values.step
    return [text(level) for level in values]


class Space:
    """Ranges and levels, or the rows of a table. A table's `extras` are its cost and its noise."""

    def __init__(self, given: Any, results: list[str], extras: list[str], when: Any) -> None:
        self.is_pool = not isinstance(given, Mapping)
        if not hasattr(given, "items") or not len(given):
            cure = "give a dict of the inputs' ranges and levels, or a data frame of candidates"
            raise refusal(f"the space {given!r} has no inputs", cure)
        self.columns = {str(name): values_of(name, values) for name, values in given.items()}
        for name in extras:
            if name not in self.columns or not self.is_pool:
                raise unknown("a column of a data frame", name, self.columns)
        self.columns = {name: own for name, own in self.columns.items() if name not in results}
        self.inputs = [name for name in self.columns if name not in extras]
        self.when: dict[str, tuple[str, Range | list[Any]]] = {}
        for name, condition in when.items():
            if not isinstance(condition, tuple) or len(condition) != 2:
                cure = 'give an input and its values, as in ("kernel", ["poly"])'
                raise refusal(f"the condition of `{name}` is {condition!r}", cure)
            parent, values = condition
            is_one = isinstance(values, str | Real)
            self.when[name] = parent, values_of(name, [values] if is_one else values)
        self._levels = {
            name: {text(level): level for level in own}
            for name, own in self.columns.items()
            if isinstance(own, list)
        }
        # Rows may differ in nothing but their cost or their noise.
        rows = zip(*map(described, self.columns.values()), strict=True) if extras else []
        self._rows: dict[tuple[str, ...], int] = {
            cells: index for index, cells in reversed(list(enumerate(rows)))
        }

    def point(self, row: int | None, cells: Cells) -> Point:
        def value(name: str, text: str) -> Any:
            own = self.columns[name]
            if isinstance(own, Range):
                return own._value(text)
            return self._levels[name][text] if text in self._levels[name] else float(text)

        point = {name: value(name, text) for name, text in cells}
        for name, own in self.columns.items() if self._rows and row is not None else []:
            if name not in point and isinstance(own, list) and row is not None and row < len(own):
                point[name] = own[row]
        return point

    def _exists(self, name: str, point: Mapping[str, Any]) -> bool:
        if name not in self.when:
            return True
        parent, values = self.when[name]
        if not self._exists(parent, point) or parent not in point:
            return False
        if isinstance(values, Range):
            return bool(values.low <= point[parent] <= values.high)
        return text(point[parent]) in described(values)

    def locate(self, point: Mapping[str, Any]) -> int | Cells:
        if not hasattr(point, "keys"):
            raise refusal(f"{point!r} is not a point", "give a dict with a value for each input")
        names = [name for name in self.inputs if self._exists(name, point)]
        if missing := [name for name in names if name not in point]:
            raise refusal(f"the point has no `{missing[0]}`", "give every input")
        cells = [(name, text(point[name])) for name in names]
        if not self._rows:
            return cells
        return self._rows.get(tuple(text(point.get(name)) for name in self.columns), cells)
