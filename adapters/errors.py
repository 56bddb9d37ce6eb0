"""Mistakes that the user can mend, and troubles that pass."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Its message names the cause and the cure. The command ends with its `status`."""

    status = 2


class Unavailable(UserError):
    """A trouble that may pass by itself, such as a busy port, so a supervisor should try again."""

    status = 75  # EX_TEMPFAIL of sysexits.h, which systemd shows by that name.


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else lists them."""
    by_lower = {name.lower(): name for name in valid}
    if nearest := difflib.get_close_matches(wrong.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[nearest[0]]!r}?"
    names = list(by_lower.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"
