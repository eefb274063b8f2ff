"""The benchmark's test functions, which are all to be minimised."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import floats


def problems() -> dict[str, range]:
    """Each function's name, with the numbers of inputs that it can have."""
    return {name: range(least, most + 1) for name, least, most in _native.problems()}


class Problem:
    """A test function on its box. Without `dim`, it has the fewest inputs that it can have."""

    def __init__(self, name: str, dim: int | None = None) -> None:
        self.name = name
        self.dim = problems().get(name, range(1, 2)).start if dim is None else dim
        self.bounds = np.array(_native.Problem(name, self.dim).bounds())

    def __call__(self, x: ArrayLike) -> NDArray[np.float64] | float:
        """The value without noise at one point, or at each row of a matrix."""
        points = floats(x)
        values = _native.Problem(self.name, self.dim).values(np.atleast_2d(points))
        return values if points.ndim == 2 else float(values[0])

    def __repr__(self) -> str:
        return f"Problem({self.name!r}, dim={self.dim})"
