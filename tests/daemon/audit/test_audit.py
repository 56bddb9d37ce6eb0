"""`duhamel audit`, from an export to its results."""

import csv
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from playwright.sync_api import sync_playwright
from rig import needs

from duhamel.adapters.tables.options import FileOptions
from duhamel.adapters.tables.reader import TableFile
from duhamel.daemon.audit.exports import read_export
from duhamel.daemon.audit.one_loop import read_rows
from duhamel.daemon.audit.options import AuditOptions
from duhamel.daemon.audit.planning import plan_audit
from duhamel.daemon.audit.workers import Workers
from duhamel.daemon.engine.grid import Grid
from duhamel.daemon.replay.look_ahead import joined, on_time
from duhamel.daemon.replay.models import models_for
from duhamel.daemon.replay.options import ModelOptions, ReplayOptions
from duhamel.daemon.replay.reading import read_record, rows_of

ROWS = 1500


def plant():
    """FIC1's valve sticks, and its flow upsets FIC2. FIC3 is calm."""
    rng = np.random.default_rng(0)
    op, pv = np.zeros((2, ROWS, 3))
    flow, integral = np.zeros((2, 3))
    stem = 0.0
    for row in range(ROWS):
        pv[row] = flow + rng.normal(0, 0.03, 3)
        integral -= pv[row] / 4
        op[row] = 0.4 * (integral - pv[row])
        stem = op[row, 0] if abs(op[row, 0] - stem) > 3 else stem
        flow += (np.array([stem + 1.4, op[row, 1] + flow[0], op[row, 2]]) - flow) / 4
    columns = {"time": 1_772_445_600 + np.arange(ROWS)}
    for k in range(3):
        signals = {"PV": 50 + pv[:, k], "SP": np.full(ROWS, 50.0), "OP": 40 + op[:, k]}
        columns |= {f"FIC{k + 1}.{role}": one.round(3) for role, one in signals.items()}
    return pl.DataFrame(columns)


PLANT = plant()


def as_long(table):
    return table.unpivot(index="time", variable_name="tag").sort("time", maintain_order=True)


def bare(name):
    return PLANT.select("time", **{role.lower(): f"{name}.{role}" for role in ("OP", "PV", "SP")})


@pytest.fixture
def audit(duhamel):
    """Gives the table's lines by loop, and what was printed."""

    def run(export, *options):
        status, printed = duhamel("audit", export, "--out", "out", "--jobs", 1, *options)
        assert status == 0, printed
        with Path("out/audit.csv").open(encoding="utf-8-sig") as file:
            return {line["loop"]: line for line in csv.DictReader(file)}, printed

    return run


def test_the_source_comes_first_in_a_wide_and_in_a_long_file(audit):
    PLANT.write_csv("wide.csv")
    as_long(PLANT).write_csv("long.csv")
    lines, printed = audit("wide.csv")
    assert list(lines) == ["FIC1", "FIC2", "FIC3"]
    assert [one["source"] for one in lines.values()] == ["FIC1", "FIC1", ""]
    assert (lines["FIC1"]["verdict"], lines["FIC3"]["verdict"]) == ("stiction", "healthy")
    assert lines["FIC2"]["action"].startswith("Look at FIC1 first")
    assert "2 of 3 loops need attention" in printed
    assert audit("long.csv")[0] == lines
    assert {path.name for path in Path("out").iterdir()} == {"audit.csv", "audit.html", "tags.csv"}


def test_a_folder_is_audited_past_its_bad_files_by_several_processes(audit, monkeypatch):
    for name in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):  # So that they are put back.
        monkeypatch.setenv(name, "1")
    Path("loops").mkdir()
    bare("FIC1").write_csv("loops/feed.csv")
    bare("FIC3").drop("sp").write_csv("loops/open.csv")
    bare("FIC3").with_columns(pv=pl.lit("Bad")).write_csv("loops/dead.csv")
    Path("loops/empty.csv").touch()
    Path("loops/notes.md").write_text("# Notes")
    lines, printed = audit("loops", "--jobs", 2)
    assert lines["feed"]["verdict"] == "stiction"
    assert "no set point" in lines["open"]["message"]
    assert "holds no numbers" in lines["dead"]["message"]
    assert "empty.csv: the file is empty" in printed and "notes.md" in printed
    assert audit("loops", "--tags", "out/tags.csv")[0] == lines


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_a_loop_has_the_rows_of_a_replay(layout, tmp_path, monkeypatch):
    monkeypatch.setattr("duhamel.adapters.tables.splitting.CELLS_AT_ONCE", 1000)
    monkeypatch.setattr("duhamel.adapters.tables.delimited_text.CELLS_PER_BLOCK", 1000)
    rng = np.random.default_rng(0)
    table = pl.concat([PLANT[:700], PLANT[760:]])
    if layout == "long":  # As a historian that keeps a third of the readings.
        table = as_long(table).filter(rng.random(len(table) * 9) < 0.3)
    quality = "quality" if layout == "long" else "FIC2.PV quality"
    codes = pl.Series(quality, np.where(rng.random(len(table)) < 0.02, "Bad", "Good"))
    path = tmp_path / "plant.csv"
    table.with_columns(codes).reverse().write_csv(path, separator=";", decimal_comma=True)
    (scratch := tmp_path / "scratch").mkdir()
    options = AuditOptions(path)
    job = plan_audit(read_export(options, [], scratch, Workers(1)), []).jobs[1]
    found = read_rows(options, job.in_file, job.part)

    given = ModelOptions(inputs=["FIC2.OP"], outputs=["FIC2.PV"], setpoint=["FIC2.SP"])
    replay = ReplayOptions(path, model_options=given)
    source = TableFile(path, FileOptions())
    (model,) = models_for(replay, source).values()
    record, period = read_record(source, model, replay)
    grid = Grid([replace(model, period=period or record.period())])
    expected = joined([on_time(rows) for rows in rows_of(record, grid)])
    assert np.isnan(expected.values[:, 1]).any()
    np.testing.assert_array_equal(found.numbers, expected.numbers)
    np.testing.assert_array_equal(found.values, expected.values)


def test_a_corrected_tag_list_is_used_and_never_replaced(audit):
    modes = pl.Series("state", np.where(np.arange(ROWS) < 600, 7, 3))
    PLANT.with_columns(modes).write_csv("plant.csv")
    audit("plant.csv")
    corrected = (
        "loop,pv,sp,op,mode,manual,note\n"
        "=1+1,fic3.pv,FIC3.SP,FIC3.OP,state,7,A guess.\n"
        "lost,FIC9.PV,FIC1.SP,FIC1.OP,,,\n"
    )
    Path("out/tags.csv").write_text(corrected)
    lines, printed = audit("plant.csv", "--tags", "out/tags.csv")
    assert (lines["'=1+1"]["manual_share"], lines["'=1+1"]["notes"]) == ("0.4", "A guess.")
    assert "A guess." in printed and "no tag 'FIC9.PV'" in lines["lost"]["message"]
    assert "It was kept, and not used" in audit("plant.csv")[1]
    assert Path("out/tags.csv").read_text() == corrected


def test_it_refuses_to_overwrite_a_stranger_and_leaves_nothing_if_nothing_pairs(duhamel):
    PLANT.write_csv("plant.csv")
    Path("audit.csv").write_text("mine")
    status, printed = duhamel("audit", "plant.csv", "--out", ".")
    assert (status, Path("audit.csv").read_text()) == (2, "mine") and "--out" in printed
    Path("log.csv").write_text("time,u,y\n0,1,2\n1,2,3\n")
    status, printed = duhamel("audit", "log.csv")
    assert status == 2 and "--tags" in printed and not Path("log-audit").exists()


def test_the_page_shows_names_as_text_and_fits_a_phone(audit):
    PLANT.write_csv("plant.csv")
    name = "</script><b>x</b>"
    Path("loops.csv").write_text(f"loop,pv,sp,op\n{name},FIC1.PV,FIC1.SP,FIC1.OP\n")
    audit("plant.csv", "--tags", "loops.csv")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=needs("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("out/audit.html").resolve().as_uri())
        assert page.locator(".loop h2").inner_text() == f"1. {name}"
        assert page.locator(".chart").count() == 4
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert errors == []
