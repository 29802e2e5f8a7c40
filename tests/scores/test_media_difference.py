"""The other media's answer lines are a text set's, under other ids, lengths and units."""

import json
import random
from statistics import fmean

import pytest
from helpers import read_jsonl
from made_up_results import CORE, paper_cases, scored

from hayrick.scores.media_difference import media_difference_lines, media_differences

UNITS = {"video": ("frames", 128), "audio": ("seconds", 600)}


def in_medium(modality, cases, outcome, **manifest):
    unit, base = UNITS[modality]
    own = [
        case | {"id": f"{modality}-{case['id']}", "unit": unit, "length": base * case["length"] // 2000}
        for case in cases
    ]
    return scored(own, outcome, name=f"core-{modality}", modality=modality, **manifest)


def right(case):
    return True


def test_each_two_media_are_compared_at_the_base_and_by_their_fall():
    text = scored(CORE, lambda case: case["scene"] < 2000 or case["trial"] >= 3)
    video = in_medium("video", CORE, lambda case: case["trial"] >= (6 if case["scene"] < 2000 else 21))
    found = media_differences(
        [in_medium("audio", CORE, right), video, text, scored(paper_cases(2, 2), right)]
    )
    assert [each["modalities"] for each in found] == [
        ["text", "video"],
        ["text", "audio"],
        ["video", "audio"],
    ]
    base, _, last = json.loads(json.dumps(found))[0]["by_rank"]
    assert (base["lengths"], base["cases"], base["scenes"], base["from_base"]) == ([2000, 128], 120, 30, None)
    assert (base["difference"]["value"], last["difference"]["value"]) == pytest.approx((-0.2, -0.6))
    assert [each["value"] for each in last["from_base"]] == pytest.approx([-0.1, -0.5])
    assert last["difference_from_base"]["value"] == pytest.approx(-0.4)
    low, high = base["difference"]["interval"]
    assert 0.28 < high - low < 0.36  # 6 of 30 scenes. As 24 of 120 cases, it would be half as wide
    row = media_difference_lines(found)[4].split()
    assert row[:6] == ["8,000", "512", "120", "90.0%", "30.0%", "-60.0"]


def test_a_gap_too_uncertain_at_any_one_length_shows_over_all():
    cases = [case for case in CORE if case["trial"] < 3]
    video = in_medium("video", cases, lambda case: case["task"] == "walk")
    (found,) = media_differences([scored(cases, right), video])
    assert all(each["difference"]["interval"][1] > 0 for each in found["by_rank"])
    pooled = found["all_lengths"]
    assert (pooled["cases"], pooled["difference"]["value"]) == (36, -0.5)
    assert pooled["difference"]["interval"][1] < 0
    assert media_difference_lines([found])[5].split()[:6] == ["all", "all", "36", "100.0%", "50.0%", "-50.0"]


def test_only_the_same_scenes_are_paired(scenes):
    lines = read_jsonl(scenes / "answers.jsonl")
    text = scored(lines, right)
    (found,) = media_differences([text, in_medium("video", lines[:24], right)])
    assert [(each["rank"], each["cases"]) for each in found["by_rank"]] == [(0, 24)]
    other_answer = [lines[0] | {"answers": ["else"]}, *lines[1:]]
    assert not media_differences([text, in_medium("video", other_answer, right)])
    assert not media_differences([text, in_medium("video", lines, right, recipe={"seed": 2})])
    assert not media_differences([text, text])


def test_unscored_cases_are_left_out_and_a_fall_needs_the_base():
    video = in_medium("video", CORE, lambda case: ["missing", True, "too_long"][case["scene"] // 1000])
    (found,) = media_differences([scored(CORE, right), video])
    assert [(each["rank"], each["from_base"]) for each in found["by_rank"]] == [(1, None)]
    assert "not scored in both: 240 cases" in "\n".join(media_difference_lines([found]))


def test_the_intervals_cover_when_each_medium_has_its_own_hard_scenes():
    draw, cases = random.Random(0), [case for case in CORE if case["length"] < 8000]

    def model(shares):
        ease = {case["scene"]: draw.choice([-0.2, 0.2]) for case in cases}
        return lambda case: draw.random() < shares[case["scene"] // 1000] + ease[case["scene"]]

    def covers():
        (found,) = media_differences(
            [scored(cases, model([0.8, 0.7])), in_medium("video", cases, model([0.7, 0.4]))]
        )
        last = found["by_rank"][1]
        truths = zip(
            (last["difference"], *last["from_base"], last["difference_from_base"]),
            (-0.3, -0.1, -0.3, -0.2),
            strict=True,
        )
        return fmean(each["interval"][0] <= truth <= each["interval"][1] for each, truth in truths)

    assert fmean(covers() for _ in range(30)) >= 0.92
