"""Prints a result and the seconds that computing it took, after the table was read.

With TABLE alone: the least eigenvalue of the standardised design, from its singular values.
With TABLE ROUNDS STEP: the training loss after that many steps of gradient descent.
"""

import sys
import time

import numpy as np
from pyarrow import feather

table = feather.read_table(sys.argv[1], memory_map=True)
x = np.array([column.to_numpy() for column in table.drop_columns("y").columns]).T
x -= x.mean(axis=0)
x /= np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))

start = time.perf_counter()
if len(sys.argv) == 2:
    result = np.linalg.svd(x, compute_uv=False)[-1] ** 2 / len(x)
else:
    y, beta = table["y"].to_numpy(), np.zeros(x.shape[1])
    y = y - y.mean()
    for _ in range(int(sys.argv[2])):
        beta += float(sys.argv[3]) / len(x) * (x.T @ (y - x @ beta))
    result = np.mean((y - x @ beta) ** 2) / 2
print([float(result), time.perf_counter() - start])
