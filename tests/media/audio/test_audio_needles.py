import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import ROOT, make_speech
from media.audio.sounds import RATE, build_audio, loudness, pitch, split, tone

import hayrick
from hayrick.media.audio.check import AudioChecker
from hayrick.store.reader import StoredSet


def _write(path, sound):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, RATE)
    return path


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return make_speech(tmp_path_factory.mktemp("speech") / "speech.flac", 33)


@pytest.mark.parametrize("seconds", [33, 0.3])
def test_a_case_is_the_looped_source_untouched_with_the_needle_put_in(tmp_path, seconds):
    source = make_speech(tmp_path / "speech.flac", seconds)
    plain = soundfile.read(source, dtype="int16")[0]
    cases = list(build_audio(tmp_path, source, [6, 71], [0, 0.1, 33, 99.9, 100]).cases())
    assert len(cases) == 10
    for case in cases:
        before, needle, after = split(case)
        room = len(before) + len(after)
        assert room + len(needle) == case.length * RATE
        assert np.array_equal(np.concatenate([before, after]), np.resize(plain, room))
        assert abs(len(before) - case.depth / 100 * room) <= (0 if case.depth in (0, 100) else RATE + 0.5)
        assert case.needles[0].depth == pytest.approx(100 * len(before) / room, abs=1e-4)


def test_the_needle_takes_the_quietest_spot_within_a_second(tmp_path):
    # A dip every 0.7 s, each deeper than the last: the best one in reach is never the nearest, nor the deepest.
    sound, dips = tone(30), np.arange(RATE, 29 * RATE, 11_200)
    for number, middle in enumerate(dips):
        sound[middle - 960 : middle + 960] *= 10 ** (-(6 + 1.5 * number) / 20)
    cases = build_audio(tmp_path, _write(tmp_path / "dips.flac", sound), [20], range(10, 91, 5)).cases()
    for case in cases:
        (needle,) = case.needles
        asked = case.depth / 100 * (20 * RATE - needle.size)
        assert abs(needle.position - asked) <= RATE + 0.5
        assert np.abs(dips - needle.position).min() <= 400
        assert needle.position >= dips[dips <= asked + RATE - 400].max() - 400


def test_the_needle_is_as_loud_as_what_is_round_it(tmp_path):
    levels = [0.004, 0.03, 0.12]
    (tmp_path / "talks").mkdir()
    for number, level in enumerate(levels):
        make_speech(tmp_path / "talks" / f"{number}.flac", 20, level=level)
    cases = build_audio(tmp_path, tmp_path / "talks", [63], [16, 50, 84]).cases()
    for case, level in zip(cases, levels, strict=True):
        assert loudness(split(case)[1]) == pytest.approx(20 * np.log10(level), abs=3)


def test_the_needle_is_heard_in_digital_silence(tmp_path):
    pause = _write(tmp_path / "pause.flac", np.concatenate([np.zeros(10 * RATE), tone(1)]))
    (case,) = build_audio(tmp_path, pause, [10], [50]).cases()
    assert -33 < loudness(split(case)[1]) < -24
    assert case.needles[0].depth == pytest.approx(50, abs=0.2)


def test_a_loud_hum_gives_no_click_and_no_clipping(tmp_path):
    hum = _write(tmp_path / "hum.flac", tone(10, hertz=53, level=0.95))
    steepest = np.abs(np.diff(soundfile.read(hum, dtype="int16")[0].astype(int))).max()
    cuts = []
    for case in build_audio(tmp_path, hum, [10], range(10, 91, 10)).cases():
        before, needle, after = (part.astype(int) for part in split(case))
        for seam in ([before[-1:], needle[:800]], [needle[-800:], after[:1]]):
            assert np.abs(np.diff(np.concatenate(seam))).max() <= steepest
        assert (np.abs(needle) >= 32767).sum() <= 2
        cuts.append(abs(before[-1]))
    assert max(cuts) > 10 * steepest  # a bare cut would have clicked


def test_the_secret_varies_unless_the_recipe_fixes_it(tmp_path, speech):
    varied = build_audio(tmp_path / "varied", speech, grid={"trials": 10})
    assert len({case.answers[0] for case in varied.cases()}) > 5
    fixed = build_audio(tmp_path / "fixed", speech, grid={"trials": 10}, secret="needle")
    told = {(*case.answers, case.needles[0].text) for case in fixed.cases()}
    assert told == {("needle", "The secret keyword is needle")}
    assert len({case.needles[0].size for case in fixed.cases()}) > 1  # more than one voice


def test_a_secret_that_the_bank_lacks_is_refused(tmp_path, speech):
    with pytest.raises(hayrick.HayrickError, match=r"cannot say .*xyzzy.* set `clips`"):
        build_audio(tmp_path, speech, secret="xyzzy")


def test_a_length_too_small_names_the_smallest_that_builds(tmp_path, speech):
    def attempt(length):
        return build_audio(tmp_path, speech, [length], [0, 50, 100])

    with pytest.raises(hayrick.HayrickError, match="too small") as refusal:
        attempt(1)
    smallest = int(re.search(r"works is (\d+) seconds", str(refusal.value))[1])
    with pytest.raises(hayrick.HayrickError, match="too small"):
        attempt(smallest - 1)
    assert [sum(map(len, case.samples())) for case in attempt(smallest).cases()] == [smallest * RATE] * 3


def _pitches(case):
    """The pitch of each burst of sound in the needle."""
    blocks = split(case)[1][: case.needles[0].size // 800 * 800].reshape(-1, 800)
    heard = [round(pitch(block), -2) for block in blocks if np.abs(block).mean() > 1000]
    return list(dict.fromkeys(heard))


def test_own_clips_may_be_whole_sentences(tmp_path, speech):
    _write(tmp_path / "clips" / "The secret keyword is Walrus.wav", tone(1, 500))
    _write(tmp_path / "clips" / "the_secret_keyword_is_otter.flac", tone(1, 900))
    cases = build_audio(tmp_path, speech, grid={"trials": 12}, clips="clips").cases()
    assert {(*case.answers, *_pitches(case)) for case in cases} == {("walrus", 500), ("otter", 900)}


def test_own_clips_are_joined_within_one_voice(tmp_path, speech):
    voices = {"ann": {"walrus": 400, "otter": 500}, "bob": {"walrus": 1400}}
    for number, (voice, words) in enumerate(voices.items()):
        for said, hertz in {"the-secret-keyword-is": 300 + 1000 * number, **words}.items():
            _write(tmp_path / "clips" / voice / f"{said}.wav", tone(0.5, hertz))
    cases = build_audio(tmp_path, speech, grid={"trials": 24}, clips="clips").cases()
    heard = {(*case.answers, *_pitches(case)) for case in cases}
    assert heard == {("walrus", 300, 400), ("otter", 300, 500), ("walrus", 1300, 1400)}


def test_a_clip_moved_to_another_voice_makes_another_set(tmp_path, speech):
    for name in ("ann/the-secret-keyword-is", "ann/walrus", "bob/whale", "bob/zebra"):
        _write(tmp_path / "clips" / f"{name}.wav", tone(0.5))
    build_audio(tmp_path, speech, grid={"trials": 12}, clips="clips")
    (tmp_path / "clips" / "bob" / "whale.wav").rename(tmp_path / "clips" / "ann" / "whale.wav")
    with pytest.raises(hayrick.HayrickError, match="different content"):
        build_audio(tmp_path, speech, grid={"trials": 12}, clips="clips")


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({"walrus.wav": 0.3}, "clips cannot say 'The secret keyword is …'"),
        ({"ann/the-secret-keyword-is.wav": 0.3, "bob/walrus.wav": 0.3}, "cannot say"),
        ({"the-secret-keyword-is.wav": 0.3, "walrus.wav": 0}, r"walrus\.wav is silent"),
        ({"walrus.wav": 0.3, "Walrus.flac": 0.3}, "same words"),
    ],
)
def test_own_clips_that_cannot_say_the_sentence_are_refused(tmp_path, speech, levels, message):
    for name, level in levels.items():
        _write(tmp_path / "clips" / name, tone(0.5, level=level))
    with pytest.raises(hayrick.HayrickError, match=message):
        build_audio(tmp_path, speech, clips="clips")


def test_real_speech_can_stand_in_for_the_starters(tmp_path, samples, cli):
    supplied = f"starter-speech={samples / 'speech' / 'voxpopuli'}"
    recipe = ROOT / "builders" / "starter" / "speech.toml"
    assert cli("build", recipe, "--source", supplied, "--out", tmp_path, "--jobs", 1).status == 0
    manifest = hayrick.open(*tmp_path.glob("speech-*")).manifest
    assert manifest["haystack"]["size"] / RATE == pytest.approx(5 * 120 + 69.25, abs=0.05)
    assert manifest["source"]["substituted"]


def _needle(case, **changes):
    return replace(case, needles=(replace(case.needles[0], **changes),))


def _piece(case, index, **changes):
    pieces = list(case.pieces)
    pieces[index] = replace(pieces[index], **changes)
    return replace(case, pieces=tuple(pieces))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda case: replace(case, length=81), "number of samples"),
        (lambda case: _piece(case, 3, size=case.pieces[3].size - 1), "number of samples"),
        (lambda case: _piece(case, 2, gain=0), "is not at sample"),
        (lambda case: _needle(case, position=case.needles[0].position + 1), "is not at sample"),
        (lambda case: _needle(case, position=case.needles[0].position - 1), "is not at sample"),
        (lambda case: _needle(case, size=case.needles[0].size + 1), "is not at sample"),
        (lambda case: _needle(case, depth=case.needles[0].depth + 0.01), "the depth"),
        (lambda case: replace(case, depth=54.0), "the depth"),
    ],
)
def test_the_deep_check_catches_a_wrong_record(sets, spoil, message):
    stored = StoredSet(sets("audio"))
    case = next(case for case in stored.cases() if (case.length, case.depth) == (80, 50))
    AudioChecker(stored)(case)
    with pytest.raises(hayrick.HayrickError, match=message):
        AudioChecker(stored)(spoil(case))


def test_the_deep_check_tells_one_sample_of_shift_in_a_deep_voice(tmp_path, speech):
    _write(tmp_path / "clips" / "the-secret-keyword-is-walrus.wav", tone(1, 100))
    stored = StoredSet(build_audio(tmp_path, speech, [200], [50], clips="clips").path)
    (case,) = stored.cases()
    AudioChecker(stored)(case)
    with pytest.raises(hayrick.HayrickError, match="is not at sample"):
        AudioChecker(stored)(_needle(case, position=case.needles[0].position + 1))
