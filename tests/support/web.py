"""The web server on loopback: in a thread, or as the command."""

import re
import socket
import subprocess
from contextlib import contextmanager
from html import unescape
from threading import Thread

import httpx2
import uvicorn

from cognee_iceberg import Lakehouse
from cognee_iceberg.web.server import create_app
from tests.support.cognee_env import plain_env
from tests.support.stories import COMMAND


@contextmanager
def served(home, token="", *, host="127.0.0.1", **parts):
    """A client for it. `host` is what the app is told: the socket is on loopback regardless."""
    app = create_app(Lakehouse(home), host, token, **parts)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def command_serving(*arguments, **env):
    """The process, and the URL that it announces."""
    command = [*COMMAND, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, env=plain_env(env), stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, next(line for line in server.stderr if "http://" in line).split()[-1]
        finally:
            server.terminate()


def links(page, css_class=""):
    """The targets of a page's links, or of those of one class."""
    tags = (tag for tag in re.findall(r"<a [^>]*>", page.text) if f'="{css_class}' in tag)
    return [unescape(re.search(r'href="([^"]*)"', tag)[1]) for tag in tags]


def boxes(page):
    """The names of the assets that are drawn."""
    return [unescape(name) for name in re.findall(r'class="box[^>]*><title>([^<]*)', page.text)]
