"""The parameters of an Optuna study, and when each exists, as far as its trials have shown."""

import copy
import math
from collections import deque
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

Distributions = dict[str, BaseDistribution]
# A parameter, with the choices or the bounds of it under which another exists.
Condition = tuple[str, list[float] | tuple[float, float]]

# The optimiser's limits.
MAX_CHOICES, MAX_INPUTS = 50, 200
# A range counts as changed for good once this many trials in a row have had it.
SETTLED = 3


def internal(trial: FrozenTrial) -> dict[str, float]:
    """The trial's parameters, with a choice as its index."""
    return {
        name: trial.distributions[name].to_internal_repr(own) for name, own in trial.params.items()
    }


def exists(name: str, values: dict[str, float], conditions: dict[str, Condition]) -> bool:
    if name not in conditions:
        return True
    parent, allowed = conditions[name]
    if parent not in values or not exists(parent, values, conditions):
        return False
    value = values[parent]
    return value in allowed if isinstance(allowed, list) else allowed[0] <= value <= allowed[1]


class StudySpace:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.conditions: dict[str, Condition] = {}
        # Each constraint, with the size of its first value.
        self.constraints: dict[str, float] = {}
        self.latest: dict[str, float] = {}
        self._recent: dict[str, deque[Any]] = {}
        self._widest: dict[str, Any] = {}
        self._read: dict[int, int] = {}
        self._finished: set[int] = set()
        self._whole: list[dict[str, float]] = []

    def distributions(self) -> Distributions:
        for trial in self.study.get_trials(deepcopy=False):
            if trial.number not in self._finished:
                self._follow(trial)
        space: Distributions = {}
        inputs = 0
        for name, recent in self._recent.items():
            own = recent[-1] if recent.count(recent[-1]) == SETTLED else self._widest[name]
            width = len(own.choices) if isinstance(own, CategoricalDistribution) else 1
            if not own.single() and width <= MAX_CHOICES and inputs + width <= MAX_INPUTS:
                space[name] = own
                inputs += width
        return space

    def _follow(self, trial: FrozenTrial) -> None:
        unread = [*trial.distributions.items()][self._read.get(trial.number, 0) :]
        self._read[trial.number] = len(trial.distributions)
        for name, own in unread:
            self._widen(name, own)
            self.latest[name] = own.to_internal_repr(trial.params[name])
        if trial.state.is_finished():
            self._finished.add(trial.number)
        # Any other trial may have ended before it had asked for all of its parameters.
        is_whole = trial.state == TrialState.PRUNED and trial.intermediate_values
        if is_whole or trial.state == TrialState.COMPLETE:
            values = internal(trial)
            self._whole.append(values)
            for name, size in trial.constraints.items():
                is_telling = size != 0 and math.isfinite(size)
                self.constraints.setdefault(name, abs(size) if is_telling else 1.0)
            is_foreseen = (
                exists(n, values, self.conditions) == (n in values) for n in self._recent
            )
            if not all(is_foreseen) or any(len(own) == 1 for own in self._recent.values()):
                found = {name: self._condition(name) for name in self._recent}
                self.conditions = {name: own for name, own in found.items() if own}

    def _widen(self, name: str, own: Any) -> None:
        recent = self._recent.setdefault(name, deque(maxlen=SETTLED))
        recent.append(own)
        widest = self._widest.setdefault(name, own)
        if own != widest:
            self._widest[name] = wider = copy.copy(own)
            if type(own) is type(widest) and not isinstance(own, CategoricalDistribution):
                is_alike = (own.log, own.step) == (widest.log, widest.step)
                if is_alike and (own.step is None or (own.low - widest.low) % own.step == 0):
                    wider.low, wider.high = min(own.low, widest.low), max(own.high, widest.high)

    def _condition(self, name: str) -> Condition | None:
        """An earlier parameter whose values tell the trials with this one from the others."""
        having = [values for values in self._whole if name in values]
        lacking = [values for values in self._whole if name not in values]
        earlier = [*self._recent][: [*self._recent].index(name)] if having and lacking else []
        parents = [own for own in earlier if all(own in values for values in having)]
        is_choice = {own: isinstance(self._widest[own], CategoricalDistribution) for own in parents}
        for parent in sorted(parents, key=lambda own: not is_choice[own]):
            inside = {values[parent] for values in having}
            outside = {values[parent] for values in lacking if parent in values}
            if not outside:
                continue
            if is_choice[parent] and not inside & outside:
                return parent, sorted(inside)
            if not is_choice[parent] and min(inside) > max(outside):
                return parent, ((min(inside) + max(outside)) / 2, float("inf"))
            if not is_choice[parent] and max(inside) < min(outside):
                return parent, (-float("inf"), (max(inside) + min(outside)) / 2)
        return None
