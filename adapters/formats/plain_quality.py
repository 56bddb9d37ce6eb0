"""Finds the quality that a plain message gives beside a value, and tells whether it is bad."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from ..meanings import BAD_WORDS, OPC_GOOD, QUALITY, letters
from .values import find

VALUE_KEYS = ("value", "Value", "val", "v")
_FLAG = re.compile(r"(is)?(valid|good)|qual")
_SHORT = re.compile(r"qc?")  # Also a flow or a heater, unless it is tied to one value.
_SURELY_BAD = re.compile(r"(bad|uncertain).*|invalid")
# Part of every name above. A search for it costs far less than one through nested objects.
QUALITY_HINT = re.compile(rb"q|Q|alid|ALID|tatus|TATUS|ood|OOD")
_UA_NOT_GOOD = range(1 << 30, 1 << 32)

type Object = dict[Any, Any]


class Qualities:
    """Of the signals of one topic."""

    def __init__(self) -> None:
        self.signal_fields: set[str | None] = set()  # What a model learns from is no quality.
        self._uses_opc_codes: set[str] = set()  # The paths of qualities that have read 192.

    def is_bad(self, document: Object, field: str | None) -> bool:
        """The nearest quality decides: inside the value, beside it, or that of the message."""
        if field is None:
            return False
        for scope, prefix, name in _scopes(document, field):
            for quality in _quality_keys(tuple(scope), name):
                path = prefix + quality
                if path not in self.signal_fields and scope[quality] is not None:
                    return self._is_bad_code(scope[quality], path, letters(quality))
        return False

    def _is_bad_code(self, code: Any, path: str, name: str) -> bool:
        if type(code) is dict:  # As OPC UA's libraries write a status.
            known = {letters(str(key)): part for key, part in code.items()}
            code = known.get("code", known.get("value", known.get("symbol", known.get("name"))))
        word = str(code).strip().lower().removesuffix(".0")
        is_status = name.endswith("status")  # It may be a pump's, which is off or at fault.
        if not (word.isdecimal() and len(word) <= 10):
            return bool((_SURELY_BAD if is_status else BAD_WORDS).fullmatch(word))
        if name.endswith(("valid", "good")):
            return int(word) == 0
        # 0 is good in OPC UA and bad in OPC DA, so only a 192 tells which is meant.
        if int(word) in OPC_GOOD and not is_status:
            if int(word) == OPC_GOOD.start:
                self._uses_opc_codes.add(path)
            return False
        return path in self._uses_opc_codes or int(word) in _UA_NOT_GOOD


def may_hold_quality(document: Object, fields: Sequence[str | None]) -> bool:
    """For flat fields, which are spared the search when it does not."""
    return _has_quality_key(tuple(document), tuple(fields))


def may_hold_nested_quality(document: Object, fields: Sequence[str | None]) -> bool:
    """Whether `is_bad` has a key to look at, for one of the fields."""
    return any(
        _quality_keys(tuple(scope), name)
        for field in fields
        if field is not None
        for scope, _, name in _scopes(document, field)
    )


def value_in(cell: Any) -> Any:
    """A field may name the object that holds a value and its quality."""
    if type(cell) is dict:
        return next((cell[key] for key in VALUE_KEYS if key in cell), cell)
    return cell


def _scopes(document: Object, field: str) -> list[tuple[Object, str, str]]:
    """Where its quality may be, the nearest first: an object, its path, and the value's key."""
    holder, key = _holder_of(document, field)
    around = [(holder, field.removesuffix(key), key), (document, "", field)]
    if type(holder.get(key)) is dict:
        around.insert(0, (holder[key], f"{field}.", "value"))
    return around


def _holder_of(document: Object, field: str) -> tuple[Object, str]:
    """The object that has the field, and its key there. Keys may hold dots themselves."""
    cut = 0 if field in document else len(field)
    while (cut := field.rfind(".", 0, cut)) >= 0:
        holder = find(document, field[:cut])
        if type(holder) is dict and field[cut + 1 :] in holder:
            return holder, field[cut + 1 :]
    return document, field


@functools.lru_cache(256)
def _has_quality_key(keys: tuple[Any, ...], fields: tuple[str | None, ...]) -> bool:
    return any(field and _quality_keys(keys, field) for field in fields)


@functools.lru_cache(1024)
def _quality_keys(keys: tuple[Any, ...], value_key: str) -> list[str]:
    """The value's own, such as `temp_quality`, come before those of the whole object."""
    stem = letters(value_key).removesuffix("value")
    own, shared = [], []
    for key in _hinted(keys):
        if key == value_key:
            continue
        name = letters(key)
        rest = name.removeprefix(stem)
        if rest != name and (_names_a_quality(rest) or _SHORT.fullmatch(rest)):
            own.append(key)
        elif _names_a_quality(name) or (value_key in VALUE_KEYS and _SHORT.fullmatch(name)):
            shared.append(key)
    return own + sorted(shared, key=lambda key: letters(key) == "status")


@functools.lru_cache(256)
def _hinted(keys: tuple[Any, ...]) -> list[str]:
    """Those that could name a quality. Otherwise each field would look at every key."""
    return [key for key in keys if type(key) is str and QUALITY_HINT.search(letters(key).encode())]


def _names_a_quality(name: str) -> bool:
    return bool(QUALITY.fullmatch(name) or _FLAG.fullmatch(name))
