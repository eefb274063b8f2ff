"""A user's own surrogate or acquisition, in the one form that the compiled optimiser calls."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arguments import floats, refusal


def _call(function: Callable[..., Any], **offered: Any) -> Any:
    """Calls it with those of the arguments that it names."""
    parameters = inspect.signature(function).parameters
    takes_all = any(own.kind == own.VAR_KEYWORD for own in parameters.values())
    for name, own in parameters.items():
        is_gathering = own.kind in (own.VAR_KEYWORD, own.VAR_POSITIONAL)
        if name not in offered and own.default is own.empty and not is_gathering:
            raise refusal(f"{function!r} takes `{name}`", f"it may take {', '.join(offered)}")
    return function(**{name: it for name, it in offered.items() if takes_all or name in parameters})


def _column(values: Any, count: int, what: str, least: float = -np.inf) -> list[float]:
    column = floats(values).ravel()
    if len(column) != count or not (column >= least).all():
        raise refusal(f"the {what} are {column}", f"give one valid number for each of {count} rows")
    return [*column.tolist()]


@dataclass
class _Fitted:
    model: Any

    def predict(self, x: Any) -> list[list[float]] | None:
        """The means, the SDs and the SDs without noise, unless it has only quantiles."""
        model = self.model
        if not hasattr(model, "predict") and hasattr(model, "quantiles"):
            return None
        # A scikit-learn pipeline hands any keyword on to its last step.
        is_asked = "return_std" in inspect.signature(model.predict).parameters
        parts = model.predict(
            x, **{"return_std": True} if is_asked or hasattr(model, "steps") else {}
        )
        if not isinstance(parts, tuple) or len(parts) not in (2, 3):
            cure = "let its `predict` return a tuple of the means and the SDs"
            raise refusal(f"{model!r} predicts no SDs", cure)
        sds = [_column(own, len(x), "predicted SDs", 0) for own in (parts[1], parts[-1])]
        return [_column(parts[0], len(x), "predicted means"), *sds]

    def quantiles(self, x: Any, levels: Any) -> Any:
        quantiles = floats(self.model.quantiles(x, levels))
        if quantiles.shape != (len(x), len(levels)):
            cure = "give a row for each point, and a column for each level"
            raise refusal(f"the quantiles have the shape {quantiles.shape}", cure)
        return quantiles


@dataclass
class Surrogate:
    """Wraps a function that fits a model, or a scikit-learn regressor."""

    given: Any

    def __call__(self, x: Any, y: Any, seed: int, noise: Any) -> tuple[_Fitted, bool]:
        if hasattr(self.given, "fit"):
            model = copy.deepcopy(self.given)
            model.fit(x, y)
        else:
            model = _call(self.given, x=x, y=y, seed=seed, noise_variances=noise)
        return _Fitted(model), hasattr(model, "quantiles")


@dataclass
class Acquisition:
    given: Callable[..., Any]

    def __call__(
        self, mean: Any, sd: Any, x: Any, best: float, step: int, seed: int, history: Any
    ) -> list[float]:
        offered = {"mean": mean, "sd": sd, "x": x, "best": best, "step": step}
        offered |= dict(zip(["observed_x", "observed_y"], history, strict=True))
        scores = _call(self.given, rng=np.random.default_rng(seed), **offered)
        return _column(scores, len(x), "acquisition's scores")
