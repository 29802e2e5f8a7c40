import re

import pytest
from fairness import core, core_solvers
from fairness.bm25 import Bm25
from fairness.core import SETS
from fairness.measuring import Choices, crossed_score, trial
from helpers import prose

from hayrick.tasks.scene import SCENE_TASKS
from hayrick.tasks.scene_task import descriptions

SCENES = {"core-text": 10, "core-hard": 3}
LENGTHS = {"core-text": 2000, "core-hard": 8000}
SLACK = 0.35  # so few questions show only a gross fault


@pytest.fixture(scope="module")
def by_set(tmp_path_factory):
    folder = tmp_path_factory.mktemp("core")
    source = folder / "book.txt"
    source.write_text(prose(1500))
    return {name: core.figures(folder, name, 1, LENGTHS[name], SCENES[name], source) for name in SETS}


@pytest.fixture
def fair():
    return core.Figures(2000, 0.1, {"second": 1}, {"guess": 0.15}, {"part": 1}, {"key": 0.15}, 0.3, 0.32)


@pytest.mark.parametrize("name", SETS)
def test_both_solvers_get_every_question_and_no_shortcut_comes_near(by_set, name):
    assert list(by_set[name]) == list(SCENE_TASKS)
    for own in by_set[name].values():
        assert own.questions == 4 * SCENES[name]
        assert list(own.solvers.values()) == [1, 1]
    assert core.misses(name, by_set[name], SLACK) == []


def test_the_adversary_finds_what_does_work(by_set):
    for by_task in by_set.values():
        assert by_task["lookup"].parts["the key's first mention"] == 1
        assert by_task["lookup"].retrieval["key"] == 1
        assert 0 < by_task["indirect"].last_half < 1


def test_the_tables_have_every_task_of_both_sets(by_set):
    assert len(core.summary(by_set).splitlines()) == 2 + len(SETS) * len(SCENE_TASKS)
    assert {row.count("|") for row in core.each_way(by_set).splitlines()} == {3 + len(SETS)}


def test_figures_at_their_bounds_are_no_miss(fair):
    assert core.misses("core-hard", {"swap": fair}) == []


@pytest.mark.parametrize(
    "change",
    [
        {"solvers": {"second": 0.9995}},
        {"shortcuts": {"guess": 0.151}},
        {"retrieval": {"key": 0.151}},
        {"last_half": 0.299},
        {"last_half": 0.341},
    ],
)
def test_a_figure_past_its_bound_is_a_miss(fair, change):
    (miss,) = core.misses("core-hard", {"swap": fair._replace(**change)})
    assert miss.startswith("core-hard swap")


def test_retrieval_is_bounded_only_on_the_hard_chains(fair):
    retrieved = fair._replace(retrieval={"key": 1})
    assert core.misses("core-text", {"swap": retrieved}) == []
    assert core.misses("core-hard", {"nth": retrieved}) == []


def test_tuning_learns_a_clue_and_is_never_measured_on_its_own_questions():
    def trials(*answers):
        return [trial(Choices(["a", "b"], clue), [answer]) for clue, answer in enumerate(answers)]

    assert crossed_score(trials("a", "b"), trials("a", "b")) == 1
    assert crossed_score(trials("a", "b"), trials("b", "a")) == 0


def test_a_set_of_answers_is_right_only_when_whole():
    replies = ["a", frozenset("a"), frozenset("ab"), frozenset("abc")]
    assert trial(Choices(replies), ["b", "a"]).right == [2]


def test_bm25_prefers_rare_words_and_keeps_the_order():
    index = Bm25("The hay is dry. The owl sleeps.\nThe hay is wet. An owl eats the hay.")
    assert index.top("owl hay", 2) == ["The owl sleeps.", "An owl eats the hay."]


def test_the_second_solver_follows_swaps_in_order():
    lines = [
        "The tiger holds the lemon.",
        "The donkey holds the mango.",
        "The monkey holds the muffin.",
        "The tiger swaps with the donkey.",
        "The donkey swaps with the monkey.",
    ]
    prompt = "\n".join(["Hay.", *lines, "Hay."])
    assert core_solvers.solve("swap", prompt, "What does the monkey hold?") == ["lemon"]


def test_no_description_gives_a_word_away():
    any_word = re.compile(rf"\b({'|'.join(descriptions())})(e?s)?\b", re.IGNORECASE)
    for word, text in descriptions().items():
        assert not any_word.search(text) and "[" not in text and "]" not in text, word
        assert not any(word[start : start + 3] in text.lower() for start in range(len(word) - 2)), word
