"""A replay's report in a browser, as the colleague who is sent it would read it."""

import contextlib
import html
import re

import numpy as np
import page_plants
import polars as pl
import pytest
from browsing import (
    PHONE,
    TAG,
    broken_words,
    drawn,
    painted,
    printed,
    serious_faults,
    visit,
)
from known_plants import lag
from playwright.sync_api import expect
from rig import START, plant, until

from duhamel.daemon.cli import main
from duhamel.daemon.notebook.result import OWN_ADDRESS

ROW = pl.int_range(pl.len())
LOOP = ["--inputs", "gas", "--outputs", "temp", "--setpoint", "sp"]
TABS = ("Overview", "Model", "Loop health", "Tuning", "What-if", "Events")
A4_WIDTH = 703  # Pixels, between the margins.


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    def replay(rows, *options):
        folder = tmp_path_factory.mktemp("report")
        rows.write_csv(folder / "log.csv")
        with contextlib.chdir(folder):
            assert (
                main(["replay", "log.csv", *map(str, options or ["--inputs=u", "--outputs=y"])])
                == 0
            )
        return folder / "log-replay/report.html"

    return replay


@pytest.fixture(scope="module")
def story(report_of):
    """A day at 10 s. Its gain halves, it has a gap, and near the end its sensor drops out."""
    rows = page_plants.loop(8000, halves_at=4000)
    rows = rows.with_columns(pl.when(~ROW.is_between(7600, 7700)).then("temp"))
    rows = rows.with_columns(sp=pl.when(ROW == 500).then(-9999).otherwise("sp"))
    return report_of(rows.filter(~ROW.is_between(1000, 1359)), *LOOP).as_uri()


@pytest.fixture(scope="module")
def three_by_three(report_of):
    options = "--inputs=u0,u1,u2", "--outputs=y0,y1,y2"
    return report_of(page_plants.three_by_three(), *options).as_uri()


def tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator(".tabs [aria-current]")).to_have_text(name)


def test_a_month_keeps_a_brief_excursion_and_every_row_of_an_hour(browser, report_of):
    rows = pl.DataFrame(plant(900) * 298).with_columns(time=START + 10 * ROW)
    rows = rows.with_columns(pl.col("y") + 30 * ROW.is_between(100_000, 100_011))
    file = report_of(rows, "--inputs=u", "--outputs=y", "--estimator=rls")
    assert file.stat().st_size < 15e6
    hour = f"{START + 999_000}..{START + 1_002_595}"
    with visit(browser, f"{file.as_uri()}#?rows={hour}") as page:
        _, measured = drawn(page, "y", "measured")
        assert measured == pytest.approx(rows["y"][99_900:100_260].to_list(), abs=0.005)
        page.get_by_role("button", name="All").click()
        scales = page.get_by_role("img", name="y", exact=True).evaluate(
            "one => [one.plot.scales.x.min, one.plot.scales.y.max]"
        )
        assert scales[0] == START and scales[1] > 425
        tab(page, "Model")
        times, _ = drawn(page, "Gain over time", "trusted")
        assert times[0] < START + 86400


def test_a_short_report_shows_when_its_gain_halved(browser, story):
    with visit(browser, story) as page:
        expect(page.locator(".verdict h2")).to_have_text("The plant has changed")
        tab(page, "Model")
        times, gains = np.array(drawn(page, "Gain over time", "trusted"), float)
    rows = (times - START) / 10
    assert rows[0] < 400 and rows[-1] == 7999
    assert np.nanmedian(gains[rows < 4000]) == pytest.approx(2, rel=0.05)
    assert np.nanmedian(gains[rows > 6000]) == pytest.approx(1, rel=0.05)


def test_the_set_point_a_gap_and_a_free_run_are_each_drawn_as_what_they_are(browser, story):
    with visit(browser, story) as page:
        times, measured = np.array(drawn(page, "temp", "measured"), float)
        _, free = np.array(drawn(page, "temp", "free run: not measured"), float)
        _, predicted = np.array(drawn(page, "temp", "predicted, with its 95 % band"), float)
        _, setpoint = np.array(drawn(page, "temp", "set point"), float)
        tab(page, "Events")
        gap = page.get_by_role("row").filter(has_text="data gap")
        expect(gap).to_contain_text("2026-03-02 12:46:40")
        expect(gap).to_contain_text("60 min")
    rows = (times - START) / 10
    assert rows[np.isnan(setpoint)].tolist() == [500, 1000]
    assert rows[np.isfinite(free) & np.isnan(measured)].tolist() == list(range(7600, 7701))
    assert np.isnan(predicted[np.isnan(measured)]).all()


def test_a_zoom_is_in_the_address_and_back_undoes_it(browser, story):
    with visit(browser, story) as page:
        everything = len(drawn(page, "temp", "measured")[0])
        box = page.locator(".u-over").first.bounding_box()
        page.mouse.move(box["x"] + 100, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 200, box["y"] + 50, steps=4)
        page.mouse.up()
        expect(page).to_have_url(re.compile("rows="))
        zoomed = drawn(page, "temp", "measured")[0]
        assert 300 < len(zoomed) < everything / 5
        assert drawn(page, "gas", "gas")[0] == zoomed
        page.reload()
        assert drawn(page, "temp", "measured")[0] == zoomed
        page.go_back()
        until(lambda: len(drawn(page, "temp", "measured")[0]) == everything)


def test_settings_have_units_and_an_action_and_are_tried_beside_the_present_ones(browser, story):
    with visit(browser, f"{story}#?tab=tuning") as page:
        verdict = page.locator(".verdict")
        expect(verdict).to_contain_text(
            re.compile(r"gain [\d.]+ gas per temp, integral time \d+ s")
        )
        expect(verdict).to_contain_text("The action is reverse: gas falls when temp rises")
        before = drawn(page, "PV after a load worth 1 of OP", "now")[1]
        after = drawn(page, "PV after a load worth 1 of OP", "PI normal")[1]
        assert max(filter(None, after)) < max(filter(None, before))
        page.get_by_label("Times in").select_option("min")
        expect(page.get_by_role("columnheader", name="integral time (min)")).to_be_visible()
        present = page.locator(".list").last.locator("tbody tr").first.locator("td")
        assert list(map(float, present.all_inner_texts()[1:3])) == pytest.approx([0.3, 5], rel=0.03)
        tab(page, "What-if")
        page.get_by_label("Step").select_option("gas")
        _, gas = drawn(page, "gas", "simulated")
        _, temp = drawn(page, "temp", "simulated, with the model's own doubt")
        step = float(page.locator(".verdict h2").inner_text().split()[-1])
        assert temp[-1] - temp[0] == pytest.approx(step, rel=0.05) and gas[0] == gas[-1]


def test_a_sticking_valve_comes_with_its_evidence(browser, report_of):
    address = report_of(page_plants.loop(3000, stickband=1.5), *LOOP).as_uri()
    with visit(browser, address) as page:
        page.get_by_role("link", name="The loop of temp: stiction").click()
        expect(page.locator(".verdict")).to_contain_text("Next: Have the valve's packing")
        periods, sizes = drawn(page, "Spectrum", "error")
        cycle = page.locator(".figure", has_text="Period").locator("b").inner_text()
        assert periods[np.argmax(sizes)] == pytest.approx(60 * float(cycle.split()[0]), rel=0.1)
        assert np.ptp(drawn(page, "PV against OP", "PV")[0]) > 1.5
        assert min(painted(page)) > 20


def test_a_fault_that_has_ended_leads_the_report(browser, report_of, tmp_path):
    page_plants.loop(3000, seed=1).write_csv(tmp_path / "healthy.csv")
    shaking = 3 * ROW.is_between(2500, 2800) * (ROW / 5).sin()
    rows = page_plants.loop(3000, seed=2).with_columns(pl.col("temp") + shaking)
    address = report_of(rows, *LOOP, "--healthy", tmp_path / "healthy.csv").as_uri()
    with visit(browser, address) as page:
        expect(page.locator(".verdict h2")).to_have_text("There was a fault")
        told = (
            r"began at 2026-03-02 16:5\d:\d\d, and lasted [56]\d[.\d]* min. It shows most in temp"
        )
        expect(page.locator(".verdict")).to_contain_text(re.compile(told))


def test_a_flood_of_events_is_counted_grouped_and_filtered(browser, report_of):
    rows = pl.DataFrame(plant(15_000)).with_columns(pl.col("time") + 20_000 * (ROW // 100))
    with visit(browser, f"{report_of(rows).as_uri()}#?tab=events") as page:
        page.get_by_role("button", name="data gap 149").click()
        expect(page).to_have_url(re.compile("kind=data_gap"))
        expect(page.get_by_text(re.compile(r"The newest 1\d\d of 149"))).to_be_visible()
        page.get_by_role("button", name="Show earlier").click()
        expect(page.get_by_text("The newest 149 of 149")).to_be_visible()
        assert page.get_by_role("row").count() < 45
        page.locator("summary").first.click()
        expect(page.get_by_role("listitem").first).to_contain_text("5.56 h")


def test_an_untrusted_figure_does_not_look_like_a_trusted_one(browser, three_by_three):
    with visit(browser, three_by_three) as page:
        table = page.locator(".card", has=page.get_by_role("heading", name="Channels"))
        expect(table.locator("tbody tr")).to_have_count(9)
        trusted = table.get_by_role("row", name="u0 → y0").locator("b").first
        doubted = table.get_by_role("row", name="u2 → y0").locator("i").first
        expect(trusted).to_have_css("font-weight", "700")
        expect(doubted).to_have_css("font-weight", "400")
        expect(doubted).to_contain_text("?")
        intervals = table.locator("small").all_inner_texts()
        assert len(intervals) >= 18
        assert all(len(set(text.split(" to "))) == 2 for text in intervals)


def test_a_file_of_30_rows_is_not_told_to_keep_running(browser, report_of):
    address = report_of(pl.DataFrame(plant(30))).as_uri()
    with visit(browser, address, timezone_id="America/Chicago") as page:
        expect(page.locator(".verdict")).to_contain_text("A model needs 50")
        expect(page.get_by_text("last row 2026-03-02 10:00:29 (UTC)")).to_be_visible()
        for name in TABS:
            tab(page, name)
            expect(page.locator(".verdict")).to_be_visible()
            expect(page.locator("main")).not_to_contain_text(re.compile("running|undefined|NaN"))


def test_the_output_and_the_theme_outlast_a_reload(browser, three_by_three):
    with visit(browser, three_by_three, color_scheme="dark") as page:
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 26)")
        page.get_by_role("button", name="Light").click()
        page.get_by_label("Output").select_option("y2")
        page.reload()
        expect(page.get_by_role("img", name="y2")).to_be_visible()
        expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_paper_gets_every_output_in_dark_ink_within_its_width(browser, three_by_three):
    with visit(browser, three_by_three, color_scheme="dark") as page:
        page.wait_for_selector(".verdict")
        page.evaluate(
            """addEventListener("beforeprint", () => window.onPaper = {
                ink: getComputedStyle(document.body).color,
                right: Math.max(...[...document.querySelectorAll("canvas")].map(one =>
                    one.getBoundingClientRect().right - one.closest("main").offsetLeft)),
            })"""
        )
        sheets = printed(page)
        on_paper = page.evaluate("onPaper")
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 26)")
    assert on_paper["ink"] == "rgb(27, 34, 48)"
    assert 0.9 * A4_WIDTH < on_paper["right"] < A4_WIDTH
    text = "".join(sheet.extract_text() for sheet in sheets)
    assert all(f"Residual checks of y{k}" in text for k in range(3))
    assert text.count("time after the step") == 6  # An axis, so these charts have been drawn.


@pytest.mark.parametrize(
    "look", [{"viewport": PHONE}, {"color_scheme": "dark"}], ids=["phone", "dark"]
)
def test_every_view_is_legible_and_accessible(browser, story, look):
    with visit(browser, story, **look) as page:
        for name in TABS:
            tab(page, name)
            assert (name, broken_words(page), serious_faults(page)) == (name, [], [])


def test_names_stay_text_also_in_a_notebook(browser, report_of, tmp_path):
    rows = pl.DataFrame(plant(900)).rename({"u": TAG, "y": "</script>"})
    options = "--inputs", TAG, "--outputs", "</script>", "--estimator", "rls,auto", "--horizon", 5
    framed = html.escape(OWN_ADDRESS + report_of(rows, *options).read_text("utf-8"))
    notebook = tmp_path / "notebook.html"
    frame = f'<iframe sandbox="allow-scripts" srcdoc="{framed}" width=900 height=700></iframe>'
    notebook.write_text(f"<meta charset=utf-8>{frame}", "utf-8")
    with visit(browser, notebook.as_uri()) as outer:
        page = outer.frame_locator("iframe")
        page.get_by_role("button", name="Zoom in").click()
        page.get_by_role("button", name="Dark").click()
        expect(page.get_by_role("button", name="All")).to_have_attribute("aria-pressed", "false")
        tab(page, "Model")
        expect(page.get_by_role("heading", name=f"{TAG} → </script>")).to_be_visible()
        expect(page.get_by_text("holding the last value", exact=True)).to_be_visible()
        assert page.locator("b", has_text=re.compile("^x$")).count() == 0


def test_a_channel_with_a_curve_and_one_with_no_response(browser, report_of):
    rng = np.random.default_rng(0)
    valve = np.repeat(rng.uniform(20, 80, 50), 60)
    flow = lag(np.exp((valve - valve[0]) / 40) - 1, 20, 8, 3)
    columns = {
        "time": np.arange(len(valve)),
        "valve": valve,
        "idle": np.repeat(rng.normal(size=60), 50),
        "y": flow + rng.normal(0, 0.1, len(valve)),
    }
    address = report_of(pl.DataFrame(columns), "--inputs=valve,idle", "--outputs=y").as_uri()
    with visit(browser, f"{address}#?tab=model") as page:
        _, gains = drawn(page, "Gain against valve", "gain, with its 95 % band")
        assert gains[-1] > 3 * gains[0]
        idle = page.locator(".card", has=page.get_by_role("heading", name="idle → y"))
        expect(idle).to_contain_text("no response")
        expect(idle).not_to_contain_text(re.compile("depends on|Dead time|Time constant"))


def test_long_tag_names_fit_a_phone(browser, report_of):
    u, y = (f"Plant_North_Boiler_House_Steam_Header_Pressure_Control_{end}" for end in ("OP", "PV"))
    rows = pl.DataFrame(plant(600)).rename({"u": u, "y": y})
    with visit(
        browser, report_of(rows, "--inputs", u, "--outputs", y).as_uri(), viewport=PHONE
    ) as page:
        for name in TABS:
            tab(page, name)
            assert (name, broken_words(page)) == (name, [])


def test_a_seldom_output_is_drawn_and_the_axes_stay_in_line(browser, report_of):
    rows = pl.DataFrame(plant(2000)).with_columns(pl.when(ROW % 40 == 3).then(pl.col("y") * 1e5))
    with visit(browser, report_of(rows).as_uri()) as page:
        assert len(list(filter(None, drawn(page, "y", "measured")[1]))) == 50
        output, input_ = page.locator(".u-over").all()[:2]
        until(lambda: output.evaluate("one => one.offsetLeft") > 85)
        until(lambda: output.bounding_box()["x"] == input_.bounding_box()["x"])
