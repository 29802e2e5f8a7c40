import io
import json
import os
import re
import subprocess
from dataclasses import replace

import pytest
from helpers import ROOT, build, write_recipe
from media.video.films import H264, build_video, number_of, numbered_film, sampled
from PIL import Image

import hayrick
from hayrick.media.video.check import VideoChecker
from hayrick.media.vocabulary import word_list
from hayrick.store.reader import StoredSet


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    return numbered_film(tmp_path_factory.mktemp("film") / "film.mp4", 7, 1, *H264)


def test_one_frame_changes_and_it_is_where_the_record_says(tmp_path, film):
    plain = sampled(tmp_path / "plain", film)
    cases = list(build_video(tmp_path, film, [2, 7, 24], [0, 10, 50, 99, 100]).cases())
    assert len(cases) == 15
    for case in cases:
        frames, (needle,) = [jpeg for _, jpeg in case.frames()], case.needles
        assert len(frames) == case.length
        assert [n for n, jpeg in enumerate(frames) if jpeg != plain[n % 7]] == [needle.position]
        assert abs(needle.position - case.depth / 100 * (case.length - 1)) <= 0.5
        assert needle.depth == pytest.approx(100 * needle.position / (case.length - 1), abs=1e-4)


def test_later_trials_start_elsewhere_and_loop_in_order(tmp_path, film):
    starts = set()
    for case in build_video(tmp_path, film, [16], [100], {"trials": 6}).cases():
        shown = [number_of(jpeg) for _, jpeg in case.frames()][:-1]
        assert shown == [(shown[0] + n) % 7 for n in range(15)]
        starts.add(shown[0])
    assert len(starts) > 1


@pytest.mark.parametrize(
    ("fps", "length", "last"),
    [(1, 3602, ["59:59", "60:00", "60:01"]), (0.5, "62s", ["00:56", "00:58", "01:00"]),
     (2, "2s", ["00:00.500", "00:01.000", "00:01.500"])],
)  # fmt: skip
def test_frames_carry_their_times(tmp_path, film, fps, length, last):
    (case,) = build_video(tmp_path, film, [length], fps=fps).cases()
    assert [time for time, _ in case.frames()][-3:] == last


def test_the_secret_varies_unless_the_recipe_fixes_it(tmp_path, film):
    varied = build_video(tmp_path / "varied", film, [5], grid={"trials": 10})
    assert len({case.answers[0] for case in varied.cases()}) > 5
    fixed = build_video(tmp_path / "fixed", film, [5], grid={"trials": 10}, secret="needle")
    told = {(*case.answers, case.needles[0].text) for case in fixed.cases()}
    assert told == {("needle", 'The secret word is "needle"')}


def test_one_frame_is_too_short(tmp_path, film):
    with pytest.raises(hayrick.HayrickError, match="smallest length that works is 2 frames"):
        build_video(tmp_path, film, [1])


@pytest.mark.parametrize(
    ("secret", "message"), [("very " * 40 + "long", "raise frame_size"), ("針", "cannot draw '針'")]
)
def test_a_secret_that_could_not_be_read_is_refused(tmp_path, film, secret, message):
    with pytest.raises(hayrick.HayrickError, match=message):
        build_video(tmp_path, film, secret=secret)


def test_real_footage_can_stand_in_for_the_starters(tmp_path, samples, cli):
    supplied = f"starter-footage={samples / 'video' / 'nasa_13013.mp4'}"
    recipe = ROOT / "builders" / "starter" / "footage.toml"
    assert cli("build", recipe, "--source", supplied, "--out", tmp_path, "--jobs", 1).status == 0
    (manifest,) = [json.loads(path.read_text()) for path in tmp_path.glob("*/manifest.json")]
    assert manifest["haystack"]["size"] == 13
    assert manifest["source"]["substituted"] and manifest["source"]["restricted"]


def _needle(case, **changes):
    return replace(case, needles=(replace(case.needles[0], **changes),))


def _piece(case, index, **changes):
    pieces = list(case.pieces)
    pieces[index] = replace(pieces[index], **changes)
    return replace(case, pieces=tuple(pieces))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda case: replace(case, length=16), "the length"),
        (lambda case: _piece(case, 3, size=6), "the length"),
        (lambda case: _piece(case, 3, start=0), "frame 8 is not the source"),
        (lambda case: _needle(case, position=8), "the position"),
        (lambda case: _needle(case, size=2), "the size"),
        (lambda case: _needle(case, depth=51.0), "the depth"),
        (lambda case: replace(case, depth=60.0), "the depth"),
    ],
)
def test_the_deep_check_catches_a_wrong_record(sets, spoil, message):
    stored = StoredSet(sets("video"))
    case = next(case for case in stored.cases() if (case.length, case.depth) == (15, 50))
    VideoChecker(stored)(case)
    with pytest.raises(hayrick.HayrickError, match=message):
        VideoChecker(stored)(spoil(case))


def _read(jpegs, folder, *options):
    """The words that tesseract sees on each frame. One run reads them all."""
    pages = [Image.open(io.BytesIO(jpeg)) for jpeg in jpegs]
    pages[0].save(folder / "pages.tif", save_all=True, append_images=pages[1:])
    command = ["tesseract", folder / "pages.tif", "-", *options]
    run = subprocess.run(command, check=True, capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"})
    texts = run.stdout.decode().split("\f")[: len(pages)]
    return [" ".join(re.findall("[a-z]+", text.lower())) for text in texts]


@pytest.mark.heavy
@pytest.mark.parametrize("size", [[640, 360], [224, 224], [1920, 1080]])
def test_ocr_reads_the_needle_on_its_frame_and_no_other(tmp_path, samples, size):
    footage = samples / "video" / "nasa_13013.mp4"
    for case in build_video(tmp_path, footage, [5], [0, 50, 100], frame_size=size).cases():
        texts = _read([jpeg for _, jpeg in case.frames()], tmp_path)
        (needle,) = case.needles
        assert f"the secret word is {needle.value}" in texts[needle.position]
        assert [n for n, text in enumerate(texts) if "secret" in text or needle.value in text] == [
            needle.position
        ]


@pytest.mark.heavy
def test_ocr_reads_every_word_of_the_list(tmp_path, samples):
    words, footage = word_list("words"), samples / "video" / "bottle-detection.mp4"
    grids = (
        f'[[grid]]\nlengths = [40]\ndepths = [{n % 101}]\nsecret = "{word}"\n' for n, word in enumerate(words)
    )
    recipe = write_recipe(tmp_path, footage, [2], [0], modality="video")
    recipe.write_text("\n".join([recipe.read_text(), *grids]))
    cases = list(build(recipe).cases(lengths=[40]))
    assert len(cases) == len(words)
    frames = {case.answers[0]: list(case.frames())[case.needles[0].position][1] for case in cases}

    def unread(words, *options):
        texts = _read([frames[word] for word in words], tmp_path, *options) if words else []
        return [word for word, text in zip(words, texts, strict=True) if f"secret word is {word}" not in text]

    # Its search for columns and pictures drops a word now and then; `--psm 6` reads without that search.
    missed = unread(words)
    assert len(missed) <= 0.02 * len(words), missed
    assert not unread(missed, "--psm", "6")
