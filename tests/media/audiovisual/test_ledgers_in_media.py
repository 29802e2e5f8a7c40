"""Ledgers in pictures, in speech, and in both. The readers here know the bank, but not where anything lies."""

import base64
import io
import json
import re
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile
from helpers import build, ffmpeg, write_ledger_recipe
from PIL import Image

import hayrick
from hayrick.bundled import ledger_bank
from hayrick.errors import HayrickError
from hayrick.media import medium_of
from hayrick.media.audio.clips import BUNDLED, BUNDLED_LEDGER_WORDS
from hayrick.store.reader import StoredSet

RATE = 16_000
MEDIA = ["video", "audio", "audiovisual"]


@pytest.fixture(scope="module")
def built(tmp_path_factory, _own_cache):
    """With the scenes of the `ledgers` fixture."""
    folder = tmp_path_factory.mktemp("media")
    return {each: build(write_ledger_recipe(folder, [16, 32], name=each, modality=each)) for each in MEDIA}


def contexts(built_set):
    return list({case.context: case for case in built_set.cases()}.values())


def pairs(case):
    return [(needle.key, needle.value) for needle in case.needles]


def sound_of(case):
    return np.concatenate(list(case.samples()))


def picture_reader(built_set):
    """Gives the name in each half of a frame, or None."""
    known = {}
    for needle in StoredSet(built_set.path).needles():
        if needle.id.startswith("pictures"):
            picture = Image.open(io.BytesIO(needle.data)).convert("RGBA")
            known[needle.text] = Image.alpha_composite(Image.new("RGBA", picture.size, "#f0f0f0"), picture)

    def small(picture):
        return np.asarray(picture.convert("RGB").resize((12, 12), Image.Resampling.BOX), float)

    words, thumbnails = list(known), np.array([small(picture) for picture in known.values()])

    def name(half):
        if not (box := half.convert("L").point(lambda grey: grey > 200).getbbox()):
            return None
        card = half.crop(box)
        margin = card.height // 10
        side = card.height - 2 * margin
        lefts = range(margin, card.width - side, side + margin)
        shown = [small(card.crop((left, margin, left + side, margin + side))) for left in lefts]
        return " ".join(words[np.abs(thumbnails - each).sum((1, 2, 3)).argmin()] for each in shown)

    def read(frame):
        width, height = frame.size
        return tuple(name(frame.crop((left, 0, left + width // 2, height))) for left in (0, width // 2))

    return read


@pytest.fixture(scope="module")
def hear():
    """Gives each word of a sound, with its voice and where it starts and ends."""
    files = [*BUNDLED.glob("*/*.flac"), *BUNDLED_LEDGER_WORDS.glob("*/*.flac")]
    known = {np.trim_zeros(soundfile.read(file, dtype="int16")[0]).tobytes(): file for file in files}

    def words(sound):
        audible = np.flatnonzero(sound)
        runs = np.split(audible, np.flatnonzero(np.diff(audible) > RATE // 10) + 1)
        found = [(known[sound[run[0] : run[-1] + 1].tobytes()], run[0], run[-1] + 1) for run in runs]
        return [(file.stem, file.parent.name, start, end) for file, start, end in found]

    return words


def opened(jpeg):
    return Image.open(io.BytesIO(jpeg))


@pytest.mark.parametrize("medium", MEDIA)
def test_a_medium_has_the_scenes_of_text_and_lists_the_words(built, ledgers, medium):
    def scenes(cases):
        return [(case.scene, case.question, case.answers, pairs(case)) for case in cases]

    assert scenes(built[medium].cases()) == scenes(hayrick.open(ledgers).cases(max_load=32))
    assert set(ledger_bank()) <= set(re.findall(r"\w+", next(built[medium].cases()).before))


def test_each_frame_shows_its_payer_to_the_left_of_its_payee(built):
    read = picture_reader(built["video"])
    for case in contexts(built["video"]):
        frames = [opened(jpeg) for _, jpeg in case.frames()]
        assert [read(frame) for frame in frames] == pairs(case)
        assert [(each.position, each.size) for each in case.needles] == [(n, 1) for n in range(case.length)]
        boxes = [
            frame.convert("L").point(lambda grey: grey > 200).crop((0, 0, 320, 360)).getbbox()
            for frame in frames
        ]
        assert len(set(boxes)) == case.load and len({right - left for left, _, right, _ in boxes}) > 3


def test_names_of_three_words_fit_their_halves(tmp_path, monkeypatch):
    monkeypatch.setattr("hayrick.tasks.ledger_payments.words_per_name", lambda names: 3)
    three = build(write_ledger_recipe(tmp_path, [16], {"scenes": 1}, modality="video"))
    case, read = next(three.cases()), picture_reader(three)
    assert [read(opened(jpeg)) for _, jpeg in case.frames()] == pairs(case)
    assert len(case.needles[0].key.split()) == 3


def test_one_voice_says_each_statement_with_pauses_that_group_its_words(built, hear):
    voices = []
    for case in contexts(built["audio"]):
        sound = sound_of(case)
        words, speakers, starts, ends = zip(*hear(sound), strict=True)
        assert len(sound) == case.length * RATE
        assert " ".join(words) == " ".join(f"{payer} pays {payee}" for payer, payee in pairs(case))
        assert np.allclose(starts[::5], [each.position for each in case.needles], rtol=0, atol=RATE / 20)
        assert np.allclose(
            ends[4::5], [each.position + each.size for each in case.needles], rtol=0, atol=RATE / 20
        )
        gaps = np.subtract(starts[1:], ends[:-1])
        in_names, at_verb = np.concatenate([gaps[::5], gaps[3::5]]), np.concatenate([gaps[1::5], gaps[2::5]])
        assert in_names.max() < at_verb.min() and 2 * at_verb.max() < gaps[4::5].min()
        voices.append(set(speakers))
    assert voices == [{"john"}, {"linda"}] * 2


def test_one_name_is_pictured_while_the_other_is_spoken(built, hear):
    read = picture_reader(built["audiovisual"])
    for case in contexts(built["audiovisual"]):
        jpegs, sound, joined, sides = [jpeg for _, jpeg in case.frames()], sound_of(case), [], set()
        assert len(jpegs) == case.length and len(sound) == case.length * RATE
        changes = [
            second for second in range(case.length) if not second or jpegs[second] != jpegs[second - 1]
        ]
        for start, end in zip(changes, [*changes[1:], case.length], strict=True):
            payer, payee = read(opened(jpegs[start]))
            spoken = " ".join(word for word, *_ in hear(sound[start * RATE : end * RATE]))
            joined.append((payer or spoken, payee or spoken))
            sides.add((bool(payer), bool(payee)))
        assert joined == pairs(case) and sides == {(True, False), (False, True)}
        assert [each.position for each in case.needles] == [second * RATE for second in changes]


def test_the_mp4_keeps_frames_and_sound_together_to_the_sample(built):
    case, read = contexts(built["audiovisual"])[0], picture_reader(built["audiovisual"])
    with case.as_file() as path:
        pixels = ffmpeg("-i", path, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
        decoded = np.frombuffer(ffmpeg("-i", path, "-f", "s16le", "-"), "<i2").astype(float)
    frames = np.frombuffer(pixels, np.uint8).reshape(-1, 360, 640, 3)
    assert [read(Image.fromarray(frame)) for frame in frames] == [
        read(opened(jpeg)) for _, jpeg in case.frames()
    ]
    sound = sound_of(case).astype(float)
    assert 0 <= len(decoded) - len(sound) < 1024  # AAC's last block
    for each in case.needles[1], case.needles[-2]:
        start, end = each.position, each.position + each.size
        assert np.correlate(decoded[start - 1100 : end + 1100], sound[start:end]).argmax() == 1100


def test_a_message_has_the_frames_and_then_the_sound(built):
    case = contexts(built["audiovisual"])[0]
    before, *frames, sound, after = case.messages()[0]["content"]
    assert (before["text"], after["text"]) == (case.before, case.after)
    assert [part["type"] for part in frames] == ["text", "image_url"] * case.length
    wav = io.BytesIO(base64.b64decode(sound["input_audio"]["data"]))
    assert np.array_equal(soundfile.read(wav, dtype="int16")[0], sound_of(case))


def test_ledgers_of_one_length_and_voice_do_not_share_their_sound(tmp_path):
    keys = {"modality": "audiovisual", "frame_size": [242, 128]}
    cases = contexts(build(write_ledger_recipe(tmp_path, [16], {"scenes": 16}, **keys)))
    cases.sort(key=lambda case: (case.scene % 2, case.length))
    assert len({(case.scene % 2, case.length) for case in cases}) < len(cases)
    stored = cases[0]._stored
    renderer = medium_of(stored.manifest).renderer(stored)
    sounds = {renderer.openai_parts(case._record)[-2]["input_audio"]["data"] for case in cases}
    assert len(sounds) == len(cases)


def test_every_export_has_both_frames_and_sound(built, cli, tmp_path):
    case = contexts(built["audiovisual"])[0]
    jpegs = [jpeg for _, jpeg in case.frames()]

    def export(name, *flags):
        out = tmp_path / name
        result = cli(
            "export", built["audiovisual"].path, "--case", case.id, "--format", name, "--out", out, *flags
        )
        assert result.status == 0, result.err
        return out

    def check(frames, flac):
        assert frames == jpegs
        assert np.array_equal(soundfile.read(io.BytesIO(flac), dtype="int16")[0], sound_of(case))

    folder = export("files") / case.id
    check(
        [path.read_bytes() for path in sorted(folder.glob("frames/*"))], (folder / "audio.flac").read_bytes()
    )
    assert len(json.loads((folder / "case.json").read_text())["timestamps"]) == case.length
    (row,) = pq.read_table(next(export("parquet").glob("*.parquet")))["frames_and_audio"].to_pylist()
    check(row["frames"], row["audio"])
    with tarfile.open(next(export("webdataset").glob("*.tar"))) as shard:
        archive = zipfile.ZipFile(io.BytesIO(shard.extractfile(f"{case.id}.zip").read()))
    *frames, flac = map(archive.read, archive.namelist())
    check(frames, flac)
    with case.as_file() as path:
        assert (export("mp4") / case.id / "video.mp4").read_bytes() == path.read_bytes()
    request = next(export("gemini-batch", "--model", "gemini-x").glob("*.jsonl")).read_text()
    assert (request.count("image/jpeg"), request.count('"audio/')) == (case.length, 1)


@pytest.mark.parametrize("medium", MEDIA)
def test_commands_check_and_describe_a_set(built, cli, medium):
    folder, case = built[medium].path, contexts(built[medium])[-1]
    assert "32 of 32 cases rendered and measured" in cli("verify", folder, "--deep").out
    assert "2 loads (16 to 32 statements)" in cli("info", folder).out
    shown = cli("show", folder, case.id).out
    assert "[... 16 more statements ...]" in shown and f": {case.needles[-1].text}]" in shown
    card = (folder / "README.md").read_text()
    assert ("Twemoji" in card) == ('license: "cc-by-4.0"' in card) == (medium != "audio")
    assert all(f"`{column}`" in card for column in pq.read_schema(next(folder.glob("ledgers/*"))).names)


@pytest.mark.parametrize("medium", MEDIA)
@pytest.mark.parametrize("fault", ["roles", "positions", "length"])
def test_a_deep_check_finds_what_is_not_as_recorded(built, medium, fault, monkeypatch):
    stored = StoredSet(built[medium].path)
    case = next(stored.cases())
    statements = case.all_needles()
    if fault == "length":
        case = replace(case, length=case.length - 1)
    elif fault == "roles":
        statements[5] = replace(statements[5], key=statements[5].value, value=statements[5].key)
    else:
        statements[5] = replace(statements[5], position=statements[5].position + RATE)
    monkeypatch.setattr(type(case), "all_needles", lambda self: statements)
    with pytest.raises(HayrickError):
        medium_of(stored.manifest).checker(stored)(case)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"modality": "audiovisual", "fps": 2}, "one frame for each second"),
        ({"modality": "audiovisual", "given": "spoken"}, "remove 'given'"),
        ({"modality": "video", "hold_frames": 2}, "a ledger has none"),
        ({"modality": "video", "frame_size": [128, 128]}, "too small for names of 2 pictures"),
        ({"modality": "audio", "clips": str(BUNDLED / "john")}, "cannot say 'airplane'"),
    ],
)
def test_a_recipe_that_cannot_be_rendered_is_refused_plainly(tmp_path, cli, keys, message):
    result = cli("build", write_ledger_recipe(tmp_path, [16], **keys), "--out", tmp_path / "out")
    assert result.status == 1 and message in result.err


def test_the_smallest_pictures_pass_a_deep_check(tmp_path, cli):
    small = build(
        write_ledger_recipe(tmp_path, [256], {"scenes": 4}, modality="video", frame_size=[242, 128])
    )
    assert cli("verify", small.path, "--deep").status == 0
