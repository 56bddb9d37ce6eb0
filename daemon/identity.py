"""The name that tells this daemon from others: made once, and kept in the state folder."""

import secrets
from pathlib import Path

from ..adapters.errors import UserError


def instance_name(folder: Path) -> str:
    file = folder / "instance"
    try:
        if not file.exists():
            folder.mkdir(parents=True, exist_ok=True)
            file.write_text(secrets.token_hex(4))
        return file.read_text().strip()
    except OSError as error:
        raise UserError(
            f"cannot use the state folder {folder}: {error.strerror}. Set `state` to another."
        ) from None
