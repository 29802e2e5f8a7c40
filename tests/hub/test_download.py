import json
import shlex
import shutil

import pytest
from helpers import build, make_film, make_speech, prose, read_jsonl, write_jsonl, write_recipe
from loopback_hub import Refusal

import hayrick
from hayrick.media import MEDIA
from hayrick.store.manifest import manifest_text

REPO = "owner/hay"


def rendered(location, **keys):
    return [case.messages() for case in hayrick.open(location, **keys).cases()]


def test_every_medium_goes_there_and_back_and_scores(any_set, hub, cli, new_reader, tmp_path):
    assert cli("publish", any_set, "--repo", REPO).status == 0
    new_reader()
    assert "v1.0.0" in cli("download", REPO, "--out", tmp_path / "copy").out
    assert cli("verify", tmp_path / "copy").status == 0
    assert rendered(tmp_path / "copy") == rendered(any_set) == rendered(REPO)
    rows = [
        {"id": line["id"], "output": line["answers"][0]} for line in read_jsonl(any_set / "answers.jsonl")
    ]
    assert (
        json.loads(cli("score", tmp_path / "copy", write_jsonl(tmp_path / "p", rows), "--json").out)["recall"]
        == 1
    )


@pytest.mark.parametrize("modality", ["text", "video", "audio"])
def test_a_withheld_haystack_is_rebuilt_from_the_right_copy_only(hub, cli, new_reader, tmp_path, modality):
    make, suffix, length = {
        "text": (lambda path, size: path.write_text(prose(size)), "txt", 300),
        "video": (make_film, "mp4", 8),
        "audio": (make_speech, "flac", 10),
    }[modality]
    name, other = f"hay.{suffix}", tmp_path / f"other.{suffix}"
    make(tmp_path / name, 4), make(other, 5)
    keys = {"tokenizer": str(hub.tokenizer)} if modality == "text" else {}
    built = build(write_recipe(tmp_path, name, [length], modality=modality, **keys))
    cli("publish", built.path, "--repo", REPO)
    new_reader()
    out = tmp_path / "copy"
    assert f"--source {name}=PATH" in cli("download", REPO, "--out", out).err
    refused = cli("download", REPO, "--out", out, "--source", f"{name}={other}")
    assert refused.status == 1 and not out.exists()
    command = shlex.split(refused.err.partition("substituted: hayrick ")[2])
    assert "substituted" in cli(*command[:-1], tmp_path / "mine").out

    assert cli("download", REPO, "--out", out, "--no-haystack").status == 0
    assert "withheld" in cli("verify", out).out and "withheld" in cli("verify", out, "--deep").err
    mine = shutil.copy(tmp_path / name, tmp_path / f"renamed.{suffix}")
    assert cli("download", REPO, "--out", out, "--source", f"{name}={mine}").status == 0
    assert cli("verify", out, "--deep").status == 0
    assert rendered(out) == rendered(built.path) == rendered(REPO, source=mine)


def test_each_revision_opens_as_itself_offline(hub, cli, make_set, new_reader):
    folders = {version: make_set(version=version, seed=n) for n, version in enumerate(["1.10.0", "1.9.0"])}
    for folder in folders.values():
        cli("publish", folder, "--repo", REPO)
    new_reader()
    assert hayrick.open(REPO).revision == "v1.10.0"
    hayrick.open(REPO, revision="v1.9.0")
    with pytest.raises(hayrick.HayrickError, match=r"cannot find v3\.0\.0"):
        hayrick.open(REPO, revision="v3.0.0")
    hub.shutdown(), hub.server_close()
    for version, folder in folders.items():
        assert rendered(REPO, revision=f"v{version}") == rendered(folder)
    assert hayrick.open(REPO).version == "1.10.0"
    with pytest.raises(hayrick.HayrickError, match=r"cannot find v3\.0\.0"):
        hayrick.open(REPO, revision="v3.0.0")


def test_short_cases_fetch_only_their_shards_and_more_can_follow(hub, cli, new_reader, tmp_path, monkeypatch):
    monkeypatch.setattr(MEDIA["video"], "storage", MEDIA["video"].storage._replace(shard_rows=3))
    film = make_film(tmp_path / "film.mp4", 12)
    built = build(write_recipe(tmp_path, film, [4, 30], modality="video", license="mit"))
    cli("publish", built.path, "--repo", REPO)
    new_reader()
    assert (
        "2 of the haystack's 4 shards"
        in cli("download", REPO, "--out", tmp_path / "c", "--max-length", 4).out
    )
    assert cli("verify", tmp_path / "c", "--deep", "--max-length", 4).status == 0
    assert "not downloaded" in cli("verify", tmp_path / "c", "--deep").err
    assert cli("download", REPO, "--out", tmp_path / "c").status == 0
    assert len(hub.seen("GET", "haystack/")) == 4
    assert (tmp_path / "c" / "manifest.json").read_bytes() == hub.repos[REPO].files()["manifest.json"]


def test_a_refused_or_broken_download_goes_on_and_a_damaged_cache_is_mended(
    hub, cli, sets, new_reader, tmp_path
):
    cli("publish", sets("text"), "--repo", REPO)
    new_reader()

    def forbid(method, path):
        if "haystack/" in path:
            raise Refusal(403)

    hub.before, out = forbid, tmp_path / "copy"
    assert "403" in cli("download", REPO, "--out", out).err and not out.exists()
    hub.before, hub.requests, hub.cut_once = lambda *_: None, [], {"haystack/part-00000.parquet"}
    assert cli("download", REPO, "--out", out).status == 0 and not hub.seen("GET", "answers")
    for name in ("answers.jsonl", "manifest.json"):
        next((tmp_path / "reader" / "hub").rglob(name)).resolve().write_text("{}")
    assert rendered(REPO) == rendered(sets("text"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest["files"].update({"../escaped": {}}), "outside"),
        (lambda manifest: manifest.update(format_version=4), "upgrade"),
        (lambda manifest: manifest["files"]["score.py"].update(size=1), "does not match its checksum"),
        (lambda manifest: manifest["recipe"].update(source="../../hay.txt"), "outside its folder"),
    ],
)
def test_a_downloaded_manifest_is_not_trusted(hub, cli, make_set, new_reader, tmp_path, edit, message):
    cli("publish", make_set(license=None), "--repo", REPO)
    files = hub.repos[REPO].files()
    manifest = json.loads(files["manifest.json"])
    edit(manifest)
    files |= {"manifest.json": manifest_text(manifest).encode(), "../escaped": b"x"}
    new_reader()
    assert message in cli("download", REPO, "--out", tmp_path / "in" / "copy").err
    assert not (tmp_path / "in").exists()


def test_a_download_overwrites_nothing_of_the_users(hub, cli, sets, make_set, tmp_path):
    cli("publish", sets("text"), "--repo", REPO)
    assert "holds another set" in cli("download", REPO, "--out", make_set()).err
    (tmp_path / "README.md").write_text("Mine.")
    assert "in the way" in cli("download", REPO, "--out", tmp_path).err
    assert (tmp_path / "README.md").read_text() == "Mine."


def test_a_mistyped_folder_is_not_asked_of_the_hub(hub, sets, monkeypatch):
    monkeypatch.chdir(sets("text").parents[1])
    with pytest.raises(hayrick.HayrickError, match="is not a set"):
        hayrick.open("out/text-1.0.O")
    with pytest.raises(hayrick.HayrickError, match="is not a set"):
        hayrick.open("out/text-1.0.O", max_length="1K")
    assert not hub.requests


def test_a_folder_is_never_asked_of_the_hub_whatever_comes_with_it(hub, sets, monkeypatch):
    folder = sets("text")
    monkeypatch.chdir(folder.parents[1])
    for location in (folder, str(folder), f"out/{folder.name}"):
        assert hayrick.open(location, max_length="1K").path == folder
        with pytest.raises(hayrick.HayrickError, match="is a folder"):
            hayrick.open(location, source="film.mp4")
    with pytest.raises(hayrick.HayrickError, match="is a folder"):
        hayrick.open(f"./out/{folder.name}", revision="v1.0.0")
    assert not hub.requests
