"""Pacing for a server's cache, and the cost of a run. `benchmarks/cache_rows.py` tries the real llama.cpp."""

import json
import os
import re
import threading
from collections import Counter

import pytest
from helpers import build, prose, read_jsonl, write_scene_recipe
from loopback import JsonHandler, LoopbackServer

import hayrick


@pytest.fixture(scope="module")
def contexts(tmp_path_factory, _own_cache):
    """Eight of 2,000 tokens."""
    folder = tmp_path_factory.mktemp("contexts")
    (folder / "book.txt").write_text(prose(600))
    return build(write_scene_recipe(folder, "book.txt", ["2K"], {"scenes": 8})).path


class Slots(LoopbackServer):
    """As llama.cpp does, it takes the idle slot that best fits the prompt, or else the one longest unused.

    `caches(nth)` says whether the cache may serve a context's nth case.
    """

    def __init__(self, folder, slots, props=None, caches=lambda nth: True):
        super().__init__(SlotHandler, "/v1")
        self.props, self.caches, self.slots = props, caches, slots
        self.idle, self.changed = [""] * slots, threading.Condition()
        self.busy, self.read, self.times_asked = [], [], Counter()
        self.contexts = {case.prompt(): case.context for case in hayrick.open(folder).cases()}
        self.rate = {case.prompt(): case.length / len(case.prompt()) for case in hayrick.open(folder).cases()}

    def take(self, prompt):
        with self.changed:
            self.changed.wait_for(lambda: self.idle)
            shared = [len(os.path.commonprefix([prompt, held])) for held in self.idle]  # noqa: RUF071 (no paths)
            slot = shared.index(max(shared)) if max(shared) > len(prompt) / 10 else 0
            del self.idle[slot]
            self.busy.append(self.slots - len(self.idle))
            self.times_asked[self.contexts[prompt]] += 1
            may_hit = self.caches(self.times_asked[self.contexts[prompt]])
            cached = round(shared[slot] * self.rate[prompt]) if may_hit else 0
            self.read.append(2000 - cached)
        threading.Event().wait(0.02)  # room for others to arrive
        with self.changed:
            self.idle.append(prompt)
            self.changed.notify()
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
def test_each_context_is_read_once_and_as_many_go_at_once_as_fit(run, contexts, slots, stated, at_once):
    with Slots(contexts, slots, stated) as server:
        assert run(server.url).status == 0
    assert readings(server) == 8 and max(server.busy) == at_once


def test_contexts_that_evict_each_other_go_fewer_at_once(run, contexts):
    with Slots(contexts, slots=1) as server:
        assert "contexts now go 1 at a time" in run(server.url).err
    assert len(server.read) == 96 and readings(server) < 40


@pytest.mark.parametrize(
    "caches",
    [lambda nth: False, lambda nth: nth > 2, lambda nth: nth not in (5, 9)],
    ids=["never", "only at a known branch point", "now and then not"],
)
def test_a_miss_that_sending_less_would_not_cure_holds_nothing_back(run, contexts, caches):
    with Slots(contexts, slots=8, caches=caches) as server:
        assert "contexts now go" not in run(server.url).err
    assert max(server.busy) == 4


def quote(text, name):
    """The two ends of the first cost that is given under this name."""
    ends = re.search(rf"  {name}.*cost:? ([\d,.]+)(?: to ([\d,.]+))?\n", text).groups()
    return [float((end or ends[0]).replace(",", "")) for end in ends]


PRICE = ("--price", "100, 10, 1000")


def test_a_dry_run_foretells_the_tokens_and_the_money(run, contexts, out):
    flags = [*PRICE, "--max-output-tokens", 5]
    with Slots(contexts, slots=8) as server:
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
