"""Time and peak memory of the commands on a large synthetic CSV file, beside pandas alone.

python tests/benchmarks/large_table.py [--rows N] [--method M]...
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EVOMED = [sys.executable, "-m", "evomed_plugins"]
WRITE = """
import sys, numpy as np, pandas as pd, pyarrow as pa, pyarrow.csv
rows, rng = int(sys.argv[1]), np.random.default_rng(0)
table = pd.DataFrame({f"lab_{i}": rng.normal(100, 20, rows).round(2) for i in range(18)})
risk = (table.lab_0 - table.lab_1 + table.lab_2 - 100) / 20 + rng.logistic(size=rows)
risk += (table.lab_4 - 100) * (table.lab_5 - 100) / 400
table.loc[::50, "lab_3"] = np.nan
table["sex"], table["smoker"] = rng.choice(["f", "m"], rows), rng.choice(["no", "yes"], rows)
table["ill"] = np.where(risk > 0, "yes", "no")
for name, part in ("all", table), ("tenth", table[: rows // 10]), ("few", table[:2000]):
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(part), f"{name}.csv", options)
table.to_parquet("all.parquet")
"""
PANDAS = """
import pandas as pd
from sklearn.linear_model import LogisticRegression
few = pd.read_csv("few.csv")
used = [f"lab_{i}" for i in range(18)]
model = LogisticRegression().fit(few[used].fillna(100) / 100, few.ill)
X = pd.read_csv("all.csv")[used].fillna(100) / 100
pd.DataFrame(model.predict_proba(X)).assign(prediction=model.predict(X)).to_csv("out.csv")
"""


def measure(title, *command):
    began = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(
        f"{title:<42} {wall:5.1f} s {cpu:5.1f} CPU s {usage.ru_maxrss / 1024:6.0f} MB", flush=True
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--method", action="append", default=[])
    arguments = parser.parse_args()
    fit = [*EVOMED, "fit", "--target", "ill", "-o", "model.json", "--jobs", "1"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # In a process of its own, since a child's peak memory starts at its parent's.
        subprocess.run([sys.executable, "-c", WRITE, str(arguments.rows)], check=True)
        print(f"{arguments.rows:,} rows, {Path('all.csv').stat().st_size / 2**20:.0f} MB")
        measure("fit, 2,000 rows", *fit, "few.csv")
        measure("show", *EVOMED, "show", "model.json")
        for name in "few.csv", "tenth.csv", "all.csv", "all.parquet":
            measure(f"predict {name}", *EVOMED, "predict", "model.json", name, "-o", "out.csv")
        measure("pandas and logistic regression, all.csv", sys.executable, "-c", PANDAS)
        for method in arguments.method:
            limit = [] if method == "formula" else ["--max-time", "2"]
            measure(f"fit all.csv, {method}", *fit, "all.csv", "--method", method, *limit)


if __name__ == "__main__":
    main()
