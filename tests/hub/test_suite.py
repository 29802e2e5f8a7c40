import hashlib
import json
from collections import Counter
from datetime import datetime
from types import SimpleNamespace

import pytest
from helpers import build, make_film, write_recipe
from hub_helpers import publish, whole_version

import hayrick
from hayrick import HayrickError
from hayrick._util.workers import Workers
from hayrick.hub.download import Wanted, find_published, finish_suite
from hayrick.media import MEDIA, renderer_of
from hayrick.selection import Selection
from hayrick.store.manifest import manifest_text

REPO = "owner/suite"
ALL = Wanted(Selection(), {})


def download(out, wanted=ALL, revision=None):
    published = find_published(REPO, revision)
    for each in published.sets:
        each.download(out / each.folder_name, wanted, Workers())
    finish_suite(published, out)
    return published


def rendered(folder):
    return [case.messages() for case in hayrick.open(folder).cases()]


@pytest.fixture
def film_in_shards(hub, tmp_path, monkeypatch):
    """Its cases of 4 frames need two of its four shards."""
    monkeypatch.setattr(MEDIA["video"], "storage", MEDIA["video"].storage._replace(shard_rows=3))
    film = make_film(tmp_path / "film.mp4", 12)
    return build(write_recipe(tmp_path, film, [4, 30], name="film", modality="video", license="mit")).path


@pytest.fixture
def hashed(monkeypatch):
    """How often each content was hashed."""
    counts, real = Counter(), hashlib.file_digest

    def counting(file, algorithm):
        digest = real(file, algorithm)
        counts[digest.hexdigest()] += 1
        return digest

    monkeypatch.setattr(hashlib, "file_digest", counting)
    return counts


def test_a_suite_is_one_commit_and_comes_back_as_a_folder_of_sets(hub, sets, new_reader, tmp_path):
    folders = [sets("text"), sets("audio")]
    assert not publish(folders, REPO, dry_run=True).uploaded and not hub.requests
    assert publish(folders, REPO, description="Two media.").tag == "v1.0.0"
    files = hub.repos[REPO].files("v1.0.0")
    assert whole_version(files) == "1.0.0" and len(hub.seen("POST", "/commit/")) == 1
    new_reader()
    published = download(out := tmp_path / "copy")
    assert published.is_suite and published.revision == "v1.0.0"
    assert {path.name for path in out.iterdir()} == {"audio-1.0.0", "text-1.0.0", "suite.json", "README.md"}
    assert all((out / name).read_bytes() == files[name] for name in ("suite.json", "README.md"))
    assert json.loads(files["suite.json"])["description"] == "Two media."
    assert all(rendered(out / folder.name) == rendered(folder) for folder in folders)
    assert hayrick.open(REPO).names == ["text", "audio"]
    assert publish([out / folder.name for folder in folders], "owner/mirror").uploaded
    assert whole_version(hub.repos["owner/mirror"].files()) == "1.0.0"
    hub.shutdown(), hub.server_close()
    assert download(tmp_path / "offline").revision == "v1.0.0"


def test_a_suites_tag_never_moves(hub, sets, make_set, monkeypatch, tmp_path):
    folders = [sets("text"), make_set()]
    publish(folders, REPO)
    tags, hub.requests = dict(hub.repos[REPO].tags), []
    monkeypatch.setattr("hayrick.hub.release.datetime", SimpleNamespace(now=lambda _: datetime(2099, 1, 1)))
    assert not publish(folders[::-1], REPO).uploaded
    for others, keys in ((folders[:1], {}), (folders, {"description": "New words."})):
        with pytest.raises(HayrickError, match="never moves: give a higher --suite-version"):
            publish(others, REPO, **keys)
    assert hub.repos[REPO].tags == tags and not hub.seen("POST", "commit|tag|lfs")

    download(tmp_path / "copy")
    publish(folders[:1], REPO, version="v1.1.0")
    assert [whole_version(hub.repos[REPO].files(tag)) for tag in ("v1.0.0", "main")] == ["1.0.0", "1.1.0"]
    with pytest.raises(HayrickError, match="holds another suite"):
        download(tmp_path / "copy")


def test_what_cannot_be_a_suite_is_refused(hub, cli, sets, make_set):
    text, first, second = sets("text"), make_set(), make_set(version="2.0.0")
    for folders, keys, message in [
        ([text, second], {}, "--suite-version"),
        ([text], {"version": "1.0"}, "three numbers"),
        ([first, second], {"version": "1.0.0"}, "each named 'hay'"),
        ([], {}, "at least one"),
    ]:
        with pytest.raises(HayrickError, match=message):
            publish(folders, REPO, **keys)
    assert not hub.requests
    cli("publish", text, "--repo", "owner/text")
    with pytest.raises(HayrickError, match="holds the set 'text'"):
        publish([text], "owner/text", version="2.0.0")
    publish([text], REPO)
    with pytest.raises(HayrickError, match="holds a suite of 'text'"):
        publish([second], REPO)
    assert "holds a suite" in cli("publish", second, "--repo", REPO).err


def test_a_restricted_set_of_a_suite_is_withheld_and_rebuilt(hub, sets, make_set, new_reader, tmp_path):
    (tmp_path / "hay.txt").write_text("Nobody may copy this sentence. " * 100)
    closed = make_set(license=None)
    assert publish([sets("text"), closed], REPO).withheld == ["hay"]
    files = hub.repos[REPO].files()
    assert {name.split("/")[1] for name in files if name.startswith("hay-") and ".parquet" in name} == {
        "cases",
        "needles",
    }
    assert not any(b"Nobody may" in data for data in files.values())
    new_reader()
    with pytest.raises(HayrickError, match=r"did you mean 'hay\.txt'"):
        download(tmp_path / "copy", Wanted(Selection(), {"hay.tx": tmp_path / "hay.txt"}))
    download(tmp_path / "copy", Wanted(Selection(), {"hay.txt": tmp_path / "hay.txt"}))
    assert rendered(tmp_path / "copy" / closed.name) == rendered(closed)


@pytest.mark.parametrize("in_cache", [True, False])
def test_only_what_is_wanted_is_fetched_and_each_file_is_hashed_once(
    hub, sets, film_in_shards, new_reader, hashed, tmp_path, in_cache
):
    publish([film_in_shards, sets("text")], REPO)
    new_reader()
    out, short = None if in_cache else tmp_path / "copy", Wanted(Selection(max_length=4), {})

    def fetch_and_read(wanted):
        hashed.clear(), hub.requests.clear()
        film = find_published(REPO, None).sets[0]
        expected = film.bytes_to_fetch(wanted)
        if out:  # the estimate reads the cache's copies, and a download those in `out`
            hashed.clear()
            film = find_published(REPO, None).sets[0]
        stored = film.download(out, wanted, Workers())
        for case in wanted.selection.cases(stored):
            assert renderer_of(stored).openai_parts(case) and renderer_of(stored).estimated_bytes(case)
        names = [path.split("/", 6)[-1] for path in hub.seen("GET", "resolve")]
        sizes = [len(hub.repos[REPO].files()[name]) for name in names if not name.endswith(".json")]
        assert sum(sizes) == expected and set(hashed.values()) == {1}
        assert not hub.seen("GET", "text-1.0.0/(?!manifest)")
        return len(hub.seen("GET", "haystack/")), len(hashed)

    shards, files = fetch_and_read(short)
    assert shards == 2
    assert fetch_and_read(short) == (0, files) and not hub.seen("HEAD", "")
    assert fetch_and_read(ALL) == (2, files + 2)
    assert fetch_and_read(short) == (0, files if in_cache else files + 2)
    assert fetch_and_read(ALL) == (0, files + 2)


def test_a_set_that_fails_its_digest_is_refused_every_time(hub, sets, new_reader):
    publish([sets("text")], REPO)
    files = hub.repos[REPO].files()
    manifest = json.loads(files["text-1.0.0/manifest.json"])
    manifest["source"]["sha256"] = "0" * 64
    files["text-1.0.0/manifest.json"] = manifest_text(manifest).encode()
    new_reader()
    for _ in range(2):
        with pytest.raises(HayrickError, match="the digest is not"):
            find_published(REPO, None).sets[0].download(None, ALL, Workers())


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda suite: suite["sets"][0].update(name="../text"), "outside"),
        (lambda suite: suite["sets"][0].update(version="1.0.0/../.."), "outside"),
        (lambda suite: suite["sets"][0].update(digest="0"), "is not the set"),
        (lambda suite: suite.update(format_version=2), "upgrade"),
        (lambda suite: suite.update(sets="text"), "damaged"),
    ],
)
def test_a_downloaded_suite_file_is_not_trusted(hub, sets, new_reader, tmp_path, edit, message):
    publish([sets("text")], REPO)
    files = hub.repos[REPO].files()
    edit(suite := json.loads(files["suite.json"]))
    files["suite.json"] = json.dumps(suite).encode()
    new_reader()
    with pytest.raises(HayrickError, match=message):
        download(tmp_path / "in" / "copy")
    assert not (tmp_path / "in").exists()


def test_a_suites_card_does_not_replace_the_users_readme(hub, sets, tmp_path):
    publish([sets("text")], REPO)
    (tmp_path / "README.md").write_text("Mine.")
    with pytest.raises(HayrickError, match="in the way"):
        download(tmp_path)
    assert (tmp_path / "README.md").read_text() == "Mine."
