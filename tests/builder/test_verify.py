import json
import shutil
from dataclasses import replace

import pytest
from helpers import GPT2
from recount import count

import hayrick
from hayrick.case import Piece
from hayrick.media.text.check import TextChecker
from hayrick.store.reader import StoredSet


@pytest.fixture
def copy(sets, tmp_path):
    return shutil.copytree(sets("text"), tmp_path / "set")


def test_one_changed_byte_in_any_file_is_named(copy, cli):
    for name in [*hayrick.open(copy).manifest["files"], "manifest.json"]:
        whole = (copy / name).read_bytes()
        at = whole.index(b'"seed": 0') + 8 if name == "manifest.json" else len(whole) // 2
        (copy / name).write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        result = cli("verify", copy)
        assert result.status == 1 and name in result.err
        (copy / name).write_bytes(whole)


def test_a_swapped_shard_is_never_rendered(copy, sets):
    shutil.copy(sets("video") / "haystack" / "part-00000.parquet", copy / "haystack")
    with pytest.raises(hayrick.HayrickError, match=r"part-00000\.parquet does not match"):
        next(hayrick.open(copy).cases()).prompt()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"format_version": 4}, "upgrade Hayrick"),
        *[({"files": {name: {}}}, "outside") for name in ("../x", "/etc/x", "a/../../x", "C:x", "a\\..\\x")],
    ],
)
def test_a_newer_or_escaping_manifest_is_refused(copy, edit, message):
    (copy / "manifest.json").write_text(json.dumps(hayrick.open(copy).manifest | edit))
    with pytest.raises(hayrick.HayrickError, match=message):
        hayrick.open(copy)


def _needle(case, **changes):
    return replace(case, needles=(replace(case.needles[0], **changes),))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda case: replace(case, length=case.length + 1), "the length"),
        (lambda case: _needle(case, position=case.needles[0].position + 1), "should be"),
        (lambda case: _needle(case, position=case.needles[0].position - 1), "should be"),
        (lambda case: _needle(case, size=case.needles[0].size + 1), "should be"),
        (lambda case: _needle(case, depth=case.needles[0].depth + 1), "depth"),
        (lambda case: replace(case, depth=55.0), "depth"),
    ],
)
def test_the_deep_check_catches_a_wrong_record(sets, spoil, message):
    stored = StoredSet(sets("text"))
    case = next(case for case in stored.cases() if (case.length, case.depth) == (6000, 50))
    with pytest.raises(hayrick.HayrickError, match=message):
        TextChecker(stored)(spoil(case))


def test_the_deep_check_catches_an_answer_that_occurs_twice(sets):
    stored = StoredSet(sets("text"))
    case = next(stored.cases())
    twice = replace(case, pieces=(*case.pieces, Piece("text", text=case.answers[0])))
    with pytest.raises(hayrick.HayrickError, match="occurs"):
        TextChecker(stored)(replace(twice, length=case.length + count(GPT2, case.answers[0])))
