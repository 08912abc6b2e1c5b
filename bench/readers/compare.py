"""Times Coppice, pyarrow and polars reading the same generated files.

Usage, from the repository's root: python bench/readers/compare.py FOLDER
An empty or absent FOLDER is first filled with about 1.4 GB of tables.
"""

import os
import pathlib
import re
import statistics
import subprocess
import sys
import time

THREADS, RUNS, ROWS = 2, 5, 1_000_000
os.environ["POLARS_MAX_THREADS"] = str(THREADS)  # read when polars is imported

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv, feather, parquet

PEERS = {
    ".csv": (csv.read_csv, lambda path: pl.read_csv(path, try_parse_dates=True)),
    ".parquet": (parquet.read_table, pl.read_parquet),
    ".feather": (feather.read_table, pl.read_ipc),
}


def mixed_table(random):
    columns = {}
    for j in range(6):
        columns[f"x{j}"] = pa.array(np.round(100 * random.normal(size=ROWS), 2), mask=random.random(ROWS) < 0.05)
    for j in range(4):
        columns[f"n{j}"] = random.integers(0, 10 ** (j + 1), ROWS)
    for levels in (3, 12, 200, 5000):
        texts = pa.array([f"level {i}" if i % 7 else f"Level, no. {i}" for i in range(levels)])
        columns[f"t{levels}"] = texts.take(random.integers(0, levels, ROWS))
    columns["flag"] = random.random(ROWS) < 0.5
    columns["day"] = pa.array(random.integers(15_000, 20_000, ROWS, dtype="int32"), pa.date32())
    columns["at"] = pa.array(random.integers(1.5e9, 1.7e9, ROWS), pa.timestamp("s"))
    return pa.table(columns)


def generate(folder):
    random = np.random.default_rng(1)
    numeric = pa.table({f"x{j}": random.normal(size=ROWS) for j in range(28)})
    mixed = mixed_table(random)
    pl.from_arrow(numeric).write_csv(folder / "six_decimals.csv", float_precision=6)
    pl.from_arrow(numeric).head(ROWS // 2).write_csv(folder / "all_digits.csv")
    pl.from_arrow(mixed).write_csv(folder / "mixed.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    pl.from_arrow(mixed).write_csv(folder / "mixed_all_quoted.csv", datetime_format="%Y-%m-%d %H:%M:%S", quote_style="always")
    pl.DataFrame({"id": [f"C{i:08x}" for i in range(ROWS)], "x": numeric["x0"]}).write_csv(folder / "unique_ids.csv")
    parquet.write_table(numeric, folder / "numeric.parquet")
    parquet.write_table(mixed, folder / "mixed.parquet")
    feather.write_feather(numeric, folder / "numeric.feather")


def median_seconds(read, path):
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        read(path)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def coppice_seconds(path):
    command = ["go", "test", "./data/files", "-run=^$", f"-bench=Folder/^{path.name}$", "-benchtime=1x", f"-count={RUNS}", f"-cpu={THREADS}"]
    output = subprocess.check_output(command, env={**os.environ, "COPPICE_READ_FILES": str(path.parent)}, text=True)
    return statistics.median(float(nanos) / 1e9 for nanos in re.findall(r"([\d.]+) ns/op", output))


def main():
    folder = pathlib.Path(sys.argv[1]).resolve()
    folder.mkdir(exist_ok=True)
    if not any(folder.iterdir()):
        generate(folder)
    pa.set_cpu_count(THREADS)
    print(f"| File | MB | Coppice, ms | pyarrow {pa.__version__} | polars {pl.__version__} |")
    for path in sorted(folder.iterdir(), key=lambda path: (path.suffix, path.name)):
        seconds = [coppice_seconds(path)] + [median_seconds(read, path) for read in PEERS[path.suffix]]
        print(f"| {path.name} | {path.stat().st_size / 1e6:.0f} |", *(f"{1e3 * s:.0f} |" for s in seconds))


if __name__ == "__main__":
    main()
