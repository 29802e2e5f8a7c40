import check_fairness
import pytest
from fairness import core_media
from fairness import core_media_shortcuts as shortcuts
from helpers import build, read_jsonl, write_scene_recipe

from hayrick.tasks import scene


def test_places_and_widths_do_not_beat_chance():
    scores = shortcuts.video_scores(128, 40)
    assert scores.keys() == scene.SCENE_TASKS.keys()
    assert core_media.shortcut_misses(shortcuts.VIDEO, scores, slack=0.05) == []


def test_a_caption_whose_width_gave_its_answer_away_would_be_caught(monkeypatch):
    write, widths = scene.write_scene, {}

    def with_a_wide_target(*arguments):
        written = write(*arguments)
        asked = next(question for question in written.questions if question.task == "indirect")
        widths.clear()
        widths[written.statements[asked.targets[0]].text] = 1000
        return written

    monkeypatch.setattr(scene, "write_scene", with_a_wide_target)
    monkeypatch.setattr(shortcuts, "width_of", lambda text: widths.get(text, 300))
    misses = core_media.shortcut_misses(shortcuts.VIDEO, shortcuts.video_scores(128, 10), slack=0.2)
    assert any(miss.startswith("indirect: \"a caption's rank by width") for miss in misses)


@pytest.mark.heavy
def test_ocr_solves_a_scene_on_real_footage(tmp_path, samples, capfd):
    film = samples / "video" / "nasa_13013.mp4"
    built = build(write_scene_recipe(tmp_path, film, [128], {"scenes": 1}, modality="video", loop=True))
    predictions = tmp_path / "predictions.jsonl"
    assert (
        check_fairness.main(["media", str(built.path), "--predictions", str(predictions), "--scenes", "0"])
        == 0
    )
    assert "128 frames recovered 99 of 99 statements, and read 0" in capfd.readouterr().out
    expected = {case.id: f"Answer: {', '.join(case.answers)}" for case in built.cases()}
    assert {line["id"]: line["output"] for line in read_jsonl(predictions)} == expected
