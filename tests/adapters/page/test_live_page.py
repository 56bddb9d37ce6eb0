"""The page of a running fleet, in a browser."""

import json
import re
import signal
import time

import page_plants
import pytest
from browsing import PHONE, broken_words, drawn, printed, serious_faults, visit
from playwright.sync_api import expect
from rig import DUHAMEL, free_port, get, model, plant, until

AWKWARD = "<i>%41 & ?"
HALVED = page_plants.loop(7000, period=1, halves_at=3500).to_dicts()
STICKY = page_plants.loop(1500, period=1, stickband=1.5).to_dicts()


def loop_model(topic):
    own = model(topic, ["gas"], ["temp"], estimator="auto")
    own["outputs"]["temp"]["setpoint"] = {"topic": topic, "field": "sp"}
    return own


def ending_now(rows):
    shift = int(time.time()) - rows[-1]["time"]
    return [row | {"time": row["time"] + shift} for row in rows]


def api(daemon, path):
    return json.loads(daemon.get(f"/api/{path}")[1])


def feed(client, daemon, name, rows, topic=None):
    total = api(daemon, f"model?name={name}")["report"]["samples"] + len(rows)
    client.publish(f"plant/{topic or name}", *rows)
    until(lambda: api(daemon, f"model?name={name}")["report"]["samples"] >= total - 1)


@pytest.fixture(scope="module")
def fleet(shared_bench):
    """Two loops, one of which has changed and one sticks, among 200 models that are silent."""
    broker = shared_bench.broker()
    models = {f"unit-{n}": model(f"plant/{n}") for n in range(199)} | {AWKWARD: model("plant/a")}
    models |= {name: loop_model(f"plant/{name}") for name in ("furnace", "sticky")}
    daemon = shared_bench.daemon(broker, models, publish="none")
    daemon.client = shared_bench.client(broker)
    feed(daemon.client, daemon, "furnace", ending_now(HALVED))
    feed(daemon.client, daemon, "sticky", ending_now(STICKY))
    daemon.address = f"http://127.0.0.1:{daemon.port}/"
    return daemon


def lines(page):
    return page.locator(".fleet tbody tr")


def test_the_loops_are_ranked_with_the_next_step(browser, fleet):
    # Its last row may be over 10 s old by now, and a stale loop is not judged.
    fleet.client.publish("plant/sticky", STICKY[-1] | {"time": int(time.time())})
    with visit(browser, f"{fleet.address}#?tab=loops") as page:
        expect(page.locator(".verdict")).to_contain_text("Begin with sticky. Have the valve's")
        page.get_by_role("link", name="sticky").first.click()
        expect(page.get_by_role("img", name="PV against OP")).to_be_visible()


def test_the_fleet_is_filtered_and_sorted_and_back_restores_it(browser, fleet):
    with visit(browser, fleet.address) as page:
        expect(page.get_by_text("1 to 50 of 202")).to_be_visible()
        page.get_by_label("Finding").select_option("stiction")
        expect(lines(page)).to_have_text([re.compile("^sticky")])
        page.go_back()
        page.get_by_label("Changed").select_option(label="within a day")
        page.get_by_label("Sort by").select_option(label="name")
        expect(lines(page).first).to_contain_text("furnace")
        page.get_by_label("Changed").select_option("")
        page.get_by_role("button", name="No data yet 200").click()
        page.get_by_role("searchbox").fill("unit-1")
        page.get_by_role("button", name="Next").click()
        page.get_by_role("link", name="unit-185").scroll_into_view_if_needed()
        position = page.evaluate("scrollY")
        page.get_by_role("link", name="unit-185").click()
        expect(page.get_by_text("No data have arrived")).to_be_visible()
        page.go_back()
        expect(page.get_by_text("51 to 100 of 110")).to_be_visible()
        expect(page.get_by_role("searchbox")).to_have_value("unit-1")
        until(lambda: page.evaluate("scrollY") == position > 500)
        expect(page.get_by_role("link", name="unit-185")).to_be_focused()


def test_a_refresh_keeps_the_focus_the_selection_and_the_lines(browser, fleet):
    with visit(browser, f"{fleet.address}#?sort=name") as page:
        page.get_by_role("link", name="unit-0", exact=True).last.focus()
        page.keyboard.press("ArrowDown")
        line = lines(page).nth(9).element_handle()
        line.evaluate("one => getSelection().selectAllChildren(one.cells[1])")
        for _ in range(2):
            page.wait_for_event("response", lambda answer: "api/models" in answer.url)
        assert line.evaluate("one => one.isConnected && `${getSelection()}`") == "no data yet"
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("unit-2")


def test_no_line_moves_from_under_a_hand(browser, fleet):
    with visit(browser, fleet.address) as page:
        names = page.locator(".fleet tbody a")
        names.nth(4).hover()
        before = names.all_inner_texts()
        fleet.client.publish("plant/198", *ending_now(plant(5)))
        fleet.client.publish(f"plant/{before[4].removeprefix('unit-')}", *ending_now(plant(5)))
        expect(page.get_by_role("button", name="No data yet 198")).to_be_visible()
        assert names.all_inner_texts() == before


def test_a_wrong_address_says_what_is_wrong(browser, fleet):
    assert get(fleet.port, "/api/models", Host="example.org")[0] == 403
    assert fleet.get("/api/model?name=furnace&from=x")[0] == 400
    with visit(browser, f"{fleet.address}#furnase", may_fail=True) as page:
        expect(
            page.get_by_text("There is no model 'furnase'. Did you mean 'furnace'?")
        ).to_be_visible()
        expect(page.locator("header")).to_contain_text("live")
        page.goto(f"{fleet.address}#%")
        expect(page.get_by_text("There is no model '%'")).to_be_visible()
        page.goto(f"{fleet.address}#?q=<i>&page=x&sort=%")
        lines(page).get_by_role("link", name=AWKWARD).click()
        expect(page.get_by_role("heading", name=AWKWARD)).to_be_visible()
        expect(page.get_by_text("No data have arrived")).to_be_visible()


def test_zooming_brings_detail_and_the_whole_keeps_its_extremes(browser, fleet):
    with visit(browser, f"{fleet.address}#furnace") as page:
        page.get_by_role("button", name="All").click()
        expect(page.get_by_text("the lowest and highest of each")).to_be_visible()
        times, measured = drawn(page, "temp", "measured")
        assert len(times) < 5000 and times[-1] - times[0] > 6990
        assert max(measured) == pytest.approx(max(row["temp"] for row in HALVED), abs=0.002)
        page.goto(f"{fleet.address}#furnace?rows={times[-1] - 2000}..{times[-1] - 1500}")
        until(lambda: len(drawn(page, "temp", "measured")[0]) == 501)


@pytest.mark.parametrize(
    "look", [{"viewport": PHONE}, {"color_scheme": "dark"}], ids=["phone", "dark"]
)
def test_every_view_is_legible_accessible_and_prints(browser, fleet, look):
    views = {"": "Models", "#?tab=loops": "Loops", "#?tab=events": "Events", "#sticky": "Signals"}
    with visit(browser, fleet.address, **look) as page:
        for view, heading in views.items():
            page.goto(f"{fleet.address}{view or '#'}")
            expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
            expect(page.locator(".verdict")).to_be_visible()
            assert (view, broken_words(page), serious_faults(page)) == (view, [], [])
        assert "stiction" in printed(page)[0].extract_text()


def test_what_if_takes_moves_and_refuses_nonsense(browser, fleet):
    with visit(browser, f"{fleet.address}#furnace?tab=what-if", may_fail=True) as page:
        page.get_by_label("Move").select_option("gas")
        page.get_by_label("Value").fill("3")
        page.get_by_role("button", name="Show", exact=True).click()
        expect(page.locator(".verdict")).to_contain_text(re.compile(r"moved by \+(3|2\.9)"))
        assert serious_faults(page) == []
        assert "If you move gas by 3" in "".join(sheet.extract_text() for sheet in printed(page))
        page.get_by_label("after").fill("soon")
        page.get_by_role("button", name="Add to the moves shown").click()
        expect(page.locator(".verdict")).to_contain_text("'soon' needs a number and a unit")


def test_a_change_of_gain_outlasts_an_edit_and_a_restart(browser, fleet):
    before = api(fleet, "model?name=furnace&last=1e9")
    models = fleet.settings["models"]
    oven = models.pop("furnace")
    oven["outputs"] = {"heat": oven["outputs"]["temp"]}
    fleet.configure(models=models | {"oven": oven})
    fleet.signal(signal.SIGHUP)
    until(lambda: fleet.get("/api/model?name=oven")[0] == 200)
    assert fleet.stop() == 0
    fleet.start()
    after = api(fleet, "model?name=oven&last=1e9")
    assert after["extent"] == before["extent"]
    assert after["event_counts"]["model_edited"] == 1
    assert api(fleet, "model?name=oven")["rows"]["outputs"]["heat"]["measured"][
        -1
    ] == pytest.approx(HALVED[-1]["temp"], abs=0.001)
    feed(fleet.client, fleet, "oven", [HALVED[-1] | {"time": int(time.time()) + 1}] * 2, "furnace")
    with visit(browser, f"{fleet.address}#oven") as page:
        expect(page.locator(".verdict")).to_contain_text("gain fell from 2")
        page.get_by_role("link", name="Model", exact=True).click()
        gains = list(filter(None, drawn(page, "Gain over time", "trusted")[1]))
    assert [gains[0], gains[-1]] == pytest.approx([2, 1], rel=0.15)


def test_a_dead_sensor_comes_first_and_shows_its_age(browser, bench):
    broker = bench.broker()
    models = {name: model(f"plant/{name}") for name in "abz"}
    models["z"]["outputs"]["y"]["longest_silence"] = "2s"
    daemon = bench.daemon(broker, models)
    client = bench.client(broker)
    rows = ending_now(plant(400))
    client.publish("plant/z", *rows)

    def is_first_and_stale():
        client.publish("plant/z", {"time": time.time(), "u": 40})
        time.sleep(0.2)
        return api(daemon, "models")["models"][0]["stale_signals"]

    with visit(browser, f"http://127.0.0.1:{daemon.port}/", may_fail=True) as page:
        until(is_first_and_stale)
        expect(lines(page).first).to_contain_text(
            re.compile(r"^zstale: ynot trusted.*y: \d+ s ago")
        )
        lines(page).first.get_by_role("link").click()
        expect(page.locator(".verdict h2")).to_contain_text("The signal y is stale")
        expect(page.get_by_role("row", name="y silent")).to_contain_text(re.compile(r"\d+ s ago"))
        broker.kill()
        expect(page.get_by_role("alert")).to_contain_text("no connection to the broker")
        page.get_by_role("navigation", name="Fleet").get_by_text("Events").click()
        expect(page.get_by_role("row").filter(has_text="broker lost")).to_be_visible()
        daemon.kill()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_an_outage_is_one_line_and_a_shard_that_is_down_is_called_so(browser, bench):
    broker = bench.broker()
    shards = [
        bench.daemon(broker, {f"{name}{n}": model("plant") for n in range(30)}, instance=name)
        for name in "ab"
    ]
    rows = plant(300)
    bench.client(broker).publish("plant", *rows[:100], *rows[200:])
    port = free_port()
    addresses = [f"127.0.0.1:{shard.port}" for shard in shards]
    hub = bench.program(DUHAMEL, "hub", *addresses, "--http", f"127.0.0.1:{port}")
    hub.launch()
    hub.until(lambda: get(port, "/readyz")[0] == 200)
    with visit(browser, f"http://127.0.0.1:{port}/#?tab=events", may_fail=True) as page:
        expect(page.locator("tbody tr")).to_have_text([re.compile("data gap × 60")])  # noqa: RUF001
        page.locator("summary").click()
        expect(page.get_by_role("listitem")).to_have_count(60)
        page.get_by_role("link", name="Models").click()
        expect(page.get_by_text("1 to 50 of 60")).to_be_visible()
        shards[1].kill()
        page.get_by_role("button", name="Shard down 30").click()
        expect(page.locator(".fleet")).not_to_contain_text(re.compile("no data|trusted"))
        lines(page).get_by_role("link", name="b0").click()
        expect(page.locator("main")).to_contain_text(re.compile("'b0' is on shard .* not answer"))
        for view in ("Loops", "Events"):
            page.get_by_role("navigation", name="Fleet").get_by_text(view).click()
            expect(page.locator(".verdict h2")).to_contain_text("This leaves out shard")
