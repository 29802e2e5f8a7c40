from pathlib import Path

import pytest
from helpers import read_jsonl

from hayrick.errors import HayrickError
from hayrick.runner.journal import Journal


def add(path, *rows, digest="d1", model="m"):
    with Journal(
        path, {"digest": digest, "recipe": {"name": "hay", "seed": 0}}, {"model": model, "stop": ("a",)}
    ) as journal:
        for row in rows:
            journal.append(row)
        return journal.done


def test_a_file_cut_at_any_byte_keeps_every_whole_line(out):
    add(out, {"id": "a", "output": "é\n"}, {"id": "b", "output": ""})
    whole = out.read_bytes()
    ends = {"a": whole.index(b"\n"), "b": len(whole) - 1}
    for size in range(len(whole) + 1):
        out.write_bytes(whole[:size])
        add(out, {"id": "c", "output": ""})
        assert [row["id"] for row in read_jsonl(out)] == [*(key for key in ends if ends[key] <= size), "c"]


def test_the_standing_line_is_the_one_that_scoring_takes(out):
    lines = [("a", "error"), ("a", "ok"), ("a", "error"), ("b", "too_long"), ("b", "error"), ("c", "error")]
    add(out, *({"id": key, "status": status} for key, status in lines))
    assert add(out) == {"a": "ok", "b": "too_long", "c": "error"}


@pytest.mark.parametrize(
    "content",
    [b"my notes", b'{"id": "a", "output": "mine"}', b'{"id": "a", "outp', b"[1]\n", b"\xff\xfe", b"\0\0"],
)
def test_a_file_of_the_users_own_is_never_changed(out, content):
    out.write_bytes(content)
    with pytest.raises(HayrickError, match="line 1"):
        add(out)
    assert out.read_bytes() == content


@pytest.mark.parametrize(
    ("change", "message"), [({"digest": "d2"}, "another set"), ({"model": "n"}, "'m', not 'n'")]
)
def test_another_set_or_model_is_refused_before_a_torn_line_is_dropped(out, change, message):
    add(out, {"id": "a", "output": ""})
    out.write_bytes(before := out.read_bytes() + b'{"set_')
    with pytest.raises(HayrickError, match=message):
        add(out, **change)
    assert out.read_bytes() == before


def test_failures_alone_do_not_tie_a_file_to_their_settings(out):
    add(out, {"id": "a", "status": "error"}, model="mistyped")
    assert add(out, {"id": "a", "output": ""}) == {"a": "ok"}


def test_a_second_writer_is_refused_under_any_name(out):
    link = out.with_name("link.jsonl")
    link.symlink_to(out)
    with Journal(out, {"digest": "d1"}, {}), pytest.raises(HayrickError, match="another run"):
        add(link)


def test_a_name_that_would_not_be_read_back_is_refused(tmp_path):
    for path in (Path("-"), tmp_path, tmp_path / "predictions.CSV"):
        with pytest.raises(HayrickError, match="cannot hold predictions"):
            Journal(path, {"digest": "d1"}, {})
