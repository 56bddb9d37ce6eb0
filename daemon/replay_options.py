"""The options of `duhamel replay`."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from ..adapters.errors import suggestion
from ..estimators.options import DEFAULT, ESTIMATORS
from .config import LONGEST_HORIZON


def add_replay_options(replay: ArgumentParser) -> None:
    replay.add_argument("file", type=Path)
    replay.add_argument("--inputs", type=_names, metavar="A,B", help="the input columns")
    replay.add_argument("--outputs", type=_names, metavar="Y,Z", help="the output columns")
    replay.add_argument(
        "--setpoint", type=_names, default=[], metavar="SP", help="a column for each output"
    )
    replay.add_argument(
        "--mode", type=_names, default=[], metavar="M", help="likewise: 0 in manual"
    )
    replay.add_argument("--enabled", metavar="COLUMN", help="0 while the unit is down")
    for option, text in (("--only", "take this span"), ("--skip", "leave this span out")):
        replay.add_argument(option, action="append", default=[], metavar="FROM..TO", help=text)
    replay.add_argument(
        "--estimator",
        type=_estimator,
        metavar="NAME",
        help=f"{', '.join(ESTIMATORS)} (default: {DEFAULT})",
    )
    replay.add_argument(
        "--horizon", type=_horizon, default=0, metavar="N", help="also predict N rows ahead"
    )
    replay.add_argument(
        "--feedthrough", action="store_true", help="let inputs act within their own row"
    )
    replay.add_argument(
        "--timezone", default="UTC", metavar="ZONE", help="of times that name none (default: UTC)"
    )
    replay.add_argument("--config", type=Path, metavar="FILE", help="take the models from here")
    replay.add_argument("--model", metavar="NAME", help="only this model of the configuration")
    replay.add_argument("--out", type=Path, metavar="DIR", help="default: FILE-replay")
    replay.add_argument(
        "--save-state", action="store_true", help="with --config: let `run` go on from here"
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _estimator(name: str) -> str:
    if name not in ESTIMATORS:
        raise ArgumentTypeError(f"{name!r} is not known. {suggestion(name, ESTIMATORS)}")
    return name


def _horizon(text: str) -> int:
    if not text.isdecimal() or int(text) > LONGEST_HORIZON:
        raise ArgumentTypeError(f"expected a whole number of rows, up to {LONGEST_HORIZON}")
    return int(text)
