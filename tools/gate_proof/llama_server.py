"""Changes to a real llama.cpp server, each run through the command line as a maintainer would."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

MODEL = "ibm-granite/granite-4.0-350m"
FLAGS = {
    "baseline": [],
    "q4_0-cache": ["--cache-type-k", "q4_0", "--cache-type-v", "q4_0"],
    "rope-base-10000": ["--rope-freq-base", "10000"],
    "q8_0-cache": ["--cache-type-k", "q8_0", "--cache-type-v", "q8_0"],
    "no-flash-attention": ["--flash-attn", "off"],
    "repeat": [],
}
HARMFUL = ("q4_0-cache", "rope-base-10000")
_SECONDS_TO_START = 300


def run(program: str, weights: Path, threads: int, change: str, built: Path, out: Path) -> None:
    flags = FLAGS[change] if "--flash-attn" in FLAGS[change] else [*FLAGS[change], "--flash-attn", "on"]
    command = [program, "--model", str(weights), "--threads", str(threads), *flags]
    command += ["--ctx-size", "2048", "--parallel", "1", "--cache-ram", "0", "--fit", "off"]
    with serving(command, out.with_suffix(".log")) as url:
        arguments = [built, "--model", MODEL, "--base-url", url, "--max-length", "1K", "--out", out]
        subprocess.run([sys.executable, "-m", "hayrick", "run", *arguments], check=True, stdout=sys.stderr)


@contextmanager
def serving(command: Sequence[str], log: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    root, address = f"http://127.0.0.1:{port}", ["--host", "127.0.0.1", "--port", str(port)]
    with log.open("wb") as file, subprocess.Popen([*command, *address], stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _is_healthy(root):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise OSError(f"the server did not start: see {log}")
                time.sleep(0.5)
            yield f"{root}/v1"
        finally:
            server.terminate()


def _is_healthy(root: str) -> bool:
    try:
        build_opener(ProxyHandler({})).open(f"{root}/health", timeout=10).close()
    except OSError:
        return False
    return True
