import logging
import sys

import pytest

from hayrick.errors import HayrickError
from hayrick.runner.backends import Tokenized
from hayrick.runner.backends import windows as window
from hayrick.runner.nll import measure
from hayrick.runner.token_bytes import covered_bytes

LONG = {"max_position_embeddings": 1000}
SLIDING = LONG | {"sliding_window": 100}


@pytest.mark.parametrize(
    ("config", "asked", "expected", "words"),
    [
        ({"n_positions": 1000}, None, 1000, ""),
        (LONG, 50, 50, ""),
        ({}, 50, 50, "states no window"),
        (SLIDING, None, 100, "stops at 100"),
        (SLIDING, 500, 500, "no longer sees the start"),
        (SLIDING | {"use_sliding_window": False}, None, 1000, ""),
        (SLIDING | {"layer_types": ["full_attention"]}, None, 1000, ""),
        (SLIDING | {"layer_types": ["sliding_attention", "full_attention"]}, None, 1000, "only 1 of"),
    ],
)
def test_a_sliding_or_unstated_window_is_spoken_of(monkeypatch, caplog, config, asked, expected, words):
    monkeypatch.setattr(window, "log", logging.getLogger("captured"))
    assert window.window_of(config, asked) == expected
    assert words in caplog.text if words else not caplog.text


@pytest.mark.parametrize(
    ("config", "asked", "words"),
    [
        ({}, None, "give --window"),
        (LONG, 1001, "past the model's window"),
        (
            LONG | {"rope_parameters": {"rope_type": "longrope", "original_max_position_embeddings": 200}},
            None,
            "--window 200",
        ),
    ],
)
def test_a_window_that_cannot_be_trusted_is_refused(config, asked, words):
    with pytest.raises(HayrickError, match=words):
        window.window_of(config, asked)


@pytest.mark.parametrize(
    ("text", "pieces", "skip_first", "whole", "expected"),
    [
        ("“a b”", ["âĢ", "ľ", "a", "Ġb", "âĢ"], True, False, 6),  # both ends split a character
        ("é b\n", ["▁é", "▁b", "<0x0A>"], False, True, 5),
        ("é b\n", ["▁é", "▁b", "<0x0A>"], True, True, 3),
        (" b", ["▁", "▁b"], True, True, 2),
        ("a b", ["a"], False, True, None),
        ("A b", ["a", "Ġb"], False, False, None),
        ("a b", [], False, False, None),
    ],
)
def test_bytes_are_exact_or_not_given(text, pieces, skip_first, whole, expected):
    assert covered_bytes(text, pieces, skip_first=skip_first, whole=whole) == expected


class Words:
    window, longest = 10, 0

    def tokenize(self, text, *, special):
        self.longest = max(self.longest, len(text))
        return Tokenized([len(word) for word in text.split()], [f"▁{word}" for word in text.split()])

    def losses(self, ids, advance):
        return [None, *ids[1:]]


@pytest.mark.parametrize(("words", "status"), [(10, "ok"), (11, "truncated"), (10_000, "truncated")])
def test_only_a_document_past_the_window_is_truncated_and_its_rest_is_not_tokenised(words, status):
    model = Words()
    row = measure(model, "d", " ".join(["x" * 299] * words))
    assert row == {"id": "d", "nll": [None] + [299] * 9, "status": status, "bytes": 2700}
    assert model.longest < 200_000


def test_a_missing_extra_is_named(cli, documents, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = cli("nll", documents.path, "--model", "m", "--out", tmp_path / "nll.jsonl")
    assert result.status == 1 and 'pip install ".[transformers]"' in result.err
