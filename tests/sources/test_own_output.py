"""`source = "."`: nothing that Hayrick wrote there is source, and all that the user wrote still is."""

import json
import shutil

import pytest
from helpers import build, make_film, make_speech, prose, read_jsonl, write_jsonl, write_recipe

from hayrick import HayrickError
from hayrick.export import FORMATS
from hayrick.media import MEDIA
from hayrick.runner.journal import Journal
from hayrick.sources.listing import list_files

TEXT = MEDIA["text"].source_kind


@pytest.mark.parametrize("modality", ["text", "video", "audio"])
def test_a_folder_full_of_our_output_builds_the_same_set(tmp_path, cli, monkeypatch, modality):
    monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / "old-cache"))
    if modality == "text":
        source, length = tmp_path / "hay.txt", 200
        source.write_text(prose(50))
    elif modality == "video":
        source, length = make_film(tmp_path / "hay.mp4", 3), 3
    else:
        source, length = make_speech(tmp_path / "hay.flac", 8), 8
    recipe = write_recipe(tmp_path, ".", [length], 1, modality=modality)
    first = build(recipe, tmp_path)
    for name in FORMATS:
        model = ["--model", "m"] if "batch" in name else []
        out = tmp_path if FORMATS[name].writes_folder else tmp_path / f"{name}.txt"
        result = cli("export", first.path, "--format", name, "--out", out, *model)
        assert result.status == 0 or name in ("jsonl", "mp4", "kvpress"), result.err
    (case,) = read_jsonl(first.path / "answers.jsonl")
    with Journal(tmp_path / "run.jsonl", first.manifest, {"model": "m"}) as journal:
        journal.append({"id": case["id"], "output": "No."})
    predictions = write_jsonl(tmp_path / "mine.jsonl", [{"output": "No.", "id": case["id"]}])
    (tmp_path / "scores.json").write_text(cli("score", first.path, predictions, "--json").out)
    (tmp_path / "info.json").write_text(cli("info", first.path, "--json").out)
    if modality == "text":
        figures = ["--figures", tmp_path, "--figure-format", "svg"]
        assert cli("report", first.path, predictions, "--out", tmp_path / "r.html", *figures).status == 0
    shutil.copytree(first.path, tmp_path / "half-downloaded", ignore=shutil.ignore_patterns("*.json"))
    shutil.copytree(first.path, tmp_path / ".hay-2.0.0.partial")
    monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / "cache"))

    assert build(recipe, tmp_path / "again").digest == first.digest
    everything = list_files(tmp_path, MEDIA[modality].source_kind, ["*"])
    assert {path for path in everything if path.stat().st_size} == {source, recipe}


def test_a_users_like_named_files_are_source(tmp_path, sets):
    shutil.copytree(sets("text"), tmp_path, dirs_exist_ok=True)  # as `download --out .` leaves it
    files = {
        "notes.txt": 'A prediction is {"id": "needle-300-050-0123456789", "output": "1"}.',
        "out/hay-1.0.0/README.md": "# Built with Hayrick.",
        "out/hay-1.0.0/manifest.json": json.dumps({"format_version": 1, "files": {"README.md": {}}}),
        "out/hay-1.0.0/answers.jsonl": json.dumps({"id": "a", "text": "Hay.", "status": "ok"}),
        "law/case.json": json.dumps({"id": "smith-v-jones", "status": "closed"}),
        "law/prompt.txt": "Hay.",
        "predictions.jsonl": json.dumps({"id": "doc-1-001-0123456789", "text": 'Its "output": rain.'}),
        f"cache/text/{'0' * 32}/entry.json": "[]",
        "sales-by-length.svg": "<svg/>",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list_files(tmp_path, TEXT, ["*"]) == [tmp_path / name for name in sorted(files)]


def test_our_output_is_refused_by_name_too(tmp_path, cli, sets):
    cli("export", sets("text"), "--format", "files", "--out", tmp_path / "cases")
    for path in (next(tmp_path.glob("cases/*/prompt.txt")), sets("text") / "answers.jsonl"):
        with pytest.raises(HayrickError, match="Hayrick's own output"):
            build(write_recipe(tmp_path, path, [200]))
