import base64
import hashlib
import json
import random
import re
from pathlib import Path

import pytest
import tiktoken
import tokenizers
from helpers import GPT2, SMOL, build, prose, write_recipe
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from recount import count, encode

import hayrick
from hayrick._util.workers import Workers
from hayrick.builder.verify import verify_cases
from hayrick.media.text.tokenizer import Tokenizer
from hayrick.store.reader import StoredSet

T5, XLMR, BERT = "google-t5/t5-small", "FacebookAI/xlm-roberta-base", "google-bert/bert-base-uncased"


def _random(alphabet, size):
    return "".join(random.Random(1).choices(alphabet, k=size))


CORPORA = {
    "prose": prose(200),
    "logs": "".join(f"node{n % 7} GET /items/{n * 37} took {n % 90}ms\n" for n in range(250)),
    "chinese-emoji": _random([*"草堆里找针是很难的事情，。龘", "👩‍👩‍👧", "🌾", "é"], 9000),
    "code": "".join(
        f"def f{n}(x):\n        return x  *  {n}\n\n\n" + "#" * (n % 90) + "\n" for n in range(90)
    ),
    "tiny": "Hay",
}


def check_set(built, tokenizer):
    for case in built.cases():
        assert count(tokenizer, case.prompt()) == case.length
    stored = StoredSet(built.path)
    verify_cases(stored, stored.answers, Workers())


@pytest.mark.parametrize("tokenizer", [GPT2, SMOL, XLMR, BERT])
@pytest.mark.parametrize("corpus", CORPORA)
def test_every_prompt_recounts_to_its_length(tmp_path, tokenizer, corpus):
    (tmp_path / "hay.txt").write_text(CORPORA[corpus])
    recipe = write_recipe(
        tmp_path, "hay.txt", [120, 1001, 4500], [0, 1, 37, 99.9, 100], {"trials": 2}, tokenizer=tokenizer
    )
    check_set(build(recipe), tokenizer)


@pytest.mark.parametrize("tokenizer", [GPT2, BERT, T5])
@pytest.mark.parametrize("book", ["kokoro.txt", "moby-dick.txt"])
def test_real_books_recount_exactly(tmp_path, samples, tokenizer, book):
    recipe = write_recipe(
        tmp_path, samples / "text" / book, [999, 8000], 4, {"trials": 2}, tokenizer=tokenizer
    )
    check_set(build(recipe), tokenizer)


@pytest.mark.parametrize("alphabet", ["ACGT", "0123456789", "a"])
def test_one_long_line_with_no_spaces_is_exact_and_at_depth(tmp_path, alphabet):
    (tmp_path / "hay.txt").write_text(_random(alphabet, 12_000))
    built = build(write_recipe(tmp_path, "hay.txt", [2000, 9000], [25, 50]))
    check_set(built, GPT2)
    assert all(abs(case.needles[0].depth - case.depth) < 4 for case in built.cases())


@given(
    text=st.text("ab .\n\t1é漢🌾'", min_size=1, max_size=1500).filter(str.strip),
    length=st.integers(100, 4000),
    depth=st.integers(0, 100),
)
def test_any_text_length_and_depth_is_exact(tmp_path_factory, text, length, depth):
    folder = tmp_path_factory.mktemp("any")
    (folder / "hay.txt").write_text(text)
    check_set(build(write_recipe(folder, "hay.txt", [length], [depth])), GPT2)


@pytest.mark.skipif(hasattr(tokenizers.Tokenizer, "compile"), reason="tokenizers 1.0 gives no offsets")
@pytest.mark.parametrize("tokenizer", [GPT2, SMOL, XLMR, BERT])
@pytest.mark.parametrize("corpus", ["prose", "chinese-emoji", "code"])
def test_position_and_size_agree_with_the_tokenizers_offsets(tmp_path, tokenizer, corpus):
    (tmp_path / "hay.txt").write_text(CORPORA[corpus])
    for case in build(write_recipe(tmp_path, "hay.txt", [3000], 7, tokenizer=tokenizer)).cases():
        (needle,) = case.needles
        start = case.prompt().index(needle.text)
        offsets = encode(tokenizer, case.prompt()).offsets
        overlapping = [
            n for n, (low, high) in enumerate(offsets) if high > start and low < start + len(needle.text)
        ]
        assert (needle.position, needle.size) == (overlapping[0], len(overlapping))


def test_the_prompt_is_the_papers_and_the_needle_starts_a_sentence(sets):

    for case in hayrick.open(sets("text")).cases():
        (needle,) = case.needles
        assert re.fullmatch(rf"The special magic {needle.key} number is: [1-9]\d{{6}}", needle.text)
        before, after = case.prompt().split(needle.text)
        assert before.startswith("<context>\n")
        ending = (
            f"\n</context>\n\nWhat is the special magic {needle.key} number? Don't give information outside "
            "the document or repeat your findings\n\nHere is the magic number from the context:"
        )
        assert after.endswith(ending)
        assert (before == "<context>\n") == (case.depth == 0)
        assert (after == ending) == (case.depth == 100)
        if case.depth == 50:
            assert before.rstrip().endswith(".") and after[1].isupper()


def test_the_needle_takes_the_nearest_sentence_boundary(tmp_path):
    (tmp_path / "hay.txt").write_text("Mr. Hay " + "stacks hay " * 10 + "here.\n")
    sentence = count(GPT2, (tmp_path / "hay.txt").read_text())
    for case in build(write_recipe(tmp_path, "hay.txt", [2000], 14)).cases():
        assert abs(case.needles[0].depth - case.depth) / 100 * 1950 <= sentence / 2 + 4
        assert not case.prompt().split(case.needles[0].text)[0].rstrip().endswith("Mr.")


def test_a_case_takes_no_more_tokenising_at_ten_million_tokens(tmp_path, monkeypatch):
    (tmp_path / "hay.txt").write_text(prose(2000))
    build(write_recipe(tmp_path, "hay.txt", [500], name="warm"))
    monkeypatch.setattr("hayrick.builder.write.verify_cases", lambda *arguments: None)
    real, characters = Tokenizer.count, {}
    for length in (5000, 10_000_000):
        seen = []
        monkeypatch.setattr(
            Tokenizer, "count", lambda self, text, seen=seen: seen.append(text) or real(self, text)
        )
        build(write_recipe(tmp_path, "hay.txt", [length], 11, name=f"n{length}"))
        characters[length] = sum(map(len, seen))
    assert characters[10_000_000] < 1.5 * characters[5000]


def test_a_special_tokens_text_stays_text_and_counts_as_text(tmp_path):
    (tmp_path / "hay.txt").write_text("It ends with <|endoftext|> they say. " * 50)
    (case,) = build(write_recipe(tmp_path, "hay.txt", [500], 1)).cases()
    assert "<|endoftext|>" in case.prompt()
    ids = encode(GPT2, case.prompt()).ids
    assert len(ids) == 500 and 50256 not in ids


def test_truncation_and_padding_in_a_tokenizer_file_are_switched_off(tmp_path, cli):
    spec = json.loads(Path(hf_hub_download(BERT, "tokenizer.json")).read_bytes())
    spec["truncation"] = {"direction": "Right", "max_length": 64, "strategy": "LongestFirst", "stride": 0}
    spec["padding"] = {"strategy": {"Fixed": 64}, "direction": "Right", "pad_to_multiple_of": None}
    spec["padding"] |= {"pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    (tmp_path / "hay.txt").write_text(prose(100))
    built = build(write_recipe(tmp_path, "hay.txt", [700], tokenizer="tokenizer.json"))
    assert [count(BERT, case.prompt()) for case in built.cases()] == [700] * 3
    (tmp_path / "tokenizer.json").unlink()
    assert cli("verify", built.path, "--deep").status == 0


@pytest.mark.parametrize("corpus", [CORPORA["prose"], _random("0123456789", 5000), CORPORA["chinese-emoji"]])
def test_tiktoken_with_a_local_ranks_file(tmp_path, monkeypatch, corpus):
    from tiktoken.load import load_tiktoken_bpe

    pieces = [bytes([byte]) for byte in range(256)] + [b" h", b"ay", b" hay", b"Th", b"The", b".\n"]
    pieces += [f"{n:02}".encode() for n in range(100)] + [f"{n:03}".encode() for n in range(0, 1000, 3)]
    ranks = tmp_path / "ranks.tiktoken"
    ranks.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(piece), n) for n, piece in enumerate(pieces)))
    pattern = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
    local = {"name": "local", "pat_str": pattern, "special_tokens": {"<|end|>": len(pieces)}}
    local["mergeable_ranks"] = load_tiktoken_bpe(str(ranks), hashlib.sha256(ranks.read_bytes()).hexdigest())
    tiktoken.list_encoding_names()
    monkeypatch.setitem(tiktoken.registry.ENCODING_CONSTRUCTORS, "local", lambda: local)
    (tmp_path / "hay.txt").write_text(corpus + "<|end|>")
    for case in build(write_recipe(tmp_path, "hay.txt", [600, 9000], 4, tokenizer="tiktoken:local")).cases():
        assert len(tiktoken.Encoding(**local).encode_ordinary(case.prompt())) == case.length


def test_chat_template_and_reserve_fit_the_window_exactly(tmp_path, cli):
    (tmp_path / "hay.txt").write_text(prose(300))
    built = build(write_recipe(tmp_path, "hay.txt", ["2Ki"], tokenizer=SMOL, chat_template=True, reserve=32))
    system = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
    for case in built.cases():
        assert "<|im_start|>" not in case.prompt()
        sent = f"<|im_start|>system\n{system}<|im_end|>\n<|im_start|>user\n{case.prompt()}<|im_end|>\n"
        assert len(encode(SMOL, sent + "<|im_start|>assistant\n", specials=True).ids) + 32 == 2048
    record = built.manifest["tokenizer"]
    assert count(SMOL, case.prompt()) + record["template_tokens"] + record["reserve"] == 2048
    assert cli("verify", built.path, "--deep").status == 0


def test_a_number_that_the_text_holds_is_not_drawn(tmp_path):
    (tmp_path / "hay.txt").write_text(prose(50))
    first = [case.answers[0] for case in build(write_recipe(tmp_path, "hay.txt", [900])).cases()]
    (tmp_path / "hay.txt").write_text(f"Call 9{first[0]}1 or {int(first[1]):,} now. " + prose(50))
    second = [
        case.answers[0] for case in build(write_recipe(tmp_path, "hay.txt", [900]), tmp_path / "2").cases()
    ]
    assert [a == b for a, b in zip(first, second, strict=True)] == [False, False, True]


def test_each_case_draws_its_own_city_and_number(tmp_path):
    (tmp_path / "hay.txt").write_text(prose(50))
    cases = list(build(write_recipe(tmp_path, "hay.txt", [200, 300], 10, {"trials": 3})).cases())
    assert len({case.answers[0] for case in cases}) == 60
    assert len({case.needles[0].key for case in cases}) > 45


@pytest.mark.parametrize("tokenizer", [GPT2, BERT])
def test_a_length_too_small_names_the_smallest_that_builds(tmp_path, cli, tokenizer):
    (tmp_path / "hay.txt").write_text(prose(50))

    def attempt(length):
        return cli(
            "build", write_recipe(tmp_path, "hay.txt", [length], 11, tokenizer=tokenizer), "--out", tmp_path
        )

    refused = attempt(20)
    assert refused.status == 1 and "hay.toml: grid 1: length 20 is too small" in refused.err
    smallest = int(re.search(r"works is (\d+) tokens", refused.err)[1])
    assert attempt(smallest - 1).status == 1
    assert attempt(smallest).status == 0
    assert cli("verify", tmp_path / "hay-1.0.0", "--deep").status == 0


def test_a_tokenizer_that_cannot_read_the_script_is_refused(tmp_path):
    (tmp_path / "hay.txt").write_text(
        CORPORA["chinese-emoji"].replace("é", "").replace("，", "").replace("\u200d", "")
    )
    with pytest.raises(hayrick.HayrickError, match="cannot read this text"):
        build(write_recipe(tmp_path, "hay.txt", [1000], tokenizer=T5))


FAMILY = "👨‍👩‍👧‍👦"
CLUSTERS = {
    "emoji": f"We all went to the harbour {FAMILY}. ",
    "only emoji": FAMILY,
    "accents": "We went home e" + "\u0301\u0302\u0316" * 40 + ". ",
    "a character out of reach": "Word a" + "\u0301\u0316" * 400 + " and more. ",
    "jamo": "Go " + "\u1100" * 50 + "\u1161. ",
}


@pytest.mark.parametrize("name", CLUSTERS)
def test_a_long_character_cluster_at_a_cut_builds_and_verifies(tmp_path, cli, name):
    (tmp_path / "hay.txt").write_text(CLUSTERS[name] * (8000 // len(CLUSTERS[name])), encoding="utf-8")
    built = build(write_recipe(tmp_path, "hay.txt", [300, "1K"], [0, 10, 50, 90, 95, 99, 100]))
    assert cli("verify", built.path, "--deep").status == 0
    for case in built.cases():
        assert count(GPT2, case.prompt()) == case.length
        assert abs(case.needles[0].position - case.depth * (case.length - 65) / 100) <= 80
        assert "emoji" not in name or case.prompt().count("👨") == case.prompt().count(FAMILY)
