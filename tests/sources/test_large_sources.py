"""The paper's sources, in their real layouts, served over loopback."""

import io
import shutil
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from helpers import build, make_film, make_speech, write_recipe
from loopback_hub import Refusal, sha256
from loopback_sources import contents, serve_pinned, serve_repo, source_of, voxpopuli_shard

from hayrick import HayrickError, bundled
from hayrick.sources.catalog import find_pin

FILMS = [b"the first film" * 100, b"the second film"]


@pytest.fixture
def voxpopuli(hub, samples):
    """Three shards of 20 s in each language and split. Gives their sound."""
    speech = soundfile.read(next((samples / "speech" / "voxpopuli").glob("*01.mp3")), dtype="int16")[0]
    names = [
        f"{part}-0000{n}-of-00003.parquet" for part in ("en/train", "fr/train", "en/test") for n in range(3)
    ]
    sounds = {name: speech[n * 160_000 :][:320_000] for n, name in enumerate(names)}
    files = {name: voxpopuli_shard(np.split(sound, 4), 2) for name, sound in sounds.items()}
    serve_pinned(hub, "voxpopuli", files)
    return sounds


def speech_set(folder, lengths, source="voxpopuli", supplied=None, **keys):
    return build(write_recipe(folder, source, lengths, [100], modality="audio", **keys), supplied=supplied)


def haystack_of(case):
    return np.concatenate(list(case.samples()))[: case.needles[0].position]


def test_only_the_shards_that_the_recipe_needs_are_fetched(hub, voxpopuli, tmp_path):
    short = speech_set(tmp_path, [15], languages=["en", "fr"])
    assert len(hub.seen("GET", "parquet")) == 1
    assert not short.manifest["source"]["restricted"] and short.manifest["haystack"]["repeats"] <= 1
    longer = speech_set(tmp_path, [15, 50], languages=["en", "fr"], version="1.1.0")
    first, second = longer.cases()
    assert len(hub.seen("GET", "parquet")) == 3 and first.id == next(short.cases()).id
    order = ["en/train-00000", "fr/train-00000", "en/train-00001"]
    expected = np.concatenate([voxpopuli[f"{name}-of-00003.parquet"] for name in order])
    assert np.array_equal(haystack_of(second), expected[: second.needles[0].position])


def test_the_split_and_languages_are_checked(hub, voxpopuli, tmp_path):
    (case,) = speech_set(tmp_path, [10], split="test").cases()
    assert np.array_equal(haystack_of(case)[:1000], voxpopuli["en/test-00000-of-00003.parquet"][:1000])
    with pytest.raises(HayrickError, match="no language 'xx'"):
        speech_set(tmp_path / "a", [10], languages="XX")
    with pytest.raises(HayrickError, match="no split 'tset' of en: did you mean 'test'"):
        speech_set(tmp_path / "b", [10], split="tset")


def test_a_damaged_row_is_named(tmp_path):
    table = pa.Table.from_pylist([{"audio": {"bytes": b"not sound", "path": "a.wav"}}])
    pq.write_table(table, tmp_path / "bad.parquet")
    with pytest.raises(HayrickError, match=r"bad\.parquet: row 0 is damaged"):
        speech_set(tmp_path, [10], "bad.parquet")


def test_a_tar_of_recordings_is_the_same_as_their_folder(tmp_path, samples):
    recording = samples / "speech" / "voxpopuli" / "voxpopuli-en-000.ogg"
    for name in ("en/2020/20200527-0900-PLENARY_en.ogg", "fr/2020/20200527-0900-PLENARY_fr.ogg"):
        (tmp_path / "raw" / name).parent.mkdir(parents=True)
        shutil.copyfile(recording, tmp_path / "raw" / name)
    with tarfile.open(tmp_path / "all.tar", "w") as tar:
        tar.add(tmp_path / "raw", ".")
        tar.add(recording, "../escaped_en.ogg")
        cut = tar.offset
    built = [
        speech_set(tmp_path / f"from-{name}", [200], supplied=tmp_path / name, languages=["en"])
        for name in ("raw", "all.tar")
    ]
    assert built[0].digest == built[1].digest and built[0].manifest["haystack"]["source_length"] < 70
    for size in (cut, cut - 5000):
        (tmp_path / "cut.tar").write_bytes((tmp_path / "all.tar").read_bytes()[:size])
        with pytest.raises(HayrickError, match=r"cut\.tar is damaged or cut short"):
            speech_set(tmp_path, [10], "cut.tar")


@pytest.mark.parametrize(
    ("field", "value"), [("flag_bits", 1), ("compress_type", 9)], ids=["locked", "Deflate64"]
)
def test_a_zip_that_cannot_be_unpacked_is_named(tmp_path, field, value):
    with zipfile.ZipFile(tmp_path / "books.zip", "w") as archive:
        archive.writestr("a.txt", "Hay.")
        setattr(archive.getinfo("a.txt"), field, value)
    with pytest.raises(HayrickError, match=r"books\.zip is locked .* unpack it"):
        source_of(write_recipe(tmp_path, "books.zip", [200]))


@pytest.fixture
def films(hub, tmp_path, monkeypatch):
    """A recipe on a source of two films at URLs: one pinned, and one in a zip with no hash yet."""
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("b.mkv", FILMS[1])
    files = {"a.mp4": FILMS[0], "b.zip": zipped.getvalue()}
    url = serve_repo(hub, "studio/films", files)
    monkeypatch.setattr(bundled, "SOURCE_PINS", tmp_path)
    (tmp_path / "films.toml").write_text(
        'modality = "video"\ncredit = "A studio"\nurl = "https://example.org"\nlicense = "cc-by-3.0"\n'
        f'[[downloads]]\nurl = "{url}a.mp4"\nsha256 = "{sha256(files["a.mp4"])}"\n[[downloads]]\nurl = "{url}b.zip"\n'
    )
    return write_recipe(tmp_path / "recipes", "films", [8], modality="video")


def test_a_download_that_stops_half_way_is_an_error_and_a_rerun_goes_on(hub, films, empty_cache):
    def forbid_the_rest(method, path):
        if not hub.cut_once:
            raise Refusal(403)

    hub.cut_once, hub.before = {"a.mp4"}, forbid_the_rest
    with pytest.raises(HayrickError, match=r"cannot download .*a\.mp4 \(HTTP 403"):
        source_of(films)
    (partial,) = empty_cache.rglob(".partial")
    whole = hub.repos["studio/films"].files()["a.mp4"]
    assert partial.read_bytes() == whole[: len(whole) // 2]
    # Only a download that resumes can get past a first half that is now wrong.
    hub.repos["studio/films"].files()["a.mp4"] = bytes(100) + whole[100:]
    hub.before = lambda *_: None
    assert contents(source_of(films)) == FILMS


def test_a_file_with_no_hash_is_locked_on_first_fetch(hub, films, empty_cache):
    source_of(films)
    next(empty_cache.rglob("b.zip")).write_bytes(b"damaged")
    assert contents(source_of(films)) == FILMS
    for name, message in (("b.zip", "locked"), ("a.mp4", "pinned")):
        next(empty_cache.rglob(name)).unlink()
        hub.repos["studio/films"].files()[name] += b"changed"
        with pytest.raises(HayrickError, match=f"{name} does not match .*{message}"):
            source_of(films)


def test_the_open_books_match_their_pins(samples, tmp_path):
    books = [samples / "text" / name for name in ("moby-dick.txt", "war-and-peace.txt")]
    assert [file.sha256 for file in find_pin("open-books").remote_files] == [
        sha256(b.read_bytes()) for b in books
    ]
    for book in books:
        shutil.copy(book, tmp_path)
    built = build(write_recipe(tmp_path / "recipe", "open-books", [500]), supplied=tmp_path)
    assert built.manifest["source"]["license"] == "public-domain"


def test_a_dry_run_gives_sizes_and_what_is_missing_and_does_nothing(hub, cli, tmp_path, empty_cache):
    result = cli("build", "gemini-1.5/alphago", "open", "--dry-run", "--out", tmp_path / "out")
    assert (
        "600 video cases" in result.out
        and "--source alphago=PATH" in result.out
        and "GB to download" in result.out
    )
    assert not hub.requests and not (tmp_path / "out").exists() and not empty_cache.exists()
    film = make_film(tmp_path / "film.mp4", 10)
    assert (
        "nothing to download"
        in cli("build", "gemini-1.5/alphago", "--dry-run", "--source", f"alphago={film}").out
    )


def test_a_missing_film_leaves_the_other_sets_to_build(tmp_path, cli):
    write_recipe(tmp_path, "alphago", [8], modality="video", name="film")
    write_recipe(tmp_path, make_speech(tmp_path / "a.flac", 5), [10], modality="audio", name="speech")
    result = cli("build", tmp_path, "--out", tmp_path / "out")
    assert (
        result.status == 1 and "Not built: film-1.0.0" in result.out and "--source alphago=PATH" in result.err
    )
    assert cli("verify", tmp_path / "out" / "speech-1.0.0").status == 0
