"""The maintainer's command that freezes the large sources, against the stand-in Hub."""

import json
import shutil

import numpy as np
import pytest
from helpers import ROOT, build, make_film, write_recipe
from loopback_hub import sha256
from loopback_sources import BUCKET, film_row, film_trailer, serve_catalogue, serve_pinned, voxpopuli_shard

from hayrick import HayrickError, bundled


def test_freezing_records_hashes_and_sets_that_other_machines_are_held_to(hub, tmp_path, monkeypatch):
    manifests = tmp_path / "manifests"
    shutil.copytree(bundled.SOURCE_PINS, manifests / "sources", ignore=shutil.ignore_patterns("*.json"))
    (manifests / "sets").mkdir()
    monkeypatch.setattr(bundled, "SOURCE_PINS", manifests / "sources")
    monkeypatch.setattr("hayrick.sources.table_ranges.SMALLEST_TABLE_BYTES", 0)
    monkeypatch.syspath_prepend(ROOT / "tools")
    import freeze

    film = make_film(tmp_path / "film.mp4", 3, rate=1).read_bytes()
    serve_catalogue(hub, [film_row("only")])
    hub.buckets[BUCKET] = {"only.mp4": film}
    shard = voxpopuli_shard(np.random.default_rng(0).integers(-3000, 3000, (3, 6 * 16_000), np.int16), 1)
    serve_pinned(hub, "voxpopuli", {f"en/train-0000{n}-of-00002.parquet": shard for n in range(2)})
    video = write_recipe(tmp_path / "suite", "prelinger", [3], [0], modality="video", name="video")
    audio = write_recipe(tmp_path / "suite", "voxpopuli", [5], [0], modality="audio", name="audio")
    command = [str(tmp_path / "suite"), "--work", str(tmp_path / "work")]

    assert freeze.main(command) == 0
    assert json.loads((manifests / "sources" / "prelinger.json").read_text()) == {"only": sha256(film)}
    ranges = json.loads((manifests / "sources" / "voxpopuli.json").read_text())
    spans = [tuple(map(int, name.split()[-1].split("-"))) for name in ranges]
    parts = [shard[first : last + 1] for first, last in spans]
    assert b"".join(parts) == shard and list(ranges.values()) == list(map(sha256, parts))

    monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / "user"))
    for recipe in (video, audio):
        recorded = json.loads((manifests / "sets" / f"{recipe.stem}-1.0.0.json").read_text())
        assert build(recipe, tmp_path / "out").digest == recorded["digest"]

    monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / "later-user"))
    hub.buckets[BUCKET]["only.mp4"] += film_trailer("changed")
    serve_pinned(hub, "voxpopuli", {"en/train-00000-of-00002.parquet": shard[:999] + b"new!" + shard[1003:]})
    for recipe in (video, audio):
        with pytest.raises(HayrickError, match="does not match its pinned SHA-256"):
            build(recipe, tmp_path / "later")

    video.write_text(video.read_text().replace("[3]", "[2]"))
    before = {path: path.read_bytes() for path in manifests.rglob("*.json")}
    assert freeze.main([str(video), *command[1:]]) == 1
    assert before == {path: path.read_bytes() for path in manifests.rglob("*.json")}
