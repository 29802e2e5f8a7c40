import signal
import subprocess
import sys
import threading

import pytest

REPO = "owner/hay"
# A job in the background inherits an ignored SIGINT.
PROGRAM = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "from hayrick.cli.main import console; raise SystemExit(console())"
)


@pytest.mark.parametrize("stalls_at", ["manifest.json", "haystack/"])
def test_ctrl_c_stops_a_stalled_download_and_a_rerun_finishes_it(
    hub, cli, sets, new_reader, tmp_path, stalls_at
):
    assert cli("publish", sets("text"), "--repo", REPO).status == 0
    new_reader()
    stalled, released = threading.Event(), threading.Event()

    def stall(method, path):
        if method == "GET" and stalls_at in path:
            stalled.set()
            released.wait()

    hub.before = stall
    download = ["download", REPO, "--out", tmp_path / "copy"]
    process = subprocess.Popen([sys.executable, "-c", PROGRAM, *download])
    try:
        assert stalled.wait(60)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130  # while the server still stalls
    finally:
        released.set()
        process.kill()
    assert cli(*download).status == 0 and cli("verify", tmp_path / "copy").status == 0
