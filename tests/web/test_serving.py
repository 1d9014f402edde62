import asyncio
import http.client
import socket as sockets
import webbrowser
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp import web

from mri_inv.core.errors import InputError, SettingsError
from mri_inv.web.server import make_app, running, serve


async def echo(request):
    if not (body := await request.read()):
        raise InputError("nothing was sent")
    return web.Response(body=body)


async def echo_socket(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    async for message in socket:
        await socket.send_bytes(message.data)
    return socket


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    page = tmp_path_factory.mktemp("site") / "page"
    page.mkdir()
    for name in ("index.html", "page.js", "notes.txt", "../outside.js"):
        (page / name).write_text(name)
    return page


@pytest.fixture(scope="module")
def address(folder):
    routes = [web.post("/echo", echo), web.get("/socket", echo_socket)]
    with running(make_app(folder, routes, max_bytes=100)) as url:
        yield url


def ask(address, path="/", body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def test_the_page_and_the_shared_files_are_served_on_loopback(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    assert ask(address).text == "index.html"
    assert "default-src 'self'" in ask(address).headers["Content-Security-Policy"]
    assert ask(address, "/page.js").headers.get_content_type() == "text/javascript"
    assert ask(address, "/style.css").status == 200


@pytest.mark.parametrize("path", ["/notes.txt", "/../outside.js", "/%2e%2e/outside.js"])
def test_no_other_file_is_served(address, path):
    assert ask(address, path).status == 404


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:9000", "[::1]:9000"])
def test_a_tunnel_may_change_the_port(address, host):
    assert ask(address, "/echo", "hi", Host=host, Origin=f"http://{host}").text == "hi"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(address, headers):
    assert ask(address, **headers).status == 403
    assert ask(address, "/echo", "hi", **headers).status == 403


def test_a_link_from_elsewhere_opens_the_page_alone(address):
    link = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    assert ask(address, **link).status == 200
    assert ask(address, "/page.js", **link).status == 403


def test_websockets_carry_bytes_for_the_page_alone(address):
    async def talk(origin):
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{address}socket", origin=origin) as socket,
        ):
            await socket.send_bytes(b"\0\1")
            return await socket.receive_bytes()

    assert asyncio.run(talk(address.rstrip("/"))) == b"\0\1"
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        asyncio.run(talk("https://other.example"))


def test_large_requests_are_refused_whether_or_not_they_state_their_size(address):
    assert ask(address, "/echo", b"x" * 101).status == 413
    assert ask(address, "/echo", b"x", Content_Length=str(10**12)).status == 413
    assert (
        ask(
            address, "/echo", b"65\r\n" + b"x" * 101 + b"\r\n0\r\n\r\n", Transfer_Encoding="chunked"
        ).status
        == 413
    )


def test_a_users_mistake_reaches_the_page_as_one_line(address):
    response = ask(address, "/echo", "")
    assert (response.status, response.text) == (400, "nothing was sent")


def test_a_taken_port_is_named(address, folder):
    port = urlsplit(address).port
    with pytest.raises(SettingsError, match=f"port {port} is in use"):
        serve(make_app(folder, []), "Page", port=port, open_browser=False)


def test_serving_prints_the_address_opens_it_and_ends_on_ctrl_c(folder, monkeypatch, capsys):
    opened = {}

    def visit_and_interrupt(url):
        opened[url] = ask(url).status
        raise KeyboardInterrupt

    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(webbrowser, "open", visit_and_interrupt)
    serve(make_app(folder, []), "Page")
    [(url, status)] = opened.items()
    assert status == 200
    assert url in capsys.readouterr().out


@pytest.fixture
def serve_once(folder, monkeypatch, tmp_path):
    """Serves a page, visits it, stops, and gives its port."""
    ports = []

    def visit_and_interrupt(url):
        assert ask(url).status == 200
        ports.append(urlsplit(url).port)
        raise KeyboardInterrupt

    def start(**options):
        serve(make_app(folder, []), "Page", **options)
        return ports.pop()

    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setenv("MRI_INV_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(webbrowser, "open", visit_and_interrupt)
    return start


def test_a_restart_takes_up_the_old_address_or_says_why_not(serve_once, caplog):
    first = serve_once()
    assert serve_once() == first
    with sockets.create_server(("127.0.0.1", first)):
        serve_once(subject="another")
        assert "in use" not in caplog.text
        second = serve_once()
    assert f"Port {first}, which this page had last time, is in use" in caplog.text
    assert serve_once() == second != first
    with sockets.create_server(("127.0.0.1", second)):
        assert serve_once() == first


def test_a_page_is_served_though_its_port_cannot_be_remembered(serve_once, tmp_path):
    (tmp_path / "data").write_text("mine")
    assert serve_once() > 0
    assert (tmp_path / "data").read_text() == "mine"
