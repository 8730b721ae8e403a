"""Fits one of scikit-learn's OpenMP estimators. It prints a score, and the time of the fit."""

import sys
import time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingRegressor

rows, model = {
    "boosting": (5_000, HistGradientBoostingRegressor(random_state=0)),
    "k-means": (20_000, KMeans(n_init=10, random_state=0)),
}[sys.argv[1]]
features = np.random.default_rng(0).normal(size=(rows, 20))
target = np.sin(features).sum(axis=1)

start = time.perf_counter()
model.fit(features, target)
print("seconds:", time.perf_counter() - start, file=sys.stderr)
print(f"{model.score(features, target):.6g}")
