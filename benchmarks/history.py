"""What the past costs: the history's disk for each model, and a month's report.

python benchmarks/history.py disk
python benchmarks/history.py report    (needs Chromium)
"""

import contextlib
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from duhamel.adapters.results import Event
from duhamel.daemon.history.archive import DAY, FIGURES, ROWS, Archive
from duhamel.daemon.history.trace import Trace
from duhamel.daemon.storage.history import FILE, HistoryFile

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import page_plants
from browsing import QUIET
from rig import duhamel

MONTH = 31 * DAY // 10  # Rows.
AT_ONCE = 1200
NAMES = ("time", "faulty", "predicted", "low", "high", "op", "pv", "sp")
OPENINGS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def disk(folder: Path) -> None:
    """One loop's rows, through the daemon's own archive. A day of them is repeated."""
    for period in (1, 10, 60):
        _, op, pv, sp = page_plants.loop(DAY // period).to_numpy().T
        predicted = np.convolve(pv, [0, 0.6, 0.4])[: len(pv)].clip(390)
        width = np.random.default_rng(0).normal(0.1, 0.002, len(pv))
        band = predicted, predicted - width, predicted + width
        lines = np.column_stack([period * np.arange(len(pv)), pv * np.nan, *band, op, pv, sp])
        path = folder / f"{period}-{FILE}"
        sizes = {}
        for day in range(1, 2 * 366 + 1):
            with contextlib.closing(HistoryFile(path)) as file, file.transaction():
                archive = Archive(file.chunks)
                for start in range(0, len(lines), AT_ONCE):
                    archive.add("m", ROWS, Trace.of(NAMES, lines[start : start + AT_ONCE]))
            lines[:, 0] += DAY
            sizes[day] = path.stat().st_size / 1e6
        after = ", ".join(f"{sizes[day]:.2f} MB after {day} d" for day in (1, 30, 366, 732))
        print(f"a row every {period} s: {after}")
    figures_and_events(folder)


def figures_and_events(folder: Path) -> None:
    """At their most: a channel whose figures move every hour, and a kind that has filled up."""
    rng = np.random.default_rng(0)
    names = ("time", *map(str, range(24)))
    details = {"start": 1772445600.0, "end": 1772445660.0, "rows": 60}
    with contextlib.closing(HistoryFile(folder / "figures")) as file, file.transaction():
        archive = Archive(file.chunks)
        for hour in range(2 * 366 * 24):
            line = np.r_[3600 * hour, rng.normal(2, 0.1, 9), np.full(15, np.nan)]
            archive.add("furnace", FIGURES, Trace.of(names, line[None]))
    with contextlib.closing(HistoryFile(folder / "events")) as file, file.transaction():
        told = "data_gap", "no data for 60 row(s), or 60 s", details
        file.events.add([Event("furnace", 3600.0 * hour, *told) for hour in range(1000)])
    for name in ("figures", "events"):
        print(f"{name}: {(folder / name).stat().st_size / 1e6:.2f} MB")


def report(folder: Path) -> None:
    cases = {
        "one loop": (page_plants.loop(MONTH), "--inputs=gas --outputs=temp --setpoint=sp"),
        "3 by 3": (page_plants.three_by_three(MONTH), "--inputs=u0,u1,u2 --outputs=y0,y1,y2"),
    }
    for name, (rows, options) in cases.items():
        rows.with_columns(time=cases["one loop"][0]["time"]).write_csv(folder / "log.csv")
        assert duhamel("replay", "log.csv", *options.split(), cwd=folder).returncode == 0
        file = folder / "log-replay/report.html"
        times = [time_to_open(file) for _ in range(OPENINGS)]
        print(
            f"{name}: {file.stat().st_size / 1e6:.1f} MB, opens in "
            f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
        )


def time_to_open(file: Path) -> float:
    """In a new browser, until its charts are on the screen."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        began = time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector("canvas")
        page.evaluate(PAINTED)
        return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"disk": disk, "report": report}[sys.argv[1]](Path(scratch))
