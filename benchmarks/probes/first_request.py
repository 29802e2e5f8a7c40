"""Prints the seconds from the start of `hayrick run` to its first request. Takes the command, and the set."""

import subprocess
import sys
import tempfile
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

arrivals = []


class NotesArrival(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        arrivals.append(time.perf_counter())


with HTTPServer(("127.0.0.1", 0), NotesArrival) as server, tempfile.TemporaryDirectory() as folder:
    server.timeout, url = 120, f"http://127.0.0.1:{server.server_port}/v1"
    flags = ["--model", "m", "--base-url", url, "--out", f"{folder}/m.jsonl"]
    start = time.perf_counter()
    with subprocess.Popen([sys.argv[1], "run", sys.argv[2], *flags]) as run:
        server.handle_request()
        run.kill()
print(arrivals[0] - start)
