import json
import zlib
from collections import Counter

import pytest
from helpers import build, prose, read_jsonl, write_recipe

from hayrick.runner.backends import Tokenized
from hayrick.runner.context_worth import extra_tokens, target_size
from hayrick.runner.nll import ModelOptions


class Counting:
    """Its loss on a word follows from how often that is among the last 512, and from the first of those."""

    window = 10_000

    def tokenize(self, text, *, special):
        return Tokenized([zlib.crc32(word.encode()) for word in text.split()], [])

    def losses(self, ids, advance):
        losses, seen = [None], Counter()
        for place in range(1, len(ids)):
            seen[ids[place - 1]] += 1
            if place > 512:
                seen[ids[place - 513]] -= 1
            losses.append(9 / (1 + seen[ids[place]]) + ids[max(0, place - 512)] % 7 / 1000)
        return losses


@pytest.fixture(scope="module")
def books(tmp_path_factory):
    folder = tmp_path_factory.mktemp("books")
    (folder / "books").mkdir()
    for number in range(20):
        (folder / f"books/{number}.txt").write_text(prose(330, seed=number))
    return build(
        write_recipe(folder, "books", [3000], None, {"task": "nll", "trials": 20, "per_document": True})
    )


@pytest.fixture
def nll(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(ModelOptions, "open", lambda options: Counting())
    monkeypatch.setattr(ModelOptions, "extra", "run")  # this model needs no torch
    return lambda built, *flags: cli("nll", built.path, "--model", "m", "--out", tmp_path / "p.jsonl", *flags)


def test_a_model_that_sees_512_tokens_gains_exactly_nothing_beyond(nll, cli, books, tmp_path):
    assert nll(books).err.startswith("the model will read about")
    worth = json.loads(cli("score", books.path, tmp_path / "p.jsonl", "--json").out)["context_worth"]
    points = {point["context"]: point for point in worth["points"]}
    assert (worth["tokens"], worth["documents"], list(points)[:5]) == (256, 20, [64, 128, 256, 512, 1024])
    for context, point in points.items():
        if context < 512:
            assert point["gain_beyond_interval"][0] > 0
        else:
            assert (point["gain_beyond"], point["gain_beyond_interval"]) == (0, [0, 0])
        if context > 512:
            assert (point["gain"], point["gain_interval"]) == (0, [0, 0])


def test_it_can_be_left_out_and_is_not_added_to_other_sets_unasked(nll, books, documents, tmp_path):
    for built, flags in (books, ["--no-context-worth"]), (documents, []):
        (tmp_path / "p.jsonl").unlink(missing_ok=True)
        assert "--context-worth would measure" in nll(built, *flags).err
        assert not any("context_worth" in row for row in read_jsonl(tmp_path / "p.jsonl"))
    assert "stay as they are" in nll(documents, "--context-worth").err


def test_the_cost_is_bounded_and_a_tiny_document_has_none():
    assert extra_tokens(23, target_size(23)) == 0
    assert all(0 < extra_tokens(size, target_size(size)) < 2.2 * size for size in range(24, 20_000))
