"""The viewer's web server, which only this machine's own page can use."""

import json
import sys
import uuid
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from mptplan.errors import InputError
from mptplan.viewer.workbench import Workbench

LOOPBACK = "127.0.0.1"
MOST_REQUEST_BYTES = 64_000
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(ThreadingHTTPServer):
    def __init__(self, workbench: Workbench, port: int) -> None:
        """Port 0 takes any that is free."""
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on port {port}: {error}; give another, or 0 for any") from error
        self.workbench = workbench
        # A page that outlives its server learns from this that another has taken the port.
        self.run_id = uuid.uuid4().hex
        self.url = f"http://{LOOPBACK}:{self.server_port}/"
        # A request can only name one of these, so no path of its own reaches the file system.
        self.pages = {
            f"/{file.name}": file.read_bytes() for file in (files(__package__) / "static").iterdir()
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A page that closes or reloads in mid-reply is no fault."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def parse_request(self) -> bool:
        """Refuse other sites: one that points its name at this machine, or whose page sends a request."""
        if not super().parse_request():
            return False
        host = self.headers.get("Host", "")
        # Any port will do, so that a forwarded one works.
        is_local = host.partition(":")[0] in (LOOPBACK, "localhost")
        if is_local and self.headers.get("Origin") in (None, f"http://{host}"):
            return True
        self._send_json({"error": f"open the viewer at {self.server.url}"}, HTTPStatus.FORBIDDEN)
        return False

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        path = "/index.html" if path == "/" else path
        if path == "/opening":
            self._send_json(self.server.workbench.opening)
        elif path == "/activity":
            self._send_json({"activity": self.server.workbench.activity.name})
        elif path in self.server.pages:
            self._send(self.server.pages[path], TYPES[PurePath(path).suffix], HTTPStatus.OK)
        else:
            self._send_json({"error": "there is no such page"}, HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if self.path != "/plan":
            self._send_json({"error": "there is no such page"}, HTTPStatus.NOT_FOUND)
            return
        try:
            self._send_json(self.server.workbench.answer(self._read_json()))
        except InputError as error:
            self._send_json({"error": str(error)}, HTTPStatus.BAD_REQUEST)

    def log_message(self, format: str, *args: object) -> None:
        """Dragging sends dozens of requests a second, which would flood the terminal."""

    def _read_json(self) -> object:
        try:
            size = int(self.headers.get("Content-Length", "0"))
            if 0 <= size <= MOST_REQUEST_BYTES:
                return json.loads(self.rfile.read(size))
        except (ValueError, RecursionError) as error:
            raise InputError(f"the request cannot be read: {error}; give a JSON object") from error
        raise InputError(f"the request has {size:,} bytes; give at most {MOST_REQUEST_BYTES:,}")

    def _send_json(self, reply: dict[str, Any], status: HTTPStatus = HTTPStatus.OK) -> None:
        body = json.dumps(reply | {"run": self.server.run_id}, allow_nan=False, separators=(",", ":"))
        self._send(body.encode(), "application/json", status)

    def _send(self, body: bytes, content_type: str, status: HTTPStatus) -> None:
        self.send_response(status)
        headers = {"Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (headers | HEADERS).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
