"""The optimiser behind `calibo suggest`."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _own
from ._arguments import floats, refusal, unknown
from .space import Point, Range, Space, described, text

if TYPE_CHECKING:
    import pandas as pd

Direction = Literal["maximize", "minimize"]
# The compiled optimiser's method, the point, and any further argument.
Event = tuple[str, Point, Any]

FORMAT = 1
STATES = {"tell": "measured", "stop": "stopped", "fail": "failed", "exclude": "excluded"}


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


def _rows(points: Any) -> list[Any]:
    """The rows of a data frame, the points of a list, or one point."""
    if hasattr(points, "columns"):
        return [*points.rename(columns=str).to_dict("records")]
    return [points] if hasattr(points, "keys") else list(points)


def _whole(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or not 0 <= int(value) < 2**64:
        raise refusal(f"`{name}` is {value!r}", "give a whole number that is not negative")
    return int(value)


def _number(name: str, value: Any) -> float:
    """None and pandas' NA give NaN."""
    try:
        return math.nan if value is None or str(value) == "<NA>" else float(value)
    except (TypeError, ValueError):
        raise refusal(f"`{name}` is {value!r}", "give a number") from None


class Optimizer:
    """Proposes experiments with `ask`, and learns from their results with `tell` and `fail`.

    `space` gives each input a pair of bounds, a `Range`, a `range` of integers or a list of levels.
    `when={"degree": ("kernel", ["poly"])}` lets an input exist only under some values of another,
    and `fixed` holds inputs at given values.

    `space` may instead be a data frame with a row for each candidate. `objective` then names its
    column of results, and the rows that have one are told. `cost` and `noise` name its columns of
    costs and of known SDs of noise. Only where the input `fidelity` is largest do results count.

    Say what is sought with one of `direction`, `target` and `threshold`. For several objectives,
    `direction` is a dict from their names. `require` holds conditions such as "purity >= 95" on
    results, or "a + b + c = 1" on inputs. With `log`, the objectives are modelled by their
    logarithms. The first `start` experiments are spread over the space.

    `surrogate` and `method` are names, or your own objects. An optimiser can be pickled.
    """

    def __init__(
        self,
        space: "Mapping[str, Range | Sequence[Any]] | pd.DataFrame",
        *,
        direction: Direction | Mapping[str, Direction] | None = None,
        target: float | None = None,
        threshold: float | None = None,
        objective: str | None = None,
        require: str | Iterable[str] = (),
        when: Mapping[str, tuple[str, Any]] | None = None,
        fixed: Mapping[str, Any] | None = None,
        cost: str | None = None,
        noise: str | None = None,
        fidelity: str | None = None,
        log: bool = False,
        surrogate: Any = "gp",
        method: str | Callable[..., ArrayLike] | None = None,
        start: int | None = None,
        seed: int = 0,
    ) -> None:
        require = [require] if isinstance(require, str) else list(require)
        arguments = {name: own for name, own in locals().items() if name != "self"}
        self._prepare(arguments)
        self._events: list[Event] = []
        if self._space.is_pool and objective is not None and objective not in self._columns:
            raise unknown("a column of the data frame", objective, self._columns)
        if self._space.is_pool and self._objectives[0] in self._columns:
            first = self._objectives[0]
            rows = [row for row in _rows(space) if not math.isnan(_number(first, row[first]))]
            self.tell(rows)

    def _prepare(self, arguments: dict[str, Any]) -> None:
        given = self._arguments = {**arguments}
        space, direction = given["space"], given["direction"]
        name = "objective" if given["objective"] is None else given["objective"]
        goals = [(name, kind, given[kind]) for kind in ["target", "threshold"]]
        goals = [(name, kind, _number(kind, own)) for name, kind, own in goals if own is not None]
        if len(goals) + (direction is not None) != 1:
            raise refusal("say what is sought", "give one of `direction`, `target` and `threshold`")
        if direction is not None:
            named = direction if isinstance(direction, Mapping) else {name: direction}
            goals = [(name, str(kind), 0.0) for name, kind in named.items()]
        self._objectives = [name for name, _, _ in goals]
        is_frame = hasattr(space, "columns")
        self._columns = [str(name) for name in space] if hasattr(space, "items") else []
        gaps = [str(name) for name in space if space[name].isna().any()] if is_frame else []
        required = [name for own in given["require"] for name in _native.names_in(own)]
        for name in required:
            if name not in self._columns and name.casefold() in map(str.casefold, self._columns):
                raise unknown("an input", name, self._columns)
        required = [name for name in required if name in gaps or name not in self._columns]
        self._outcomes = [*dict.fromkeys(self._objectives + required)]
        if gaps := [name for name in gaps if name not in self._outcomes]:
            cure = f"if it holds results, say objective={gaps[0]!r}; or else fill it in, or drop it"
            raise refusal(f"the column `{gaps[0]}` has empty cells", cure)
        extras = [given[role] for role in ["cost", "noise"] if given[role] is not None]
        self._space = Space(space, self._outcomes * is_frame, extras, given["when"] or {})
        # A later change to the caller's space must not reach a pickle.
        given["space"] = space.copy() if is_frame else self._space.columns
        self._native = _native.Optimizer(self._settings(goals))

    def _settings(self, goals: list[tuple[str, str, float]]) -> dict[str, Any]:
        given, space = self._arguments, self._space
        surrogate, method = given["surrogate"], given["method"]

        def column(role: str, usual: float) -> list[float]:
            own: Any = space.columns.get(given[role], [usual] * len(given["space"]))
            return [_number(given[role], cell) for cell in own]

        has_extras = len(space.inputs) < len(space.columns)
        variances = [math.copysign(sd * sd, sd) for sd in column("noise", 0)]
        pairs = zip(variances, column("cost", 1), strict=True)
        return {
            "inputs": [(name, described(space.columns[name])) for name in space.inputs],
            "is_pool": space.is_pool,
            "objectives": [(*goal, bool(given["log"])) for goal in goals],
            "require": given["require"],
            "when": [(name, parent, described(own)) for name, (parent, own) in space.when.items()],
            "fixed": [(name, text(value)) for name, value in (given["fixed"] or {}).items()],
            "noise_and_costs": list(pairs) if has_extras else None,
            "fidelity": given["fidelity"],
            "surrogate": surrogate if isinstance(surrogate, str) else _own.Surrogate(surrogate),
            "method": method if isinstance(method, str | None) else _own.Acquisition(method),
            "start": None if given["start"] is None else _whole("start", given["start"]),
            "seed": _whole("seed", given["seed"]),
        }

    # The same history gives the same optimiser, so a pickle holds the history and tells it again.
    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "arguments": self._arguments, "events": [*self._events]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT:
            raise refusal("a later version of calibo saved this optimiser", "upgrade calibo")
        self._prepare(state["arguments"])
        self._events = []
        for event in state["events"]:
            self._note(*event)

    @contextmanager
    def _whole_or_nothing(self) -> Iterator[None]:
        count = len(self._events)
        try:
            yield
        except BaseException:
            self.__setstate__({**self.__getstate__(), "events": self._events[:count]})
            raise

    def _note(self, kind: str, point: Mapping[str, Any], detail: Any = None) -> None:
        at = self._space.locate(point)
        names = [*self._space.columns, *self._outcomes]
        if strays := [name for name in point.keys() if name not in names]:
            raise unknown("an input", strays[0], self._space.inputs)
        getattr(self._native, kind)(at, *([] if detail is None else [detail]))
        self._events.append(
            (kind, {n: point[n] for n in self._space.columns if n in point}, detail)
        )

    @overload
    def ask(self) -> Point: ...
    @overload
    def ask(self, count: int) -> list[Point]: ...
    def ask(self, count: int | None = None) -> Point | list[Point]:
        """The next experiment, or a list of up to `count`. They are pending until they are told."""
        wanted = 1 if count is None else _whole("count", count)
        with self._whole_or_nothing():
            points = [self._space.point(*found) for found in self._native.ask(wanted)]
            self._events += [("begin", {**point}, None) for point in points]
        if count is None and not points:
            raise refusal("no candidate is left", "widen the space")
        return points[0] if count is None else points

    def tell(
        self,
        point: "Mapping[str, Any] | Iterable[Mapping[str, Any]] | pd.DataFrame",
        result: "ArrayLike | Mapping[str, Any] | pd.DataFrame | None" = None,
    ) -> None:
        """Takes the objective's value, or a dict of results by name. Any point may be told.

        With a data frame or a list of points, it takes a value for each, or a dict or a data frame
        of such columns. Without `result`, the points hold their results themselves. A result of
        None means that an outcome was not measured.
        """
        points, results = _rows(point), result
        if not hasattr(point, "columns") and hasattr(point, "keys"):
            return self._tell(points[0], result)
        if isinstance(result, Mapping):
            results = [
                dict(zip(result, row, strict=True)) for row in zip(*result.values(), strict=False)
            ]
        elif hasattr(result, "columns"):
            results = _rows(result)
        each = [None] * len(points) if result is None else np.atleast_1d(np.array(results, object))
        if len(each) != len(points):
            cause = f"there are {len(points)} points, but {len(each)} results"
            raise refusal(cause, "give one result for each point")
        with self._whole_or_nothing():
            for place, (own, value) in enumerate(zip(points, each, strict=True)):
                try:
                    self._tell(own, value)
                except _native.InputError as error:
                    raise _native.InputError(f"at position {place}: {error}") from None

    def _tell(self, point: Mapping[str, Any], result: Any) -> None:
        named = {name: point[name] for name in self._outcomes if name in point}
        if result is not None:
            named |= dict(result) if hasattr(result, "keys") else {self._objectives[0]: result}
        if strays := [name for name in named if name not in self._outcomes]:
            raise unknown("an outcome", strays[0], self._outcomes)
        if missing := [name for name in self._outcomes if name not in named]:
            inputs = ", ".join(f"`{name}`" for name in self._space.inputs)
            cure = f"give every result, or None if it was not measured; the inputs are {inputs}"
            raise refusal(f"the result `{missing[0]}` is missing", cure)
        values = [(name, _number(name, value)) for name, value in named.items()]
        # If nothing was measured, the compiled code names the cure.
        self._note("tell", point, [own for own in values if not math.isnan(own[1])] or values)

    def report(self, point: Mapping[str, Any], values: Mapping[int, float]) -> None:
        """Takes the objective's values at some steps of an experiment, such as its epochs."""
        steps = [(_whole("step", step), _number("value", own)) for step, own in values.items()]
        self._note("report", point, steps)

    def stop(self, point: Mapping[str, Any]) -> None:
        """Notes that an experiment was stopped early, and estimates its result from its reports."""
        self._note("stop", point)

    def fail(self, point: Mapping[str, Any]) -> None:
        """Notes that an experiment gave no result. Later picks avoid where failures gather."""
        self._note("fail", point)

    def begin(self, point: Mapping[str, Any]) -> None:
        """Notes that an experiment is under way which `ask` did not propose."""
        self._note("begin", point)

    def exclude(self, point: Mapping[str, Any]) -> None:
        """Rules a point out, without counting it as a failure. It is no longer pending."""
        self._note("exclude", point)

    def history(self) -> "pd.DataFrame":
        """The inputs and results of each experiment, in the order in which they ended.

        The index says whether it was measured, stopped, failed or excluded, or is still pending.
        """
        import pandas as pd

        ended: list[tuple[str, Point]] = []
        pending: list[Point] = []
        for kind, point, detail in self._events:
            if kind == "begin":
                pending.append(point)
            elif kind in STATES:
                ended.append((STATES[kind], point | dict(detail or [])))
                if point in pending:
                    pending.remove(point)
        rows = ended + [("pending", point) for point in pending]
        states = pd.Index([state for state, _ in rows], name="state")
        columns = [*self._space.columns, *self._outcomes]
        return pd.DataFrame([row for _, row in rows], index=states, columns=columns)

    def _located(self, points: Any) -> list[Any]:
        return [self._space.locate(point) for point in _rows(points)]

    def predict(
        self, points: "Iterable[Mapping[str, Any]] | pd.DataFrame", outcome: str | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The mean and the SD of a measurement at each point, by default of the first objective.

        A known `noise` is not part of the SD.
        """
        mean, sd = self._native.predict(outcome or self._objectives[0], self._located(points))
        return np.array(mean), np.array(sd)

    def quantiles(
        self,
        points: "Iterable[Mapping[str, Any]] | pd.DataFrame",
        levels: ArrayLike = (0.05, 0.5, 0.95),
        outcome: str | None = None,
    ) -> NDArray[np.float64]:
        """A measurement's quantiles, with a row for each point and a column for each level."""
        name, shares = outcome or self._objectives[0], floats(levels).ravel().tolist()
        return self._native.quantiles(name, self._located(points), shares)

    def chance_of_improvement(
        self, points: "Mapping[str, Any] | Iterable[Mapping[str, Any]] | pd.DataFrame"
    ) -> float | None:
        """The chance that one of these picks beats the best result so far.

        It is None until there is a model, and unless one objective is maximised or minimised.
        """
        return self._native.chance_of_improvement(self._located(points))

    def level_set(self, points: "pd.DataFrame | None" = None) -> "pd.DataFrame":
        """The rows that are predicted to lie above the threshold, by default of the candidates."""
        points = self._arguments["space"] if points is None else points
        if self._arguments["threshold"] is None or not hasattr(points, "columns"):
            cure = "give the optimiser a `threshold`, and this method a data frame of points"
            raise refusal("there is no level set to give", cure)
        return points[self.quantiles(points, [0.5])[:, 0] > self._arguments["threshold"]]

    def best(self) -> list[tuple[Point, dict[str, float]]]:
        """The best experiments that meet the requirements, or the Pareto front, with results."""
        return [
            (self._space.point(*found), dict(zip(self._objectives, values, strict=True)))
            for found, values in self._native.best()
        ]

    def outliers(self, outcome: str | None = None) -> list[tuple[Point, float]]:
        """The results that lie so far from what the others predict that the model ignores them."""
        left_out = self._native.outliers(outcome or self._objectives[0])
        return [(self._space.point(*found), value) for found, value in left_out]

    def recommend(self) -> Point | None:
        """The point with the best prediction, measured or not, once there is a model."""
        found = self._native.recommend()
        return None if found is None else self._space.point(*found)

    def importance(self, outcome: str | None = None) -> dict[str, float]:
        """Each input's share in the variation of the predicted mean, largest first."""
        return dict(self._native.importance(outcome or self._objectives[0]))

    def validation(self, outcome: str | None = None) -> Validation | None:
        """The model's cross-validation, once four designs have been measured."""
        figures = self._native.validation(outcome or self._objectives[0])
        return None if figures is None else Validation(*figures)
