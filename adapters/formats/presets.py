"""The gateways that are known by name, most distinctive first."""

from .mapping import Catalogue, Rule

_OPC_QUALITY = "StatusCode.Code|Status.Code|StatusCode.Symbol|Status.Symbol|StatusCode|Status"
_OPC_VALUE = "Value.Body|Value|Body"
_OPC_UNCERTAIN = 0x40000000

PRESETS: dict[str, tuple[Rule, ...]] = {
    "kepware": (Rule("values.*", "{id}", "v", "t|timestamp", "q"),),
    "opcua": tuple(
        Rule(
            path,
            "{key1}",
            _OPC_VALUE,
            "SourceTimestamp|Timestamp",
            _OPC_QUALITY,
            ("good",),
            _OPC_UNCERTAIN,
        )
        for path in ("Messages.*.Payload.*", "Payload.*")
    ),
    "opc_publisher": (
        Rule(
            "Value",
            "{DisplayName|NodeId}",
            _OPC_VALUE,
            "SourceTimestamp",
            _OPC_QUALITY,
            ("good",),
            _OPC_UNCERTAIN,
        ),
    ),
    "siemens": tuple(
        Rule(path, "{id}", "val", "ts", "qc", ("2", "3")) for path in ("vals.*", "records.*.vals.*")
    ),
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
CATALOGUES = {
    "siemens": Catalogue(
        "ie/m/{2}/{3}/{4}/{5}/dp",
        Rule("connections.*.dataPoints.*.dataPointDefinitions.*", "{topic} {id} {name}"),
    )
}
BUILT_IN = ("plain", "sparkplug", "influx", *PRESETS)
