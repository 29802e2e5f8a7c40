import json
import signal
import socket
import subprocess
import sys
import threading
from email.utils import formatdate
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import SimpleNamespace

import pytest
from helpers import read_jsonl

from hayrick.runner.backends import retries

WINDOW = (400, {"error": {"code": "context_length_exceeded"}})
KEY = "sk-made/up-0123456789abcdef"


def statuses(out):
    return [row["status"] for row in read_jsonl(out)]


def test_each_medium_is_sent_as_published_and_score_py_reads_the_file(cli, serve, any_set, out):
    server = serve(any_set)
    result = cli("run", any_set, "--model", "m", "--base-url", server.url, "--out", out)
    assert result.status == 0 and "recall 100.0% of 6" in result.err and "scored:6/6" in result.out
    command = [sys.executable, any_set / "score.py", any_set / "answers.jsonl", out, "--json"]
    scores = json.loads(subprocess.check_output(command))
    assert (scores["recall"], scores["counts"]["scored"], len(server.asked)) == (1, 6, 6)


def test_short_cases_go_first_and_those_with_one_start_go_together(run, server):
    run()
    assert [(case.length, case.depth) for case in server.asked] == [
        (length, depth) for length in (200, 400, 800) for depth in (0, 50, 100)
    ]


def test_generation_flags_mean_what_they_do_in_a_batch_and_are_recorded(
    run, cli, server, ladder, out, tmp_path
):
    flags = ["--max-output-tokens", 9, "--temperature", 0, "--extra-body", '{"seed": 3}']
    flags += ["--lengths", 200, "--depths", 0]
    run(*flags)
    cli("export", ladder, "--format", "openai-batch", "--model", "m", "--out", tmp_path / "batch", *flags)
    (request,) = read_jsonl(next((tmp_path / "batch").glob("*.jsonl")))
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    assert server.bodies == [request["body"] | {"max_tokens": 9} | streamed]
    settings = {"model": "m", "max_output_tokens": 9, "temperature": 0, "extra_body": {"seed": 3}}
    assert read_jsonl(out)[0]["settings"] == settings


def test_a_rerun_asks_only_for_the_missing_and_the_failed(run, server):
    server.respond = lambda case: (400, "odd") if case.depth == 50 else server.reply("no idea")
    first = run("--max-length", 400)
    assert first.status == 1 and "2 cases failed" in first.err
    server.respond, server.asked = server.right, []
    second = run()
    assert [case.length for case in server.asked] == [200, 400, 800, 800, 800]
    assert second.status == 0 and "recall 55.6% of 9" in second.err
    assert run().status == 0 and len(server.asked) == 5


@pytest.mark.parametrize("change", [("--model", "other"), ("--temperature", 1)])
def test_a_file_from_other_settings_is_left_alone(run, server, out, change):
    run("--lengths", 200)
    before, result = out.read_bytes(), run(*change)
    assert result.status == 1 and f"was made with {change[0][2:]}" in result.err
    assert out.read_bytes() == before and len(server.asked) == 3


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"choices": [{"message": {"content": None}, "finish_reason": "length"}]}, "truncated"),
        ({"choices": [{"message": {"content": "x"}, "finish_reason": "content_filter"}]}, "error"),
        ({"choices": []}, "error"),
        ("<html>a login page</html>", "error"),
        (WINDOW[1], "too_long"),
        ((500, WINDOW[1]), "too_long"),
    ],
)
def test_an_odd_reply_gets_its_own_status(run, server, out, reply, status):
    server.respond = lambda case: reply
    run("--lengths", 200, "--depths", 0)
    assert statuses(out) == [status] and len(server.asked) == 1 + (status == "too_long")


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ((401, "no"), "OPENAI_API_KEY"),
        ((400, "API key not valid"), "OPENAI_API_KEY"),
        ((404, "no"), "--model"),
        ((400, {"detail": "Server is pinned to 'a'; requested 'm'."}), "--model"),
        ((400, {"error": "model 'm' not found"}), "--model"),
        ((429, {"error": {"code": "insufficient_quota"}}), "credit"),
    ],
)
def test_a_wrong_key_or_model_stops_at_once_and_leaves_no_file(run, server, out, reply, advice):
    server.respond = lambda case: reply
    result = run()
    assert result.status == 1 and advice in result.err
    assert len(server.asked) == 1 and not out.exists()


def test_a_server_that_is_not_running_stops_the_run(run, out):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = run("--base-url", f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
    assert result.status == 1 and "is the server running?" in result.err and not out.exists()


def test_the_server_must_be_named_by_the_flag_or_the_environment(cli, ladder, server, out, monkeypatch):
    with monkeypatch.context() as patch:
        # An empty client, so that a fault here cannot reach a real service.
        patch.setitem(sys.modules, "openai", module_from_spec(ModuleSpec("openai", None)))
        assert "no server was named" in cli("run", ladder, "--model", "m", "--out", out).err
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert cli("run", ladder, "--model", "m", "--out", out).status == 0 and len(server.asked) == 9


def test_a_missing_client_is_named_with_its_install_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    assert 'pip install ".[run]"' in run().err


@pytest.mark.parametrize(
    "flags",
    [("--extra-body", '{"n": 2}'), ("--max-total-tokens", "lots")],
)
def test_a_bad_flag_is_named_before_anything_is_sent(run, server, flags):
    result = run(*flags)
    assert result.status == 1 and flags[0] in result.err and not server.asked


@pytest.mark.parametrize("status", [200, 400, 401, 413, 500])
def test_an_echoed_key_is_never_shown_or_written(run, server, out, monkeypatch, status):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    echo = json.dumps(server.reply(f"{KEY} " + "x" * 400 + KEY))
    server.respond = lambda case: (status, echo.replace("/", "\\/", 1))
    result = run("--lengths", 200, "--depths", 0)
    shown = result.out + result.err + (out.read_text() if out.exists() else "")
    assert server.keys[0] == f"Bearer {KEY}" and "[key]" in shown and "sk-made" not in shown


def test_a_busy_server_is_asked_again_when_it_says(run, server, out, monkeypatch):
    now, times = [1e9], []
    clock = SimpleNamespace(time=lambda: now[0], monotonic=lambda: now[0])
    clock.sleep = lambda seconds: now.append(now.pop() + seconds)
    monkeypatch.setattr(retries, "time", clock)
    replies = [
        (429, "slow down", {"Retry-After": 90}),
        (503, "busy", {"Retry-After": formatdate(1e9 + 100, usegmt=True)}),
        None,
        server.reply("at last"),
    ]
    server.respond = lambda case: times.append(now[0] - 1e9) or replies.pop(0)
    assert run("--lengths", 200, "--depths", 0).status == 0
    assert times == [0, 90, 100, 100] and statuses(out) == ["ok"]


def test_a_server_that_always_fails_is_given_up_on(run, server, out):
    server.respond = lambda case: (500, "broken")
    result = run()
    assert result.status == 1 and "5 failures in a row" in result.err
    assert statuses(out) == ["error"] * 5 and len(server.asked) == 5 * retries.ATTEMPTS


def test_a_request_that_times_out_is_not_paid_for_twice(run, server, out):
    over = threading.Event()
    server.respond = lambda case: over.wait(30) and None
    run("--lengths", 200, "--depths", 0, "--timeout", 1)
    over.set()
    assert "--timeout" in read_jsonl(out)[0]["reason"] and len(server.asked) <= 1


def test_a_dry_run_totals_what_is_left_and_touches_nothing(run, server, out):
    assert "9 cases (0 are done already): 4,200 tokens" in run("--dry-run").out
    assert not server.asked and not out.exists()
    run("--lengths", 200)
    shown = run("--dry-run", "--max-total-tokens", "1K").out
    assert "6 cases (3 are done already): 3,600 tokens" in shown and "first 2: 800 tokens" in shown


@pytest.mark.parametrize(("rate", "concurrency", "sent"), [(1, 4, 4), (2, 1, 2)])
def test_the_budget_is_kept_in_the_servers_own_tokens(run, server, rate, concurrency, sent):
    server.respond = lambda case: server.right(case, tokens=rate * case.length)
    result = run("--max-total-tokens", "1K", "--concurrency", concurrency)
    assert len(server.asked) == sent and f"left {9 - sent} cases unasked" in result.err


def test_a_budget_below_the_first_case_says_what_it_needs(run, server):
    result = run("--max-total-tokens", 199)
    assert result.status == 1 and "needs about 200" in result.err and not server.asked


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_keeps_its_replies_and_does_not_wait_for_the_rest(
    run, server, ladder, out, stop, status
):
    stalled, over = threading.Barrier(3, timeout=60), threading.Event()

    def respond(case):
        if case.length == 200:
            return server.right(case)
        stalled.wait()
        over.wait(120)

    server.respond = respond
    flags = ["--model", "m", "--base-url", server.url, "--out", out, "--concurrency", "2"]
    # A job in the background inherits an ignored SIGINT.
    program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    program += "from hayrick.cli.main import main; raise SystemExit(main())"
    process = subprocess.Popen([sys.executable, "-c", program, "run", ladder, *flags])
    try:
        stalled.wait()
        assert "another run is writing" in run().err
        process.send_signal(stop)
        assert process.wait(60) == status
    finally:
        process.kill()
        over.set()
    assert statuses(out) == ["ok"] * 3
    server.respond, server.asked = server.right, []
    assert run().status == 0 and len(server.asked) == 6
