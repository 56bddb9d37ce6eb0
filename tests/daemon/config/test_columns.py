import msgspec

from duhamel.daemon.config.columns import columns
from duhamel.daemon.config.types import Input, Model, Output, Signal


def model():
    return Model(1, {"u": Input("u")}, {"y": Output("y")})


def test_an_edited_model_does_not_inherit_the_remembered_columns():
    before = model()
    assert [column.name for column in columns(before)] == ["u", "y"]
    after = msgspec.structs.replace(before, enabled=Signal("on"))
    assert [column.name for column in columns(after)] == ["u", "y", "enabled"]


def test_remembered_columns_are_neither_compared_nor_saved():
    asked = model()
    columns(asked)
    assert asked == model()
    assert msgspec.msgpack.encode(asked) == msgspec.msgpack.encode(model())
