import asyncio
import runpy
import threading

import numpy as np
import pytest
from helpers import ROOT, build, prose, read_jsonl, write_recipe

import hayrick
from hayrick.runner import loop


def right(case):
    return case.answers[0]


def test_a_function_is_run_on_the_callers_thread_and_scored(any_set, out):
    threads = set()

    def ask(case):
        threads.add(threading.current_thread())
        return right(case) if case.depth == 0 else ""

    scores = hayrick.open(any_set).run(ask, str(out), model="mine", depths=[0, 100])
    assert (scores["recall"], scores["counts"]["scored"]) == (0.5, 4)
    assert threads == {threading.current_thread()}


def test_too_long_and_other_exceptions_are_recorded_outside_recall(ladder, out, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-key")
    asked = []

    def ask(case):
        asked.append(case.length)
        if case.length > 200:
            raise hayrick.TooLongError
        if case.depth == 0:
            raise ValueError("made-up-key is tired")
        return right(case) if case.depth == 50 else case.answers

    scores = hayrick.open(ladder).run(ask, out, model="mine")
    assert [scores["recall"], *map(scores["counts"].get, ("scored", "error", "too_long"))] == [1, 1, 2, 6]
    assert max(asked) == 400 and read_jsonl(out)[0]["reason"] == "ValueError: [key] is tired"


def test_failures_in_a_row_stop_the_run_but_do_not_bar_a_rerun_from_the_rest(ladder, out):
    def ask(case):
        return right(case) if case.length == 800 else 1 / 0

    with pytest.raises(hayrick.HayrickError, match=r"5 failures in a row.*ZeroDivisionError"):
        hayrick.open(ladder).run(ask, out, model="mine")
    assert len(read_jsonl(out)) == 5
    assert hayrick.open(ladder).run(ask, out, model="mine")["counts"]["scored"] == 3


def test_an_interrupt_keeps_what_was_answered(ladder, out):
    def ask(case):
        if case.length > 200:
            raise KeyboardInterrupt
        return right(case)

    with pytest.raises(KeyboardInterrupt):
        hayrick.open(ladder).run(ask, out, model="mine")
    assert [row["status"] for row in read_jsonl(out)] == ["ok"] * 3


@pytest.mark.parametrize(("most_bytes", "at_once"), [(10**9, 3), (1, 1)])
def test_cases_in_flight_are_bounded_by_count_and_by_bytes(ladder, out, monkeypatch, most_bytes, at_once):
    monkeypatch.setattr(loop, "BYTES_IN_FLIGHT", most_bytes)
    together, in_flight, counts = threading.Barrier(at_once, timeout=30), set(), []

    def ask(case):
        in_flight.add(case.id)
        together.wait()
        threading.Event().wait(0.01)  # room for one too many to arrive
        counts.append(len(in_flight))
        in_flight.remove(case.id)
        return right(case)

    assert hayrick.open(ladder).run(ask, out, model="mine", concurrency=3)["counts"]["scored"] == 9
    assert max(counts) == at_once


def test_nll_cases_are_passed_over_with_a_pointer(tmp_path, out):
    (tmp_path / "book.txt").write_text(prose(100))
    recipe = write_recipe(tmp_path, tmp_path / "book.txt", [200])
    recipe.write_text(recipe.read_text() + '\n[[grid]]\ntask = "nll"\nlengths = [100]\n')
    mixed = build(recipe)
    with pytest.raises(hayrick.HayrickError, match="hayrick nll"):
        mixed.run(right, out, model="mine", task="nll")
    assert mixed.run(right, out, model="mine")["counts"]["cases"] == len(read_jsonl(out)) == 3


def test_the_whisper_baseline_hears_every_sample_once_and_answers_with_one_word():
    tool = runpy.run_path(str(ROOT / "tools" / "whisper_baseline.py"))
    sound = np.arange(61 * 16_000).astype(np.int16)
    chunks = list(tool["chunks"](np.array_split(sound, 7)))
    assert [len(chunk) / 16_000 for chunk in chunks] == [30, 30, 1]
    assert np.array_equal(np.concatenate(chunks), sound)
    assert tool["answer"]("A tiger. The secret key word is: Zebra. Yes.") == "zebra"
    assert tool["answer"]("A tiger.") == ""


def test_a_context_is_read_once_before_its_other_cases_are_sent_together(scenes, tmp_path):
    events, counting, others_together = [], threading.Lock(), threading.Barrier(2, timeout=30)

    def ask(case):
        with counting:
            events.append(("start", case.context))
            started = events.count(("start", case.context))
        if started in (2, 3):
            others_together.wait()
        events.append(("end", case.context))
        return "Answer: none"

    scores = hayrick.open(scenes).run(ask, tmp_path / "p.jsonl", model="m", concurrency=4)
    assert scores["counts"]["scored"] == 48
    for context in {context for _, context in events}:
        assert [event for event, other in events if other == context][:3] == ["start", "end", "start"]


def test_a_coroutine_is_run_on_one_loop_even_from_within_another(ladder, out):
    loops, together = set(), asyncio.Barrier(3)

    async def ask(case):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(together.wait(), 30)
        return right(case)

    def run(samples):
        return hayrick.open(ladder).run(ask, out, model="m", concurrency=3, samples=samples)

    async def notebook_cell():
        return run(2)

    assert run(1)["recall"] == asyncio.run(notebook_cell())["recall"] == 1
    assert len(loops) == 1 and [row["status"] for row in read_jsonl(out)] == ["ok"] * 18


def test_an_interrupt_in_a_coroutine_stops_the_run(ladder, out):
    async def ask(case):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hayrick.open(ladder).run(ask, out, model="m")


@pytest.mark.parametrize("concurrency", [1, 2])
def test_batches_are_full_and_each_reply_goes_to_its_own_case(scenes, out, concurrency):
    sizes = []

    def ask(cases):
        sizes.append(len(cases))
        return ["Answer: " + ", ".join(case.answers) for case in cases]

    scores = hayrick.open(scenes).run(ask, out, model="m", batch_size=10, concurrency=concurrency)
    assert sorted(sizes) == [8, 10, 10, 10, 10]
    assert {row["score"] for row in scores["by_task"].values()} == {1}


def test_a_batch_that_is_too_long_loses_only_its_long_cases(ladder, out):
    def ask(cases):
        if any(case.length > 200 for case in cases):
            raise hayrick.TooLongError
        return list(map(right, cases))

    counts = hayrick.open(ladder).run(ask, out, model="m", batch_size=4)["counts"]
    assert (counts["scored"], counts["too_long"]) == (3, 6)


def test_a_batch_with_a_reply_missing_is_not_scored(ladder, out):
    with pytest.raises(hayrick.HayrickError, match="one reply for each case"):
        hayrick.open(ladder).run(lambda cases: list(map(right, cases[1:])), out, model="m", batch_size=3)
    assert {row["status"] for row in read_jsonl(out)} == {"error"}


def test_a_reply_records_its_counts_and_why_it_stopped(ladder, out):
    def ask(case):
        stop = {0: "end_turn", 50: "max_tokens", 100: "content_filter"}[case.depth]
        return hayrick.Reply(
            right(case),
            prompt_tokens=np.int64(case.length),
            output_tokens=4,
            stop_reason=stop,
            reasoning="Hm.",
        )

    hayrick.open(ladder).run(ask, out, model="m", lengths=200)
    assert {row["reasoning"] for row in read_jsonl(out)} == {"Hm."}
    assert sorted((row["status"], row["prompt_tokens"], row["output_tokens"]) for row in read_jsonl(out)) == [
        (status, 200, 4) for status in ("error", "ok", "truncated")
    ]


def test_a_list_scores_as_its_file_does(ladder, out):
    opened = hayrick.open(ladder)
    scores = opened.run(lambda case: right(case) if case.depth else "No.", out, model="m")
    rows = read_jsonl(out)
    assert opened.score(rows) == scores
    with pytest.raises(hayrick.HayrickError, match=r"^prediction 10: .* different output at prediction 1:"):
        opened.score([*rows, rows[0] | {"output": "other"}])
