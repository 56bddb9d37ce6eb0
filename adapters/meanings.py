"""What words, spelt numbers and quality codes mean, in files and in messages alike.

Files are read a column at a time, so the patterns here suit both `re` and polars.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

STATES = {
    **dict.fromkeys(("true", "on", "yes", "open", "opened", "enabled", "active"), 1.0),
    **dict.fromkeys(("false", "off", "no", "closed", "close", "disabled", "inactive"), 0.0),
    **dict.fromkeys(("running", "run", "started", "start"), 1.0),
    **dict.fromkeys(("stopped", "stop", "idle", "standby", "fan"), 0.0),
    # One thermostat may do both, and their effects are opposite.
    **dict.fromkeys(("heat", "heating", "preheating"), 1.0),
    **dict.fromkeys(("cool", "cooling"), -1.0),
}
# 1 where the controller moves its own output, and 0 where someone or something else does.
MODES = {
    **dict.fromkeys(("auto", "aut", "automatic", "cas", "casc", "cascade"), 1.0),
    **dict.fromkeys(("rcas", "bcas", "remote cascade", "ratio"), 1.0),
    **dict.fromkeys(("man", "manual", "hand", "iman", "rout", "remote output", "prd"), 0.0),
    **dict.fromkeys(("lo", "local override", "trk", "track", "tracking"), 0.0),
    **dict.fromkeys(("oos", "o/s", "out of service"), 0.0),
}
_WORDS = STATES | MODES
LONGEST_SPELLING = 60  # Characters. Longer text is no word and no number.

GOOD_WORDS = re.compile(r"good.*|ok|valid|true")
BAD_WORDS = re.compile(
    r"(bad|uncertain|error|fault|fail).*|invalid|false|stale|questionable|suspect|nok|not.?ok"
)
OPC_GOOD = range(192, 220)  # In OPC DA, and so in Sparkplug and most historians.
QUALITY = re.compile(r"(data)?(quality|validity|status)(code)?")  # A name, as its `letters`.

# An x would make a unit of 0xFF, and a digit anywhere else one of a serial number.
_UNIT_SIGNS = "%\u2030\u00b0\u00ba\u2103\u2109\u00b5\u03bc\u03a9\u2126"
UNIT = (
    f"(?:1?/|m[23]|[{_UNIT_SIGNS}A-WYZa-wyz])"
    f"(?:m[23]|[HO]2|\\^-?[123]|[%\u00b0] |[{_UNIT_SIGNS}A-Za-z/\u00b2\u00b3\u00b7])*"
)
_WITH_UNIT = re.compile(rf"([-+]?[\d.,'\u2019\s]*\d(?:[eE][-+]?\d+)?)\s*({UNIT})?")


def grouped_number(group: str, decimal: str) -> str:
    """The pattern of a number with marks between its thousands."""
    groups = "|".join(rf"({mark}\d{{3}})+" for mark in thousands_marks(group))
    return rf"^[-+]?[1-9]\d{{0,2}}({groups})([{decimal}]\d*)?$"


def thousands_marks(group: str) -> tuple[str, ...]:
    return f"[{group}]", "['\u2019]", r"\s"


def state(word: str) -> float:
    """NaN for a word that names no state, such as `Bad`."""
    word = unicodedata.normalize("NFKC", word).strip(" \t\r\n\0.").lower().replace("_", " ")
    if word in _WORDS:
        return _WORDS[word]
    # In `CAS IMAN` the loop is set to cascade, and something holds it open.
    parts = re.split(r"[ /+|]+", word)
    return min(map(MODES.__getitem__, parts)) if MODES.keys() >= set(parts) else math.nan


def number(value: Any) -> float:
    """One value by itself. NaN for null, a word such as `Bad`, or anything else that is none."""
    try:
        return float(value)
    except TypeError, OverflowError:
        return math.nan
    except ValueError:
        is_short_text = type(value) is str and len(value) <= LONGEST_SPELLING
        return _spelt(value) if is_short_text else math.nan


def numbers(values: Sequence[Any]) -> list[float]:
    """The `number` of each."""
    try:
        return list(map(float, values))
    except TypeError, ValueError, OverflowError:
        return list(map(number, values))


def _spelt(text: str) -> float:
    found = _WITH_UNIT.fullmatch(text.strip().replace("\u2212", "-"))
    if not found:
        return state(text)
    digits, unit = found.groups()
    if unit and BAD_WORDS.fullmatch(unit.lower()):
        return math.nan
    # Devices seldom mark thousands, so a lone comma or point is the decimal mark.
    spellings = [digits.replace(",", ".")]
    for group, decimal in (",.", ".,"):
        if re.match(grouped_number(group, decimal), digits):
            ungrouped = re.sub("|".join(thousands_marks(group)), "", digits)
            spellings.append(ungrouped.replace(",", "."))
    for spelling in spellings:
        try:
            return float(spelling)
        except ValueError:
            continue
    return math.nan


def spaced(name: str) -> str:
    """'TimeString' and 'time_ms' as words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()


def letters(name: str) -> str:
    """In lower case, without what stands between the words."""
    return spaced(name).replace(" ", "")
