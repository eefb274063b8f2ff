"""scikit-learn's extremely randomised trees, as a surrogate."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.ensemble import ExtraTreesRegressor

Array = NDArray[np.float64]


class Trees:
    def __init__(self, forest: ExtraTreesRegressor) -> None:
        self.trees = forest.estimators_

    def predict(self, x: Array) -> tuple[ArrayLike, ArrayLike]:
        each = np.array([tree.predict(x) for tree in self.trees])
        return each.mean(axis=0), each.std(axis=0)

    def draw(self, x: Array, seed: int) -> ArrayLike:
        return np.asarray(self.trees[seed % len(self.trees)].predict(x))


def fit(x: Array, y: Array, seed: int) -> Trees:
    return Trees(ExtraTreesRegressor(n_estimators=20, random_state=seed).fit(x, y))
