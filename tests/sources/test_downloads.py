"""Pinned files from hosts that refuse, limit and drop, or from the user's own folder."""

import io
import shutil
import zipfile
from email.utils import formatdate

import pytest
from helpers import write_recipe
from huggingface_hub import constants, get_session
from loopback_hub import WRITE_TOKEN, Hub, Refusal, Repo, sha256
from loopback_sources import contents, source_of

from hayrick import HayrickError, bundled
from hayrick._util.hashing import hash_data
from hayrick._util.workers import silent
from hayrick.builder.recipe_file import load_recipe
from hayrick.hub.snapshot import Snapshot
from hayrick.sources.catalog import find_pin
from hayrick.sources.remote import RemoteFile

DATA = bytes(range(256)) * 4000


def serve(server, name, files):
    server.repos[f"host/{name}"] = repo = Repo()
    repo.commit(files)
    return f"{server.url}/datasets/host/{name}/resolve/main/"


@pytest.fixture
def host(hub):
    """A server that is not the Hub. It refuses all that it holds under the name `origin`."""

    def refuse(method, path):
        if "/origin/" in path:
            raise Refusal(403)

    with Hub() as server:
        server.before = refuse
        yield server


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    return waits


@pytest.fixture
def pin(tmp_path, monkeypatch):
    monkeypatch.setattr(bundled, "SOURCE_PINS", tmp_path)

    def write(modality, downloads):
        head = f'modality = "{modality}"\ncredit = "Us"\nurl = "https://example.org"\nlicense = "cc0-1.0"\n'
        (tmp_path / "pinned.toml").write_text(head + "".join(f"[[downloads]]\n{d}\n" for d in downloads))

    return write


@pytest.fixture
def films(host, pin, tmp_path):
    """A recipe on a source laid out as the open films are, and its files."""
    files = {"z.mov": b"the first film", "a.mkv": b"the second film"}
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("a.mkv", files["a.mkv"])
    files["a.zip"] = zipped.getvalue()
    origin, mirror = serve(host, "origin", files), serve(host, "mirror", files)
    stale = serve(host, "stale", {"z.mov": b"another film"})
    pin(
        "video",
        [
            f'url = "{origin}z.mov"\nsha256 = "{sha256(files["z.mov"])}"\n'
            f'mirrors = ["{stale}z.mov", "{mirror}z.mov"]',
            f'url = "{origin}a.zip"\nsha256 = "{sha256(files["a.zip"])}"\n'
            f'unpacked = {{url = "{mirror}a.mkv", sha256 = "{sha256(files["a.mkv"])}"}}',
        ],
    )
    return write_recipe(tmp_path / "recipes", "pinned", [5], 1, modality="video"), files


def test_mirrors_give_the_same_files_and_get_no_token(host, films, tmp_path, monkeypatch):
    recipe, files = films
    expected = [files["z.mov"], files["a.mkv"]]
    assert contents(source_of(recipe)) == expected
    host.requests.clear()
    assert contents(source_of(recipe)) == expected and not host.requests
    host.before = lambda *_: None
    monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / "other-cache"))
    assert contents(source_of(recipe)) == expected and not host.seen("GET", "mirror")
    assert host.tokens == {""}


def test_when_every_host_refuses_the_advice_is_not_about_the_hub(host, films):
    del host.repos["host/mirror"]
    with pytest.raises(HayrickError, match=r"403.*refuses this network.*404.*--source pinned=PATH") as raised:
        source_of(films[0])
    assert "hf auth" not in str(raised.value) and len(host.requests) == 3


def test_the_token_goes_to_the_hub_but_not_where_it_redirects(hub, host, empty_cache):
    elsewhere = serve(host, "cdn", {"a": DATA})

    def redirect(method, path):
        raise Refusal(302, headers={"Location": f"{elsewhere}a"})

    hub.before = redirect
    RemoteFile(f"{hub.url}/a", sha256(DATA), on_hub=True).fetch(empty_cache, silent)
    assert (hub.tokens, host.tokens) == ({WRITE_TOKEN}, {""})


def test_the_open_films_pin_agrees_with_itself():
    films = find_pin("open-films")
    assert films.content_sha256 == hash_data([hashes[-1] for hashes in films.file_hashes])
    assert all(file.sha256 and (file.mirrors or file.unpacked) for file in films.remote_files)


def test_a_download_goes_on_while_it_advances(hub, empty_cache, waits):
    url = serve(hub, "files", {"a": DATA})
    hub.drop_after = len(DATA) // 12

    def busy_between_drops(method, path):
        if len(hub.requests) % 2:
            raise Refusal(503)

    hub.before = busy_between_drops
    assert RemoteFile(f"{url}a", sha256(DATA)).fetch(empty_cache, silent).path.read_bytes() == DATA
    hub.before = lambda *_: None
    assert Snapshot("host/files", hub.repos["host/files"].resolve("main")).fetch("a").read_bytes() == DATA


def test_the_hubs_client_keeps_its_own_settings(hub, empty_cache):
    serve(hub, "files", {"a": DATA})
    Snapshot("host/files", hub.repos["host/files"].resolve("main")).fetch("a")
    assert get_session().timeout.read is None and constants.DOWNLOAD_CHUNK_SIZE >= 10**6


@pytest.mark.parametrize("drop_after", [0, 1000])
def test_a_download_that_gets_no_further_stops(hub, empty_cache, drop_after):
    hub.drop_after = drop_after

    def start_again(method, path):
        raise Refusal(200, body=DATA)

    hub.before = start_again
    with pytest.raises(HayrickError, match="run the same command again"):
        RemoteFile(f"{hub.url}/resolve/a", sha256(DATA)).fetch(empty_cache, silent)
    assert len(hub.requests) <= 7


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, {"RateLimit": '"resolvers";r=0;t=300'}, 301),
        (429, {"RateLimit": '"api";r=9;t=5, "pages";r=0;t=40', "Retry-After": 2}, 41),
        (429, {"RateLimit": '"api";r=9;t=200'}, 0.01),
        (503, {"RateLimit": '"api";r=0;t=200'}, 0.01),
        (503, {"Retry-After": formatdate(1e9 + 90, usegmt=True)}, 90),
        (429, {"Retry-After": "Mon, 01 Jan 99999 00:00:00 GMT"}, 0.01),
        (429, {"RateLimit": '"api";r=0;t=86400'}, None),
    ],
)
def test_a_limit_is_waited_out_as_told(hub, empty_cache, waits, monkeypatch, status, headers, wait):
    monkeypatch.setattr("time.time", lambda: 1e9)
    file = RemoteFile(serve(hub, "files", {"a": DATA}) + "a", sha256(DATA), on_hub=True)

    def limit(method, path):
        if len(hub.requests) == 1:
            raise Refusal(status, headers=headers)

    hub.before = limit
    if wait is None:
        with pytest.raises(HayrickError, match="a wait of 1,440 min"):
            file.fetch(empty_cache, silent)
    else:
        file.fetch(empty_cache, silent)
    assert waits == ([wait] if wait else [])


@pytest.mark.parametrize("modality", ["text", "video", "audio"])
def test_pinned_files_are_known_under_any_names(hub, pin, tmp_path, said, modality):
    suffix, length = {"text": (".txt", 200), "video": (".mp4", 5), "audio": (".flac", 8)}[modality]
    (mine := tmp_path / "mine").mkdir()
    paths = [mine / f"{name}{suffix}" for name in ("z", "a", "extra")]
    for path in paths:
        path.write_text(path.stem)
    extra = paths.pop().rename(tmp_path / f"extra{suffix}")
    files = {f"{number}{suffix}": path.read_bytes() for number, path in enumerate(paths)}
    url = serve(hub, "files", files)
    pin(modality, [f'url = "{url}{name}"\nsha256 = "{sha256(data)}"' for name, data in files.items()])
    recipe = write_recipe(tmp_path / "recipes", "pinned", [length], 1, modality=modality)
    fetched = source_of(recipe)

    def is_pinned(path):
        source = source_of(recipe, path)
        return not source.supplied and source.fingerprint == fetched.fingerprint

    paths[0].rename(mine / "z.download")
    assert is_pinned(mine)
    (mine / "z.download").rename(paths[0])
    assert is_pinned(tmp_path / shutil.make_archive(tmp_path / "mine", "zip", mine))
    shutil.move(extra, mine)
    assert source_of(recipe, mine).supplied
    assert f"also others, such as {extra.name}" in said()


@pytest.mark.parametrize("held", [["a.zip"], ["a.mkv"], ["a.zip", "a.mkv"]])
def test_a_pinned_film_is_known_zipped_or_not(films, tmp_path, held):
    recipe, files = films
    (tmp_path / "mine").mkdir()
    for name in ["z.mov", *held]:
        (tmp_path / "mine" / name).write_bytes(files[name])
    source = source_of(recipe, tmp_path / "mine")
    assert contents(source) == [files["z.mov"], files["a.mkv"]]
    assert source.terms(load_recipe(recipe), source.fingerprint).license == "cc0-1.0"
