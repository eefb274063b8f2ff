"""BoTorch's default GP with log EI, as one step of a closed loop. Inputs lie in the unit cube."""

import warnings
from typing import Any

import numpy as np
import torch
from botorch.acquisition.analytic import LogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim.optimize import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood

warnings.simplefilter("ignore")


def improvement(x: Any, y: Any) -> Any:
    """BoTorch maximises, so it sees −y."""
    torch.manual_seed(len(y))
    values = -torch.tensor(y)[:, None]
    model = SingleTaskGP(torch.tensor(x), values)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return LogExpectedImprovement(model, best_f=values.max())


def best_row(x: Any, y: Any, seen: list[int]) -> tuple[int, float, float]:
    """The next row of a pool, with the mean and the SD of a measurement there."""
    acquisition, points = improvement(x[seen], y[seen]), torch.tensor(x)
    with torch.no_grad():
        scores = acquisition(points[:, None, :])
        scores[seen] = -torch.inf
        row = int(scores.argmax())
        belief = acquisition.model.posterior(points[row, None], observation_noise=True)
    return row, -float(belief.mean), float(belief.variance.sqrt())


def best_point(x: Any, y: Any) -> Any:
    cube = torch.tensor([[0.0], [1.0]], dtype=torch.float64).repeat(1, x.shape[1])
    point, _ = optimize_acqf(improvement(x, y), cube, q=1, num_restarts=10, raw_samples=512)
    return point[0].numpy()


# The first fit imports more of PyTorch, which takes seconds and should not be timed.
best_point(np.array([[0.1], [0.5], [0.9]]), np.array([1.0, 0.0, 2.0]))
