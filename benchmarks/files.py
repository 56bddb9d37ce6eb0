"""`duhamel replay` as a whole command, for each kind of file, beside pandas with padasip.

python benchmarks/files.py
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

DUHAMEL = [sys.executable, "-m", "duhamel.daemon.cli"]
PEER = """
import sys, numpy as np, padasip, pandas as pd
table = eval(sys.argv[2])(sys.argv[1])
lags = [table[name].shift(k, fill_value=0) for name in "yu" for k in range(1, 5)]
rls = padasip.filters.FilterRLS(8, mu=0.999, w="zeros")
table["y_predicted"] = rls.run(table["y"].to_numpy(), np.column_stack(lags))[0]
table[["time", "y", "y_predicted"]].to_csv(sys.argv[3] + ".csv", index=False)
"""
DATED = "lambda file: pd.read_csv(file, parse_dates=['time'])"
WORKBOOK = "lambda file: pd.read_excel(file, engine='calamine')"
FILES = [  # The kind, its rows, and how the peer reads it.
    ("csv", 1000, "pd.read_csv"),
    ("csv", 1_000_000, "pd.read_csv"),
    ("dated.csv", 1_000_000, DATED),
    ("parquet", 1000, "pd.read_parquet"),
    ("parquet", 1_000_000, "pd.read_parquet"),
    ("xlsx", 1000, WORKBOOK),
    ("xlsx", 100_000, WORKBOOK),
]


def write(file: Path, kind: str, rows: int) -> None:
    rng = np.random.default_rng(0)
    u = rng.normal(size=rows // 10).repeat(10)
    y = lfilter([0, 0.2], [1, -0.9], u) + 0.02 * rng.normal(size=rows)
    table = pl.DataFrame(
        {"time": 1_772_445_600 + np.arange(rows), "u": u.round(4), "y": y.round(4)}
    )
    if kind == "dated.csv":
        table = table.with_columns(pl.from_epoch("time").dt.to_string("%F %T"))
    {"parquet": table.write_parquet, "xlsx": table.write_excel}.get(kind, table.write_csv)(file)


def seconds(command: list, rounds: int) -> float:
    """The least time by the wall clock."""

    def once() -> float:
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - began

    return min(once() for _ in range(rounds))


def lines() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        for kind, rows, reader in FILES:
            write(file := Path(folder, f"log.{kind}"), kind, rows)
            out = Path(folder, "out")
            peer = seconds([sys.executable, "-c", PEER, file, reader, out], 1 + (rows < 10**5))
            for estimator in ("rls", "auto")[: 2 if kind == "csv" else 1]:
                options = "--inputs", "u", "--outputs", "y", "--estimator", estimator, "--out", out
                own = seconds([*DUHAMEL, "replay", file, *options], 2)
                yield (
                    f"{kind:10} {rows:9,} rows  {estimator:5} {own:5.2f} s  "
                    f"peer {peer:5.2f} s  {peer / own:4.1f} times"
                )


if __name__ == "__main__":
    for line in lines():
        print(line, flush=True)
