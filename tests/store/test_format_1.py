"""The fixtures are sets as format 1 wrote them. Never rebuild them: every release must open them as they are."""

import hashlib
import json
from dataclasses import make_dataclass, replace

import numpy as np
import pytest
from helpers import ROOT, write_jsonl

import hayrick
from hayrick._util.workers import Workers
from hayrick.builder.suites import recipe_of
from hayrick.case import CaseRecord, Needle, Piece
from hayrick.media import MEDIA
from hayrick.media.haystack import describe_shards
from hayrick.sources.source import find_source
from hayrick.store.rows import identified

FIXTURES = ROOT / "tests" / "fixtures" / "format-1"


@pytest.fixture(params=["text", "video", "audio"])
def old(request):
    return hayrick.open(FIXTURES / f"{request.param}-1.0.0")


def content(case):
    if case.modality == "video":  # the needle's frame is encoded on reading; the deep check covers it
        return b"".join(jpeg for n, (_, jpeg) in enumerate(case.frames()) if n != case.needles[0].position)
    if case.modality == "audio":
        return np.concatenate(list(case.samples())).astype("<i2").tobytes()
    return case.prompt().encode()


def test_it_opens_renders_and_scores_as_it_did(old, cli, tmp_path):
    expected = json.loads((FIXTURES / "rendered.json").read_text())
    cases = list(old.cases())
    assert [hashlib.sha256(content(case)).hexdigest() for case in cases] == [
        expected[case.id] for case in cases
    ]
    assert cli("verify", old.path, "--deep").status == cli("info", old.path).status == 0
    predictions = write_jsonl(tmp_path / "p", [{"id": case.id, "output": case.answers[0]} for case in cases])
    assert json.loads(cli("score", old.path, predictions, "--json").out)["recall"] == 1


def test_its_haystack_can_still_be_rebuilt_from_its_source(old, tmp_path):
    recipe = recipe_of(old.manifest, old.path / "manifest.json")
    medium = MEDIA[old.modality]
    source = find_source(
        recipe, medium.source_kind, FIXTURES / "sources" / old.manifest["source"]["name"], tmp_path, Workers()
    )
    haystack = medium.prepare(recipe, source, tmp_path, Workers())
    assert describe_shards(haystack, medium.storage) == old.manifest["haystack"]["shards"]


CASE = CaseRecord(
    id="",
    task="needle",
    rule="contains",
    length=8,
    depth=50.0,
    trial=0,
    question="What is it?",
    answers=("fig",),
    needles=(Needle("It is fig", None, "fig", "target", 4, 1, 57.1429),),
    pieces=(Piece("haystack", 0, 4), Piece("needle", 4, 1, "It is fig", "0123", top=0)),
)


def test_an_id_hashes_exactly_the_fields_of_format_1():
    row = (
        '{"answers":["fig"],"depth":50.0,"id":"","length":8,'
        '"needles":[{"depth":57.1429,"key":null,"position":4,"role":"target","size":1,"text":"It is fig",'
        '"value":"fig"}],'
        '"pieces":[{"gain":null,"kind":"haystack","needle":null,"size":4,"start":0,"text":null,"top":null},'
        '{"gain":null,"kind":"needle","needle":"0123","size":1,"start":4,"text":"It is fig","top":0}],'
        '"question":"What is it?","rule":"contains","task":"needle","trial":0}'
    )
    content = hashlib.sha256(f'["hay","basis",{row}]'.encode()).hexdigest()
    assert identified(CASE, "hay", "basis").id == f"needle-8-050-{content[:10]}"


def test_a_new_field_on_a_record_changes_no_id():
    def with_new_field(record):
        grown = make_dataclass("Grown", [("new", int, 1)], bases=(type(record),), frozen=True)
        return grown(**vars(record))

    needles, pieces = (tuple(map(with_new_field, records)) for records in (CASE.needles, CASE.pieces))
    grown = with_new_field(replace(CASE, needles=needles, pieces=pieces))
    assert identified(grown, "hay", "basis").id == identified(CASE, "hay", "basis").id
