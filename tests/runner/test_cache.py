"""Pacing for a server's cache, and the cost of a run. `benchmarks/cache_rows.py` tries the real llama.cpp."""

import json
import os
import re
import threading
from collections import Counter, deque

import pytest
from helpers import build, prose, read_jsonl, write_scene_recipe
from loopback import JsonHandler, LoopbackServer

from hayrick.runner.backends import Outcome
from hayrick.runner.pacing import Pacer
from hayrick.store.reader import StoredSet


@pytest.fixture(scope="module")
def contexts(tmp_path_factory, _own_cache):
    """Eight of 2,000 tokens."""
    folder = tmp_path_factory.mktemp("contexts")
    (folder / "book.txt").write_text(prose(600))
    return build(write_scene_recipe(folder, "book.txt", ["2K"], {"scenes": 8})).path


class Slots(LoopbackServer):
    """As llama.cpp does, it takes the idle slot that best fits the prompt, or else the one longest unused.

    From the fourth request on, no reply goes until `together` slots have been busy at once.
    """

    def __init__(self, slots, props=None, together=1):
        super().__init__(SlotHandler, "/v1")
        self.props, self.slots, self.together = props, slots, together
        self.idle, self.changed = [""] * slots, threading.Condition()
        self.busy, self.read = [], []

    def take(self, prompt):
        with self.changed:
            self.changed.wait_for(lambda: self.idle)
            shared = [len(os.path.commonprefix([prompt, held])) for held in self.idle]  # noqa: RUF071 (no paths)
            slot = shared.index(max(shared)) if max(shared) > len(prompt) / 10 else 0
            del self.idle[slot]
            self.busy.append(self.slots - len(self.idle))
            cached = round(2000 * shared[slot] / len(prompt))
            self.read.append(2000 - cached)
            self.changed.notify_all()
            self.changed.wait_for(lambda: len(self.read) < 4 or max(self.busy) >= self.together, 30)
            is_early = len(self.read) < 12
        if is_early:
            threading.Event().wait(0.02)  # room for one too many to arrive
        with self.changed:
            self.idle.append(prompt)
            self.changed.notify_all()
        return cached


class SlotHandler(JsonHandler):
    def do_GET(self):
        self.send(200 if self.path.startswith("/props") else 404, json.dumps(self.server.props).encode())

    def do_POST(self):
        cached = self.server.take(json.loads(self.read_body())["messages"][0]["content"][0]["text"])
        body = {"choices": [{"message": {"content": "Answer: none"}, "finish_reason": "stop"}]}
        body |= {"usage": {"prompt_tokens": 2000, "completion_tokens": 5}, "timings": {"cache_n": cached}}
        self.send(200, json.dumps(body).encode())


def props(slots, tokens):
    return {"total_slots": slots, "default_generation_settings": {"n_ctx": tokens}}


@pytest.fixture
def run(cli, contexts, out):
    return lambda url, *more: cli("run", contexts, "--model", "m", "--base-url", url, "--out", out, *more)


def readings(server):
    return sum(read > 1000 for read in server.read)


@pytest.mark.parametrize(
    ("slots", "stated", "at_once"), [(8, None, 4), (8, props(8, 5000), 2), (1, props(1, 10**6), 1)]
)
def test_each_context_is_read_once_and_as_many_go_at_once_as_fit(run, slots, stated, at_once):
    with Slots(slots, stated, together=at_once) as server:
        assert run(server.url).status == 0
    assert readings(server) == 8 and max(server.busy) == at_once


def paced(folder, slots, caches=lambda nth: True):
    """For each case, how many were in flight and whether it hit, on a server that answers in turn.

    It holds its latest contexts. `caches(nth)` says whether they may serve a context's nth case.
    """
    waiting = sorted(StoredSet(folder).cases(), key=lambda case: case.context_id)
    pacer, in_flight, times_asked = Pacer(4), deque(), Counter()
    held, at_once, hits = [], [], []
    while waiting or in_flight:
        while len(in_flight) < 4 and (case := pacer.next_case(waiting)):
            waiting.remove(case)
            in_flight.append(case)
            pacer.sent(case)
        at_once.append(len(in_flight))
        case = in_flight.popleft()
        times_asked[case.context_id] += 1
        hits.append(case.context_id in held[-slots:] and caches(times_asked[case.context_id]))
        held.append(case.context_id)
        pacer.finished(case, Outcome("ok", prompt_tokens=2000, cached_tokens=1950 * hits[-1]))
    return at_once, hits


def test_contexts_that_evict_each_other_go_fewer_at_once(contexts):
    at_once, hits = paced(contexts, slots=1)
    assert max(at_once) == 4 and set(at_once[48:]) == {1}
    assert len(hits) == 96 and hits.count(False) < 40


@pytest.mark.parametrize(
    "caches",
    [lambda nth: False, lambda nth: nth > 2, lambda nth: nth not in (5, 9)],
    ids=["never", "only at a known branch point", "now and then not"],
)
def test_a_miss_that_sending_less_would_not_cure_holds_nothing_back(contexts, caches):
    at_once, _ = paced(contexts, slots=8, caches=caches)
    assert set(at_once[4:80]) == {4}


def quote(text, name):
    """The two ends of the first cost that is given under this name."""
    ends = re.search(rf"  {name}.*cost:? ([\d,.]+)(?: to ([\d,.]+))?\n", text).groups()
    return [float((end or ends[0]).replace(",", "")) for end in ends]


PRICE = ("--price", "100, 10, 1000")


def test_a_dry_run_foretells_the_tokens_and_the_money(run, out):
    flags = [*PRICE, "--max-output-tokens", 5]
    with Slots(slots=8) as server:
        foretold = run(server.url, *flags, "--dry-run").out
        assert not server.read and not out.exists()
        spent = run(server.url, *flags).err.partition("this run:")[2]
    read = sum(server.read)
    cost = (read * 100 + (192_000 - read) * 10) / 1e6
    assert f"192,000 tokens sent, {read:,} read" in spent and f"480 written; cost {cost + 0.48:.2f}" in spent
    assert quote(foretold, "input") == pytest.approx([cost, 19.2], rel=0.05)
    assert quote(foretold, "output") == [0.48, 0.48]
    assert sum(row["cached_tokens"] for row in read_jsonl(out)) == 192_000 - read


def test_the_output_is_quoted_as_a_range_that_holds_a_reasoning_model(run):
    foretold = run("", *PRICE, "--dry-run").out
    least, most = quote(foretold, "output")
    assert least == 9.6
    assert most >= 96 * 8 and quote(foretold, "total")[1] == pytest.approx(most + 19.2)


@pytest.mark.parametrize(
    ("api", "extra"),
    [
        ("chat", {"max_tokens": 500}),
        ("responses", {"max_output_tokens": 500}),
        ("gemini", {"generationConfig": {"maxOutputTokens": 500}}),
    ],
)
def test_a_reply_limit_in_the_extra_body_bounds_the_quote(run, api, extra):
    foretold = run("", *PRICE, "--dry-run", "--api", api, "--extra-body", json.dumps(extra)).out
    assert quote(foretold, "output") == [9.6, 48]


@pytest.mark.parametrize(
    ("flags", "uncached", "may_cache"),
    [
        (("--model", "gpt-5.5"), 19.2, True),
        (("--model", "gpt-5.6"), 24, True),
        (("--model", "openai/gpt-6-mini"), 24, True),
        (("--model", "gpt-oss-120b"), 19.2, True),
        (("--model", "anthropic/claude-opus-5"), 19.2, False),
        (("--api", "anthropic"), 24, False),  # 2,000 tokens may be too few for its cache
    ],
)
def test_a_quote_follows_the_services_rules_for_its_cache(run, flags, uncached, may_cache):
    least, most = quote(run("", *PRICE, "--dry-run", *flags).out, "input")
    assert most == uncached and (least < most / 4 if may_cache else least == most)


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_run_restates_its_cost_from_the_first_replies(run, serve, contexts, is_cached):
    server = serve(contexts)

    def respond(case):
        is_hit = is_cached and any(other.context == case.context for other in server.asked[:-1])
        usage = {"prompt_tokens": 2600, "completion_tokens": 8000}
        usage["prompt_tokens_details"] = {"cached_tokens": 2550 if is_hit else 0}
        return server.right(case) | {"usage": usage}

    server.respond = respond
    restated, spent = (
        run(server.url, *PRICE, "--concurrency", 1).err.split("going by 4 replies")[1].split("this run:")
    )
    cost = (8 * 2600 * 100 + 88 * (50 * 100 + 2550 * 10)) / 1e6 if is_cached else 96 * 0.26
    assert quote(restated, "input") == pytest.approx([cost, cost], rel=0.05)
    assert quote(restated, "output") == [768, 768] and f"cost {cost + 768:.2f}" in spent
    assert "going by" not in restated  # the estimate held


@pytest.mark.parametrize("price", ["3,15", "a,b,c", "1,-1,1", "nan,1,1", ""])
def test_a_bad_price_is_named(cli, contexts, out, price):
    result = cli("run", contexts, "--model", "m", "--out", out, "--dry-run", "--price", price)
    assert result.status == 1 and "IN,CACHED,OUT" in result.err
