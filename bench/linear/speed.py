"""Times whole processes: the linear learners and the plan against NumPy and R.

Usage: python bench/linear/speed.py COPPICE FOLDER CASE...
COPPICE is the built command. A CASE is plan, linear, componentwise (which needs
Rscript and mboost on the PATH) or sparse. Its table is generated in FOLDER once.
"""

import json
import os
import pathlib
import statistics
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
from pyarrow import csv, feather

THREADS, RUNS = 2, 3
HERE = pathlib.Path(__file__).parent
# OpenBLAS must choose its own fastest kernels.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
ENVIRONMENT |= {"OPENBLAS_NUM_THREADS": str(THREADS), "OMP_NUM_THREADS": str(THREADS)}


def dense(path, rows, columns=200):
    if not path.exists():
        random = np.random.default_rng(1)
        x = random.normal(size=(columns, rows)) + 0.5 * random.normal(size=rows)
        y = random.normal(size=columns) @ x + 3 * random.normal(size=rows)
        table = pa.table({f"x{j:03}": x[j] for j in range(columns)} | {"y": y})
        if path.suffix == ".csv":
            csv.write_csv(table, path)
        else:
            feather.write_feather(table, path, compression="uncompressed")
    return path


def sparse(path, rows=1_000_000, columns=100_000, entries=20):
    if not path.exists():
        random, stretch = np.random.default_rng(1), columns // entries
        index = stretch * np.arange(entries) + random.integers(0, stretch, (rows, entries))
        values = np.round(0.1 + random.random((rows, entries)), 3)
        y = (random.normal(size=columns)[index] * values).sum(axis=1) + random.normal(size=rows)
        np.savetxt(path, np.c_[y, np.dstack([index, values]).reshape(rows, -1)], fmt="%.4f" + " %d:%.3f" * entries)
    return path


def measure(command, runs=RUNS):
    """Returns the median seconds, the peak resident MB and the last line printed, as JSON."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, stdout=subprocess.PIPE)
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        if status:
            sys.exit(f"{command[0]} failed")
    return statistics.median(seconds), usage.ru_maxrss / 1e3, json.loads(printed.splitlines()[-1])


def compare(name, ours, pick, theirs, runs=RUNS):
    own_seconds, _, printed = measure(ours)
    seconds, _, (value, computing) = measure(theirs, runs)
    if not np.isclose(pick(printed), value, rtol=1e-8):
        sys.exit(f"{name}: Coppice finds {pick(printed)} and the peer {value}")
    print(f"| {name} | {own_seconds:.3f} | {seconds:.2f} | {computing:.2f} | {seconds / own_seconds:.1f} |")


def main():
    coppice, folder = [sys.argv[1], "--json", "--threads", THREADS], pathlib.Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    train = [*coppice, "train", "--preset", "plain", "-o", folder / "model.json", "--target"]
    numpy, last_loss = [sys.executable, HERE / "numpy_peer.py"], lambda printed: printed["train_loss"][-1]
    print("| Case | Coppice, s | Peer, s | of which computing | Ratio |")
    for case in sys.argv[3:]:
        if case == "plan":
            table = dense(folder / "tall.arrow", 200_000)
            ours = [*coppice, "plan", table, "--target", "y", "--radius", 15, "--noise-variance", 9]
            compare(case, ours, lambda printed: printed["eigenvalues"][-1], [*numpy, table])
        elif case == "linear":
            table = dense(folder / "tall.arrow", 200_000)
            ours = [*train, "y", table, "--learner", case, "--line-search", "none", "--rounds", 500, "--learning-rate", 0.02]
            compare(case, ours, last_loss, [*numpy, table, 500, 0.02], runs=1)
        elif case == "componentwise":
            for rounds in 100, 1000:
                table = dense(folder / "short.csv", 20_000)
                ours = [*train, "y", table, "--learner", case, "--rounds", rounds]
                compare(f"{case}, {rounds} rounds", ours, last_loss, ["Rscript", HERE / "glmboost.R", table, rounds], runs=1)
        else:
            seconds, peak, _ = measure([*train, "label", sparse(folder / "wide.svm"), "--learner", "linear"], runs=1)
            print(f"sparse: {seconds:.1f} s, peak {peak:.0f} MB, model {(folder / 'model.json').stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
