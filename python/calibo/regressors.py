"""The paper's five surrogates as scikit-learn regressors."""

import json
from typing import Any, ClassVar, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._arguments import floats, refusal

Array = NDArray[np.float64]
Own = TypeVar("Own", bound="Surrogate")


def _plain(setting: Any) -> Any:
    if not isinstance(setting, np.generic | np.ndarray):
        raise refusal(f"{setting!r} cannot be a setting", "give numbers, texts, lists and dicts")
    return setting.tolist()


class Surrogate(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model that predicts a mean and an SD. It standardises the inputs and the objective itself.

    `protocol` is "sound" for the settings that calibo recommends, or "published" for the paper's.
    `settings` overrides some of them, under their names in a study's TOML.
    """

    _name: ClassVar[str]

    def __init__(
        self,
        *,
        protocol: Literal["sound", "published"] = "sound",
        settings: dict[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.protocol = protocol
        self.settings = settings
        self.random_state = random_state

    def fit(self: Own, X: ArrayLike, y: ArrayLike) -> Own:
        # A fit that fails leaves it unfitted, since `validate_data` has already taken on the new X.
        for name in ["_training", "model_"]:
            self.__dict__.pop(name, None)
        x, values = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        choice = json.dumps({**(self.settings or {}), "name": self._name}, default=_plain)
        seed = int(check_random_state(self.random_state).randint(2**31))
        training = (choice, floats(x), floats(values), seed, self.protocol)
        self.model_, self._training = _native.Model(*training), training
        return self

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The mean at each row, and with `return_std` the SD of an observation there."""
        check_is_fitted(self, "model_")
        mean, sd = self.model_.predict(floats(validate_data(self, X, reset=False)))
        return (mean, sd) if return_std else mean

    # A fit is a function of its data and its seed, so a pickle holds those and fits again.
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "model_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_training" in state:
            self.model_ = _native.Model(*self._training)


class GaussianProcess(Surrogate):
    """A Gaussian process, for up to 5,000 rows."""

    _name = "gp"


class DeepEnsemble(Surrogate):
    """Ten small networks, whose spread is the SD."""

    _name = "de"


class RandomForest(Surrogate):
    """A random forest, tuned by cross-validation, whose trees' spread is the SD."""

    _name = "rf"


class BNN(Surrogate):
    """A mean-field Bayesian neural network with two hidden layers."""

    _name = "bnn"


class BNNSmall(Surrogate):
    """A mean-field Bayesian neural network with one hidden layer."""

    _name = "bnn-small"
