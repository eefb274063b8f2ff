"""scikit-learn's extremely randomised trees, as a surrogate."""

import numpy as np
from calibo_surrogate import Array, Posterior, serve
from sklearn.ensemble import ExtraTreesRegressor


def fit(x: Array, y: Array, seed: int) -> Posterior:
    trees = ExtraTreesRegressor(n_estimators=20, random_state=seed).fit(x, y).estimators_

    def predict(points: Array) -> tuple[Array, Array]:
        each = np.array([tree.predict(points) for tree in trees])
        return each.mean(axis=0), each.std(axis=0)

    return Posterior(predict, draw=lambda points, seed: trees[seed % len(trees)].predict(points))


serve(fit)
