"""The demo in a browser, and under a real Prometheus."""

import json
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml
from browsing import painted, visit
from playwright.sync_api import expect
from rig import COLD_START, DUHAMEL, free_port, get, needs, until

DEPLOY = Path(__file__).parents[3] / "deploy"


@pytest.fixture(scope="module")
def demo(shared_bench):
    """The ports of the demo, and of a Prometheus that scrapes it."""
    ports = free_port(), free_port()
    settings = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    settings["global"]["scrape_interval"] = "1s"
    settings["rule_files"] = [str(DEPLOY / "prometheus/alerts.yml")]
    settings["scrape_configs"][0]["static_configs"][0]["targets"] = [f"127.0.0.1:{ports[0]}"]
    options = "--config.file=own.yml", "--storage.tsdb.path=data"
    prometheus = shared_bench.program(
        needs("prometheus"), *options, f"--web.listen-address=127.0.0.1:{ports[1]}"
    )
    (prometheus.folder / "own.yml").write_text(yaml.safe_dump(settings))
    program = shared_bench.program(
        DUHAMEL, "demo", "--http", f"127.0.0.1:{ports[0]}", "--seconds", "300"
    )
    program.launch()
    program.until(lambda: "Open http" in program.log, COLD_START)
    prometheus.launch()
    return ports


def test_the_demo_tells_its_story_on_the_page(browser, demo):
    address = f"http://127.0.0.1:{demo[0]}/"
    with visit(browser, f"{address}#demo-header") as page:
        verdict = page.locator(".verdict")
        expect(verdict).to_contain_text("Only feedback moves the input")
        page.get_by_role("link", name="tune a loop").click()
        expect(verdict).to_contain_text("PI normal")
        page.goto(f"{address}#?tab=events")
        expect(page.get_by_text("has stopped: the model is trusted")).to_be_visible()
        expect(page.get_by_text(re.compile(r"to outlet: gain fell from 0\.3"))).to_be_visible()
        page.get_by_role("link", name="Models").click()
        first = page.locator("tbody tr").first
        expect(first).to_contain_text(re.compile("demo-pump.*unknown state"))
        first.get_by_role("link").click()
        expect(verdict).to_contain_text("It shows most in flow")
        page.go_back()
        page.get_by_role("searchbox").fill("stiction")
        expect(first).to_contain_text("demo-reflux")
        first.get_by_role("link").click()
        expect(verdict).to_contain_text("Have the valve's packing")
        page.goto(f"{address}#demo-furnace")
        expect(page.get_by_text("forecast, inputs held")).to_be_visible()
        expect(page.get_by_text("°C per %")).to_be_visible()
        until(lambda: len(painted(page)) == 2 and min(painted(page)) > 20)


def test_prometheus_takes_the_metrics_and_answers_every_query_of_the_dashboard(demo):
    def ask(query):
        status, text = get(demo[1], f"/api/v1/query?query={quote(query)}")
        return status == 200 and [
            one for one in json.loads(text)["data"]["result"] if one["value"][1] != "NaN"
        ]

    metrics = get(demo[0], "/metrics")[1]
    lint = subprocess.run(
        [needs("promtool"), "check", "metrics"], input=metrics, capture_output=True, text=True
    )
    assert lint.returncode == 0, lint.stderr
    dashboard = json.loads((DEPLOY / "grafana/duhamel.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) > 10
    for query in queries:
        until(
            lambda query=query: ask(query.replace("$model", ".*").replace("$__rate_interval", "1m"))
        )
    for name in set(re.findall(r"duhamel_\w+", (DEPLOY / "prometheus/alerts.yml").read_text())):
        if name == "duhamel_signal_stale":  # It has a series only while a signal is stale.
            assert f"# TYPE {name} gauge" in metrics
        else:
            assert ask(name), name
