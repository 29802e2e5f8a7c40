"""Servers that cut a prompt without a word, and servers that only seem to."""

import os
import threading

import pytest
from helpers import build, make_film, make_speech, prose, read_jsonl, write_jsonl, write_recipe

from hayrick.scores.cuts import CUT

LENGTHS = [1000, 2000, 4000, 8000, 16000]


@pytest.fixture(scope="session")
def ladder(tmp_path_factory, _own_cache):
    folder = tmp_path_factory.mktemp("long-ladder")
    (folder / "book.txt").write_text(prose(2000))
    return build(write_recipe(folder, folder / "book.txt", LENGTHS)).path


def counting(server, count):
    server.respond = lambda case: server.right(case, tokens=count(case))


def ollama(kept, rate=1.0, window=4096):
    def count(case):
        tokens = round(rate * case.length) + 30
        return tokens if tokens < window else kept

    return count


def lengths_by_result(out):
    """Each case must have one line, since a scored one stands for good."""
    rows, found = read_jsonl(out), {}
    assert len({row["id"] for row in rows}) == len(rows)
    for row in rows:
        result = "warned" if row["status"] == "ok" and "warnings" in row else row["status"]
        found.setdefault(result, set()).add(int(row["id"].split("-")[1]))
        assert row["status"] == "ok" or (row["warnings"] == [CUT] and "output" not in row)
    return found


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize(
    ("count", "first_cut"),
    [
        (ollama(2050), 8000),
        (ollama(4096), 8000),
        (ollama(2050, rate=1.3), 4000),
        (ollama(2050, rate=0.4), 16000),
        (ollama(6000, window=6000), 8000),
        (ollama(700, window=700), 1000),
    ],
)
def test_a_cut_is_too_long(run, server, out, count, first_cut, concurrency):
    counting(server, count)
    assert "raise its context size" in run("--concurrency", concurrency).err
    found = lengths_by_result(out)
    assert found.pop("too_long") == {length for length in LENGTHS if length >= first_cut}
    assert found.pop("ok", set()) == {length for length in LENGTHS if length < first_cut} and not found


@pytest.mark.parametrize(
    ("kept", "flags"),
    [
        (4096, ("--lengths", "8K,16K")),
        (4096, ("--lengths", "8K")),
        (2050, ("--lengths", "8K", "--depths", 0)),
        (4096, ("--lengths", "1K,8K", "--depths", 0)),
        (2050, ("--depths", 50)),
        (2050, ("--depths", 100, "--lengths", "4K,8K,16K")),
    ],
)
def test_a_cut_shows_in_a_small_selection(run, server, out, kept, flags):
    counting(server, ollama(kept))
    run(*flags)
    found = lengths_by_result(out)
    assert 8000 in found["too_long"] and "warned" not in found and max(found.get("ok", [0])) < 8000


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize(
    ("window", "rate", "flags"),
    [(7250, 1, ()), (7250, 1, ("--max-length", 8000)), (8000, 1, ()), (8500, 1.15, ()), (6500, 0.85, ())],
)
def test_a_cut_of_under_a_tenth_is_too_long(run, server, out, window, rate, flags, concurrency):
    counting(server, ollama(window, rate, window))
    run(*flags, "--concurrency", concurrency)
    found = lengths_by_result(out)
    assert min(found.pop("too_long")) == 8000 and found == {"ok": {1000, 2000, 4000}}


def test_a_run_that_stops_before_a_small_cut_is_certain_scores_none_of_it(run, server, out):
    count = ollama(7250, window=7250)
    server.respond = lambda case: (
        server.right(case, tokens=count(case)) if len(server.asked) < 12 else (401, "no")
    )
    assert run().status == 1 and lengths_by_result(out) == {"ok": {1000, 2000, 4000}}


def test_prompts_that_just_fill_the_window_are_whole(run, server, out):
    counting(server, ollama(8030, window=8030))
    run()
    assert lengths_by_result(out) == {"ok": {1000, 2000, 4000, 8000}, "too_long": {16000}}


def test_a_rerun_pays_for_one_cut_prompt_unless_the_window_has_grown(run, server, out):
    counting(server, ollama(4096))
    run()
    before, server.asked = out.read_bytes(), []
    assert run().status == 0 and out.read_bytes() == before
    assert [case.length for case in server.asked] == [8000]
    counting(server, ollama(10_000, window=10_000))
    assert "scored:12/15" in run().out
    counting(server, ollama(0, window=10**6))
    assert "scored:15/15" in run().out


def test_at_the_windows_edge_only_the_halved_cases_are_cut(run, server, out):
    counting(server, lambda case: ollama(2050, rate=1.015 if case.depth else 1.02)(case))
    run()
    assert lengths_by_result(out) == {"ok": {1000, 2000, 4000}, "too_long": {4000, 8000, 16000}}


def test_a_resumed_run_learns_from_a_file_that_has_only_prompt_counts(run, server, out):
    counting(server, ollama(4096))
    run("--max-length", 4000)
    older = ("set_digest", "id", "status", "output", "prompt_tokens", "settings")
    write_jsonl(out, [{key: row[key] for key in older} for row in read_jsonl(out)])
    run("--lengths", 8000, "--depths", 0)
    assert lengths_by_result(out) == {"ok": {1000, 2000, 4000}, "too_long": {8000}}


def test_a_cut_shows_though_most_of_it_was_cached(run, server, out):
    def respond(case):
        reply = server.right(case, tokens=ollama(4096)(case))
        reply["usage"]["prompt_tokens_details"] = {
            "cached_tokens": 4090 if case.depth and case.length > 4000 else 0
        }
        return reply

    server.respond = respond
    run()
    assert lengths_by_result(out)["too_long"] == {8000, 16000}


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize(("rate", "template"), [(0.85, 30), (0.5, 0), (0.25, 10), (1, 3000), (2.048, 0)])
def test_another_tokenizer_is_no_cut(run, server, out, rate, template, concurrency):
    counting(server, lambda case: round(rate * case.length) + template)
    run("--concurrency", concurrency)
    assert lengths_by_result(out) == {"ok": set(LENGTHS)}


@pytest.mark.parametrize("states_cached", [False, True])
@pytest.mark.parametrize("flags", [(), ("--concurrency", 4), ("--depths", 100), ("--depths", 50)])
def test_a_count_that_leaves_out_cached_tokens_is_no_cut(run, server, out, states_cached, flags):
    seen, lock = [""], threading.Lock()

    def respond(case):
        prompt = case.prompt()
        with lock:
            shared = max(len(os.path.commonprefix([prompt, other])) for other in seen)  # noqa: RUF071
            seen.append(prompt)
        cached = case.length * shared // len(prompt)
        reply = server.right(case, tokens=case.length - cached)
        reply["usage"]["prompt_tokens_details"] = {"cached_tokens": cached} if states_cached else None
        return reply

    server.respond = respond
    for _ in ("cold", "warm"):
        out.unlink(missing_ok=True)
        run(*flags)
        assert "too_long" not in lengths_by_result(out)


@pytest.mark.parametrize(("count", "flags"), [(ollama(4500), ("--lengths", "8K")), (lambda case: 1, ())])
def test_where_the_counts_cannot_tell_the_reply_is_scored_with_a_warning(run, server, out, count, flags):
    counting(server, count)
    assert "the prompt was cut, or the tokenizer differs" in run(*flags).err
    found = lengths_by_result(out)
    assert "too_long" not in found and 8000 in found["warned"]


def test_few_replies_wait_for_a_compact_tokenizer_to_show(run, server):
    counting(server, lambda case: case.length // 2)
    run()
    assert [case.length for case in server.asked[:4]] == [1000, 2000, 1000, 1000]


def test_a_run_that_stops_leaves_an_unclear_case_for_the_next(run, server, out):
    server.respond = lambda case: server.right(case, tokens=4500) if case.length == 8000 else (401, "no")
    assert run("--lengths", "8K,16K").status == 1 and not out.exists()


@pytest.mark.parametrize(
    ("modality", "count", "cut"),
    [
        ("video", lambda case: 64 * case.length, set()),
        ("video", lambda case: 64 * min(case.length, 32), {80, 160}),
        ("audio", lambda case: 375 * -(-case.length // 30), set()),
        ("audio", lambda case: 25 * min(case.length, 30), {80, 160}),
    ],
)
def test_media_that_stop_costing_more_were_cut(cli, serve, tmp_path, out, modality, count, cut):
    if modality == "video":
        source = make_film(tmp_path / "film.mp4", seconds=2)
    else:
        source = make_speech(tmp_path / "speech.flac", seconds=10)
    built = build(write_recipe(tmp_path, source, [10, 20, 80, 160], depths=[0], modality=modality))
    server = serve(built.path)
    counting(server, count)
    cli("run", built.path, "--model", "m", "--base-url", server.url, "--out", out, "--concurrency", 1)
    assert lengths_by_result(out).get("too_long", set()) == cut
