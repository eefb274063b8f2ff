"""calibo's optimiser as a sampler: `optuna.create_study(sampler=calibo.optuna.Sampler())`."""

import math
import secrets
import threading
import zlib
from dataclasses import dataclass
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ._study_space import Condition, Distributions, StudySpace, exists, internal
from .optimizer import Direction, Optimizer
from .space import Point, Range

MAX_OBJECTIVES = 4


def _at_random(seed: int, study: Study, trial: FrozenTrial, name: str, own: Any) -> Any:
    """It depends on the trial's number, so workers that share a seed still differ."""
    seed = zlib.crc32(f"{seed} {trial.number} {name}".encode())
    return RandomSampler(seed).sample_independent(study, trial, name, own)


@dataclass
class _Problem:
    """All that an optimiser is made from. Values are Optuna's own, with a choice as its index."""

    study: Study
    space: Distributions
    conditions: dict[str, Condition]
    fixed: dict[str, float]
    constraints: dict[str, float]

    def level(self, name: str, value: float) -> Any:
        # Choices have no order, even if they are numbers.
        is_choice = isinstance(self.space[name], CategoricalDistribution)
        return f"choice {int(value)}" if is_choice else value

    def point(self, values: dict[str, float]) -> Point:
        return {f"input {name}": self.level(name, value) for name, value in values.items()}

    def values(self, point: Point) -> dict[str, float]:
        return {
            label.removeprefix("input "): int(own.split()[1]) if isinstance(own, str) else own
            for label, own in point.items()
        }

    def dimension(self, name: str, own: Any) -> Range | list[Any]:
        if isinstance(own, CategoricalDistribution):
            return [self.level(name, index) for index in range(len(own.choices))]
        return Range(own.low, own.high, own.log, own.step)

    def condition(self, parent: str, allowed: Any) -> tuple[str, Any]:
        levels = [self.level(parent, own) for own in allowed]
        return f"input {parent}", levels if isinstance(allowed, list) else allowed


class _Follower:
    """An optimiser that is kept up to date with one study's trials."""

    def __init__(self, problem: _Problem, start: int | None, seed: int) -> None:
        self.problem, self.seed = problem, seed
        names = problem.constraints
        self.constraints = {name: f"constraint {index}" for index, name in enumerate(names)}
        self.directions: dict[str, Direction] = {
            f"objective {index}": "maximize" if own == StudyDirection.MAXIMIZE else "minimize"
            for index, own in enumerate(problem.study.directions)
        }
        self.optimizer = Optimizer(
            {f"input {name}": problem.dimension(name, own) for name, own in problem.space.items()},
            direction=self.directions,
            require=[f"{name} <= 0" for name in self.constraints.values()],
            when={f"input {n}": problem.condition(*own) for n, own in problem.conditions.items()},
            fixed=problem.point(problem.fixed),
            start=start,
            seed=seed,
        )
        self.pending: dict[int, Point] = {}
        self.finished: set[int] = set()

    def point_of(self, trial: FrozenTrial) -> Point | None:
        """A parameter that a finished trial never asked for made no difference, so any will do.

        The value that was proposed is best, since that is where the model would go again.
        """
        problem, given = self.problem, internal(trial)
        proposed = problem.values(self.pending.get(trial.number, {}))
        values: dict[str, float] = {}
        for name, own in problem.space.items():
            if not exists(name, values, problem.conditions):
                continue
            theirs: Any = trial.distributions.get(name)
            is_choice = CategoricalDistribution in (type(own), type(theirs))
            is_logged = getattr(own, "log", False)
            if theirs and (theirs == own or not (is_choice or (is_logged and given[name] <= 0))):
                values[name] = given[name]
            elif trial.state.is_finished() and given:
                drawn = _at_random(self.seed, problem.study, trial, name, own)
                values[name] = proposed.get(name, own.to_internal_repr(drawn))
            else:
                return None
        return problem.point(values)

    def follow(self, trial: FrozenTrial) -> None:
        point, is_finished = self.point_of(trial), trial.state.is_finished()
        asked = self.pending.get(trial.number)
        if asked and asked != point and (point or is_finished):
            self.optimizer.exclude(self.pending.pop(trial.number))
        if is_finished:
            self.finished.add(trial.number)
            self.pending.pop(trial.number, None)
            if point:
                self.end(trial, point)
        elif point and trial.number not in self.pending:
            self.pending[trial.number] = point
            self.optimizer.begin(point)

    def end(self, trial: FrozenTrial, point: Point) -> None:
        if trial.intermediate_values and len(self.directions) == 1:
            self.optimizer.report(point, trial.intermediate_values)
        results: dict[str, Any] = dict(zip(self.directions, trial.values or [], strict=False))
        for name, size in self.problem.constraints.items():
            # Optuna counts a constraint that a trial has not set as met.
            own = trial.constraints.get(name, -math.inf)
            results[self.constraints[name]] = -size if own == -math.inf else own
        if trial.state == TrialState.PRUNED and len(self.directions) == 1:
            self.optimizer.stop(point)
        elif trial.state == TrialState.COMPLETE and all(map(math.isfinite, results.values())):
            self.optimizer.tell(point, results)
        else:
            self.optimizer.fail(point)

    def sample(self, number: int) -> dict[str, Any]:
        unfinished = self.problem.study.get_trials(deepcopy=False)
        unfinished = [trial for trial in unfinished if trial.number not in self.finished]
        for trial in unfinished:
            if trial.number != number:
                self.follow(trial)
        # Another worker may be choosing right now. With the same seed, it picks what this would.
        running = [trial.number for trial in unfinished if trial.state == TrialState.RUNNING]
        for other in [*(own for own in running if own < number), number]:
            if other not in self.pending and (picks := self.optimizer.ask(1)):
                self.pending[other] = picks[0]
        values = self.problem.values(self.pending.get(number, {}))
        return {
            name: self.problem.space[name].to_external_repr(own) for name, own in values.items()
        }


class Sampler(BaseSampler):
    """Samples by Bayesian optimisation, with a Gaussian process.

    It handles floats, integers and choices, up to four objectives, and trials' constraints. It
    learns from pruned and failed trials, and keeps away from running ones. It models parameters
    that only some trials have, that are held fixed, or whose range changes.

    The first `n_startup_trials` are spread over the space. The default is one more than the number
    of parameters, up to 10.
    """

    def __init__(self, *, seed: int | None = None, n_startup_trials: int | None = None) -> None:
        self._seed = secrets.randbits(32) if seed is None else seed
        self._start = n_startup_trials
        self._forget()

    def _forget(self) -> None:
        self._space: StudySpace | None = None
        self._follower: _Follower | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {"_seed": self._seed, "_start": self._start}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._seed, self._start = state["_seed"], state["_start"]
        self._forget()

    def _space_of(self, study: Study) -> StudySpace:
        if len(study.directions) > MAX_OBJECTIVES:
            raise ValueError(f"calibo's sampler takes at most {MAX_OBJECTIVES} objectives")
        if not self._space or self._space.study is not study:
            self._space = StudySpace(study)
        return self._space

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        with self._lock:
            return self._space_of(study).distributions()

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            problem = self._problem(study, trial, search_space)
            if not self._follower or self._follower.problem != problem:
                self._follower = _Follower(problem, self._start, self._seed)
            params = self._follower.sample(trial.number)
        # A small space runs out of new points, and then any of them may come again.
        params = params or {
            name: self.sample_independent(study, trial, name, own)
            for name, own in search_space.items()
        }
        return {name: value for name, value in params.items() if name in search_space}

    def _problem(self, study: Study, trial: FrozenTrial, searched: Distributions) -> _Problem:
        known = self._space_of(study)
        space = known.distributions() | searched
        # `PartialFixedSampler` takes its parameters out of the search, and hides their values.
        fixed = {name: known.latest[name] for name in space if name not in searched}
        for name, value in trial.system_attrs.get("fixed_params", {}).items():
            if name in space and value in getattr(space[name], "choices", [value]):
                fixed[name] = space[name].to_internal_repr(value)
        fixed = {name: value for name, value in fixed.items() if space[name]._contains(value)}
        conditions = {n: own for n, own in known.conditions.items() if {n, own[0]} <= {*space}}
        return _Problem(study, space, conditions, fixed, {**known.constraints})

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return _at_random(self._seed, study, trial, param_name, param_distribution)
