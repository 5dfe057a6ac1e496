"""The daemon's HTTP interface, and the ZeroMQ messages that say when to ask it."""
import json
import os
import threading
import time
import urllib.error
import urllib.request
from typing import Any

import zmq

Json = dict[str, Any]

# A message may be lost, so HTTP is asked at least this often.
POLL_SECONDS = 0.5
REQUEST_SECONDS = 30


class BraggdError(Exception):
    """The daemon refused a request or a setting."""


class Connection:
    def __init__(self, http: str, results: str | None, token: str | None) -> None:
        self._http = http.rstrip("/")
        token = token or os.getenv("BRAGGD_TOKEN") or os.getenv("BRAGGD_READ_TOKEN")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._lock = threading.Lock()
        self._socket: "zmq.Socket[bytes]" = zmq.Context.instance().socket(zmq.SUB)
        if results:
            self._socket.connect(results)
        for topic in "start", "advice", "end":
            self._socket.subscribe(topic)

    def request(self, path: str, method: str = "GET", body: Json | None = None) -> bytes:
        """Raises BraggdError for a refusal, and OSError if the daemon does not answer."""
        data = None if body is None else json.dumps(body, allow_nan=False).encode()
        request = urllib.request.Request(self._http + path, data, self._headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=REQUEST_SECONDS) as reply:
                return bytes(reply.read())
        except urllib.error.HTTPError as error:
            with error:
                raise BraggdError(f"{method} {path}: {error.code} {error.read().decode(errors='replace')}") from None

    def api(self, path: str, method: str = "GET", body: Json | None = None) -> Any:
        return json.loads(self.request(f"/api/v1/{path}", method, body))

    def await_news(self, deadline: float) -> None:
        """Returns when a message comes, or when it is time to ask anyway. `deadline` is of time.monotonic()."""
        with self._lock:
            wait_ms = 1000 * min(POLL_SECONDS, max(deadline - time.monotonic(), 0))
            while self._socket.poll(round(wait_ms)):
                self._socket.recv_multipart()
                wait_ms = 0

    def close(self) -> None:
        with self._lock:
            self._socket.close(linger=0)
