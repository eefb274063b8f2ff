"""Writes the values in tests/golden that come from BoTorch, statsmodels and uncertainty-toolbox."""

import json
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
import statsmodels.formula.api as smf
import torch
import uncertainty_toolbox as uct
from botorch.acquisition.max_value_entropy_search import qMaxValueEntropy
from botorch.models import SingleTaskGP
from gpytorch.kernels import RBFKernel
from gpytorch.means import ZeroMean

from measure import ROOT

GOLDEN = ROOT / "tests/golden"


def max_value_entropy() -> dict[str, Any]:
    torch.manual_seed(0)
    x = torch.rand(300, 2, dtype=torch.float64).round(decimals=4)
    y = (torch.sin(6 * x[:12, 0]) * torch.cos(4 * x[:12, 1])).round(decimals=4)[:, None]
    kernel = RBFKernel()
    kernel.lengthscale = 0.2
    noise = torch.full_like(y, 1e-4)
    model = SingleTaskGP(
        x[:12], y, noise, covar_module=kernel, mean_module=ZeroMean(), outcome_transform=None
    ).eval()
    rule = qMaxValueEntropy(model, x, num_mv_samples=200, num_y_samples=512, use_gumbel=False)
    with torch.no_grad():
        scores = rule(x[12:, None, :])
    return {"x": x.tolist(), "y": y[:, 0].tolist(), "scores": scores.tolist()}


def robust_errors() -> dict[str, Any]:
    rows = pd.read_csv(GOLDEN / "ols_input.csv")
    model = smf.ols("total_regret ~ np.log(calibration_mse) + surrogate", rows)
    clusters = {"groups": pd.factorize(rows["problem"])[0]}
    fits = {
        "robust": model.fit(cov_type="HC3", use_t=True),
        "clustered": model.fit(cov_type="cluster", cov_kwds=clusters, use_t=True),
    }
    return {
        name: {"coef": list(fit.params), "std_err": list(fit.bse), "p": list(fit.pvalues)}
        for name, fit in fits.items()
    }


def predictions() -> dict[str, float]:
    rng = np.random.default_rng(0)
    mean, sd = rng.normal(size=400).round(3), rng.uniform(0.2, 1, size=400).round(3)
    truth = (mean + 0.1 + 1.5 * sd * rng.normal(size=400)).round(3)
    table = pd.DataFrame({"truth": truth, "mean": mean, "sd": sd})
    table.to_csv(ROOT / "examples/predictions.csv", index=False)
    # It counts predictions below the truth's quantile, so with the two swapped it counts as we do.
    levels = np.linspace(0.001, 0.999, 20)
    shares = [
        uct.metrics_calibration.get_proportion_under_quantile(truth, sd, mean, p) for p in levels
    ]
    gaps = np.array(shares) - levels
    area = uct.metrics_calibration.miscalibration_area_from_proportions(levels, np.array(shares))
    return {
        "calibration_mse": float(np.mean(gaps**2)),
        "mean_absolute_gap": float(np.mean(abs(gaps))),
        "miscalibration_area": float(area),
        "log_density": -float(uct.nll_gaussian(mean, sd, truth)),
        "rmse": float(uct.prediction_error_metrics(mean, truth)["rmse"]),
    }


def other_formats() -> None:
    """examples/reactions.csv as pandas and Excel would hold it."""
    rows = pd.read_csv(ROOT / "examples/reactions.csv")
    rows.set_axis([f"r{row}" for row in rows.index]).to_parquet(GOLDEN / "reactions.parquet")
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for row in [["Reactions, spring"], [], list(rows.columns), *rows.itertuples(index=False)]:
        sheet.append([None, *(None if pd.isna(cell) else cell for cell in row)])
    book.create_sheet("Notes").append(["x", "y"])
    book.save(GOLDEN / "reactions.xlsx")


if __name__ == "__main__":
    makers = {"mes": max_value_entropy, "robust": robust_errors, "predictions": predictions}
    for name, make in makers.items():
        (GOLDEN / f"{name}.json").write_text(json.dumps(make()) + "\n")
    other_formats()
