"""The page, as one self-contained document: live it asks the API, and a report holds its data.

Its scripts are joined into one module, so they share their names. core/ has the parts that every
view uses, views/ has a file for each view, and vendor/ has the libraries.
"""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from ..mqtt.messages import encode


def render_page(data: dict[str, Any] | None = None) -> bytes:
    """`data` are a replay's answers by the API's topics, or an audit. With none it is live."""
    style = _joined(".css", "vendor", "styles")
    licences = _joined(".LICENSE", "vendor")
    script = f"/*\n{licences}*/\n{_joined('.js', 'vendor', 'core', 'views')}\nstart();"
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; connect-src 'self'"
    )
    text = encode(data).decode().replace("<", "\\u003c")  # Or a name could end its element.
    page = files(__name__).joinpath("page.html").read_text("utf-8")
    return page.format(policy=policy, style=style, script=script, data=text).encode()


def _joined(suffix: str, *folders: str) -> str:
    """Folder by folder, in the order of their names."""
    return "\n".join(
        file.read_text("utf-8")
        for folder in folders
        for file in sorted(files(__name__).joinpath(folder).iterdir(), key=lambda one: one.name)
        if file.name.endswith(suffix)
    )


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
