"""What a command is, and the parts of the command line that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any, Protocol

from ..shards.sharing import MOST_SHARDS


class Command(Protocol):
    """A module of this package."""

    @property
    def SUMMARY(self) -> str:
        """Its line in `duhamel --help`."""
        ...

    def add_options(self, parser: ArgumentParser, /) -> None: ...

    def execute(self, arguments: Namespace, /) -> None:
        """Raises UserError for what the user can mend."""


def add_subcommand(subcommands: Any, name: str, summary: str) -> ArgumentParser:
    """`subcommands` is what ArgumentParser.add_subparsers gave."""
    sentence = f"{summary[0].upper()}{summary[1:]}."
    return subcommands.add_parser(name, help=summary, description=sentence)


def shard_count(text: str) -> int:
    if not re.fullmatch(r"\d{1,3}", text) or not 1 <= int(text) <= MOST_SHARDS:
        raise ArgumentTypeError(f"expected a number of shards from 1 to {MOST_SHARDS}")
    return int(text)
