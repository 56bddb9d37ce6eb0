"""The configuration's JSON Schema, for editors."""

from typing import Any

import msgspec

from ...estimators.options import ESTIMATORS
from .types import UNITS, Config


def json_schema() -> dict[str, Any]:
    """Adds to the types what the YAML reader allows on top of them."""
    schema = msgspec.json.schema(Config)
    for definition in schema["$defs"].values():
        for option in definition["properties"].values():
            option.pop("default", None)  # Durations would show in nanoseconds.
            for choice in option.get("anyOf", [option]):
                if choice.get("type") == "integer" and "minimum" not in choice:
                    choice.update(type="string", pattern=f"^[0-9.]+ ?({'|'.join(UNITS)})$")
    model = schema["$defs"]["Model"]
    del model["required"]  # `defaults` may supply them.
    options = model["properties"]
    options["estimator"] = {"anyOf": [{"enum": list(ESTIMATORS)}, *options["estimator"]["anyOf"]]}
    options["compare"] = {"type": "array", "items": options["estimator"]}
    options["for_each"] = {"type": "array", "items": {"type": ["string", "number"]}}
    schema["$defs"]["Config"]["properties"]["defaults"] = {"$ref": "#/$defs/Model"}
    schema["$defs"]["Mqtt"]["properties"]["version"]["enum"].append(5)
    schema["$defs"]["Rule"]["properties"]["good"]["items"] = {}
    return schema
