"""A read-only Iceberg REST catalog on loopback, written from the specification, with faults.

    with RestServer(latency=0.03) as server:
        server.put("sales.orders", metadata)
        server.fail("/tables/orders", 503, times=2)
        await sync("lake", properties=server.properties)

`python -m tests.support.rest_server CATALOG.db [LATENCY]` serves a SQLite catalog's tables from a
process of its own, and prints its URI.
"""

import json
import math
import re
import sqlite3
import sys
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from threading import Event, Lock, Thread
from urllib.parse import parse_qsl, unquote, urlsplit

_ROUTES = ["", "/{namespace}", "/{namespace}/tables", "/{namespace}/tables/{table}"]
_VIEW_ROUTES = ["/{namespace}/views", "/{namespace}/views/{view}"]


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    """With lower-case names."""
    body: str
    status: int | None = None

    @property
    def form(self):
        return dict(parse_qsl(self.body))

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


@dataclass
class Response:
    status: int = 200
    body: dict | bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def error(status, kind="RESTException", message="Injected by the test"):
    return Response(status, {"error": {"message": message, "type": kind, "code": status}})


def _parts(name):
    return tuple(name.split(".")) if isinstance(name, str) else tuple(name)


@dataclass
class RestServer:
    latency: float = 0
    page_size: int | None = None
    etags: bool = False
    views: bool = True
    advertises: bool = True
    """Whether the configuration lists the endpoints, as servers since Iceberg 1.7 do."""
    ignores_parent: bool = False
    prefix: str = ""
    separator: str = "\x1f"
    overrides: dict = field(default_factory=dict)
    tokens: set[str] | None = None
    """The bearer tokens accepted; None lets everybody in. Clear it to expire them all."""
    credential: str | None = None
    """The `id:secret` that OAuth2 trades for a token."""
    intercept: Callable[[Request], Response | None] = lambda request: None
    """Sees each request first, and may answer it."""
    tls: object = None

    def __post_init__(self):
        self.namespaces = {}
        self.requests = []
        self._entries = {"tables": defaultdict(dict), "views": defaultdict(dict)}
        self._faults = []
        self._lock, self._stopped = Lock(), Event()
        if self.credential:
            self.tokens = set()

    def __enter__(self):
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.catalog = self
        if self.tls:
            self._http.socket = self.tls.wrap_socket(self._http.socket, server_side=True)
        self.uri = f"http{'s' if self.tls else ''}://127.0.0.1:{self._http.server_port}"
        self.properties = {"uri": self.uri}
        Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._http.shutdown()
        self._http.server_close()

    def put(self, name, metadata: dict | bytes, location=None):
        """Create or replace a table or view, and the namespaces above it."""
        *namespace, last = identifier = _parts(name)
        for end in range(1, len(identifier)):
            self.namespaces.setdefault(identifier[:end], {})
        content = metadata if isinstance(metadata, bytes) else json.dumps(metadata).encode()
        digest = md5(content).hexdigest()
        location = json.dumps(location or f"memory://lake/{digest}.metadata.json").encode()
        body = b'{"metadata-location": %s, "metadata": %s, "config": {}}' % (location, content)
        kind = "views" if b'"view-uuid"' in content else "tables"
        self.drop(name)
        self._entries[kind][tuple(namespace)][last] = (body, f'"{digest}"')

    def drop(self, name):
        *namespace, last = _parts(name)
        for entries in self._entries.values():
            entries[tuple(namespace)].pop(last, None)

    def drop_namespace(self, name):
        """With everything beneath it."""
        parts = _parts(name)
        for namespace in [each for each in self.namespaces if each[: len(parts)] == parts]:
            del self.namespaces[namespace]
            for entries in self._entries.values():
                entries.pop(namespace, None)

    def fail(self, pattern: str, how: int | Response | str, times: float = math.inf):
        """Answer requests whose decoded target matches: with a status, a response, or by
        `"silence"` or `"hang up"`."""
        self._faults.append([re.compile(pattern), error(how) if type(how) is int else how, times])

    def heal(self):
        self._faults.clear()

    def asked(self, pattern: str) -> list[Request]:
        return [each for each in self.requests if re.search(pattern, unquote(each.target))]

    def answer(self, request: Request) -> Response | None:
        self.requests.append(request)
        if self.latency:
            time.sleep(self.latency)
        with self._lock:
            outcome = self._fault(request) or self.intercept(request) or self._route(request)
        if outcome == "silence":
            self._stopped.wait()
        return None if self._stopped.is_set() or isinstance(outcome, str) else outcome

    def _fault(self, request):
        for fault in self._faults:
            if fault[2] > 0 and fault[0].search(unquote(request.target)):
                fault[2] -= 1
                return fault[1]
        return None

    def _route(self, request):
        path = urlsplit(request.target).path
        if (request.method, path) == ("POST", "/v1/oauth/tokens"):
            return self._issue_token(request)
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and bearer not in self.tokens:
            return error(401, "NotAuthorizedException", f"Unknown token {bearer}")
        if path == "/v1/config":
            return self._config()
        root = "/".join(filter(None, ("/v1", self.prefix, "namespaces")))
        if request.method != "GET" or not path.startswith(root):
            return Response(404, b"<html>Not found</html>")
        steps = [unquote(step) for step in path.removeprefix(root).split("/")[1:]]
        named = steps[0] if steps else request.query.get("parent")
        namespace = tuple(named.split(self.separator)) if named else ()
        if namespace and namespace not in self.namespaces:
            return error(404, "NoSuchNamespaceException", "No such namespace")
        match steps[1:]:
            case [] if not steps:
                below = [n for n in self.namespaces if self.ignores_parent or n[:-1] == namespace]
                return self._page("namespaces", below, request)
            case []:
                properties = self.namespaces[namespace]
                return Response(200, {"namespace": namespace, "properties": properties})
            case ["views", *_] if not self.views:
                return error(400, "BadRequestException", "No route for request")
            case ["tables" | "views" as kind]:
                names = [
                    {"namespace": namespace, "name": n} for n in self._entries[kind][namespace]
                ]
                return self._page("identifiers", names, request)
            case ["tables" | "views" as kind, name]:
                return self._load(kind, namespace, name, request)
        return error(400, "BadRequestException", "No route for request")

    def _config(self):
        overrides = {"prefix": self.prefix} if self.prefix else {}
        if self.separator != "\x1f":
            overrides["namespace-separator"] = f"%{ord(self.separator):02X}"
        config = {"defaults": {}, "overrides": overrides | self.overrides}
        if self.advertises:
            routes = _ROUTES + (_VIEW_ROUTES if self.views else [])
            config["endpoints"] = ["GET /v1/{prefix}/namespaces" + route for route in routes]
        return Response(200, config)

    def _issue_token(self, request):
        from_form = f"{request.form.get('client_id')}:{request.form.get('client_secret')}"
        basic = "Basic " + b64encode(str(self.credential).encode()).decode()
        if from_form != self.credential and request.headers.get("authorization") != basic:
            return Response(401, {"error": "invalid_client", "error_description": from_form})
        self.tokens.add(token := f"issued-{len(self.requests)}")
        return Response(200, {"access_token": token, "token_type": "bearer", "expires_in": 3600})

    def _page(self, key, items, request):
        start = int(request.query.get("pageToken") or 0)
        end = start + int(request.query.get("pageSize") or self.page_size or len(items))
        token = str(end) if end < len(items) else None
        return Response(200, {key: items[start:end], "next-page-token": token})

    def _load(self, kind, namespace, name, request):
        if name not in self._entries[kind][namespace]:
            return error(404, f"NoSuch{kind[:-1].title()}Exception", "It does not exist")
        body, etag = self._entries[kind][namespace][name]
        if not self.etags:
            return Response(200, body)
        if request.headers.get("if-none-match") == etag:
            return Response(304)
        return Response(200, body, {"ETag": etag})


class _Http(ThreadingHTTPServer):
    request_queue_size = 512

    def server_bind(self):
        TCPServer.server_bind(self)  # HTTPServer's own would look the host's name up.
        self.server_port = self.server_address[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        sent = self.rfile.read(int(headers.get("content-length", 0))).decode()
        request = Request(self.command, self.path, headers, sent)
        if not (response := self.server.catalog.answer(request)):
            self.close_connection = True
            return
        request.status, body = response.status, response.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = {"Content-Type": "application/json", "Content-Length": len(body)}
        head = "".join(f"{k}: {v}\r\n" for k, v in (fields | response.headers).items())
        body = b"" if self.command == "HEAD" else body
        self.wfile.write(f"HTTP/1.1 {response.status} -\r\n{head}\r\n".encode() + body)

    do_HEAD = do_POST = do_GET  # noqa: N815


def _serve(database, latency="0"):
    query = "SELECT table_namespace, table_name, metadata_location FROM iceberg_tables"
    with RestServer(latency=float(latency)) as server:
        with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
            for namespace, name, location in connection.execute(query):
                content = Path(location.removeprefix("file://")).read_bytes()
                server.put((*namespace.split("."), name), content, location)
        print(server.uri, flush=True)
        Event().wait()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
