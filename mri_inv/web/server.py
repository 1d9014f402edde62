"""A server for one page on this computer, closed to other computers and to other sites.

A page brings a folder that holds its `index.html`, and its own routes (WebSockets too). Files
in that folder, and the shared ones in `web/static`, are served by their bare names.
"""

import asyncio
import threading
from collections.abc import Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from mri_inv.core.errors import MriInvError, SettingsError
from mri_inv.core.progress import log
from mri_inv.web.browser import open_in_browser
from mri_inv.web.ports import earlier_ports, remember_port

MAX_REQUEST_BYTES = 2**20

_ADDRESS = "127.0.0.1"
_OWN_HOSTS = (_ADDRESS, "localhost", "::1")
SHARED = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
"""Stated here because Windows takes types from its registry, where `.js` is often plain text."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(
    folder: Path,
    routes: Iterable[web.AbstractRouteDef],
    *,
    more_files: Iterable[Path] = (),
    max_bytes: int = MAX_REQUEST_BYTES,
) -> web.Application:
    """The page in `folder` with its `routes`, refusing request bodies above `max_bytes`.

    A `MriInvError` raised in a route reaches the page as status 400 with its message.
    """
    app = web.Application(middlewares=[_guard], client_max_size=max_bytes)
    app.on_response_prepare.append(_add_headers)
    app.add_routes(routes)
    for path in (*SHARED.iterdir(), *more_files, *folder.iterdir()):
        if path.suffix in _TYPES:
            route = "/" if path.name == "index.html" else f"/{path.name}"
            app.router.add_get(route, partial(_send_file, path))
    return app


@contextmanager
def running(app: web.Application, *, port: int = 0, prefer: Sequence[int] = ()) -> Iterator[str]:
    """Serve `app` from a thread, and yield its address.

    Port 0 takes the first of `prefer` that is free, or else any free one.
    """
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=_run_loop, args=(loop,), daemon=True)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)

    def finish[Result](work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    thread.start()
    try:
        yield finish(_listen(runner, [port] if port else [*prefer, 0]))
    finally:
        finish(runner.cleanup())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def serve(
    app: web.Application, title: str, *, port: int = 0, open_browser: bool = True, subject: str = ""
) -> None:
    """Print the address of `app`, and serve it until Ctrl-C.

    Port 0 takes up the last address of this `title` and `subject` if it is free.
    """
    page = f"{title}\n{subject}"
    earlier = earlier_ports(page)
    with suppress(KeyboardInterrupt), running(app, port=port, prefer=earlier) as address:
        taken = urlsplit(address).port or port
        remember_port(page, taken)
        if earlier and not port and taken != earlier[0]:
            log.warning(
                "Port %d, which this page had last time, is in use; "
                "a page left open there does not reach this server",
                earlier[0],
            )
        print(f"{title}: {address} (Ctrl-C stops it)", flush=True)
        if open_browser:
            open_in_browser(address)
        while True:  # Windows lets Ctrl-C through only between waits
            threading.Event().wait(0.5)


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop):  # on leaving, cancels what is still pending
        loop.run_forever()


async def _listen(runner: web.AppRunner, ports: Sequence[int]) -> str:
    await runner.setup()
    for port in ports:
        with suppress(OSError, OverflowError):
            await web.TCPSite(runner, _ADDRESS, port).start()
            return f"http://{_ADDRESS}:{runner.addresses[0][1]}/"
    raise SettingsError(
        f"port {ports[-1]} is in use or not allowed; choose another with --port, or 0 for any"
    )


def _is_own(request: web.Request) -> bool:
    """Whether a request comes from the page itself, on any port, as through an SSH tunnel.

    The host name stops DNS rebinding. Browsers name the origin of every write and WebSocket.
    """
    try:
        host = urlsplit(f"//{request.host}").hostname
    except ValueError:
        return False
    own_origin = f"http://{request.host}"
    opens_page = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    return (
        host in _OWN_HOSTS
        and request.headers.get("Origin", own_origin) == own_origin
        and (opens_page or request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"))
    )


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not _is_own(request):
        raise web.HTTPForbidden(text="This server answers only its own page, at localhost.")
    if (request.content_length or 0) > request.client_max_size:
        raise web.HTTPRequestEntityTooLarge(request.client_max_size, request.content_length or 0)
    try:
        return await handler(request)
    except MriInvError as error:
        raise web.HTTPBadRequest(text=str(error)) from error


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _send_file(path: Path, _: web.Request) -> web.Response:
    return web.Response(body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8")
