"""The paper's five surrogates as scikit-learn regressors."""

import json
from typing import Any, ClassVar, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native

Array = NDArray[np.float64]
Own = TypeVar("Own", bound="Surrogate")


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
        x, values = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        choice = json.dumps({**(self.settings or {}), "name": self._name})
        seed = int(check_random_state(self.random_state).randint(2**31))
        self._training = (choice, x.copy(), values.astype(np.float64), seed, self.protocol)
        self.model_ = _native.Model(*self._training)
        return self

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The mean at each row, and with `return_std` the SD of an observation there."""
        check_is_fitted(self)
        mean, sd = self.model_.predict(validate_data(self, X, dtype=np.float64, reset=False))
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
