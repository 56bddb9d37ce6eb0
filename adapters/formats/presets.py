"""The gateways that are known by name."""

from .rules import Rule

PRESETS: dict[str, tuple[Rule, ...]] = {
    "kepware": (Rule("values.*", "{id}", "v", "t|timestamp", "q"),),
    "telegraf": tuple(
        Rule(path, "{name}{tags?}/{key1}", time="timestamp")
        for path in ("fields.*", "metrics.*.fields.*")
    ),
    "neuron": (
        Rule("values.*", "{node}/{group}/{key1}", time="timestamp"),
        Rule("errors.*", "{node}/{group}/{key1}", time="timestamp", quality="errors", good=()),
        Rule("tags.*", "{node}/{group}/{name}", "value", "timestamp"),
    ),
    "thingsboard": (Rule("values.*", time="ts"), Rule("*.*.values.*", "{key1}/{key2}", time="ts")),
}
# The formats that only a payload tells apart, the most distinctive first.
BY_PAYLOAD = ("opc_publisher", "opcua", "siemens", *PRESETS, "influx")
BUILT_IN = ("plain", "sparkplug", *BY_PAYLOAD)
