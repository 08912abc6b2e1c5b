"""Compares ways of stopping the linear learner, and cross-validated ridge, on real tables.

Usage: python bench/linear/stopping.py COPPICE DATA [TABLE...]
DATA holds sets.tsv and the tables that it lists, as sets/NAME.parquet.
"""

import json
import pathlib
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FOLDS, HELD_BACK = 4, 5  # one training row in HELD_BACK is the pilot or the validation file
SMALL = 10_000  # a larger table is tested on its first fold alone
METHODS = "pilot plan", "validation", "AIC", "ridge"


def coppice(folder, *words):
    command = [pathlib.Path(sys.argv[1]).resolve(), "--json", "--threads", "2", *map(str, words)]
    return json.loads(subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL))


def by_coppice(folder, *commands):
    start = time.perf_counter()
    rounds = [coppice(folder, *command) for command in commands][-1]["rounds"]
    seconds = time.perf_counter() - start
    return coppice(folder, "eval", "model.json", "test.parquet", "--metric", "rmse")["metrics"]["rmse"], rounds, seconds


def by_ridge(folder, target, test):
    start = time.perf_counter()
    rows = pd.read_parquet(folder / "all.parquet")
    numbers = SimpleImputer(add_indicator=True), make_column_selector(dtype_include="number")
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")
    design = ColumnTransformer([("numbers", *numbers), ("texts", *texts)])
    penalties = np.logspace(-5, 2, 22 if len(rows) < 100_000 else 8)  # each costs a pass over the design
    model = make_pipeline(design, StandardScaler(), RidgeCV(alphas=len(rows) * penalties))
    model.fit(rows.drop(columns=target), rows[target])
    seconds = time.perf_counter() - start
    return np.sqrt(np.mean((model.predict(test.drop(columns=target)) - test[target]) ** 2)), np.nan, seconds


def run_fold(folder, table, target, fold):
    is_test = np.arange(len(table)) % FOLDS == fold
    rows, test = table[~is_test], table[is_test]
    is_held = np.arange(len(rows)) % HELD_BACK == 0
    for name, part in {"all": rows, "most": rows[~is_held], "held": rows[is_held], "test": test}.items():
        part.to_parquet(folder / f"{name}.parquet", index=False)

    def train(path):
        """The plan's own iteration, so that only the stopping rule differs."""
        step = coppice(folder, "plan", path, "--target", target, "--radius", 1, "--noise-variance", 1)["step"]
        fixed = ["--preset", "plain", "--learner", "linear", "--line-search", "none", "--learning-rate", step]
        return ["train", path, "--target", target, *fixed, "--rounds", 20_000, "--patience", 200]

    plan = ["plan", "most.parquet", "--target", target, "--pilot", "held.parquet", "-o", "plan.json"]
    return [
        by_coppice(folder, plan, ["train", "most.parquet", "--plan", "plan.json"]),
        by_coppice(folder, [*train("most.parquet"), "--valid", "held.parquet"]),
        by_coppice(folder, [*train("all.parquet"), "--stop", "aic"]),
        by_ridge(folder, target, test),
    ]


def main():
    data = pathlib.Path(sys.argv[2])
    print("| Table |", *(f"{method} |" for method in METHODS))
    for entry in pd.read_csv(data / "sets.tsv", sep="\t").query("task == 'regression'").itertuples():
        if entry.name not in (sys.argv[3:] or [entry.name]):
            continue
        table = pd.read_parquet(data / "sets" / f"{entry.name}.parquet")
        tested = range(FOLDS if len(table) < SMALL else 1)
        with tempfile.TemporaryDirectory() as folder:
            folds = np.array([run_fold(pathlib.Path(folder), table, entry.target, fold) for fold in tested])
        cells = [f"{error:.5g}, {seconds:.3f} s, {rounds:.0f}".removesuffix(", nan") for error, rounds, seconds in folds.mean(axis=0)]
        print(f"| {entry.name} |", *(f"{cell} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
