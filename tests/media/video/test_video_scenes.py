import io
import json
import os
import tarfile
import zipfile
from base64 import b64decode
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import build, read_jsonl, write_scene_recipe
from media.video.films import H264, grey, number_of, numbered_film
from PIL import Image

import hayrick
from hayrick._util.hashing import KeyedRng
from hayrick.builder.suites import find_recipes
from hayrick.media.video import caption, render
from hayrick.media.video.check import VideoChecker
from hayrick.media.video.place import VideoPlacer
from hayrick.spec import LayoutRequest
from hayrick.store.reader import StoredSet
from hayrick.tasks import scene

# At one frame in 30 seconds, two hours are 240 frames.
KEYS = {"modality": "video", "frame_size": [432, 216], "fps": "1/30", "license": "cc0-1.0"}
(CORE,) = find_recipes(["core/video"])


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """An AVI is sampled by one run of ffmpeg, where an MP4 of this duration takes dozens."""
    return numbered_film(tmp_path_factory.mktemp("film") / "film.avi", 260, "1/30", *H264, "-bf", 0)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory, film):
    return write_scene_recipe(tmp_path_factory.mktemp("scenes"), film, [104, 200], **KEYS)


@pytest.fixture(scope="module")
def built(recipe):
    return build(recipe)


@pytest.fixture(scope="module")
def shortest_frames(built):
    """Of each case that the exports below take."""
    return {case.id: jpegs(case) for case in built.cases(max_length=104)}


def first_cases(built):
    return [next(group) for _, group in groupby(built.cases(), key=lambda case: case.context)]


def jpegs(case):
    return [jpeg for _, jpeg in case.frames()]


def bar_code(jpeg):
    """The film is narrower than the frame."""
    picture, narrowed = Image.open(io.BytesIO(jpeg)), io.BytesIO()
    picture.crop((54, 0, 378, 216)).save(narrowed, "BMP")
    return number_of(narrowed.getvalue())


def test_video_has_the_scenes_of_text(built, scenes):
    def told(cases):
        return [
            (case.scene, case.question, case.answers, [(each.text, each.role) for each in case.needles])
            for case in cases
        ]

    assert told(built.cases()) == told(hayrick.open(scenes).cases())


@pytest.mark.parametrize("name", ["core/video", "starter/scenes-footage"])
def test_bundled_recipes_have_the_seed_and_settings_of_core_text(name):
    video, text = find_recipes([name, "core/text"])
    assert (video.seed, video.grids[0].settings) == (text.seed, text.grids[0].settings)


def test_contexts_are_unbroken_stretches_with_a_small_caption_for_each_statement(built):
    stored, starts = StoredSet(built.path), set()
    for case in first_cases(built):
        frames = jpegs(case)
        numbers = list(map(bar_code, frames))
        assert numbers == list(range(numbers[0], numbers[0] + case.length))
        starts.add(numbers[0])
        plain = [stored.row_at(number).data for number in numbers]
        changed = [position for position, jpeg in enumerate(frames) if jpeg != plain[position]]
        assert changed == [needle.position for needle in case.needles] and len(changed) == 99
        for position in changed[::20]:
            rows, columns = np.nonzero(np.abs(grey(frames[position]) - grey(plain[position])) > 60)
            assert (np.ptp(rows) + 1) * (np.ptp(columns) + 1) <= 432 * 216 / 10
    assert len(starts) == 4


def test_only_the_last_part_differs_between_a_contexts_cases(built):
    cases = list(built.cases())[:12]
    contents = [case.messages()[0]["content"] for case in cases]
    assert all(content[:-1] == contents[0][:-1] for content in contents)
    assert all(
        content[-1]["text"].endswith(case.question) for content, case in zip(contents, cases, strict=True)
    )


def test_the_set_stores_each_word_once_and_no_footage(built):
    rows = pq.read_table(built.path / "needles").to_pylist()
    words = {word for case in first_cases(built) for needle in case.needles for word in needle.text.split()}
    assert sorted(row["text"] for row in rows) == sorted(["", *words])
    assert not grey(next(row["data"] for row in rows if not row["text"])).any()


def test_the_digest_does_not_depend_on_how_a_font_is_drawn(tmp_path, recipe, built, monkeypatch):
    usual = caption.typeface
    monkeypatch.setattr(caption, "typeface", lambda font, text, size: usual(font, text, size - 1))
    monkeypatch.setattr(caption, "_drawn_word", caption._drawn_word.__wrapped__)
    other = build(recipe, tmp_path)
    assert other.digest == built.digest and jpegs(next(other.cases())) != jpegs(next(built.cases()))


def test_a_shorter_build_has_the_same_ids(tmp_path, recipe, built, cli):
    assert cli("build", recipe, "--max-length", 104, "--out", tmp_path).status == 0
    shorter = hayrick.open(tmp_path / "scenes-1.0.0-max-104")
    assert [case.id for case in shorter.cases()] == [case.id for case in built.cases(max_length=104)]


def starts_in(source_length, lengths):
    placer = VideoPlacer(source_length, CORE.options, font=None, pictures=None)
    statements = scene.write_scene(1, CORE.grids[0].settings, 0).statements[:1]
    requests = (
        LayoutRequest(statements, "", [""], length, KeyedRng(f"{length} {trial}"))
        for length in lengths
        for trial in range(30)
    )
    return [(request.length, placer.place(request).pieces[1].start) for request in requests]


def test_starts_differ_lie_in_their_windows_and_do_not_depend_on_the_sources_size():
    lengths = CORE.grids[0].lengths
    full = starts_in(40_960, lengths)
    assert len({start for _, start in full}) == 270
    assert all(start + length <= max(1.25 * length, 7200) for length, start in full)
    assert starts_in(500_000, lengths) == full and starts_in(7200, lengths[:6]) == full[:180]


@pytest.mark.parametrize(
    ("lengths", "grid", "keys", "message"),
    [
        ([210], {}, {}, r"has 260 frames .* first 263 frames .* `loop = true`"),
        ([99], {}, {}, "too small for the 99 statements"),
        ([200], {"scenes": 52}, {}, "each to start at its own place"),
        ([104], {}, {"frame_size": [320, 180]}, "raise frame_size"),
        ([200], {"lookup_keys": 60}, {}, r"caption of \d+ letters .* raise frame_size"),
        ([104], {}, {"loop": "yes"}, "true or false"),
        ([104], {"task": "count"}, {"loop": True}, "only for scenes"),
    ],
)
def test_what_cannot_be_built_is_refused(tmp_path, film, lengths, grid, keys, message):
    with pytest.raises(hayrick.HayrickError, match=message):
        build(write_scene_recipe(tmp_path, film, lengths, grid, **KEYS | keys))


def test_a_looped_demonstration_says_so_and_takes_two_word_names(tmp_path):
    film = numbered_film(tmp_path / "film.mp4", 7, 1, *H264)
    grid = {"scenes": 1, "lookup_keys": 30}
    looped = build(write_scene_recipe(tmp_path, film, [140], grid, modality="video", loop=True))
    assert " " in next(looped.cases()).needles[0].key
    assert looped.manifest["haystack"]["repeats"] == 20
    assert "repeats the source (7 frames) 20 times" in (looped.path / "README.md").read_text()


def with_statement(case, number, **changes):
    context = case.in_scene.context
    statements = list(context.statements)
    statements[number] = statements[number]._replace(**changes)
    return replace(
        case, in_scene=replace(case.in_scene, context=replace(context, statements=tuple(statements)))
    )


def with_caption(case, number, **changes):
    place = [place for place, piece in enumerate(case.pieces) if piece.kind == "needle"][number]
    changed = replace(case.pieces[place], **changes)
    return replace(case, pieces=(*case.pieces[:place], changed, *case.pieces[place + 1 :]))


def test_the_check_measures_each_caption(built):
    stored = StoredSet(built.path)
    case, check = next(stored.cases()), VideoChecker(stored)
    check(case)
    first, second = case.in_scene.context.statements[:2]
    moved = replace(case.needles[0] if case.needles else case.all_needles()[0], depth=100.5)
    wrong = {
        "the position of": with_statement(case, 1, position=second.position + 1),
        "the haystack before": with_statement(case, 1, haystack_before=second.haystack_before + 1),
        "does not show": with_caption(case, 0, text=first.text.replace(first.key, second.key)),
        "other footage": with_caption(case, 1, start=255 - case.pieces[1].start),
        "its context loops": replace(case, pieces=(case.pieces[0], replace(case.pieces[1], start=200))),
        "the length": replace(case, length=103),
        "is not as its context has it": replace(case, needles=(moved,)),
    }
    for message, damaged in wrong.items():
        with pytest.raises(hayrick.HayrickError, match=message):
            check(damaged)


def test_the_commands_that_read_a_set(built, cli):
    case = next(built.cases(task="nth"))
    assert cli("verify", built.path, "--deep", "--jobs", 1).status == 0
    assert "99 statements" in cli("info", built.path).out
    assert (
        f"frame {next(n.position for n in case.needles if n.role == 'target')} at"
        in cli("show", built.path, case.id).out
    )


@pytest.fixture
def renderings(monkeypatch):
    """The context of each pass over a case's frames."""
    passes, frames = [], render.frames
    monkeypatch.setattr(
        render, "frames", lambda stored, case: passes.append(case.context_id) or frames(stored, case)
    )
    return passes


def from_files(out):
    return {
        folder.name: [path.read_bytes() for path in sorted(folder.glob("frames/*"))]
        for folder in out.iterdir()
        if json.loads((folder / "case.json").read_text())["id"] == folder.name
    }


def from_parquet(out):
    return {row["id"]: row["frames"] for row in pq.read_table(out).to_pylist()}


def from_webdataset(out):
    found = {}
    for path in out.iterdir():
        with tarfile.open(path) as shard:
            for name in (name for name in shard.getnames() if name.endswith(".zip")):
                with zipfile.ZipFile(shard.extractfile(name)) as archive:
                    found[Path(name).stem] = list(map(archive.read, archive.namelist()))
    return found


def from_batch(out):
    return {
        line["custom_id"]: [
            b64decode(part["image_url"]["url"].split(",")[1])
            for part in line["body"]["messages"][0]["content"]
            if "image_url" in part
        ]
        for path in out.iterdir()
        for line in read_jsonl(path)
    }


READERS = {
    "files": from_files,
    "parquet": from_parquet,
    "webdataset": from_webdataset,
    "openai-batch": from_batch,
}


def export(cli, built, name, out):
    model = ["--model", "m"] if "batch" in name else []
    result = cli(
        "export", built.path, "--format", name, "--out", out, "--max-length", 104, "--jobs", 1, *model
    )
    assert result.status == 0, result.err


@pytest.mark.parametrize("name", READERS)
def test_an_export_renders_each_context_once(
    tmp_path, built, shortest_frames, cli, renderings, monkeypatch, name
):
    monkeypatch.setattr("hayrick.export.exporter.SHARD_CASES", 5)
    export(cli, built, name, tmp_path)
    assert len(renderings) == len(set(renderings)) == 2
    assert READERS[name](tmp_path) == shortest_frames


def test_a_batch_request_is_the_cases_message(tmp_path, built, cli):
    export(cli, built, "openai-batch", tmp_path)
    last = read_jsonl(next(tmp_path.iterdir()))[-1]
    assert last["body"]["messages"] == built.case(last["custom_id"]).messages()


def test_files_are_copied_where_they_cannot_be_linked(tmp_path, built, shortest_frames, cli, monkeypatch):
    def refuse(original, duplicate):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    export(cli, built, "files", tmp_path)
    assert from_files(tmp_path) == shortest_frames


def test_a_context_is_encoded_once_as_a_movie(tmp_path, built, cli, renderings):
    export(cli, built, "mp4", tmp_path)
    assert len(renderings) == len({path.read_bytes() for path in tmp_path.glob("*/video.mp4")}) == 2
    for case in built.cases(max_length=104):
        with case.as_file() as path:
            assert path.read_bytes() == (tmp_path / case.id / "video.mp4").read_bytes()
            path.write_bytes(b"a loader may do as it likes")
    assert len(renderings) == 4


def test_captions_are_drawn_once_for_a_contexts_cases(built, monkeypatch):
    drawn, encode = [], render.encode_frame
    monkeypatch.setattr(render, "encode_frame", lambda picture: drawn.append(1) or encode(picture))
    for case in list(hayrick.open(built.path).cases())[:12]:
        case.messages()
    assert len(drawn) == 99
