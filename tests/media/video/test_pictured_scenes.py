"""Statements that are pictured over footage, or held for several frames."""

import io
from dataclasses import replace

import numpy as np
import pytest
from helpers import build, ffmpeg, write_recipe, write_scene_recipe
from PIL import Image

from hayrick.bundled import SIGNS, ledger_bank
from hayrick.errors import HayrickError
from hayrick.media import medium_of
from hayrick.store.reader import StoredSet
from hayrick.tasks.scene import solve

TASKS = ["lookup", "nth", "swap", "walk", "tally"]
PICTURED = {"modality": "video", "loop": True, "show_as": "pictures", "frame_size": [320, 180]}


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    path = tmp_path_factory.mktemp("dark") / "film.mp4"
    ffmpeg("-f", "lavfi", "-i", "color=0x405060:s=64x36:r=1:d=7", "-pix_fmt", "yuv420p", path)
    return path


@pytest.fixture(scope="module")
def pictured(film, _own_cache):
    grid = {"tasks": TASKS, "scenes": 1}
    return build(write_scene_recipe(film.parent, film, [400], grid, hold_frames=3, **PICTURED))


def card_reader(built):
    """Gives a frame's sentence, or None. It knows the pictures, but not where or when they are shown."""

    def small(picture):
        return np.asarray(picture.convert("RGB").resize((12, 12), Image.Resampling.BOX), float)

    known = {}
    for needle in StoredSet(built.path).needles():
        picture = Image.open(io.BytesIO(needle.data)).convert("RGBA")
        known[needle.text] = small(Image.alpha_composite(Image.new("RGBA", picture.size, "#f0f0f0"), picture))
    words, thumbnails = list(known), np.array(list(known.values()))
    sentences = {sign.word: sentence for sentence, sign in SIGNS.items()}

    def read(jpeg):
        frame = Image.open(io.BytesIO(jpeg))
        if not (box := frame.convert("L").point(lambda grey: grey > 200).getbbox()):
            return None
        card = frame.crop(box)
        margin, side = card.height // 10, card.height * 8 // 10
        lefts = range(margin, card.width - side, side + margin)
        shown = [small(card.crop((left, margin, left + side, margin + side))) for left in lefts]
        seen = [words[np.abs(thumbnails - each).sum((1, 2, 3)).argmin()] for each in shown]
        middle = len(seen) // 2
        return sentences[seen[middle]].format(key=" ".join(seen[:middle]), value=" ".join(seen[middle + 1 :]))

    return read


def test_a_reader_of_every_third_frame_answers_every_question(pictured, cli):
    cases, read = list(pictured.cases()), card_reader(pictured)
    statements = list(filter(None, (read(jpeg) for _, jpeg in list(cases[0].frames())[1::3])))
    assert statements == [needle.text for needle in cases[0].needles]
    assert {case.task for case in cases} == set(TASKS)
    assert all(solve(statements, case.question) == list(case.answers) for case in cases)
    assert ", ".join(ledger_bank()) in cases[0].before and "stays for 3 frames" in cases[0].before
    assert cli("verify", pictured.path, "--deep").status == 0
    assert "Twemoji" in (pictured.path / "README.md").read_text()
    assert StoredSet(pictured.path).manifest["format_version"] == 3


def test_names_of_two_words_have_two_pictures(film, tmp_path):
    grid = {"tasks": ["lookup"], "lookup_keys": 95, "scenes": 1}
    built = build(write_scene_recipe(tmp_path, film, [100], grid, **PICTURED))
    case, read = next(built.cases()), card_reader(built)
    assert list(filter(None, (read(jpeg) for _, jpeg in case.frames()))) == [n.text for n in case.needles]
    assert len(case.needles[0].key.split()) == 2


def test_a_deep_check_finds_a_card_that_is_back_to_front(pictured):
    stored = StoredSet(pictured.path)
    case = next(stored.cases())
    pieces = [
        replace(each, needle=" ".join(each.needle.split()[::-1])) if each.kind == "needle" else each
        for each in case.pieces
    ]
    with pytest.raises(HayrickError, match="does not show"):
        medium_of(stored.manifest).checker(stored)(replace(case, pieces=tuple(pieces)))


def test_a_banner_is_held_at_every_depth(film, tmp_path, cli):
    built = build(write_recipe(tmp_path, film, [14], modality="video", hold_frames=4))
    held = [
        [
            n
            for n, (_, jpeg) in enumerate(case.frames())
            if np.asarray(Image.open(io.BytesIO(jpeg))).max() > 200
        ]
        for case in built.cases()
    ]
    assert held == [[0, 1, 2, 3], [5, 6, 7, 8], [10, 11, 12, 13]]
    assert cli("verify", built.path, "--deep").status == 0


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "'indirect' cannot be pictured, since its questions rest on words"),
        ({"tasks": ["recall"]}, "'recall' cannot be pictured, since no picture stands for"),
        ({"task": "needle", "scenes": None, "tiers": None, "depths": 1}, "'needle' cannot be pictured"),
    ],
)
def test_a_task_that_cannot_be_pictured_is_refused_with_the_reason(film, tmp_path, cli, grid, message):
    result = cli("build", write_scene_recipe(tmp_path, film, [400], grid, **PICTURED | {"loop": None}))
    assert result.status == 1 and message in result.err
