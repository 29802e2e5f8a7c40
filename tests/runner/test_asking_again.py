"""Refusals that may not be true, replies that were cut off, and cases that a filter blocks."""

import json
import threading

import pytest
from helpers import build, prose, read_jsonl, write_jsonl, write_recipe, write_scene_recipe

import hayrick
from hayrick.scores.refusals import limit_of

WINDOW = (400, {"error": {"code": "context_length_exceeded"}})
TOO_LARGE = (413, "<html>")
BUSY = (503, "Server busy: too many tokens in flight, try again later")


def counts(folder, out):
    found = hayrick.open(folder).score(out)["counts"]
    return {status: found[status] for status in ("scored", "truncated", "too_long", "error") if found[status]}


def with_window(server, window, refusal=WINDOW):
    server.asked = []
    server.respond = lambda case: refusal if case.length > window else server.right(case)


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize(
    ("refusal", "strays"),
    [
        (WINDOW, {1}),
        (TOO_LARGE, {4}),
        (WINDOW, {9}),
        (TOO_LARGE, {1, 2, 3}),
        (WINDOW, {4, 5, 6}),
        (BUSY, {4, 5, 6}),
    ],
)
def test_a_refusal_that_does_not_repeat_costs_nothing(run, server, ladder, out, refusal, strays, concurrency):
    in_order = [case.id for case in sorted(server.cases.values(), key=lambda case: (case.length, case.depth))]
    to_refuse = {in_order[place - 1]: refusal for place in strays}
    server.respond = lambda case: to_refuse.pop(case.id, None) or server.right(case)
    assert run("--concurrency", concurrency).status == 0
    assert [row["status"] for row in read_jsonl(out)] == ["ok"] * 9
    assert hayrick.open(ladder).score(out)["recall"] == 1


@pytest.mark.parametrize(
    ("refusal", "limit"), [(WINDOW, "the model's window"), (TOO_LARGE, "a request's bytes")]
)
def test_a_refusal_that_repeats_spares_the_longer_cases(run, server, out, refusal, limit):
    with_window(server, 200, refusal)
    assert run().status == 0
    assert [case.length for case in server.asked] == [200] * 3 + [400] * 4
    rows = read_jsonl(out)
    assert [row["status"] for row in rows] == ["ok"] * 3 + ["too_long"] * 6
    assert all(limit in row["reason"] for row in rows[3:])


def test_at_the_windows_edge_a_case_is_too_long_but_speaks_for_no_other(run, server, ladder, out):
    server.respond = lambda case: WINDOW if (case.length, -case.depth) >= (400, 0) else server.right(case)
    assert run().status == 0 and counts(ladder, out) == {"scored": 5, "too_long": 4}
    assert sum(case.length == 800 for case in server.asked) == 4


def test_a_refusal_below_an_answered_length_is_an_error(run, server, ladder, out):
    server.respond = lambda case: TOO_LARGE if (case.length, case.depth) == (200, 0) else server.right(case)
    result = run()
    assert result.status == 1 and "a longer case was answered" in result.err
    assert counts(ladder, out) == {"scored": 8, "error": 1}


def test_a_longer_case_that_is_answered_meanwhile_outweighs_a_whole_refused_length(run, server, ladder, out):
    together = threading.Barrier(4, timeout=30)

    def respond(case):
        if case in server.asked[:4] and server.asked.count(case) == 1:
            together.wait()
        return WINDOW if case.length == 200 else server.right(case)

    server.respond = respond
    run("--concurrency", 4)
    assert counts(ladder, out) == {"scored": 6, "error": 3}


def test_a_rerun_tries_the_shortest_refused_length_and_goes_as_far_as_it_can(run, server, ladder, out):
    with_window(server, 200)
    run()
    before = out.read_bytes()
    assert "6 cases were too long" in run("--dry-run").out
    with_window(server, 200)
    assert run().status == 0 and out.read_bytes() == before
    assert {case.length for case in server.asked} == {400}
    for window, scored in ((400, 6), (800, 9)):
        with_window(server, window)
        assert run().status == 0 and counts(ladder, out)["scored"] == scored


def spoil(run, out):
    """One stray refusal at 400 tokens, and every longer case unsent."""
    run()
    rows = read_jsonl(out)
    for row in (rows[3], *rows[6:]):
        del row["output"]
        row |= {"status": "too_long", "reason": f"over the model's window (HTTP 503: {BUSY[1]})"}
    write_jsonl(out, rows)


def test_a_rerun_repairs_a_file_that_believed_a_stray_refusal(run, server, ladder, out):
    spoil(run, out)
    result = run()
    assert result.status == 0 and "recall 100.0% of 9" in result.err
    assert counts(ladder, out) == {"scored": 9} and len(server.asked) == 9 + 4


def test_a_repair_that_fails_does_not_exit_with_0(run, server, out):
    spoil(run, out)
    server.respond = lambda case: (400, "odd")
    assert run().status == 1


def thinking(server, needed):
    """The deepest needle of each length takes `needed` tokens to find."""

    def respond(case):
        limit = server.bodies[-1].get("max_completion_tokens", 1000)
        if case.depth == 100 and limit < needed:
            return server.reply("Let me think", "length") | {"usage": {"completion_tokens": limit}}
        return server.right(case) | {"usage": {"completion_tokens": needed if case.depth == 100 else 5}}

    server.respond = respond


def limit(tokens):
    return ("--max-output-tokens", tokens) if tokens else ()


@pytest.mark.parametrize(
    ("needed", "limits"), [(500, [10, 600]), (500, [10, 20, 600]), (500, [10, None]), (1500, [None, 2000])]
)
def test_a_higher_reply_limit_asks_the_cut_off_cases_again(run, server, ladder, out, needed, limits):
    thinking(server, needed)
    for tokens in limits:
        assert run(*limit(tokens)).status == run(*limit(tokens)).status == 0
    assert [case.depth for case in server.asked[9:]] == [100] * 3 * (len(limits) - 1)
    assert counts(ladder, out) == {"scored": 9} and hayrick.open(ladder).score(out)["recall"] == 1


@pytest.mark.parametrize(
    ("first", "then"), [(20, limit(10)), (None, limit(999)), (20, (*limit(30), "--temperature", 1))]
)
def test_a_lower_limit_or_a_further_change_is_refused(run, server, out, first, then):
    thinking(server, 1500)
    run(*limit(first))
    before, result = out.read_bytes(), run(*then)
    assert (
        result.status == 1 and "was made with max_output_tokens" in result.err and out.read_bytes() == before
    )


def test_a_line_names_the_provider_that_answered(run, server, out):
    server.respond = lambda case: server.right(case) | {"provider": f"host-{case.length}"}
    run("--depths", 0)
    assert [row["provider"] for row in read_jsonl(out)] == ["host-200", "host-400", "host-800"]


FILTERS = [
    (400, {"error": {"code": "content_filter", "message": "The prompt tokens exceed a threshold."}}),
    {"choices": [{"message": {"content": None}, "finish_reason": "content_filter"}]},
    (500, "Output blocked by a safety guardrail"),
    (403, "This model requires moderation, and your input was flagged"),
]


@pytest.fixture(scope="module")
def book(tmp_path_factory, _own_cache):
    path = tmp_path_factory.mktemp("filtered") / "book.txt"
    path.write_text(prose(600))
    return path


@pytest.fixture(scope="module")
def contexts(book):
    return build(write_scene_recipe(book.parent, book, ["2K"], {"scenes": 7})).path


@pytest.mark.parametrize(
    ("refusal", "blocked", "concurrency"),
    [
        (FILTERS[0], 6, 1),
        (FILTERS[1], 6, 4),
        (FILTERS[2], 1, 4),
        (FILTERS[3], 2, 4),
        ((400, "no"), 2, 1),
        ((400, "no"), 2, 4),
    ],
)
def test_blocked_contexts_do_not_bar_the_way_to_the_others(
    cli, serve, contexts, out, refusal, blocked, concurrency
):
    server = serve(contexts)
    scenes = sorted({case.scene for case in server.cases.values()})[: blocked + 1]
    server.respond = lambda case: refusal if case.scene in scenes[:-1] else server.right(case)
    flags = ["--model", "m", "--base-url", server.url, "--out", out, "--concurrency", concurrency]
    flags += [f"--case={case.id}" for case in server.cases.values() if case.scene in scenes]
    assert cli("run", contexts, *flags).status == 1
    assert counts(contexts, out) == {"scored": 12, "error": 12 * blocked}


def test_five_contexts_that_fail_for_no_known_reason_stop_the_run(cli, serve, contexts, out):
    server = serve(contexts)
    server.respond = lambda case: (400, "no")
    result = cli("run", contexts, "--model", "m", "--base-url", server.url, "--out", out, "--concurrency", 1)
    assert "5 failures in a row" in result.err and len({case.context for case in server.asked}) == 5


def test_a_blocked_haystack_does_not_bar_the_way_to_longer_ones(cli, serve, book, out):
    folder = build(write_recipe(book.parent, book, [200, 400, 800], depths=6)).path
    server = serve(folder)
    server.respond = lambda case: (403, "no") if case.length == 400 else server.right(case)
    cli("run", folder, "--model", "m", "--base-url", server.url, "--out", out, "--concurrency", 1)
    assert counts(folder, out) == {"scored": 12, "error": 6}


def test_a_filters_threshold_is_no_limit_on_length():
    assert limit_of(400, json.dumps(FILTERS[0][1])) is None
