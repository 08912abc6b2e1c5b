"""Trains the peers' models once, then times their scoring. Usage: peers.py FOLDER CASE THREADS."""
import json
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import xgboost

TREES, COLUMNS, TRAIN_ROWS, ROWS = 500, 28, 30_000, 200_000
# Each library grows trees its usual way: XGBoost to a depth, LightGBM to a number of leaves.
CASES = {
    "small": {"depth": 5, "leaves": 31},
    "medium": {"depth": 8, "leaves": 255},
    "large": {"depth": 12, "leaves": 1000},
    "categories": {"depth": 6, "leaves": 63, "levels": [5, 20, 100, 1000]},
    "thresholds": {"depth": 6, "leaves": 63, "bins": 4095},
}


def make_table(rows, levels, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, COLUMNS)).astype(np.float32)
    table = pd.DataFrame(x, columns=[f"x{j}" for j in range(COLUMNS)])
    signal = np.sin(2 * x[:, :8]).sum(axis=1) + x[:, 8] * x[:, 9] + random.normal(size=rows)
    for j, count in enumerate(levels):
        codes = random.integers(0, count, rows)
        table[f"x{COLUMNS - 1 - j}"] = pd.Categorical.from_codes(codes, [f"level{i}" for i in range(count)])
        signal += np.cos(codes)
    return table, signal


def read_arrow(path):
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def write_arrow(table, path):
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=65536)


def prepare(folder, case, threads):
    table, signal = make_table(TRAIN_ROWS, case.get("levels", []), 0)
    bins = case.get("bins", 255)
    settings = {"nthread": threads, "max_depth": case["depth"], "eta": 0.02, "max_bin": bins}
    xgboost.train(settings, xgboost.DMatrix(table, signal, enable_categorical=True), TREES).save_model(folder / "xgboost.json")
    settings = {"num_threads": threads, "num_leaves": case["leaves"], "learning_rate": 0.02, "max_bin": bins, "min_data_in_leaf": 5, "verbose": -1}
    lightgbm.train(settings, lightgbm.Dataset(table, signal), TREES).save_model(folder / "lightgbm.txt")
    rows = pa.Table.from_pandas(make_table(ROWS, case.get("levels", []), 1)[0], preserve_index=False)
    pyarrow.csv.write_csv(rows, folder / "rows.csv")
    write_arrow(rows, folder / "rows.arrow")


def fastest(work, runs):
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def measure(folder, threads):
    table = read_arrow(folder / "rows.arrow").to_pandas()
    has_texts = any(dtype == "category" for dtype in table.dtypes)
    # Both libraries are fastest on a float32 matrix, with categories already turned into codes.
    rows = np.ascontiguousarray(table.apply(lambda column: column.cat.codes if column.dtype == "category" else column).to_numpy(np.float32))

    def load_xgboost():
        return xgboost.Booster({"nthread": threads}, model_file=folder / "xgboost.json")

    def file_to_file(name, read, write):
        columns = read(folder / name).to_pandas(strings_to_categorical=True)
        predictions = load_xgboost().inplace_predict(columns if has_texts else columns.to_numpy(), validate_features=False)
        write(pa.table({"prediction": predictions}), str(folder / f"theirs-{name}"))

    booster, light = load_xgboost(), lightgbm.Booster(model_file=folder / "lightgbm.txt")
    result = {}
    # LightGBM is slow enough that a tenth of the rows times it well.
    for name, work, share in (("xgboost", lambda: booster.inplace_predict(rows, validate_features=False), 1),
                              ("lightgbm", lambda: light.predict(rows[:ROWS // 10], num_threads=threads), 10)):
        seconds, predictions = fastest(work, 3)
        result[name] = {"seconds": share * seconds, "predictions": predictions[:1000].tolist()}
    result["arrow"] = {"seconds": fastest(lambda: file_to_file("rows.arrow", read_arrow, write_arrow), 2)[0]}
    result["csv"] = {"seconds": fastest(lambda: file_to_file("rows.csv", pyarrow.csv.read_csv, pyarrow.csv.write_csv), 2)[0]}
    return result


if __name__ == "__main__":
    folder, name, threads = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    pa.set_cpu_count(threads)
    if not (folder / "rows.arrow").exists():
        prepare(folder, CASES[name], threads)
    print(json.dumps(measure(folder, threads)))
