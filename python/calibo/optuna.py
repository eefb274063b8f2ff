"""calibo's optimiser as a sampler: `optuna.create_study(sampler=calibo.optuna.Sampler())`."""

import math
import secrets
import threading
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, RandomSampler
from optuna.search_space import IntersectionSearchSpace
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from .optimizer import Direction, Optimizer, Point, Range

Distributions = dict[str, BaseDistribution]

# The optimiser's limits.
MAX_OBJECTIVES, MAX_CHOICES, MAX_INPUTS = 4, 50, 200


def _dimension(distribution: BaseDistribution) -> Range | list[str]:
    if isinstance(distribution, CategoricalDistribution):
        # Choices have no order, even if they are numbers.
        return [f"choice {index}" for index in range(len(distribution.choices))]
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    return Range(distribution.low, distribution.high, distribution.log, distribution.step)


def _constraints(trial: FrozenTrial) -> dict[str, float]:
    return getattr(trial, "constraints", {})


class _Follower:
    """An optimiser that is kept up to date with one study's trials, over one search space."""

    def __init__(self, study: Study, space: Distributions, start: int | None, seed: int) -> None:
        self.key = self.key_of(study, space)
        self.space = space
        self.constraints = {name: f"constraint {index}" for index, name in enumerate(self.key[2])}
        self.directions: dict[str, Direction] = {
            f"objective {index}": "maximize" if own == StudyDirection.MAXIMIZE else "minimize"
            for index, own in enumerate(study.directions)
        }
        self.optimizer = Optimizer(
            {f"input {name}": _dimension(distribution) for name, distribution in space.items()},
            direction=self.directions,
            require=[f"{name} <= 0" for name in self.constraints.values()],
            start=start,
            seed=seed,
        )
        self.pending: dict[int, Point] = {}
        self.finished: set[int] = set()

    @staticmethod
    def key_of(study: Study, space: Distributions) -> tuple[Study, Distributions, list[str]]:
        trials = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return study, space, sorted({name for trial in trials for name in _constraints(trial)})

    def point_of(self, trial: FrozenTrial) -> Point | None:
        if any(trial.distributions.get(name) != own for name, own in self.space.items()):
            return None
        point: Point = {}
        for name, own in self.space.items():
            value = own.to_internal_repr(trial.params[name])
            is_choice = isinstance(own, CategoricalDistribution)
            point[f"input {name}"] = f"choice {int(value)}" if is_choice else value
        return point

    def follow(self, trial: FrozenTrial) -> None:
        point, asked = self.point_of(trial), self.pending.get(trial.number)
        if not trial.state.is_finished():
            if point and not asked:
                self.pending[trial.number] = point
                self.optimizer.begin(point)
            return
        self.finished.add(trial.number)
        self.pending.pop(trial.number, None)
        if asked and asked != point:
            self.optimizer.exclude(asked)
        if not point:
            return
        results = dict(zip(self.directions, trial.values or [], strict=False))
        if trial.state == TrialState.PRUNED:
            self.optimizer.exclude(point)
        elif results and all(map(math.isfinite, results.values())):
            bounds = _constraints(trial).items()
            results |= {self.constraints[name]: own for name, own in bounds if math.isfinite(own)}
            self.optimizer.tell(point, results)
        else:
            self.optimizer.fail(point)

    def sample(self, study: Study, number: int) -> dict[str, Any]:
        for trial in study.get_trials(deepcopy=False):
            if trial.number not in self.finished and trial.number != number:
                self.follow(trial)
        params: dict[str, Any] = {}
        for point in self.optimizer.ask(1):
            self.pending[number] = point
            for name, own in self.space.items():
                value = point[f"input {name}"]
                is_choice = isinstance(value, str)
                params[name] = own.to_external_repr(int(value.split()[1]) if is_choice else value)
        return params


class Sampler(BaseSampler):
    """Samples by Bayesian optimisation, with a Gaussian process.

    It handles floats, integers and choices, up to four objectives, and trials' constraints. It
    keeps away from running trials, and from where trials fail or return infinity. It learns nothing
    from a pruned trial. A parameter that only some trials have is sampled at random.

    The first `n_startup_trials` are spread over the space. The default is one more than the number
    of parameters, up to 10.
    """

    def __init__(self, *, seed: int | None = None, n_startup_trials: int | None = None) -> None:
        self._seed = secrets.randbits(32) if seed is None else seed
        self._start = n_startup_trials
        self._random = RandomSampler(seed)
        self._shared_space = IntersectionSearchSpace()
        self._follower: _Follower | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_follower": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def reseed_rng(self) -> None:
        # Threads share one optimiser, which already keeps their picks apart.
        self._random.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        if len(study.directions) > MAX_OBJECTIVES:
            raise ValueError(f"calibo's sampler takes at most {MAX_OBJECTIVES} objectives")
        space: Distributions = {}
        inputs = 0
        with self._lock:
            shared = self._shared_space.calculate(study)
        for name, own in shared.items():
            width = len(own.choices) if isinstance(own, CategoricalDistribution) else 1
            if not own.single() and width <= MAX_CHOICES and inputs + width <= MAX_INPUTS:
                space[name] = own
                inputs += width
        return space

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            if not self._follower or self._follower.key != _Follower.key_of(study, search_space):
                self._follower = _Follower(study, search_space, self._start, self._seed)
            params = self._follower.sample(study, trial.number)
        # A small space runs out of new points, and then any of them may come again.
        return params or {
            name: self.sample_independent(study, trial, name, own)
            for name, own in search_space.items()
        }

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)
