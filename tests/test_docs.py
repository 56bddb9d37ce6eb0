"""The manual's examples run, and its references are whole."""

import argparse
import re
from pathlib import Path

import pytest
from msgspec import inspect

from duhamel.daemon.cli import build_parser
from duhamel.daemon.config.reader import read_config
from duhamel.daemon.config.types import Config
from duhamel.daemon.engine.engine import Engine
from duhamel.estimators.identification.doubts import REASONS

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
PROSE = re.sub("```.*?```", "", "\n".join(PAGES.values()), flags=re.S)
QUOTED = " ".join(
    [*re.findall("`([^`]+)`", PROSE), *re.findall("```sh(.*?)```", "".join(PAGES.values()), re.S)]
)


def blocks(language):
    found = (
        (path, re.findall(f"```{language}\n(.*?)```", text, re.S)) for path, text in PAGES.items()
    )
    return [
        pytest.param(code, id=f"{path.stem}-{n}")
        for path, all in sorted(found)
        for n, code in enumerate(all)
    ]


@pytest.mark.parametrize("text", blocks("yaml"))
def test_a_configuration_builds_its_models(text, tmp_path):
    if not re.search("^mqtt:", text, re.M):
        text += "mqtt: {url: 'mqtt://x'}\n"
    if not re.search("^models:", text, re.M):
        text += "models: {m: {period: 1s, inputs: {u: {topic: u}}, outputs: {y: {topic: y}}}}\n"
    (tmp_path / "plant.yaml").write_text(text, "utf-8")
    assert Engine(read_config(tmp_path / "plant.yaml").models).names


@pytest.mark.parametrize("code", blocks("python"))
def test_an_example_runs(code, capsys):
    exec(code, {})
    assert (printed := capsys.readouterr().out) and "nan" not in printed and "None" not in printed


def options_of(kind):
    for field in getattr(kind, "fields", ()):
        yield field.name
        yield from options_of(field.type)
    for part in ("type", "value_type", "item_type"):
        if inner := getattr(kind, part, None):
            yield from options_of(inner)
    for choice in getattr(kind, "types", ()):
        yield from (*filter(None, [getattr(choice, "tag", None)]), *options_of(choice))


def flags_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield from (name, *flags_of(command))


def missing(names, text=QUOTED):
    return sorted({name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", text)})


def test_every_option_command_and_doubt_is_in_the_reference():
    options = set(options_of(inspect.type_info(Config)))
    assert {"forgetting", "amplitude", "box_jenkins", "url"} <= options
    assert missing([*options, *REASONS, *set(flags_of(build_parser())) - {"-h"}]) == []


def test_every_metric_is_in_the_reference_and_the_other_way_round():
    source, page = (ROOT / "adapters/http/metrics.py").read_text(), PAGES[ROOT / "docs/metrics.md"]
    declared = re.findall(r'(?:_(gauge|counter)\(\s*"|"duhamel_)(\w+)"', source)
    names = {f"duhamel_{name}{'_total' * (kind == 'counter')}" for kind, name in declared}
    assert names == set(re.findall(r"duhamel_\w+", page))


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for target, _, anchor in re.findall(r"\]\(([^)#:]*)(#([^)]*))?\)", text):
            page = (path.parent / target).resolve() if target else path
            assert page.exists(), (path, target)
            titles = re.findall("^#+ (.*)", PAGES.get(page, ""), re.M)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert not anchor or anchor in anchors, (path, target, anchor)
