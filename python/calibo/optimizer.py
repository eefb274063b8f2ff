"""The optimiser behind `calibo suggest`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _native

if TYPE_CHECKING:
    import pandas as pd

Point = dict[str, Any]
Direction = Literal["maximize", "minimize"]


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
        is_whole = all(isinstance(number, int) for number in (self.low, self.high, self.step))
        return round(float(text)) if is_whole else float(text)


@dataclass(frozen=True)
class Validation:
    """How well the model predicts measurements that it was not fitted to."""

    count: int
    #: The share of them that lay in their 90% intervals, before any widening.
    coverage: float
    #: At zero or below, the model predicts no better than the mean.
    r_squared: float
    #: The factor by which `Optimizer.predict` widens the model's SDs.
    widening: float


def _text(value: Any) -> str:
    """A value as the optimiser reads it. Equal numbers give equal texts, whatever their types."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return repr(float(value)).removesuffix(".0")
    return str(value)


def _range(values: Any) -> Range | None:
    if isinstance(values, range) and len(values) > 0:
        return Range(min(values), max(values), step=abs(values.step))
    if isinstance(values, tuple) and len(values) == 2 and all(isinstance(v, Real) for v in values):
        return Range(*values)
    return values if isinstance(values, Range) else None


class Optimizer:
    """Proposes experiments with `ask`, and learns from their results with `tell` and `fail`.

    `space` gives each input a pair of bounds, a `Range`, a `range` of integers or a list of levels.
    It may instead be a data frame with a row for each candidate.

    Say what is sought with one of `direction`, `target` and `threshold`. For several objectives,
    `direction` is a dict from their names. `require` holds conditions such as "purity >= 95" on
    results, or "a + b + c = 1" on inputs. With `log`, the objectives are modelled by their
    logarithms. The first `start` experiments are spread over the space.
    """

    def __init__(
        self,
        space: "Mapping[str, Range | Sequence[Any]] | pd.DataFrame",
        *,
        direction: Direction | Mapping[str, Direction] | None = None,
        target: float | None = None,
        threshold: float | None = None,
        require: str | Iterable[str] = (),
        log: bool = False,
        surrogate: str = "gp",
        method: str | None = None,
        start: int | None = None,
        seed: int = 0,
    ) -> None:
        levels = {"target": target, "threshold": threshold}
        goals = [("objective", kind, level) for kind, level in levels.items() if level is not None]
        if len(goals) + (direction is not None) != 1:
            raise _native.InputError(
                "say what is sought\nhelp: give one of `direction`, `target` and `threshold`"
            )
        if direction is not None:
            named = {"objective": direction} if isinstance(direction, str) else direction
            goals = [(name, kind, 0.0) for name, kind in named.items()]
        self._objectives = [name for name, _, _ in goals]
        self._ranges: dict[str, Range] = {}
        self._levels: dict[str, dict[str, Any]] = {}
        settings = {
            "inputs": self._inputs(space),
            "is_pool": not isinstance(space, Mapping),
            "objectives": [(*goal, log) for goal in goals],
            "conditions": [require] if isinstance(require, str) else list(require),
            "surrogate": surrogate,
            "method": method,
            "start": start,
            "seed": seed,
        }
        self._native = _native.Optimizer(settings)

    def _inputs(self, space: Any) -> list[tuple[str, Any]]:
        inputs: list[tuple[str, Any]] = []
        for name, values in ((str(name), values) for name, values in space.items()):
            if bounds := _range(values):
                self._ranges[name] = bounds
                inputs.append((name, (bounds.low, bounds.high, bounds.log, bounds.step)))
            elif isinstance(values, str) or not isinstance(values, Iterable):
                raise _native.InputError(
                    f"`{name}` is {values!r}\nhelp: give it a pair of bounds, or a list of levels"
                )
            else:
                levels = list(values)
                inputs.append((name, [_text(level) for level in levels]))
                self._levels[name] = dict(zip(inputs[-1][1], levels, strict=True))
        return inputs

    def _point(self, cells: list[tuple[str, str]]) -> Point:
        def value(name: str, text: str) -> Any:
            if name in self._ranges:
                return self._ranges[name]._value(text)
            return self._levels[name][text] if text in self._levels[name] else float(text)

        return {name: value(name, text) for name, text in cells}

    def _cells(self, point: Mapping[str, Any]) -> list[tuple[str, str]]:
        names = [*self._ranges, *self._levels]
        if missing := [name for name in names if name not in point]:
            raise _native.InputError(f"the point has no `{missing[0]}`\nhelp: give every input")
        return [(name, _text(point[name])) for name in names]

    @overload
    def ask(self) -> Point: ...
    @overload
    def ask(self, count: int) -> list[Point]: ...
    def ask(self, count: int | None = None) -> Point | list[Point]:
        """The next experiment, or a list of up to `count`. They are pending until they are told."""
        points = [self._point(cells) for cells in self._native.ask(1 if count is None else count)]
        if count is None and not points:
            raise _native.InputError("no candidate is left\nhelp: widen the space")
        return points[0] if count is None else points

    def tell(self, point: Mapping[str, Any], result: float | Mapping[str, float]) -> None:
        """Takes the objective's value, or a dict of results by name. Any point may be told."""
        named = result if isinstance(result, Mapping) else {self._objectives[0]: result}
        self._native.tell(self._cells(point), list(named.items()))

    def fail(self, point: Mapping[str, Any]) -> None:
        """Notes that an experiment gave no result. Later picks avoid where failures gather."""
        self._native.fail(self._cells(point))

    def begin(self, point: Mapping[str, Any]) -> None:
        """Notes that an experiment is under way which `ask` did not propose."""
        self._native.begin(self._cells(point))

    def exclude(self, point: Mapping[str, Any]) -> None:
        """Rules a point out, without counting it as a failure. It is no longer pending."""
        self._native.exclude(self._cells(point))

    def predict(
        self, points: "Iterable[Mapping[str, Any]] | pd.DataFrame", outcome: str | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The mean and the SD of a measurement at each point, by default of the first objective."""
        rows: Any = points.to_dict("records") if hasattr(points, "to_dict") else points
        cells = [self._cells(point) for point in rows]
        mean, sd = self._native.predict(outcome or self._objectives[0], cells)
        return np.array(mean), np.array(sd)

    def best(self) -> list[tuple[Point, dict[str, float]]]:
        """The best experiments that meet the requirements, or the Pareto front, with results."""
        return [
            (self._point(cells), dict(zip(self._objectives, values, strict=True)))
            for cells, values in self._native.best()
        ]

    def recommend(self) -> Point | None:
        """The point with the best predicted mean, measured or not, once there is a model."""
        cells = self._native.recommend()
        return None if cells is None else self._point(cells)

    def importance(self, outcome: str | None = None) -> dict[str, float]:
        """Each input's share in the variation of the predicted mean, largest first."""
        return dict(self._native.importance(outcome or self._objectives[0]))

    def validation(self, outcome: str | None = None) -> Validation | None:
        """The model's cross-validation, once four designs have been measured."""
        figures = self._native.validation(outcome or self._objectives[0])
        return None if figures is None else Validation(*figures)
