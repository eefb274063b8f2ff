"""Arguments on their way to the compiled code."""

import difflib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import InputError


def refusal(cause: str, cure: str) -> InputError:
    return InputError(f"{cause}\nhelp: {cure}")


def unknown(what: str, name: Any, known: Iterable[str]) -> InputError:
    names = {own.casefold(): own for own in known}
    near = difflib.get_close_matches(str(name).casefold(), names, 1)
    listed = ", ".join(f"`{own}`" for own in names.values())
    cure = f"did you mean `{names[near[0]]}`?" if near else f"the names are {listed}"
    return refusal(f"`{name}` is not {what}", cure)


def floats(values: ArrayLike) -> NDArray[np.float64]:
    """A copy whose strides are whole floats. Those of a record array's column may not be."""
    return np.array(values, dtype=np.float64, order="C")
