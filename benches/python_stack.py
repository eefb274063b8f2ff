"""One run of the protocol with EI on the paper's libraries: BoTorch, PyTorch and scikit-learn.

Both tables are standardised, with the objective last. The metrics are vectorised, so this is
faster than the authors' scripts. Prints one JSON object.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torchbnn
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.utils.gpytorch_modules import get_gaussian_likelihood_with_gamma_prior
from gpytorch.kernels import RBFKernel, ScaleKernel
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.priors import LogNormalPrior, NormalPrior
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from torch import Tensor, nn

Array = NDArray[Any]
# The mean, the SD that is scored, and the SD that the acquisition sees.
Prediction = tuple[Array, Array, Array]
Predict = Callable[[Array], Prediction]
Fit = Callable[[Array, Array], Predict]

LEVELS = np.linspace(0.001, 0.999, 20)


def single(array: Array) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)


def stack(layers: list[nn.Module]) -> nn.Module:
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])


def train(
    net: nn.Module, x: Array, y: Array, rate: float, epochs: int, kl: nn.Module | None = None
) -> float:
    inputs, targets = single(x), single(y[:, None])
    optimiser = torch.optim.Adam(net.parameters(), lr=rate)
    for _ in range(epochs):
        mse = ((net(inputs) - targets) ** 2).mean()
        optimiser.zero_grad()
        (mse if kl is None else mse + kl(net)).backward()
        optimiser.step()
    return float(mse.item())


def members(draws: list[Array], noise: float = 0.0) -> Prediction:
    stacked = np.array(draws)
    sd = stacked.std(0) + noise + 1e-8
    return stacked.mean(0), sd, np.sqrt(sd)


def gp(x: Array, y: Array) -> Predict:
    rbf = RBFKernel(lengthscale_prior=LogNormalPrior(0.1, 1.0))
    model = SingleTaskGP(
        torch.tensor(x),
        torch.tensor(y[:, None]),
        likelihood=get_gaussian_likelihood_with_gamma_prior(),
        covar_module=ScaleKernel(rbf, outputscale_prior=NormalPrior(1.0, 2.0)),
        outcome_transform=None,
    )
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))

    def predict(query: Array) -> Prediction:
        # One point per batch: only marginals are needed.
        posterior = model.posterior(torch.tensor(query)[:, None, :])
        mean, variance = posterior.mean.numpy().ravel(), posterior.variance.numpy().ravel()
        return mean, np.sqrt(variance + model.likelihood.noise.item()), np.sqrt(variance)

    return predict


def ensemble(x: Array, y: Array) -> Predict:
    nets, errors = [], []
    for member in range(10):
        torch.manual_seed(2022 + member)
        nets.append(stack([nn.Linear(x.shape[1], 30), nn.Linear(30, 10), nn.Linear(10, 1)]))
        errors.append(train(nets[-1], x, y, 4e-3, 200))
    noise = float(np.sqrt(np.mean(errors)))
    return lambda query: members([net(single(query)).numpy().ravel() for net in nets], noise)


def forest(x: Array, y: Array) -> Predict:
    grid = {"n_estimators": [4, 10, 20], "max_depth": [5, 10, 20], "max_features": [1.0, "sqrt"]}
    best = GridSearchCV(RandomForestRegressor(random_state=0), grid, cv=2).fit(x, y).best_estimator_
    return lambda query: members([tree.predict(query) for tree in best.estimators_])


def bayesian_net(hidden: list[int], rate: float) -> Fit:
    def fit(x: Array, y: Array) -> Predict:
        priors = [1.0] + [width**-2 for width in hidden]
        shapes = zip(priors, [x.shape[1], *hidden], [*hidden, 1], strict=True)
        net = stack([torchbnn.BayesLinear(0.0, *shape) for shape in shapes])
        train(net, x, y, rate, 500, torchbnn.BKLLoss(reduction="mean"))
        return lambda query: members([net(single(query)).numpy().ravel() for _ in range(100)])

    return fit


SURROGATES: dict[str, Fit] = {
    "gp": gp,
    "de": ensemble,
    "rf": forest,
    "bnn-small": bayesian_net([10], 0.1),
    "bnn": bayesian_net([30, 10], 4e-3),
}


def run(pool: Array, test: Array, fit: Fit, start_rows: int, steps: int) -> dict[str, float]:
    x, y, seen, trace = pool[:, :-1], pool[:, -1], list(range(start_rows)), []
    for _ in range(steps + 1):
        predict = fit(x[seen], y[seen])
        with torch.no_grad():
            test_mean, test_sd, _ = predict(test[:, :-1])
            mean, _, sd = predict(x)
        observed = ((test[:, -1] - test_mean) / test_sd <= norm.ppf(LEVELS)[:, None]).mean(1)
        sharpness = -0.5 * np.log(2 * np.pi * np.e * test_sd.astype(float) ** 2).mean()
        best = y[seen].min()
        trace.append((best - y.min(), ((observed - LEVELS) ** 2).mean(), sharpness))
        z = (best - mean) / sd
        score = sd * (z * norm.cdf(z) + norm.pdf(z))
        score[seen] = -np.inf
        seen.append(int(score.argmax()))
    regrets, errors, sharpnesses = np.array(trace).T
    return {
        "total_regret": regrets.sum(),
        "calibration_mse": errors.mean(),
        "sharpness": sharpnesses.mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs=2, help="the pool and the test set")
    parser.add_argument("--surrogate", choices=SURROGATES, required=True)
    parser.add_argument("--start-rows", type=int, default=10)
    parser.add_argument("--iterations", type=int, default=100)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    pool, test = (np.loadtxt(path, delimiter=",", skiprows=1) for path in args.tables)
    fit = SURROGATES[args.surrogate]
    # One untimed fit lets the libraries finish their lazy imports.
    fit(pool[:10, :-1], pool[:10, -1])
    start = time.process_time()
    result = run(pool, test, fit, args.start_rows, args.iterations)
    print(json.dumps(result | {"cpu_seconds": time.process_time() - start}))


if __name__ == "__main__":
    main()
