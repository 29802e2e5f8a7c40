"""Twelve cases share a context, so a server's counts look different from those of single needles."""

import pytest
from helpers import build, prose, read_jsonl, write_scene_recipe

import hayrick
from hayrick.runner.agenda import Limits
from hayrick.runner.backends import Backend, Outcome
from hayrick.runner.run import run_backend
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet


class Counting(Backend):
    def __init__(self, count):
        self.count, self.read = count, set()

    def ask(self, case):
        is_cached = case.context_id in self.read
        self.read.add(case.context_id)
        return Outcome("ok", "Answer: " + ", ".join(case.answers), prompt_tokens=self.count(case, is_cached))


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize(
    ("count", "too_long"),
    [
        pytest.param(lambda case, is_cached: min(case.length + 20, 2500), 24, id="cut to a window"),
        pytest.param(lambda case, is_cached: 60 if is_cached else case.length + 20, 0, id="cache left out"),
        pytest.param(lambda case, is_cached: round(0.85 * case.length), 0, id="compact tokenizer"),
    ],
)
def test_only_a_cut_is_too_long(scenes, tmp_path, count, too_long, concurrency):
    result = run_backend(
        StoredSet(scenes), Selection(), tmp_path / "p.jsonl", Counting(count), "m", Limits(concurrency)
    )
    counts = result.scored.summary["counts"]
    assert (counts["too_long"], counts["scored"]) == (too_long, 48 - too_long)
    assert bool(result.scored.summary["warnings"]) == bool(too_long)


@pytest.fixture(scope="module")
def four_lengths(tmp_path_factory, _own_cache):
    folder = tmp_path_factory.mktemp("four-lengths")
    (folder / "book.txt").write_text(prose(3000))
    return build(write_scene_recipe(folder, "book.txt", ["2K", "4K", "8K", "16K"], {"scenes": 5}))


@pytest.mark.parametrize(
    ("lengths", "window", "is_own_tokenizer"),
    [
        ("2K,4K,8K,16K", 7250, False),
        ("4K,8K", 7250, True),
        ("4K,8K", 7250, False),
        ("8K", 7250, True),
        ("4K,8K", 10**6, False),
        ("8K", 10**6, True),
    ],
)
def test_sixty_prompts_that_are_all_counted_alike_and_short_were_cut(
    four_lengths, out, lengths, window, is_own_tokenizer
):
    sample = next(four_lengths.cases(lengths="8K"))
    rate = 0.96 * sample.length / len(sample.prompt())

    def count(case):
        return min(window, case.length + 20 if is_own_tokenizer else round(rate * len(case.prompt())))

    def ask(case):
        return hayrick.Reply("Answer: none", prompt_tokens=count(case))

    four_lengths.run(ask, out, model="m", concurrency=4, lengths=lengths.split(","))
    verdicts = {(int(row["id"].split("-")[1]), row["status"], "warnings" in row) for row in read_jsonl(out)}
    chosen = [1000 * int(length[:-1]) for length in lengths.split(",")]
    assert verdicts == {(n, "too_long", True) if n > window else (n, "ok", False) for n in chosen}
