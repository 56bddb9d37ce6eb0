"""`duhamel discover`: shows what a broker carries, and writes a first configuration."""

from argparse import Namespace
from pathlib import Path

from ...adapters.errors import UserError
from ...adapters.mqtt.broker import parse_url
from ..config.credentials import broker_for
from ..config.types import Config, Mqtt
from ..live.listening import listen_for
from ..replay.summary import figure, plain_console, plain_table
from .first_config import starter
from .survey import Survey

MOST_SHOWN = 100


def discover(arguments: Namespace) -> None:
    keys = ("url", "username", "password_env", "ca", "cert", "key")
    mqtt = {key: str(value) for key in keys if (value := getattr(arguments, key))}
    out: Path = arguments.out
    try:
        parse_url(arguments.url)
        broker = broker_for(Config(Mqtt(**mqtt), {}), "")  # pyright: ignore[reportArgumentType]
    except ValueError as error:
        raise UserError(f"cannot connect like that: {error}") from None
    if out.exists():
        raise UserError(f"{out} exists already. Name another file with --out.")
    console, survey = plain_console(), Survey()
    console.print(
        f"Listening to {arguments.topic} for {arguments.seconds:g} s. Ctrl-C ends it sooner."
    )
    listen_for(arguments.seconds, broker, [arguments.topic], survey.take)
    survey.finish()

    tags = sorted(survey.tags.values(), key=lambda tag: (tag.topic, tag.name or ""))
    table = plain_table("topic", "field", "format", "every", "range", "good", text_columns=3)
    for tag in tags[:MOST_SHOWN]:
        span = f"{figure(tag.lowest, digits=4)} to {figure(tag.highest, digits=4)}"
        names = (
            ascii(text)[1:-1] if not text.isprintable() else text
            for text in (tag.topic, tag.name or "-")
        )
        good = f"{1 - tag.bad / tag.readings:.0%}"
        table.add_row(
            *names,
            tag.format,
            figure(tag.interval, " s", 2),
            span if tag.bad < tag.readings else "-",
            good,
        )
    console.print(table)
    for topic, cause in list(survey.troubles.items())[:10]:
        console.print(f"Skipped on {topic!r}: {cause}")
    try:
        files = {
            key: str(Path(mqtt[key]).resolve()) for key in ("ca", "cert", "key") if key in mqtt
        }
        text, loops = starter(mqtt | files, tags)
        out.write_text(text, "utf-8")
    except ValueError:
        raise UserError(
            "fewer than two tags came. Listen longer, or try another --topic."
        ) from None
    except OSError as error:
        raise UserError(f"cannot write {out}: {error.strerror}. Choose another --out.") from None
    console.print(f"Wrote {out}: {loops} loop(s) proposed, and all {len(tags):,} tag(s) listed.")
