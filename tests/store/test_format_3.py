"""The fixture is a set as format 3 wrote it. Never rebuild it: every release must open it as it is."""

import hashlib
import json

from helpers import ROOT

import hayrick

FIXTURES = ROOT / "tests" / "fixtures" / "format-3"


def test_it_opens_and_renders_as_it_did(cli):
    old = hayrick.open(FIXTURES / "text-1.0.0")
    rendered = {case.id: hashlib.sha256(case.prompt().encode()).hexdigest() for case in old.cases()}
    assert rendered == json.loads((FIXTURES / "rendered.json").read_text())
    assert cli("verify", old.path, "--deep").status == cli("info", old.path).status == 0


def test_only_a_set_of_ledgers_has_it(ledgers, scenes, sets):
    versions = [hayrick.open(folder).manifest["format_version"] for folder in (sets("text"), scenes, ledgers)]
    assert versions == [1, 2, 3]
