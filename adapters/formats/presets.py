"""The gateways that are known by name."""

from .rules import Rule

PRESETS: dict[str, tuple[Rule, ...]] = {
    "kepware": (Rule(records="values.*", tag="{id}", value="v", time="t|timestamp", quality="q"),),
    "telegraf": tuple(
        Rule(records=path, tag="{name}{tags?}/{key1}", time="timestamp")
        for path in ("fields.*", "metrics.*.fields.*")
    ),
    "neuron": (
        Rule(records="values.*", tag="{node}/{group}/{key1}", time="timestamp"),
        Rule(
            records="errors.*",
            tag="{node}/{group}/{key1}",
            time="timestamp",
            quality="errors",
            good=(),
        ),
        Rule(records="tags.*", tag="{node}/{group}/{name}", value="value", time="timestamp"),
    ),
    "thingsboard": (
        Rule(records="values.*", time="ts"),
        Rule(records="*.*.values.*", tag="{key1}/{key2}", time="ts"),
    ),
}
# The formats that only a payload tells apart, the most distinctive first.
BY_PAYLOAD = ("opc_publisher", "opcua", "siemens", *PRESETS, "influx")
BUILT_IN = ("plain", "sparkplug", *BY_PAYLOAD)
