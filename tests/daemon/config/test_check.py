import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from duhamel.daemon.config.reader import read_config

GOOD = """\
mqtt:
  url: mqtt://127.0.0.1:1883
models:
  furnace:
    period: 1s
    inputs:
      gas: {topic: plant/furnace, field: gas}
    outputs:
      temp: {topic: plant/furnace, field: temp}
    estimator: rls
"""


def test_a_valid_file(duhamel):
    Path("plant.yaml").write_text(GOOD)
    assert duhamel("check", "plant.yaml") == (
        0,
        "plant.yaml is valid: 1 model(s), 2 signal(s) on 1 topic(s)\n",
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("period", "perod", "line 5: models.furnace: unknown key 'perod'. Did you mean 'period'?"),
        ("rls", "kernal", "line 10: models.furnace.estimator: 'kernal' is not known. Did you"),
        ("rls", "{name: rls, forgeting: 1}", "Did you mean 'forgetting'?"),
        ("rls", "{name: rls, forgetting: 2}", "expected a number from 0.9 up to 1, found '2'"),
        ("1s", "1", "line 5: models.furnace.period: '1' needs a number and a unit"),
        ("    period: 1s\n", "", "models.furnace: missing 'period'"),
        ("mqtt://", "http://", "line 2: mqtt.url: write it as mqtt://HOST"),
        ("plant/furnace, field: gas", "plant/+", "line 7: models.furnace.inputs.gas.topic"),
        ("plant/furnace, field: gas", "duhamel/x", "would feed on its own output"),
        ("field: gas", "field: temp", "'gas' and 'temp' have the same topic and field"),
        ("furnace:", "a/b:", "cannot hold /"),
        ("estimator: rls", "period: 2s", "line 10: models.furnace: 'period' is already given"),
        ("    period", "\tperiod", "Indent with spaces"),
        ("estimator: rls", "horizon: 1e9", "expected a whole number"),
        ("rls", "[" * 50, "nested more than"),
        (GOOD, "", "is empty"),
        ("url: ", "url:\N{NO-BREAK SPACE}", "no-break spaces"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_names_its_place_and_cure(duhamel, old, new, message):
    Path("plant.yaml").write_text(GOOD.replace(old, new))
    status, text = duhamel("check", "plant.yaml")
    assert status == 2
    assert text.startswith("duhamel: plant.yaml")
    assert message in text


def test_a_missing_file(duhamel):
    assert duhamel("check", "no.yaml")[0] == 2


@pytest.mark.parametrize("tag", ["on", "007", "1e3", "12:30"])
def test_a_tag_stays_text(tmp_path, tag):
    (file := tmp_path / "plant.yaml").write_text(GOOD.replace("gas", tag))
    assert read_config(file).models["furnace"].inputs[tag].field == tag


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    (clean := tmp_path / "clean.yaml").write_text(GOOD)
    (file := tmp_path / "plant.yaml").write_text(GOOD, encoding, newline="\r\n")
    assert read_config(file) == read_config(clean)


def test_checking_loads_no_slow_library(tmp_path):
    (file := tmp_path / "plant.yaml").write_text(GOOD)
    slow = {"numba", "polars", "aiohttp", "aiomqtt", "rich"}
    code = f"from duhamel.daemon.cli import *; sys.exit(main() or len({slow} & set(sys.modules)))"
    assert subprocess.call([sys.executable, "-c", code, "check", file]) == 0


FLEET = """\
mqtt: {url: "mqtt://127.0.0.1"}
formats:
  ours: {records: "data.*", tag: "{n}", value: x, quality: q, good: [0, ok]}
defaults: {period: 5s, estimator: rls}
models:
  pump-$each:
    for_each: [1, 007]
    inputs: {speed: {topic: pumps/$each, field: speed, format: ours, limits: [0, 100]}}
    outputs: {flow: {topic: pumps/$each, field: flow, format: ours}}
  tank:
    period: 1min
    inputs: {inflow: {topic: spBv1.0/mill/NDATA/edge, field: Tank/In}}
    outputs: {level: {topic: tank}}
"""


def test_a_fleet_in_a_few_lines_fits_the_schema_too(duhamel):
    Path("plant.yaml").write_text(FLEET)
    models = read_config(Path("plant.yaml")).models
    assert [(name, model.period // 10**9) for name, model in models.items()] == [
        ("pump-1", 5),
        ("pump-007", 5),
        ("tank", 60),
    ]
    assert models["pump-007"].inputs["speed"].topic == "pumps/007"
    schema = jsonschema.Draft202012Validator(json.loads(duhamel("schema")[1]))
    listed = FLEET.replace("ours: {", "ours: [{").replace("ok]}", "ok]}]")
    schema.validate(yaml.safe_load(listed))
    assert not schema.is_valid(yaml.safe_load(listed.replace("period", "perod")))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pump-$each", "pump", "line 6: with `for_each`"),
        ("5s", "5", "line 4: models.pump-1.period"),
        ("ours}}\n  tank", "kepwar}}\n  tank", "Did you mean 'kepware'?"),
        ("NDATA", "NBIRTH", "line 12: models.tank.inputs.inflow: a Sparkplug signal's topic"),
        ("[0, 100]", "[100, 0]", "expected [lowest, highest]"),
        ("mqtt://", "mqtt://ann:hunter2@", "give a login as `username`"),
    ],
)
def test_a_mistake_in_a_fleet(duhamel, old, new, message):
    Path("plant.yaml").write_text(FLEET.replace(old, new))
    status, text = duhamel("check", "plant.yaml")
    assert (status, message in text, "hunter2" in text) == (2, True, False), text
