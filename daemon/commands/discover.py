"""`duhamel discover`: shows what a broker carries, and writes a first configuration."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...adapters.errors import UserError
from ...adapters.mqtt.broker import Broker, parse_url
from ..config.types import Config, Mqtt

if TYPE_CHECKING:
    from ..discover.survey import Survey, Tag

SUMMARY = "show a broker's tags, and write a first configuration"
MOST_SHOWN = 100
# Keys of the configuration's `mqtt`, each of which is an option here.
FILE_KEYS = ("ca", "cert", "key")
LOGIN_KEYS = ("username", "password_env", *FILE_KEYS)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="mqtt://HOST")
    parser.add_argument("--topic", default="#", metavar="FILTER", help="default: #")
    parser.add_argument("--seconds", type=float, default=15, help="to listen (default: 15)")
    parser.add_argument("--out", type=Path, default=Path("plant.yaml"), help="default: plant.yaml")
    for key in LOGIN_KEYS:
        parser.add_argument(f"--{key.replace('_', '-')}", help="as in the configuration")


def execute(arguments: Namespace) -> None:
    from ..console import plain_console, print_skipped

    mqtt = {key: value for key in ("url", *LOGIN_KEYS) if (value := getattr(arguments, key))}
    broker = _broker(arguments.url, mqtt)
    out: Path = arguments.out
    if out.exists():
        raise UserError(f"{out} exists already. Name another file with --out.")
    console = plain_console()
    console.print(
        f"Listening to {arguments.topic} for {arguments.seconds:g} s. Ctrl-C ends it sooner."
    )
    survey = _survey(broker, arguments.topic, arguments.seconds)
    tags = sorted(survey.tags.values(), key=lambda tag: (tag.topic, tag.name or ""))
    _print_tags(tags[:MOST_SHOWN])
    print_skipped(console, survey.troubles)
    loops = _write_config(out, mqtt, tags)
    console.print(f"Wrote {out}: {loops} loop(s) proposed, and all {len(tags):,} tag(s) listed.")


def _broker(url: str, mqtt: dict[str, Any]) -> Broker:
    from ..config.credentials import broker_for

    try:
        parse_url(url)
        return broker_for(Config(Mqtt(**mqtt), {}), "")
    except ValueError as error:
        raise UserError(f"cannot connect like that: {error}") from None


def _survey(broker: Broker, topic: str, seconds: float) -> Survey:
    import asyncio

    from ...adapters.mqtt.visits import listen
    from ..discover.survey import Survey
    from ..live.process import run_until_signal

    survey = Survey()
    stop = asyncio.Event()
    run_until_signal(listen(broker, [topic], survey.take, seconds, stop), stop.set)
    survey.finish()
    return survey


def _print_tags(tags: Sequence[Tag]) -> None:
    from ..console import figure, plain_console, plain_table

    table = plain_table("topic", "field", "format", "every", "range", "good", text_columns=3)
    for tag in tags:
        span = f"{figure(tag.lowest, digits=4)} to {figure(tag.highest, digits=4)}"
        table.add_row(
            _escaped(tag.topic),
            _escaped(tag.name or "-"),
            tag.format,
            figure(tag.interval, " s", digits=2),
            span if tag.bad < tag.readings else "-",
            f"{1 - tag.bad / tag.readings:.0%}",
        )
    plain_console().print(table)


def _escaped(text: str) -> str:
    """A publisher's control characters must not reach the terminal."""
    return text if text.isprintable() else ascii(text)[1:-1]


def _write_config(out: Path, mqtt: dict[str, str], tags: Sequence[Tag]) -> int:
    """Returns how many loops it proposes."""
    from ..discover.first_config import first_config

    try:
        files = {key: str(Path(mqtt[key]).resolve()) for key in FILE_KEYS if key in mqtt}
        proposal = first_config(mqtt | files, tags)
        out.write_text(proposal.text, "utf-8")
    except ValueError:
        raise UserError(
            "fewer than two tags came. Listen longer, or try another --topic."
        ) from None
    except OSError as error:
        raise UserError(f"cannot write {out}: {error.strerror}. Choose another --out.") from None
    return proposal.loops
