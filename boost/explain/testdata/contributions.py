"""Trains LightGBM, and leaves its model, some rows and their contributions in a folder.

Usage: contributions.py FOLDER LEAVES ROUNDS ROWS THREADS. Prints pred_contrib's best seconds.
"""
import sys
import timeit
from pathlib import Path

import lightgbm
import numpy as np

folder, (leaves, rounds, rows, threads) = Path(sys.argv[1]), map(int, sys.argv[2:])
random = np.random.default_rng(1)
x = random.normal(size=(20_000, 28))
y = np.sin(x) @ np.linspace(1, 0.1, 28) + x[:, 0] * x[:, 1] + random.normal(size=len(x))
x[::13, 2] = np.nan
settings = {"num_leaves": leaves, "verbose": -1, "num_threads": threads}
model = lightgbm.train(settings, lightgbm.Dataset(x, y), rounds)
model.save_model(folder / "model.txt")
x[:rows].T.astype("<f8").tofile(folder / "columns")
results = []
print(min(timeit.repeat(lambda: results.append(model.predict(x[:rows], pred_contrib=True, num_threads=threads)), number=1, repeat=2)))
results[0].astype("<f8").tofile(folder / "contributions")
