"""Scenes in audio, measured on the rendered samples."""

import base64
import io
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import soundfile
from helpers import ROOT, build, make_speech, write_recipe, write_scene_recipe

import hayrick
from hayrick import HayrickError
from hayrick.builder.recipe_file import load_recipe
from hayrick.media.audio import place, render
from hayrick.media.audio.check import AudioChecker
from hayrick.media.audio.clips import BUNDLED, BUNDLED_PHRASES, Clips
from hayrick.media.vocabulary import word_list
from hayrick.store.reader import StoredSet
from hayrick.tasks import scene

RATE = 16_000
MARGIN = RATE // 5
FEW = {"tasks": ["lookup"], "lookup_keys": 8}


def build_scenes(folder, source, lengths=(600,), grid=None, **keys):
    """A window of one minute stands for that of two hours, which is slow to measure."""
    keys, window = {"modality": "audio", "loop": True} | keys, place.source_window
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(place, "source_window", lambda length, per_hour: window(length, per_hour // 120))
        return build(write_scene_recipe(folder, source, list(lengths), {"scenes": 1} | (grid or {}), **keys))


def first_cases(built):
    return [next(group) for _, group in groupby(built.cases(), key=lambda case: case.context)]


def statements_and_rest(case):
    sound = np.concatenate(list(case.samples()))
    assert len(sound) == case.length * RATE
    parts = np.split(
        sound, [at for each in case.needles for at in (each.position, each.position + each.size)]
    )
    return parts[1::2], np.concatenate(parts[::2])


def decibels(sound):
    return 10 * np.log10(np.mean((sound / 32768) ** 2))


def speaking_decibels(sound):
    power = ((sound[: len(sound) // 800 * 800] / 32768) ** 2).reshape(-1, 800).mean(axis=1)
    return 10 * np.log10(power[power > power.max() / 100].mean())


def longest_silence(sound):
    return np.diff(np.flatnonzero(np.pad(sound, 1, constant_values=1))).max() - 1


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return make_speech(tmp_path_factory.mktemp("speech") / "talk.wav", 26, level=0.03)


@pytest.fixture(scope="module")
def built(tmp_path_factory, speech):
    return build_scenes(tmp_path_factory.mktemp("scenes"), speech, [600, 900], {"scenes": 2})


@pytest.mark.parametrize("name", ["core/audio", "starter/scenes-speech"])
def test_the_bundled_recipes_draw_the_scenes_of_core_text(name):
    text, audio = (load_recipe(ROOT / "builders" / f"{each}.toml") for each in ("core/text", name))
    assert (audio.seed, audio.grids[0].settings) == (text.seed, text.grids[0].settings)
    assert audio.grids[0].lengths == tuple(600 * 2**rank for rank in range(len(audio.grids[0].lengths)))


def test_a_context_has_its_scene_and_the_question_comes_last(built):
    settings = load_recipe(ROOT / "builders" / "core" / "text.toml").grids[0].settings
    for number, group in groupby(built.cases(), key=lambda case: case.scene):
        cases, written = list(group), scene.write_scene(1, settings, number)
        assert [each.text for each in cases[0].needles] == [each.text for each in written.statements]
        assert [(case.question, tuple(case.answers)) for case in cases] == [
            (each.text, each.answers) for each in written.questions
        ]
        assert all(case.after.endswith(case.question) and case.before == cases[0].before for case in cases)
        haystack = cases[0].length - sum(each.size for each in cases[0].needles) / RATE
        for needle, statement in zip(cases[0].needles, written.statements, strict=True):
            assert abs(needle.depth - statement.depth) / 100 * haystack < 1.1


def test_a_scene_has_one_voice_and_each_clip_says_its_words(built):
    stored, voices = StoredSet(built.path), set()
    files = {
        np.trim_zeros(soundfile.read(path, dtype="int16")[0]).tobytes(): path
        for path in [*BUNDLED.glob("*/*.flac"), *BUNDLED_PHRASES.glob("*/*.flac")]
    }
    for case in stored.cases(case.id for case in first_cases(built)):
        heard = set()
        for piece in (piece for piece in case.pieces if piece.kind == "needle"):
            clips = (render.decode_flac(stored.needle_data(name)) for name in piece.needle.split())
            paths = [files[np.trim_zeros(clip).tobytes()] for clip in clips]  # so none holds source material
            assert " ".join(path.stem for path in paths).replace("-", " ") == piece.text.lower()[:-1]
            heard |= {path.parent.name for path in paths}
        assert len(heard) == 1
        voices |= heard
    assert len(voices) == 2


def test_statements_are_spoken_in_pauses_over_room_tone_at_the_recordings_level(built, speech):
    statements, rest = statements_and_rest(first_cases(built)[0])
    source = soundfile.read(speech, dtype="int16")[0]
    assert rest.tobytes() in np.tile(source, 2 + len(rest) // len(source)).tobytes()
    for sound in statements:
        assert longest_silence(sound) < 16
        assert speaking_decibels(sound) == pytest.approx(decibels(source[:16_000]), abs=2)
        assert decibels(sound[:MARGIN]) == pytest.approx(decibels(source[16_000:20_800]), abs=1.5)
        assert max(abs(sound[0]), abs(sound[-1])) < 60  # the samples that were cut apart are a pause's


@pytest.mark.parametrize("pause_level", [0, 1], ids=["pauses of digital silence", "no pauses"])
def test_a_recording_without_room_tone_neither_gives_silence_nor_drowns_a_statement(tmp_path, pause_level):
    noise = np.random.default_rng(0).normal(0, 0.03, 13 * RATE)
    noise[np.arange(len(noise)) % 20_800 >= 16_000] *= pause_level
    soundfile.write(tmp_path / "talk.wav", noise, RATE)
    (case,) = first_cases(build_scenes(tmp_path, tmp_path / "talk.wav", [60], FEW))
    for sound in statements_and_rest(case)[0]:
        assert longest_silence(sound) < 160
        assert 22 < speaking_decibels(sound) - decibels(sound[160:MARGIN]) < 28


def test_contexts_lie_in_their_window_whatever_follows_it(tmp_path):
    make_speech(tmp_path / "a.wav", 75)
    make_speech(tmp_path / "b.wav", 20, seed=1, level=0.01)
    short = build_scenes(tmp_path / "short", tmp_path / "a.wav", [60], FEW | {"scenes": 3}, loop=None)
    full = build_scenes(
        tmp_path / "full", tmp_path, [60, 70], FEW | {"scenes": 3}, loop=None, include="?.wav"
    )
    few, many = ([case.pieces for case in StoredSet(each.path).cases()] for each in (short, full))
    assert few == many[: len(few)]
    assert len({pieces[1].start for pieces in many}) == 6
    for case in StoredSet(full.path).cases():
        spans = [piece.span for piece in case.pieces if piece.kind == "haystack"]
        assert [start for start, _ in spans[1:]] == [sum(span) for span in spans[:-1]]
        ends = [sum(piece.span) for piece in case.pieces if piece.start is not None]
        assert max(ends) == sum(spans[-1]) <= 1.25 * case.length * RATE
    assert full.manifest["haystack"]["repeats"] < 1


def test_a_looped_set_says_so(built, cli):
    assert "repeats the source (26 seconds) 34.62 times" in cli("info", built.path).out


def test_what_cannot_be_built_is_refused_with_the_cause(tmp_path, speech):
    with pytest.raises(HayrickError, match=r"the source has 26s of sound, .* need 2h, .* `loop = true`"):
        build(write_scene_recipe(tmp_path, speech, [600], modality="audio"))
    with pytest.raises(HayrickError, match="length 2min is too small for the 99 statements"):
        build_scenes(tmp_path, speech, [120])
    with pytest.raises(HayrickError, match="'loop' is only for"):
        build(write_recipe(tmp_path, speech, [10], modality="audio", loop=False))
    (tmp_path / "clips").mkdir()
    make_speech(tmp_path / "clips" / "the.wav", 1)
    with pytest.raises(HayrickError, match="cannot say 'The "):
        build_scenes(tmp_path, speech, clips="clips")


def test_names_of_two_words_are_spoken(tmp_path, speech):
    built = build_scenes(tmp_path, speech, [900], {"lookup_keys": 30})
    case = next(StoredSet(built.path).cases())
    assert all(" " in needle.key for needle in case.all_needles())
    AudioChecker(StoredSet(built.path))(case)


def test_the_phrases_do_not_join_the_words_of_other_tasks():
    assert set(Clips(BUNDLED).values("The secret keyword is {value}")) == set(word_list("words"))


def with_statement(case, number, **changes):
    statements = list(case.in_scene.context.statements)
    statements[number] = statements[number]._replace(**changes)
    context = replace(case.in_scene.context, statements=tuple(statements))
    return replace(case, in_scene=replace(case.in_scene, context=context))


def test_the_check_fails_on_a_wrong_record_even_after_a_right_one(built):
    stored = StoredSet(built.path)
    case = next(case for case in stored.cases() if case.needles)
    check, decoy = AudioChecker(stored), [each.role for each in case.all_needles()].index("decoy", 50)
    statement, (target, *_) = case.in_scene.context.statements[decoy], case.needles
    last = replace(case.pieces[-2], size=case.pieces[-2].size - 1)
    wrong = {
        "is not at sample": with_statement(case, decoy, position=statement.position + 1),
        "the clip of": with_statement(case, decoy, text="The tiger says tiger."),
        "the haystack before": with_statement(case, decoy, haystack_before=statement.haystack_before + 1),
        "is not as its context has it": replace(
            case, needles=(replace(target, position=target.position + 1),)
        ),
        "the number of samples": replace(case, pieces=(*case.pieces[:-2], last, case.pieces[-1])),
    }
    for message, changed in wrong.items():
        check(case)
        with pytest.raises(HayrickError, match=message):
            check(changed)


def test_the_commands_read_a_set_of_scenes(built, cli, tmp_path):
    case = first_cases(built)[0]
    assert cli("verify", built.path, "--deep", "--max-length", 600, "--jobs", 1).status == 0
    shown = cli("show", built.path, case.id).out
    assert f"[needle: {case.needles[0].text}]" in shown and "more statements" in shown
    assert (
        cli("export", built.path, "--format", "files", "--case", case.id, "--out", tmp_path / "x").status == 0
    )
    exported = soundfile.read(tmp_path / "x" / case.id / "audio.flac", dtype="int16")[0]
    assert np.array_equal(exported, np.concatenate(list(case.samples())))


def test_a_renderer_encodes_a_context_once_for_its_cases(built, monkeypatch):
    stored, rendered, real = StoredSet(built.path), [], render.samples
    monkeypatch.setattr(
        render, "samples", lambda *given: rendered.append(given[1].context_id) or real(*given)
    )
    renderer, cases = render.AudioRenderer(stored), list(stored.cases())
    for record in (cases[0], cases[12], cases[11]):
        _, sound, question = renderer.openai_parts(record)
        assert question["text"].endswith(record.question)
    assert rendered == [cases[0].context_id, cases[12].context_id]
    sent = soundfile.read(io.BytesIO(base64.b64decode(sound["input_audio"]["data"])), dtype="int16")[0]
    assert np.array_equal(sent, np.concatenate(list(hayrick.open(built.path).case(cases[11].id).samples())))
