"""The HTTP side: the page and its API, /metrics, /healthz and /readyz. It only reads."""

import asyncio
import contextlib
import errno
import re
import socket
from collections.abc import AsyncIterator, Callable
from typing import Any, Protocol

from aiohttp import web
from prometheus_client import CollectorRegistry

from ..errors import Unavailable, UserError
from ..mqtt.broker import parse_address
from ..mqtt.messages import encode
from ..page import render_page
from .metrics import exposition

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SHORT_OF_RESOURCES = "Try again when the system is less busy."
PASSING_TROUBLES = {
    errno.EADDRINUSE: "Stop the program that uses this port, or choose another.",
    errno.EADDRNOTAVAIL: "This machine does not have that address, or not yet.",
    errno.ENODEV: "That network interface is not there, or not yet.",
    socket.EAI_AGAIN: "No name server answers at present.",
    errno.EMFILE: SHORT_OF_RESOURCES,
    errno.ENFILE: SHORT_OF_RESOURCES,
    errno.ENOBUFS: SHORT_OF_RESOURCES,
    errno.ENOMEM: SHORT_OF_RESOURCES,
}
# Each is at /api/TOPIC.
TOPICS = ("status", "models", "model", "events", "loops", "loop", "what-if")

type Query = list[tuple[str, str]]


class NotFound(UserError):
    """There is no such model."""


class View(Protocol):
    async def answer(self, topic: str, query: Query) -> Any:
        """Raises NotFound, Unavailable or another UserError."""


STATUSES: dict[type[UserError], int] = {NotFound: 404, Unavailable: 503, UserError: 400}


def _json(answer: Any, status: int = 200) -> web.Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return web.Response(
        body=encode(answer), status=status, content_type="application/json", headers=headers
    )


def _is_local(host: str) -> bool:
    return host in ("localhost", "::1") or bool(re.fullmatch(r"127(\.\d+){3}", host))


def listen(address: str) -> socket.socket:
    try:
        host, port = parse_address(address)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, ValueError) as error:
        trouble = f"cannot serve HTTP on {address}: {error}."
        if isinstance(error, OSError) and error.errno in PASSING_TROUBLES:
            raise Unavailable(f"{trouble} {PASSING_TROUBLES[error.errno]}") from None
        raise UserError(f"{trouble} Choose another address.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextlib.asynccontextmanager
async def serve(
    listener: socket.socket,
    registry: CollectorRegistry,
    why_unready: Callable[[], str | None],
    view: View,
    targets: Callable[[], Any] | None = None,
) -> AsyncIterator[None]:
    page = render_page()
    private = _is_local(listener.getsockname()[0])

    async def api(request: web.Request) -> web.Response:
        # A web site could point its own name at this host, and read the plant's data.
        if private and not _is_local(request.url.host or ""):
            return _json({"error": "On loopback, the data are served to localhost only."}, 403)
        topic = request.path.removeprefix("/api/")
        try:
            return _json(await view.answer(topic, list(request.query.items())))
        except UserError as error:
            return _json({"error": str(error)}, STATUSES[type(error)])

    async def metrics(request: web.Request) -> web.StreamResponse:
        # In a thread and in parts: a large fleet's text takes long, and tens of MiB.
        response, parts = (
            web.StreamResponse(headers={"Content-Type": METRICS_TYPE}),
            exposition(registry),
        )
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            while part := await asyncio.to_thread(next, parts, b""):
                await response.write(part)
        return response

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        reason = why_unready()
        return web.Response(text=f"{reason or 'ready'}\n", status=503 if reason else 200)

    async def index(_: web.Request) -> web.Response:
        return web.Response(body=page, content_type="text/html", charset="utf-8")

    async def discovery(_: web.Request) -> web.Response:
        return _json(targets and targets())

    app = web.Application()
    routes = {"/": index, "/metrics": metrics, "/healthz": health, "/readyz": readiness}
    routes |= {f"/api/{topic}": api for topic in TOPICS}
    if targets:
        routes["/targets"] = discovery
    app.add_routes([web.get(path, handler) for path, handler in routes.items()])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
