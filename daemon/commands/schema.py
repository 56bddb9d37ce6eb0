"""`duhamel schema`: lets an editor check and complete a configuration."""

import json
from argparse import ArgumentParser, Namespace

from ..config.schema import json_schema

SUMMARY = "print the configuration's JSON Schema, for editors"


def add_options(_: ArgumentParser) -> None:
    """It has none."""


def execute(_: Namespace) -> None:
    print(json.dumps(json_schema(), indent=2))
