import pytest
from fairness import paper
from fairness import paper_baselines as baselines
from fairness.paper import small_set
from fairness.paper_solvers import answer, shown, solve
from fairness.sets import strict_scores
from helpers import prose

TASKS = ["needle", "multi-needle", "distractors", "absent", "order", "count", "chain"]
CASES = 40


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fairness")
    (folder / "book.txt").write_text(prose(400))
    return small_set(folder, "text", 3000, CASES, folder / "book.txt")


@pytest.fixture(scope="module")
def guessed(built):
    return paper.baseline_columns(built)


def test_the_solver_gets_every_text_case_and_little_from_the_last_tenth(built, tmp_path):
    columns = paper.solver_columns(built, tmp_path)
    assert columns["solver"] == dict.fromkeys(TASKS, 1)
    assert columns["last tenth"] == pytest.approx(columns["predicted"], abs=0.051)
    assert 0 < columns["last tenth"]["needle"] < 0.2


def test_the_solver_follows_the_prompt_and_not_the_record(built, tmp_path):
    case = next(built.cases(task="chain"))
    view = shown(case)
    changed = view._replace(haystack=view.haystack.replace(case.answers[0], "1234567"))
    assert solve(changed, tmp_path) == "1234567"


def test_links_that_loop_are_declined():
    links = [
        f"secret word for {a} is the same as for {b}" for a, b in (("tiger", "zebra"), ("zebra", "tiger"))
    ]
    assert answer('What is the secret word for "tiger"?', links) == "not found"


def test_no_baseline_beats_chance(guessed):
    assert paper.baseline_misses("text", guessed, CASES) == []
    assert guessed["constant"]["absent"] == 1
    assert guessed["first value"]["chain"] > 0


def test_listing_every_value_fails_wherever_there_are_decoys(built, guessed):
    cases = list(built.cases(task="distractors"))
    replies = baselines.every_value(cases)
    assert all(case.answers[0] in replies[case.id] for case in cases)
    assert [guessed["every value"][task] for task in ("distractors", "absent", "chain")] == [0, 0, 0]


def test_an_answer_that_never_varies_is_found_by_the_constant_guess(built):
    cases = [case for case in built.cases(task="count") if case.answers == ["2"]]
    assert strict_scores(built, baselines.constant_guess(cases, [])) == {"count": 1}


@pytest.mark.parametrize("column", [*paper.GUESSERS, "last tenth"])
def test_a_baseline_that_scores_too_well_is_a_miss(guessed, column):
    (miss,) = paper.baseline_misses("text", guessed | {column: guessed[column] | {"chain": 0.8}}, CASES)
    assert "text chain" in miss and column in miss


def test_only_audio_may_fall_short_of_full_marks():
    columns = {"solver": {"order": 0.9, "chain": 0.8}}
    assert [len(paper.solver_misses(medium, columns)) for medium in ("text", "video", "audio")] == [2, 2, 1]
