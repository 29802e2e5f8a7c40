"""What every stand-in server shares: a free port on loopback, a thread, and replies in JSON."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def event_stream(*events):
    """The bytes of server-sent events. A string is sent as it is, and anything else as JSON."""
    lines = (event if isinstance(event, str) else json.dumps(event, ensure_ascii=False) for event in events)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


class LoopbackServer(ThreadingHTTPServer):
    """It serves from the moment it is made."""

    def __init__(self, handler, path=""):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}{path}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class JsonHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length") or 0))

    def send_head(self, status, data, headers=None):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()

    def trickle(self, start):
        """Send these bytes, and then a space at a time until the client hangs up."""
        self.wfile.write(start)
        for _ in range(3000):
            self.wfile.write(b" ")
            threading.Event().wait(0.02)

    def send(self, status, data, headers=None):
        self.send_head(status, data, headers)
        self.wfile.write(data)
