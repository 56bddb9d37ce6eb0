"""Writes a first configuration from the tags that were found."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .survey import Tag

MILLISECONDS_PER_DAY = 86_400_000
# By the last word of a tag's name.
ROLES = {"pv": "pv", "sp": "sp", "sv": "sp", "setpoint": "sp"}
ROLES |= dict.fromkeys(("op", "out", "output", "co", "cv", "mv"), "op")
_ROLE = re.compile(rf"(.*?)(?:^|[\W_]|(?<=\d))({'|'.join(ROLES)})", re.IGNORECASE | re.DOTALL)


class Proposal(NamedTuple):
    text: str  # Of the configuration file.
    loops: int  # How many control loops it has a model for.


def first_config(mqtt: Mapping[str, str], tags: Sequence[Tag]) -> Proposal:
    """Raises ValueError if there are fewer than two usable tags."""
    usable = [tag for tag in tags if f"{tag.topic}{tag.name}".isprintable() and tag.name != ""]
    loops = _loops(usable)
    lines = ["# A start, written by `duhamel discover`. Try it with `duhamel check --connect`."]
    lines += ["mqtt:", *(f"  {key}: {_quoted(value)}" for key, value in mqtt.items()), "models:"]
    for name, loop in loops.items():
        lines += ["  # A control loop, going by its tags' names.", *_model(name, loop)]
    if not loops:
        moving = sorted(usable, key=lambda tag: not tag.highest > tag.lowest)[:2]
        first, second = sorted(moving, key=lambda tag: tag.readings)
        lines += ["  # A placeholder. Put in what drives your plant, and what responds."]
        lines += _model("plant", {"op": first, "pv": second})
    lines += ["", "# Every tag that was seen, ready to paste under `inputs` or `outputs`:"]
    lines += [f"#      {_quoted(tag.label)}: {{{_source(tag)}}}" for tag in usable]
    return Proposal("\n".join([*lines, ""]), len(loops))


def _loops(tags: Sequence[Tag]) -> dict[str, dict[str, Tag]]:
    stems: dict[tuple[str, str], dict[str, Tag]] = {}
    for tag in tags:
        if match := _ROLE.fullmatch(tag.label):
            where = "" if tag.label == tag.topic else tag.topic
            stems.setdefault((where, match[1]), {})[ROLES[match[2].lower()]] = tag
    loops: dict[str, dict[str, Tag]] = {}
    for (where, stem), loop in stems.items():
        if {"pv", "op"} <= loop.keys():
            name = re.sub(r"[^\w-]+", "-", stem or where).strip("-") or "loop"
            loops[f"{name}-{len(loops)}" if name in loops else name] = loop
    return loops


def _model(name: str, loop: Mapping[str, Tag]) -> list[str]:
    setpoint = f", setpoint: {{{_source(loop['sp'])}}}" if "sp" in loop else ""
    return [
        f"  {_quoted(name)}:",
        f"    period: {_period(loop['pv'].interval)}",
        "    inputs:",
        f"      op: {{{_source(loop['op'])}}}",
        "    outputs:",
        f"      pv: {{{_source(loop['pv'])}{setpoint}}}",
    ]


def _period(interval: float | None) -> str:
    if interval is None:
        return "1s  # A guess: too few readings came."
    milliseconds = max(1000 * interval, 1)
    digits = -math.floor(math.log10(milliseconds))
    one_digit = round(milliseconds, digits)
    two_digits = round(milliseconds, digits + 1)
    is_near = abs(one_digit / milliseconds - 1) < 0.05
    period = int(min(one_digit if is_near else two_digits, MILLISECONDS_PER_DAY))
    return f"{period // 1000}s" if period % 1000 == 0 else f"{period}ms"


def _source(tag: Tag) -> str:
    parts = {"topic": tag.topic, "field": tag.name}
    parts["format"] = None if tag.format in ("plain", "sparkplug") else tag.format
    return ", ".join(f"{key}: {_quoted(value)}" for key, value in parts.items() if value)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
