"""The verb `view`: whom it serves, and how it gets the user there. Every request goes to the test's own server."""

import contextlib
import re
import signal
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from conftest import ROOT
from pages import grid, viewing

DEMO = ROOT / "examples/demo.data"
NO_SCREEN = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": "", "SSH_CONNECTION": ""}


def connect(address):
    return socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=20)


def send(address, request):
    reply = b""
    with connect(address) as client, contextlib.suppress(ConnectionError):
        client.sendall(request.encode("latin-1"))
        while more := client.recv(1 << 16):
            reply += more
    return reply.decode(errors="replace")


def get(address, path=None, host="127.0.0.1"):
    return send(address, f"GET {path or urlsplit(address).path} HTTP/1.1\r\nHost: {host}\r\n\r\n")


def status(reply):
    return reply[9:12]


def test_the_served_page_is_drawn(browse, warpsight):
    page = browse(DEMO, at="tables?name=kernels", served=True)
    assert [row["count"] for row in grid(page)] == [f"{row['count']:,}" for row in warpsight.table("kernels", DEMO)]


def test_only_the_token_from_loopback_is_served(warpsight):
    with viewing(warpsight, DEMO) as address, viewing(warpsight, DEMO) as other:
        token, port = urlsplit(address).path, urlsplit(address).port
        assert re.fullmatch(r"/[0-9a-f]{32}/", token)
        listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        assert [row[1] for row in listening if row[3] == "0A" and row[1].endswith(f":{port:04X}")] == [
            f"0100007F:{port:04X}"
        ]
        for host in f"127.0.0.1:{port}", "localhost:8000", "LOCALHOST", "[::1]:1":
            reply = get(address, host=host)
            assert status(reply) == "200" and "part:run" in reply
        assert "frame-ancestors 'none'" in reply and "Cache-Control: no-store" in reply

        refused = [get(address, host=host) for host in ("site.invalid", "localhost.invalid", "127.0.0.1:1@a", "")]
        refused.append(send(address, f"GET {token} HTTP/1.0\r\n\r\n"))
        refused += [get(address, path) for path in ("/", urlsplit(other).path, token[:-2] + "/", f"/a/..{token}")]
        assert {status(reply) for reply in refused} == {"403"}
        assert not any(token[1:-1] in reply or "part:" in reply for reply in refused)
        assert {status(get(address, token + rest)) for rest in ("nothing", "run", "../../README.md")} == {"404"}


def test_bad_slow_and_oversized_requests_are_refused(warpsight):
    with viewing(warpsight, DEMO) as address, contextlib.ExitStack() as stack:
        token = urlsplit(address).path
        idle = [stack.enter_context(connect(address)) for _ in range(300)]
        assert status(send(address, f"POST {token} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")) == "405"
        assert status(send(address, f"GET {token} HTTP/1.1\r\nno colon\r\n\r\n")) == "400"
        # Hanging up on unread bytes resets the connection, which may overtake the answer.
        for reply in get(address, token + "?" + "a" * 200_000), get(address, host="localhost" + "\r\nA: b" * 50_000):
            assert status(reply)[:1] in ("", "4")
        trickler = stack.enter_context(connect(address))
        trickler.sendall(f"GET {token} HTTP/1.1\r\nA: ".encode())
        assert status(get(address)) == "200"
        with pytest.raises(ConnectionError):
            for _ in range(400):
                trickler.sendall(b"a")
                time.sleep(0.05)
        assert not any(client.recv(1) for client in idle)


@pytest.mark.parametrize("environment", [{}, {"DISPLAY": "localhost:10", "SSH_CONNECTION": "a 1 b 22"}])
def test_a_headless_machine_gets_the_tunnel(warpsight, environment):
    with warpsight.start("view", DEMO, "--port", 0, env=NO_SCREEN | environment | {"USER": "ada"}) as process:
        port = urlsplit(process.stdout.readline()).port
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 0
    assert f"ssh -N -L {port}:127.0.0.1:{port} ada@{socket.gethostname()}\n" in said


def test_the_browser_gets_a_ticket_that_works_once(warpsight, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > url.new && mv url.new url\n')
    browser.chmod(0o755)
    with warpsight.start("view", DEMO, "--port", 0, env={"BROWSER": browser}) as process:
        try:
            address, deadline = process.stdout.readline().strip(), time.monotonic() + 30
            while not (tmp_path / "url").exists() and time.monotonic() < deadline:
                time.sleep(0.01)
            ticket = (tmp_path / "url").read_text().strip()
            assert ticket != address and urlsplit(ticket).port == urlsplit(address).port
            assert f"Location: {urlsplit(address).path}\r\n" in get(ticket)
            assert status(get(ticket)) == "403"
        finally:
            process.terminate()


def test_a_missing_browser_is_no_failure(warpsight):
    with warpsight.start("view", DEMO, "--port", 0, env={"BROWSER": "./missing"}) as process:
        reply = get(process.stdout.readline().strip())
        process.terminate()
        assert status(reply) == "200" and "can't start ./missing" in process.stderr.read()


def test_bad_arguments(warpsight):
    assert "0 to 65535" in warpsight.run("view", DEMO, "--port", "70000", status=2).stderr
    assert "nowhere" in warpsight.run("view", "nowhere", status=1).stderr
    assert "nowhere" in warpsight.run("view", DEMO, "--baseline", "nowhere", status=1).stderr
    assert "--format html" in warpsight.run("export", DEMO, "--baseline", DEMO, status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in warpsight.run("view", DEMO, "--port", taken.getsockname()[1], status=1).stderr
