"""The part of Sparkplug B's protobuf schema that is used. Other fields are passed over."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

REBIRTH = "Node Control/Rebirth"
OWN_MARK = b"duhamel"  # The `uuid` of what duhamel publishes, by which it never reads that back.

# Each field's number, name and type. A * marks one that repeats. Text that is only written
# is declared as bytes, so that a stranger's cannot spoil a message by its encoding.
_MESSAGES = {
    "Property": "1 type uint32, 3 int_value uint32, 4 long_value uint64, 8 string_value bytes",
    "Properties": "1 keys *string, 2 values *Property",
    "Cell": (
        "1 int_value uint32, 2 long_value uint64, 3 float_value float, 4 double_value double, "
        "5 boolean_value bool"
    ),
    "Row": "1 elements *Cell",
    "DataSet": "2 columns *string, 3 types *uint32, 4 rows *Row",
    "Template": "2 metrics *Metric, 5 is_definition bool",
    "Metric": (
        "1 name string, 2 alias uint64, 3 timestamp uint64, 4 datatype uint32, "
        "5 is_historical bool, 7 is_null bool, 9 properties Properties, 10 int_value uint32, "
        "11 long_value uint64, 12 float_value float, 13 double_value double, "
        "14 boolean_value bool, 15 string_value string, 16 bytes_value bytes, "
        "17 dataset_value DataSet, 18 template_value Template"
    ),
    "Payload": "1 timestamp uint64, 2 metrics *Metric, 3 seq uint64, 4 uuid bytes",
    # The same message, without its values, stamps and number.
    "MetricShape": (
        "1 name bytes, 2 alias uint64, 4 datatype uint32, 5 is_historical bool, 7 is_null bool, "
        "9 properties Properties"
    ),
    "Shape": "2 metrics *MetricShape",
}


def _pool() -> descriptor_pool.DescriptorPool:
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, kind in map(str.split, fields.split(",")):
            field: Any = message.field.add(name=name, number=int(number))
            field.label = field.LABEL_REPEATED if kind[0] == "*" else field.LABEL_OPTIONAL
            if (kind := kind.lstrip("*")) in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if name.endswith("_value"):
                field.oneof_index = 0
        if "_value" in fields:
            message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


_POOL = _pool()
Payload: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("Payload"))
_Shape: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("Shape"))


def shape_of(payload: bytes) -> bytes:
    """Equal for two payloads whose metrics have the same names, types and qualities."""
    shape = _Shape.FromString(bytes(payload))
    shape.DiscardUnknownFields()
    return shape.SerializeToString()
