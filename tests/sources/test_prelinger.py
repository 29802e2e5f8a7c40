"""Films from a catalogue of hundreds, in a bucket that has no revisions."""

import hashlib
import json

import pytest
from helpers import build, write_recipe, write_scene_recipe
from loopback_hub import Hub
from loopback_sources import BUCKET, film_row, film_trailer, serve_catalogue
from media.video.films import HEIGHT, WIDTH, number_of, numbered_film

from hayrick import HayrickError
from hayrick._util.workers import Workers
from hayrick.builder.suites import find_recipes
from hayrick.media import MEDIA
from hayrick.sources.source import find_source
from hayrick.store.reader import StoredSet

NAMES = [f"reel{number}" for number in range(300)]
ORDER = sorted(NAMES, key=lambda name: hashlib.sha256(json.dumps([name]).encode()).hexdigest())
KEYS = {"modality": "video", "frame_size": [WIDTH, HEIGHT]}


@pytest.fixture(scope="module")
def reels(tmp_path_factory):
    """Three films of 4 s, whose pictures are numbered from 0, 100 and 200."""
    folder = tmp_path_factory.mktemp("reels")
    return [numbered_film(folder / f"{n}.mp4", 4, 1, first=100 * n).read_bytes() for n in range(3)]


@pytest.fixture
def bucket(hub, reels):
    serve_catalogue(hub, map(film_row, NAMES))
    hub.buckets[BUCKET] = {f"{name}.mp4": reels[n % 3] + film_trailer(name) for n, name in enumerate(ORDER)}
    return hub.buckets[BUCKET]


def film_set(folder, lengths, **keys):
    return build(write_recipe(folder, "prelinger", lengths, [0], **KEYS, **keys))


def fetched(hub):
    return [path.rpartition("/")[2].removesuffix(".mp4") for path in hub.seen("GET", "/buckets/")]


def ids(built):
    return [case.id for case in built.cases()]


def test_films_come_in_order_until_there_are_enough_and_are_credited(hub, bucket, tmp_path):
    changes = {
        ORDER[0]: {"title": "<b>Duck</b> &\n[cover](x)"},
        ORDER[1]: {"licenseurl": "http://creativecommons.org/licenses/by-nc/4.0/?publicdomain"},
        ORDER[2]: {"date": "2009-05-06T10:00:00Z"},
        ORDER[3]: {"licenseurl": None},
    }
    serve_catalogue(hub, [film_row(name, **changes.get(name, {})) for name in reversed(NAMES)])
    built = film_set(tmp_path, [9])
    taken = [ORDER[0], ORDER[2], ORDER[4]]
    assert fetched(hub) == taken and not hub.seen("GET", "embeddings")
    stored, source = StoredSet(built.path), built.manifest["source"]
    assert [number_of(stored.row_at(frame).data) for frame in range(0, stored.size, 4)] == [0, 200, 100]
    assert [(film["identifier"], film["date"], film["start"]) for film in source["films"]] == list(
        zip(taken, ["1951", None, "1951"], [0, 4, 8], strict=True)
    )
    assert source["films"][1]["sha256"] == hashlib.sha256(bucket[f"{ORDER[2]}.mp4"]).hexdigest()
    assert source["license"] == "public-domain" and not source["restricted"]
    card = (built.path / "README.md").read_text()
    assert f"The story of {ORDER[2]} (undated), <https://archive.org/details/{ORDER[2]}>" in card
    assert r"&lt;b&gt;Duck&lt;/b&gt; &amp; \[cover\](x) (1951)" in card


def test_an_id_follows_the_films_that_its_case_shows_and_no_others(bucket, reels, tmp_path, monkeypatch):
    short, full = film_set(tmp_path / "short", [4]), film_set(tmp_path / "full", [4, 5])
    assert ids(short) == ids(full)[:1]
    bucket[f"{ORDER[1]}.mp4"] = reels[2]
    monkeypatch.setenv("HAYRICK_CACHE", str(tmp_path / "another-user"))
    other = film_set(tmp_path / "other", [4, 5])
    assert ids(other)[0] == ids(full)[0] and ids(other)[1] != ids(full)[1] and other.digest != full.digest


def test_with_sound_a_film_starts_at_a_sample_and_more_films_change_no_id(bucket, tmp_path):
    keys = {"modality": "audiovisual", "frame_size": [320, 180]}
    short, full = (
        build(write_recipe(tmp_path / name, "prelinger", lengths, [100], **keys))
        for name, lengths in [("short", [8]), ("full", [8, 9])]
    )
    assert [film["start"] for film in full.manifest["source"]["films"]] == [0, 64_000, 128_000]
    assert ids(short) == ids(full)[:1]


def test_a_film_that_changes_after_its_first_fetch_is_an_error(bucket, reels, tmp_path, empty_cache):
    film_set(tmp_path, [4])
    next(empty_cache.rglob(f"{ORDER[0]}.mp4")).unlink()
    bucket[f"{ORDER[0]}.mp4"] = reels[2]
    with pytest.raises(HayrickError, match=f"film '{ORDER[0]}'.* locked: it has changed"):
        film_set(tmp_path / "again", [4])


@pytest.mark.parametrize(("content", "cause"), [(None, "HTTP 404"), (b"<html>", "is damaged")])
def test_a_dead_or_damaged_film_stops_the_build_until_the_recipe_skips_it(bucket, tmp_path, content, cause):
    bucket[f"{ORDER[1]}.mp4"] = content
    with pytest.raises(HayrickError, match=f"film '{ORDER[1]}'.*{cause}.*`skip"):
        film_set(tmp_path, [5])
    assert not list(tmp_path.glob("out/[!.]*"))
    films = film_set(tmp_path, [5], skip=[ORDER[1]]).manifest["source"]["films"]
    assert [film["identifier"] for film in films] == [ORDER[0], ORDER[2]]


def test_a_mistaken_skip_is_refused(bucket, tmp_path):
    with pytest.raises(HayrickError, match="'skip' names 'reel-1', which is no film"):
        film_set(tmp_path, [5], skip="reel-1")
    with pytest.raises(HayrickError, match="'open-films' has none"):
        build(write_recipe(tmp_path, "open-films", [5], skip="reel1", **KEYS))


def test_the_catalogue_cannot_point_at_a_local_file_or_another_host(hub, reels, tmp_path):
    (local := tmp_path / "private.mp4").write_bytes(reels[0])
    with Hub() as other:
        disguised = other.url.replace("http://", "https://huggingface.co@")
        for address in (local.as_uri(), str(local), f"{other.url}/a.mp4", f"{disguised}/a.mp4"):
            serve_catalogue(hub, [film_row("reel", video_url=address)])
            with pytest.raises(HayrickError, match="fetched only over HTTPS"):
                film_set(tmp_path, [4])
        assert not other.requests


def test_the_catalogue_names_no_file_and_its_addresses_get_no_token(hub, reels, tmp_path, empty_cache):
    address = f"https://huggingface.co/buckets/{BUCKET}/resolve/..%2F..%2F..%2Fescaped.zip"
    serve_catalogue(hub, [film_row("../../../escaped>", video_url=address)])
    hub.buckets[BUCKET] = {"../../../escaped.zip": reels[0]}
    hub.before = lambda method, path: "/buckets/" in path or hub.tokens.clear()
    (film,) = film_set(tmp_path, [4]).manifest["source"]["films"]
    assert [path.parents[1] for path in tmp_path.rglob("*escaped*")] == [empty_cache / "downloads"]
    assert film["url"].endswith("/details/..%2F..%2F..%2Fescaped%3E") and hub.tokens == {""}


@pytest.mark.parametrize(("longest", "frames"), [(4, 12), (13, 18)])
def test_scenes_take_two_hours_or_a_quarter_more_than_the_longest(
    hub, tmp_path, empty_cache, longest, frames
):
    film = numbered_film(tmp_path / "half-hour.mp4", 30, "1/60").read_bytes()
    serve_catalogue(hub, map(film_row, NAMES))
    hub.buckets[BUCKET] = {f"{name}.mp4": film for name in NAMES}
    (recipe,) = find_recipes([str(write_scene_recipe(tmp_path, "prelinger", [longest], fps="1/600", **KEYS))])
    source = find_source(recipe, MEDIA["video"].source_kind, None, empty_cache, Workers())
    assert MEDIA["video"].prepare(recipe, source, empty_cache, Workers()).size == frames
    assert fetched(hub) == ORDER[: frames // 3]
