"""A medium and an export format, each added from outside the package in one place."""

import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from helpers import read_jsonl, write_jsonl, write_recipe

import hayrick
from hayrick._util.cache import cached
from hayrick._util.hashing import hash_bytes, hash_data
from hayrick.case import Piece, StoredNeedle, slices
from hayrick.export import FORMATS
from hayrick.export.exporter import ExportFormat
from hayrick.media import MEDIA
from hayrick.media.checking import expect
from hayrick.media.haystack import Chunk, Prepared, write_rows
from hayrick.media.layout import Layout, LayoutEngine, Placer, placed, plain_endings
from hayrick.media.lengths import Scale
from hayrick.media.protocol import Medium, Storage
from hayrick.media.rendering import TEXT, Part, Renderer
from hayrick.media.vocabulary import Vocabulary
from hayrick.recipe import RecipeKey
from hayrick.sources.listing import SourceKind
from hayrick.spec import Wording


class LogLayout(LayoutEngine):
    wording = paper_wording = Wording(
        "ALERT {value}", "{key} -> {value}", "alert code", "code of {key}", "{context}{question}"
    )
    keyed_needle = "ALERT {key}={value}"
    inputs = None

    def __init__(self, recipe):
        self.preparation, self.shared_prompts = dict(recipe.options), {}

    def vocabulary(self, needle):
        return Vocabulary(("disk", "fan", "link"), values=None)

    def smallest_length(self, request):
        return len(request.statements) + 1

    def placer(self, haystack, cache, workers):
        return LogPlacer(haystack.size)


class LogPlacer(Placer):
    def place(self, request):
        pieces, statements, stored = [Piece("text", text=request.before)], [], []
        room, done = request.length - len(request.statements), 0
        for earlier, statement in enumerate(request.statements):
            cut = round(statement.depth * room / 100)
            stored.append(StoredNeedle(hash_data(statement.text)[:16], statement.text))
            pieces.append(Piece("haystack", request.start + done, cut - done))
            pieces.append(Piece("needle", text=statement.text, needle=stored[-1].id))
            statements.append(placed(statement, cut + earlier, 1, cut))
            done = cut
        pieces.append(Piece("haystack", request.start + done, room - done))
        return Layout(tuple(pieces), tuple(statements), plain_endings(request, room), stored)


class LogRenderer(Renderer):
    file_name = "events.log"

    def content(self, case, audio_format, spool):
        yield Part(TEXT, self.lines(case))

    def lines(self, case):
        for piece in case.pieces:
            if piece.kind == "haystack":
                yield from (row.data for row, _, _ in slices(self.stored, *piece.span))
            elif piece.kind == "needle":
                yield f"{piece.text}\n".encode()


class LogMedium(Medium):
    """Log files, measured in lines."""

    name = "log"
    source_kind = SourceKind(name, (".log",))
    storage = Storage("lines", shard_rows=4, group_rows=2)

    def __init__(self):
        self.recipe_keys = {"prefix": RecipeKey(default="")}

    def scale(self, options, longest=0):
        return Scale(self.name, "lines", limit=10**6, examples="500")

    def prepare(self, recipe, source, cache, workers):
        lines = (line for file in source.files for line in file.path.read_bytes().splitlines(keepends=True))
        rows = (recipe.options["prefix"].encode() + line for line in lines)
        chunks = (Chunk(row, 1, hash_bytes(row)) for row in rows)
        entry = cached(cache, "logs", [source.fingerprint, recipe.options], lambda to: write_rows(to, chunks))
        return Prepared([entry], source.fingerprint)

    def layout_engine(self, recipe):
        return LogLayout(recipe)

    def renderer(self, stored):
        return LogRenderer(stored)

    def checker(self, stored):
        def check(case):
            lines = list(LogRenderer(stored).lines(case))
            expect("the length", len(lines), case.length)
            for needle in case.needles:
                expect("the position", lines.index(f"{needle.text}\n".encode()), needle.position)

        return check


@pytest.fixture
def logs(tmp_path, cli):
    MEDIA.register("log", LogMedium())
    (tmp_path / "a.log").write_text("".join(f"event {number}\n" for number in range(10)))
    recipe = write_recipe(tmp_path, "a.log", [5, "1K"], modality="log", prefix="#", license="mit")
    recipe.write_text(recipe.read_text() + '[[grid]]\ntask = "multi-needle"\nlengths = [30]\nneedles = 3\n')
    assert "built and verified, 7 log cases" in cli("build", recipe, "--out", tmp_path).out
    yield tmp_path / "hay-1.0.0"
    MEDIA.unregister("log")


def test_a_new_medium_is_built_verified_and_described(logs, cli, monkeypatch):
    assert "7 of 7 cases rendered and measured" in cli("verify", logs, "--deep").out
    assert "2 lengths (5 to 1000 lines)" in cli("info", logs).out
    case = next(hayrick.open(logs).cases(lengths=[5], depths=[50]))
    assert f"[2 lines]\n[needle: ALERT {case.answers[0]}]\n[2 lines]" in cli("show", logs, case.id).out
    monkeypatch.setattr(LogRenderer, "lines", lambda *_: [b"one line\n"])
    assert "the length measures 1, but should be 5" in cli("verify", logs, "--deep").err


def test_a_new_medium_is_exported(logs, cli, tmp_path):
    case = next(hayrick.open(logs).cases(lengths=[5], depths=[50]))
    expected = f"#event 0\n#event 1\nALERT {case.answers[0]}\n#event 2\n#event 3\n"
    for name, *flags in ["files"], ["parquet"], ["webdataset"], ["openai-batch", "--model", "m"]:
        result = cli("export", logs, "--format", name, "--case", case.id, "--out", tmp_path / name, *flags)
        assert result.status == 0, result.err
    assert (tmp_path / "files" / case.id / "events.log").read_text() == expected
    assert pq.read_table(tmp_path / "parquet")["content"].to_pylist() == [expected.encode()]
    assert expected.encode() in (tmp_path / "webdataset" / "hay-00000.tar").read_bytes()
    (request,) = read_jsonl(next((tmp_path / "openai-batch").iterdir()))
    assert request["body"]["messages"] == case.messages()
    assert [part["text"] for part in case.messages()[0]["content"]] == [expected, "What is the alert code?"]


def test_a_new_medium_is_run_scored_and_reported(logs, cli, tmp_path):
    def first_hundred_lines(case):
        return "\n".join(case.messages()[0]["content"][0]["text"].splitlines()[:100])

    hayrick.open(logs).run(first_hundred_lines, predictions := tmp_path / "p.jsonl", model="reader")
    scores = json.loads(cli("score", logs, predictions, "--json").out)
    assert (scores["unit"], scores["recall"]) == ("lines", 4 / 6)
    assert scores["by_task"]["multi-needle"]["strict_score"] == 1
    assert cli("report", logs, predictions, "--out", tmp_path / "report.html").status == 0


def test_a_set_of_an_unknown_medium_asks_for_an_upgrade(logs, tmp_path):
    predictions = write_jsonl(
        tmp_path / "p.jsonl", [{"id": next(hayrick.open(logs).cases()).id, "output": ""}]
    )
    done = subprocess.run([sys.executable, "-m", "hayrick", "score", logs, predictions], capture_output=True)
    assert done.returncode == 1 and b"no medium 'log': upgrade" in done.stderr


def test_a_new_export_format(any_set, cli, request):
    def write(job):
        return job.write_stream([f"{case.id}\n".encode() for case in job.cases], size=0)

    FORMATS.register("ids", ExportFormat(write, writes_folder=False))
    request.addfinalizer(lambda: FORMATS.unregister("ids"))
    ids = [case.id for case in hayrick.open(any_set).cases()]
    assert cli("export", any_set, "--format", "ids", "--out", "-").out.split() == ids
