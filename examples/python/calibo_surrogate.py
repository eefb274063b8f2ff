"""Lets a Python model serve as a surrogate of calibo. docs/extending.md gives the protocol."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

PROTOCOL = 1

Array = NDArray[np.float64]


@dataclass
class Posterior:
    """A fitted model. Each function takes one point per row, and gives one value per point."""

    # The mean and the SD of an observation; and, as a third, the SD without noise if it is known.
    predict: Callable[[Array], tuple[ArrayLike, ...]]
    # One function drawn jointly at all points, from a seed.
    draw: Callable[[Array, int], ArrayLike] | None = None


def serve(fit: Callable[[Array, Array, int], Posterior]) -> None:
    """Answers requests until calibo is done. `fit` takes the points, their values and a seed."""
    # Whatever the model or its libraries print goes to standard error, and so to calibo's log.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    posterior = None
    for line in sys.stdin:
        request = json.loads(line)
        kind, x = request["request"], np.array(request.get("x", []), dtype=np.float64)
        answer: dict[str, Any] = {}
        if kind == "start":
            answer["protocol"] = PROTOCOL
        elif kind == "fit":
            posterior = fit(x, np.array(request["y"], dtype=np.float64), request["seed"])
        elif kind == "predict" and posterior:
            parts = zip(["mean", "sd", "latent_sd"], posterior.predict(x), strict=False)
            answer = {name: np.ravel(values).tolist() for name, values in parts}
        elif kind == "draw" and posterior and posterior.draw:
            answer["values"] = np.ravel(posterior.draw(x, request["seed"])).tolist()
        print(json.dumps(answer), file=answers, flush=True)
