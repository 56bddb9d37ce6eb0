"""Reads JSON as firmware prints it, so that one odd field does not cost the others.

A value that JSON does not allow, such as nan, ovf, 1.#INF, +5, 21,5 or nothing at all, is read as
if it had been quoted. The brackets and the keys must be in order.
"""

import json
import re
from typing import Any

_PIECE = re.compile(
    r'(?P<string>"(?:[^"\\]++|\\.)*+"?)'
    # No key is a bare number, so digits after a comma are the decimals of the value before.
    r'|(?<=:)\s*+(?!["{\[])(?P<member>-?\d++,\d++(?=\s*+[,}])|[^"{}\[\],]*+)'
    r"|(?P<trailing_comma>,\s*+(?=[}\]]))"
    r'|(?<=[\[,])\s*+(?P<item>[^"{}\[\],]++)',
    re.DOTALL,
)
_LITERAL = re.compile(r"true|false|null|-?(0|[1-9]\d{0,300})(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_ESCAPE = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')


def read_loosely(text: str) -> Any:
    """Raises ValueError if it is no JSON even so."""
    return json.loads(_PIECE.sub(_mended, text), strict=False)


def _mended(piece: re.Match[str]) -> str:
    if piece["string"]:
        return _ESCAPE.sub(lambda escape: escape[0] if escape[1] else r"\\", piece["string"])
    if piece["trailing_comma"]:
        return ""
    value = piece[0].strip()
    if _LITERAL.fullmatch(value):
        return value
    # Discovery lists a null as a number that is missing, and passes over other words.
    return "null" if value.lower().lstrip("+-") in ("nan", "") else json.dumps(value)
