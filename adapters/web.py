"""The HTTP side: /metrics, /healthz and /readyz. It only reads."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest

from .broker import parse_address
from .errors import UserError

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def listen(address: str) -> socket.socket:
    try:
        host, port = parse_address(address)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot serve HTTP on {address}: {error}. Choose another address."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextlib.asynccontextmanager
async def serve(
    listener: socket.socket, registry: CollectorRegistry, why_unready: Callable[[], str | None]
) -> AsyncIterator[None]:
    async def metrics(_: web.Request) -> web.Response:
        # In a thread, since a large fleet's text takes longer than a prediction may wait.
        body = await asyncio.to_thread(generate_latest, registry)
        return web.Response(body=body, headers={"Content-Type": METRICS_TYPE})

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        reason = why_unready()
        return web.Response(text=f"{reason or 'ready'}\n", status=503 if reason else 200)

    async def index(_: web.Request) -> web.Response:
        return web.Response(text="duhamel serves /metrics, /healthz and /readyz\n")

    app = web.Application()
    routes = {"/": index, "/metrics": metrics, "/healthz": health, "/readyz": readiness}
    app.add_routes([web.get(path, handler) for path, handler in routes.items()])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
