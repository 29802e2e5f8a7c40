"""A user's film with its soundtrack. In the made-up films, a beep starts with each flash, at a known sample."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import build, ffmpeg, write_recipe, write_scene_recipe
from PIL import Image

from hayrick.errors import HayrickError
from hayrick.media import medium_of, renderer_of
from hayrick.store.reader import StoredSet

RATE = 16_000
FLASHES = [1, 3, 4]
SECONDS = 6
BEEP = RATE // 4
SMALL = {"modality": "audiovisual", "frame_size": [320, 180]}
H264 = ["-c:v", "libx264", "-preset", "ultrafast", "-bf", 2, "-pix_fmt", "yuv420p"]


def flashing_film(path, *encoding, lead=0.0, picture_delay=0.0, sound_delay=0.0, rate=RATE, sound_seconds=9):
    """Its flashes come at `FLASHES`, counted from `lead` seconds after its first picture."""
    pictures, sound = np.full((round(10 * (SECONDS + lead)), 36, 64), 60, np.uint8), np.zeros(12 * rate)
    for second in FLASHES:
        pictures[round(10 * (second + lead))] = 255
        start = round((second + lead + picture_delay - sound_delay) * rate)
        sound[start : start + rate // 4] = beep(rate)
    (raw := path.with_name(".pictures")).write_bytes(pictures.tobytes())
    soundfile.write(wav := path.with_name(".sound.wav"), sound[: sound_seconds * rate], rate)
    grey = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "64x36", "-r", 10, "-i", raw]
    delayed = ["-vf", f"setpts=PTS+{round(10 * picture_delay)}", "-fps_mode", "passthrough"]
    ffmpeg(*grey, "-itsoffset", sound_delay, "-i", wav, *delayed, *H264, *encoding, path)
    return path


def beep(rate=RATE):
    """It rises in pitch, so that it matches itself at only one offset."""
    times = np.arange(rate // 4) / rate
    return 0.5 * np.cos(2 * np.pi * (500 + 5000 * times) * times)


def flashes(frames):
    return [second for second, frame in enumerate(frames) if frame[70:110].mean() > 200]


def beeps(sound):
    """The sample at which each starts, however loud it is."""
    size = 1 << len(sound).bit_length()
    match = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(beep(), size).conj())[: len(sound)]
    strong = np.flatnonzero(match > 0.5 * 32768 * (beep() ** 2).sum())
    runs = np.split(strong, np.flatnonzero(np.diff(strong) > BEEP) + 1) if len(strong) else []
    return [int(run[match[run].argmax()]) for run in runs]


def frames_of(case):
    return [np.asarray(Image.open(io.BytesIO(jpeg)).convert("L")) for _, jpeg in case.frames()]


def sound_of(case):
    return np.concatenate(list(case.samples()))


def edited(path):
    """An edit list hides the first 0.7 s of both tracks."""
    whole = flashing_film(path.with_name(".whole.mp4"), "-c:a", "aac", lead=0.7, rate=48_000)
    ffmpeg("-ss", 0.7, "-i", whole, "-c", "copy", path)


def with_a_gap(path):
    """Half a second of the sound's packets is missing, between two beeps."""
    flashing_film(path, "-af", "asetnsamples=1600,aselect='not(between(t,1.95,2.45))'", "-c:a", "pcm_s16le")


FILMS = {
    "plain.mkv": lambda path: flashing_film(path, "-c:a", "flac"),
    "late-picture.mkv": lambda path: flashing_film(path, "-c:a", "flac", picture_delay=1.3),
    "late-picture.mp4": lambda path: flashing_film(path, "-c:a", "aac", picture_delay=2.3, rate=48_000),
    "late-sound.mkv": lambda path: flashing_film(path, "-c:a", "flac", sound_delay=0.637),
    "short-sound.mov": lambda path: flashing_film(path, "-c:a", "pcm_s16le", rate=44_100, sound_seconds=5),
    "late-picture.ts": lambda path: flashing_film(path, "-c:a", "aac", picture_delay=0.5, rate=48_000),
    "late-sound.ts": lambda path: flashing_film(path, "-c:a", "aac", sound_delay=0.5, rate=48_000),
    "edit-list.mp4": edited,
    "gap.mkv": with_a_gap,
    # With B-frames, these two decoders give the first picture two packets late, and one.
    "h264.avi": lambda path: flashing_film(path, "-c:a", "pcm_s16le"),
    "mpeg4.avi": lambda path: flashing_film(path, "-c:v", "mpeg4", "-c:a", "pcm_s16le"),
}


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    for name, make in FILMS.items():
        make(folder / name)
    return folder


@pytest.fixture(scope="module")
def by_way_given(tmp_path_factory, films, _own_cache):
    folder, grid = tmp_path_factory.mktemp("given"), {"trials": 2}
    keys = SMALL | {"include": ["plain.mkv", "gap.mkv"]}
    return {
        given: build(write_recipe(folder, films, [20], 3, grid, name=given, given=given, **keys))
        for given in ("shown", "spoken", "both")
    }


def test_every_beep_starts_with_its_flash_across_films_and_loops(films, tmp_path):
    length = SECONDS * (len(FILMS) + 2) + 1
    (case,) = build(write_recipe(tmp_path, films, [length], [100], given="shown", **SMALL)).cases()
    wanted = [start + second for start in range(0, length - 1, SECONDS) for second in FLASHES]
    assert flashes(frames_of(case)) == wanted
    assert beeps(sound_of(case)) == [second * RATE for second in wanted]
    assert len(sound_of(case)) == length * RATE


@pytest.mark.parametrize("given", ["shown", "spoken", "both"])
def test_a_needle_takes_whole_seconds_and_moves_nothing(by_way_given, given, cli):
    for case in by_way_given[given].cases():
        (needle,), frames, sound = case.needles, frames_of(case), sound_of(case)
        taken = range(needle.position // RATE, (needle.position + needle.size) // RATE)
        assert len(frames) * RATE == len(sound) == 20 * RATE
        assert [sample / RATE for sample in beeps(sound) if sample // RATE not in taken] == [
            second for second in flashes(frames) if second not in taken
        ]
        banners = [second for second, frame in enumerate(frames) if frame.min() < 20]
        assert banners == ([] if given == "spoken" else list(taken))
        after_beeps = np.abs(sound.reshape(-1, RATE)[:, 2 * BEEP : 3 * BEEP]).max(axis=1)
        speech = set(np.flatnonzero(after_beeps > 500))
        assert speech <= set(taken) and bool(speech) == (given != "shown")
    assert "6 of 6 cases rendered and measured" in cli("verify", by_way_given[given].path, "--deep").out


def test_the_mp4_and_the_files_keep_them_together(by_way_given, cli, tmp_path):
    built = by_way_given["both"]
    case = next(case for case in built.cases() if case.depth == 50)
    with case.as_file() as path:
        pixels = ffmpeg("-i", path, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "gray", "-")
        sound = np.frombuffer(ffmpeg("-i", path, "-f", "s16le", "-"), "<i2")
    assert flashes(np.frombuffer(pixels, np.uint8).reshape(-1, 180, 320)) == flashes(frames_of(case))
    assert beeps(sound) == beeps(sound_of(case)) != []
    for name, *flags in [["files"], ["parquet"], ["webdataset"], ["gemini-batch", "--model", "gemini-x"]]:
        result = cli(
            "export", built.path, "--case", case.id, "--format", name, "--out", tmp_path / name, *flags
        )
        assert result.status == 0, result.err
    folder = tmp_path / "files" / case.id
    assert [path.read_bytes() for path in sorted(folder.glob("frames/*"))] == [j for _, j in case.frames()]
    assert np.array_equal(soundfile.read(folder / "audio.flac", dtype="int16")[0], sound_of(case))
    assert "s of film]" in cli("show", built.path, case.id).out
    assert "shown and spoken" in cli("info", built.path).out


def test_a_renderer_that_has_been_used_can_go_to_a_worker(by_way_given):
    stored = StoredSet(by_way_given["both"].path)
    renderer, case = renderer_of(stored), next(stored.cases())
    cell = renderer.cell(case)
    assert pickle.loads(pickle.dumps(renderer)).cell(case) == cell


@pytest.mark.parametrize(
    ("given", "kind", "change"),
    [
        ("spoken", "tone", lambda piece: {"start": piece.start + RATE}),
        ("spoken", "haystack", lambda piece: {"start": piece.start + 1}),
        ("both", "needle", lambda piece: {"top": None}),
        ("both", "needle", lambda piece: {"gain": 0}),
        ("shown", "haystack", lambda piece: {"size": piece.size + RATE}),
    ],
)
def test_a_deep_check_finds_what_is_out_of_step_or_missing(by_way_given, given, kind, change):
    stored = StoredSet(by_way_given[given].path)
    case = next(case for case in stored.cases() if case.depth == 50)
    pieces = tuple(replace(each, **change(each)) if each.kind == kind else each for each in case.pieces)
    with pytest.raises(HayrickError):
        medium_of(stored.manifest).checker(stored)(replace(case, pieces=pieces))


def test_scenes_are_captioned_and_spoken_over_a_film(films, tmp_path, cli):
    grid = {"tasks": ["lookup"], "lookup_keys": 4, "scenes": 1}
    keys = {"modality": "audiovisual", "loop": True, "hold_frames": 4, "include": ["plain.mkv"]}
    recipe = write_scene_recipe(tmp_path, films, [30], grid, **keys)
    built = build(recipe)
    case = next(built.cases())
    taken = [(each.position + at) // RATE for each in case.needles for at in range(0, each.size, RATE)]
    frames = frames_of(case)
    assert [second for second, frame in enumerate(frames) if frame.min() < 20] == taken and len(taken) >= 16
    lit = [second for second, frame in enumerate(frames) if frame[:200].mean() > 200]
    assert {sample / RATE for sample in beeps(sound_of(case))} - set(taken) == set(lit) - set(taken)
    assert cli("verify", built.path, "--deep").status == 0


def test_awkward_films_have_the_frames_of_video_and_a_second_of_sound_for_each(samples, tmp_path, caplog):
    awkward = samples / "video" / "awkward"
    include = [path.name for path in awkward.iterdir() if "audio_only" not in path.name]
    keys = SMALL | {"include": include}
    film = build(write_recipe(tmp_path, awkward, [40], [100], given="spoken", **keys))
    silent = build(write_recipe(tmp_path, awkward, [40], [100], name="video", **keys | {"modality": "video"}))
    (case,), (plain,) = film.cases(), silent.cases()
    assert list(case.frames())[:-1] == list(plain.frames())[:-1]
    assert len(sound_of(case)) == 40 * RATE and sound_of(case)[: 30 * RATE].any()
    assert "there is no sound in" in caplog.text
