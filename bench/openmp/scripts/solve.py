"""Multiplies and solves with NumPy, and so with its BLAS. It prints a sum, and the time."""

import sys
import time

import numpy as np

matrix = np.random.default_rng(0).normal(size=(300, 300)) + 40 * np.eye(300)

start = time.perf_counter()
total = sum(np.linalg.solve(matrix, matrix @ matrix).trace() for _ in range(150))
print("seconds:", time.perf_counter() - start, file=sys.stderr)
print(f"{total:.6g}")
