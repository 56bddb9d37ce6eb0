"""Small files that stand for huge ones. A fault here would hang, so each runs under limits."""

import subprocess
import sys

import pytest

from duhamel.daemon.config.reader import read_config

pytest.importorskip("resource")

HEAD = "mqtt: {url: 'mqtt://127.0.0.1'}\n"
SIGNALS = "inputs: {u: {topic: u}}, outputs: {y: {topic: y}}"
LIMITED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from duhamel.daemon.cli import main
sys.exit(main())
"""


def nested(core, around, levels):
    """Each level holds the one below it nine times."""
    text = f"&a0 {core}"
    for level in range(levels):
        text = f"&a{level + 1} " + around % (text + f",*a{level}" * 8)
    return text


def merges(core):
    return nested(core, "{<<: [%s]}", 7).replace("&a", "&m").replace("*a", "*m")


def run(*arguments):
    command = [sys.executable, "-c", LIMITED, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def model(more, name="m", top=""):
    return f"{HEAD}{top}\nmodels:\n  {name}: {{period: 1s, {SIGNALS}, {more}}}\n"


HUGE, LARGE = nested("x", "[%s]", 12), nested("x", "[%s]", 6)
REFUSED = {
    "aliases": (model(f"estimator: {{name: {HUGE}}}"), "over 128 MiB"),
    "a list for a name": (model(f"estimator: {{name: {LARGE}}}"), "expected a single name"),
    "for_each": (model(f"for_each: [a, b], goal: {LARGE}", "m$each"), "expected `key: value`"),
    "defaults for each": (
        model(f"for_each: {list(range(99))}", "m$each", f"defaults: {{goal: {LARGE}}}"),
        "over 128 MiB",
    ),
    "a list in itself": (model("compare: &a [*a]"), "*a stands inside what it refers to"),
    "a merge of itself": (model("goal: &a {<<: [*a, *a, *a]}"), "*a stands inside"),
    "defaults in itself": (model("", top="defaults: &a {<<: *a}"), "line 2: defaults"),
    "a text that grows": (
        model(f"for_each: [{'1' * 300}], wait: {'$each' * 80}", "m$each"),
        "1,000 characters at most",
    ),
    "no anchor": (model("wait: *soon"), "there is no &soon"),
    "two documents": (model("") + "---\n" + model(""), "line 5: a second document"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_small_file_is_refused_in_a_few_words(tmp_path, case):
    text, message = REFUSED[case]
    assert len(text) < 1024
    (file := tmp_path / "plant.yaml").write_text(text)
    status, said = run("check", file)
    assert (status, message in said, len(said) < 1000) == (2, True, True), said[:1000]


def test_merges_within_merges_cost_no_more_than_their_result(tmp_path):
    text = model(f"for_each: [a, b], <<: {merges('{horizon: 3}')}", "m$each")
    (file := tmp_path / "plant.yaml").write_text(text)
    assert run("check", file)[0] == 0
    assert read_config(file).models["mb"].horizon == 3


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (f"{{name: {HUGE}}}", "over 128 MiB"),
        (merges("{name: rsl}"), "Did you mean 'rls'?"),
        ("&a {<<: [*a, *a, *a]}", "stands inside"),
        ("[" * 900, "nested more than 20 deep"),
    ],
    ids=["aliases", "merges", "itself", "depth"],
)
def test_the_estimator_option_has_the_same_limits(estimator, message):
    status, said = run("replay", "log.csv", "--estimator", estimator)
    assert (status, message in said) == (2, True), said[:1000]


def test_own_keys_win_then_earlier_merges_then_defaults(tmp_path):
    (file := tmp_path / "plant.yaml").write_text(
        f"""{HEAD}
defaults: {{period: 1s, horizon: 1, wait: 1s, feedthrough: true}}
models:
  a: &a {{{SIGNALS}, horizon: 2, wait: 2s}}
  b$each:
    for_each: [1]
    <<: [{{horizon: 3, period: 3s}}, *a]
    period: 4s
    inputs: {{c$each: {{topic: c}}, <<: [{{b: {{topic: b}}}}, {{a: {{topic: a}}}}]}}
"""
    )
    found = read_config(file).models["b1"]
    assert (found.period, found.horizon, found.wait) == (4 * 10**9, 3, 2 * 10**9)
    assert found.feedthrough
    assert list(found.inputs) == ["a", "b", "c1"]  # Saved state depends on this order.
