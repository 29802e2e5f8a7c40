"""What a report says in words, on made-up results that the real scorer has judged."""

import html
import re
from functools import cache

import pytest
from made_up_results import CORE, paper_cases, scored

from hayrick.report.cautions import warnings_of
from hayrick.report.drawing import look
from hayrick.report.overview import Entry, overview
from hayrick.report.ranking import rank
from hayrick.report.runs import SuiteReport
from hayrick.report.verdict import verdict
from hayrick.report.write import page
from hayrick.scores.compare import compare
from hayrick.scores.verdicts import judge
from hayrick_scoring.records import Prediction

MANIFEST = {"source": {"substituted": False}, "haystack": {"source_length": 10**6}}
TIERS = {"4K": {"length": 4000, "cases": 240}, "8K": {"length": 8000, "cases": 360}}
SCENES = [case | {"chance": 0.25, "tiers": TIERS, "set_cases": 360} for case in CORE]


@cache
def on_scenes(outcome):
    return scored(SCENES, outcome, **MANIFEST)


def suite_of(cases=SCENES, manifest=MANIFEST, **outcomes):
    is_usual = cases is SCENES and manifest is MANIFEST
    scores = {
        name: {"core": on_scenes(outcome) if is_usual else scored(cases, outcome, **manifest)}
        for name, outcome in outcomes.items()
    }
    return SuiteReport.of(scores, ["core"], strict=False)


def said(suite):
    claim, *reasons = verdict(suite, rank(suite))
    return claim, " ".join(reasons)


def words_of(suite):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page(suite))).split())


@cache
def wrong_in(scenes):
    """At each length."""
    return lambda case: case["trial"] >= scenes


@cache
def wrong_in_shortest(scenes):
    return lambda case: case["scene"] >= scenes


def only_short(case):
    return True if case["length"] == 2000 else "missing"


def test_the_better_model_is_named_with_the_headlines_of_the_table():
    suite = suite_of(bad=wrong_in(15), good=wrong_in(3))
    claim, reasons = said(suite)
    low, high = compare([tuple(run.scored for run in suite.sets["core"].runs)])["interval"]
    assert claim == "good is clearly better than bad."
    assert "headline of 86.7% and bad has 33.3%: a difference of 53.3 points" in reasons
    assert f"{100 * low / 0.75:.1f} to {100 * high / 0.75:.1f}" in reasons
    assert "less than once in 1,000" in reasons
    (table,) = overview(suite, rank(suite))
    assert [row["Headline to 8K"].value for row in table.rows.values()] == ["86.7%", "33.3%"]


def test_the_verdict_weighs_tasks_as_the_headline_does():
    cases = [case | {"chance": 0.5 * (case["task"] == "walk")} for case in SCENES]
    suite = suite_of(
        cases,
        more_right=lambda case: case["task"] != "walk" or case["trial"] >= 15,
        higher=lambda case: case["task"] == "walk" or case["trial"] >= 18,
    )
    headlines = {run.name: run.scored.summary["headline"]["8K"]["score"] for run in suite.sets["core"].runs}
    assert rank(suite).scores == pytest.approx(headlines) and rank(suite).order[0] == "higher"


@pytest.mark.parametrize("models", [2, 4])
def test_the_interval_the_odds_and_the_claim_agree(models):
    claims = set()
    others = {f"weak{n}": wrong_in(25) for n in range(models - 2)}
    for lost in range(1, 16):
        claim, reasons = said(suite_of(a=wrong_in(0), b=wrong_in_shortest(lost), **others))
        low = float(re.search(r"interval (\S+) to", reasons)[1])
        odds = re.search(r"once in ([\d,]+)", reasons)
        assert claim.startswith("a is") == (low > 0) == bool(odds and int(odds[1].replace(",", "")) > 20)
        claims.add(claim.startswith("a is"))
    assert claims == {True, False}


def test_sureness_counts_scenes_and_pairs_of_models():
    # Three scenes are 12 cases, which alone would be beyond doubt.
    assert said(suite_of(a=wrong_in(0), b=wrong_in(1)))[0] == "Neither a nor b is shown to be better."
    assert said(suite_of(a=wrong_in(0), b=wrong_in(2)))[0] == "a is probably better than b."
    claim, _ = said(suite_of(a=wrong_in(0), b=wrong_in(2), c=wrong_in(20)))
    assert claim == "No model is shown to be the best: a and b are too close to tell apart."
    assert said(suite_of(c=wrong_in(20), b=wrong_in(9), a=wrong_in(0)))[0].startswith("a is clearly the best")


def up_to(length, outcome, beyond="missing"):
    return lambda case: outcome(case) if case["length"] <= length else beyond


def test_runs_of_different_coverage_are_ranked_on_the_cases_that_all_ran():
    suite = suite_of(bad=wrong_in(20), good=up_to(4000, wrong_in(9)), part=only_short)
    claim, reasons = said(suite)
    assert claim == "On the 120 cases that all ran, part is probably the best of the 3 models."
    assert "not every model ran: 120 for good and 240 for bad" in reasons
    assert "On the 240 cases up to 4K that good and bad ran, good is clearly better than bad." in reasons
    (table,) = overview(suite, rank(suite))
    assert table.headings[0] == "On the 120 shared cases"
    firsts = [(model, row[table.headings[0]].value) for model, row in table.rows.items()]
    assert firsts == [("part", "100.0%"), ("good", "60.0%"), ("bad", "11.1%")]  # 0.6 = (0.7 - 0.25) / 0.75
    assert table.rows["part"]["Headline to 8K"] == Entry("none", "lacks 240 cases", is_muted=True)
    assert said(suite_of(whole=wrong_in(15), part=only_short))[0].endswith(
        "part is clearly better than whole."
    )


def test_a_run_with_nothing_to_share_does_not_take_away_the_verdict():
    claim, reasons = said(suite_of(broken=lambda case: "error", bad=wrong_in(15), good=wrong_in(0)))
    assert claim == "good is clearly better than bad." and "broken is not ranked" in reasons


def test_a_model_alone_is_said_to_have_refused_cases():
    _, reasons = said(suite_of(paper_cases(4, 11), m=up_to(1000, bool, "too_long")))
    assert "Cases that were too long: 33." in reasons


def test_a_suites_ranking_has_a_table_of_its_own():
    cases = paper_cases(4, 11)
    scores = {
        "a": {"core": scored(SCENES, wrong_in(3)), "hay": scored(cases, bool)},
        "b": {"core": scored(SCENES, wrong_in(0)), "hay": scored(cases, lambda case: "too_long")},
    }
    suite = SuiteReport.of(scores, ["core", "hay"], strict=False)
    first = overview(suite, rank(suite))[0]
    assert (first.set_name, first.headings) == ("Overall", ["On the 404 shared cases"])
    assert [(model, row[first.headings[0]].value) for model, row in first.rows.items()] == [
        ("b", "89.1%"),
        ("a", "88.1%"),
    ]


def test_a_whole_tier_is_whole():
    suite = suite_of(m=up_to(4000, wrong_in(0)))
    (table,) = overview(suite, rank(suite))
    assert table.rows["m"]["Coverage"] == Entry("100% to 4K", "240 of 240") and "only" not in said(suite)[1]


def test_a_model_that_declines_is_said_to_earn_marks_only_if_it_does():
    cases = [case | {"answers": ["none"]} if case["task"] == "walk" else case for case in SCENES]
    for output, earns in [("Answer: none", True), ("I can't help with that.", False)]:
        suite = suite_of(cases, m=wrong_in(0))
        result = suite.sets["core"].runs[0].scored
        result.predictions.update({case["id"]: Prediction("", "ok", output) for case in cases})
        result.verdicts[:] = [judge(case, result.predictions[case["id"]]) for case in cases]
        (warning,) = warnings_of(suite)
        assert ("earns its marks" in warning) == earns


def test_a_cell_shows_its_commonest_failure_and_each_model_has_its_own_colour():
    assert (
        'class="error"'
        in page(suite_of(m=lambda case: "error" if case["trial"] else "too_long")).split('class="cells')[1]
    )
    assert len({look(number)[0] for number in range(30)}) == 30


def test_refusing_the_long_cases_does_not_win():
    suite = suite_of(
        paper_cases(4, 11),
        refuses=lambda case: case["length"] == 1000 or "too_long",
        tries=lambda case: case["length"] == 1000 or case["depth"] > 20,
    )
    claim, reasons = said(suite)
    assert claim == "tries is clearly better than refuses."
    assert "count as guesses: 33 for refuses" in reasons and "few haystacks" in reasons
    (table,) = overview(suite, rank(suite))
    assert list(table.rows["refuses"].values())[:2] == [
        Entry("25.0%", "strict score"),
        Entry("partial", "100.0% on 11 of 44", is_muted=True),
    ]


def test_a_leader_that_only_guesses_is_said_to():
    assert "Even a is not shown to beat guessing" in said(suite_of(a=wrong_in(23), b=wrong_in(30)))[1]
    assert "guessing" not in said(suite_of(a=wrong_in(10), b=wrong_in(30)))[1]


def test_a_few_errors_do_not_unrank_a_model():
    suite = suite_of(bad=wrong_in(15), good=lambda case: "error" if case["scene"] == 2000 else True)
    assert said(suite)[0] == "On the 356 cases that both ran, good is clearly better than bad."


def test_the_verdict_says_where_the_loser_is_better():
    claim, reasons = said(
        suite_of(
            a=lambda case: case["length"] < 8000 or case["trial"] >= 15, b=lambda case: case["length"] == 8000
        )
    )
    assert claim == "a is clearly better than b."
    assert "Yet b gets 50.0 points more right than a at 8K tokens." in reasons


@pytest.mark.parametrize(
    ("outcomes", "start"),
    [
        ({"m": wrong_in(3)}, "On core up to 8K, m beats guessing, with a headline of 86.7%"),
        ({"m": wrong_in(22)}, "On core up to 8K, m is not shown to beat guessing"),
        ({"m": only_short}, "On 120 cases of core, m beats guessing, with a strict score of 100.0%"),
        ({"m": lambda case: "error", "n": lambda case: "too_long"}, "No case was scored"),
        (
            {"m": only_short, "n": lambda case: case["length"] > 2000 or "missing"},
            "No two models ran the same case",
        ),
        ({"m": wrong_in(3), "n": lambda case: "too_long"}, "m is clearly better"),
        ({"m": wrong_in(3), "n": lambda case: "error"}, "No two models ran the same case"),
    ],
)
def test_a_lone_model_and_empty_runs_get_a_true_verdict_and_a_page(outcomes, start):
    assert f"core 1.0.0 {start}" in words_of(suite_of(**outcomes))


def test_a_looped_haystack_draws_a_warning_only_where_it_was_scored():
    short_source = MANIFEST | {"haystack": {"source_length": 3200}}
    (warning,) = warnings_of(suite_of(manifest=short_source, m=wrong_in(30)))
    assert "loops from 4K tokens up" in warning and "2.5 times" in warning
    assert not warnings_of(suite_of(manifest=short_source, m=only_short))


def test_a_task_that_is_not_known_is_shown_by_a_question():
    cases = [case | {"task": "riddle", "question": "Who <b>won</b>?"} for case in paper_cases(2, 2)]
    words = words_of(suite_of(cases, m=wrong_in(0)))
    assert "riddle For example: “Who <b>won</b>?” The set gives no chance rate." in words


def test_the_same_scenes_in_two_media_are_compared():
    filmed = [line | {"id": f"v-{line['id']}", "set": "film", "unit": "frames"} for line in SCENES]
    text = scored(SCENES, lambda case: True, **MANIFEST)
    video = scored(filmed, lambda case: False, modality="video", **MANIFEST)
    scores = {"both": {"scenes": text, "film": video}, "reader": {"scenes": text}}
    words = words_of(SuiteReport.of(scores, ["scenes", "film"], strict=False))
    assert "both : film against core" in words and "reader : film" not in words
    assert re.search(r"2,000 tokens, 2,000 frames 120 100.0% .{10,15} 0.0% .{9,15} -100.0", words)
    assert "it scores 100.0 points lower in video than in text" in words
    assert "reader did not run this set" in words
