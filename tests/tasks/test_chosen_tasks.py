"""A scene grid's `tasks`, with a seventh task that is added from outside the package."""

import json
import sys
from collections import Counter

import pytest
from helpers import build, prose, write_jsonl, write_scene_recipe

import hayrick
from hayrick import HayrickError, tasks
from hayrick.builder.suites import find_recipes
from hayrick.recipe import CORE_TASKS
from hayrick.tasks import scene

OWNER = """
from hayrick.tasks.scene_task import Asked, Form, SceneTask, Written
from hayrick.tasks.task import Setting

OWNING = Form("The {key} owns the {value}.")
QUESTION = Form("Who owns the {value}?")


def write(context):
    owners, things = context.names[::2], context.names[1::2]
    facts = list(map(OWNING.statement, owners, things, context.depths(len(owners))))
    asked = [Asked(QUESTION.write(value=each.value), [each.key], owners, [each]) for each in context.to_ask(facts)]
    return Written(facts, asked)


def solve(statements, question):
    if asked := QUESTION.read(question):
        return [owner for owner, thing in OWNING.pairs(statements) if thing == asked["value"]]


SCENE_TASK = SceneTask(
    "owner",
    settings={"owners": Setting(range(4, 50), default=4)},
    forms=[OWNING],
    names_needed=lambda settings: 2 * settings["owners"],
    write=write,
    chance=lambda settings: 1 / settings["owners"],
    solve=solve,
)
"""


@pytest.fixture
def seventh_task(tmp_path, monkeypatch):
    (tmp_path / "owner.py").write_text(OWNER)
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(tmp_path)])
    tasks.all_scene_tasks.cache_clear()
    assert "owner" in tasks.all_scene_tasks()
    yield
    tasks.all_scene_tasks.cache_clear()
    del sys.modules["hayrick.tasks.owner"]


def recipe_in(folder, grid, text=""):
    (folder / "book.txt").write_text(prose(600) + text)
    return write_scene_recipe(folder, "book.txt", ["3K"], grid)


def test_a_new_task_builds_beside_the_six_and_is_scored(seventh_task, tmp_path, cli):
    names = [*CORE_TASKS, "owner"]
    built = build(recipe_in(tmp_path, {"tasks": names, "owners": 5}))
    assert Counter(case.task for case in built.cases()) == dict.fromkeys(names, 4)
    assert cli("verify", built.path, "--deep").status == 0
    chosen = scene.choose_tasks(names)

    def reply(case):
        answers = scene.solve(scene.statements_in(case.prompt(), chosen), case.question, chosen)
        return {"id": case.id, "output": f"Answer: {', '.join(answers)}"}

    predictions = write_jsonl(tmp_path / "p.jsonl", map(reply, built.cases()))
    scores = json.loads(cli("score", built.path, predictions, "--task", "owner", "--json").out)
    assert scores["by_task"]["owner"]["score"] == 1
    assert cli("report", built.path, predictions, "--out", tmp_path / "report.html").status == 0
    assert json.loads(cli("score", built.path, predictions, "--json").out)["headline"]["3K"]["score"] == 1


def test_a_set_keeps_its_digest_and_ids_beside_a_new_task(scenes, seventh_task, tmp_path):
    """The digest hashes every case with its id. `scenes` was built before the task was added."""
    assert build(scenes.parents[1] / "scenes.toml", tmp_path).digest == hayrick.open(scenes).digest


def test_naming_the_six_in_any_order_is_the_default(tmp_path):
    default, named = (
        find_recipes([str(recipe_in(tmp_path, grid))])[0] for grid in ({}, {"tasks": sorted(CORE_TASKS)})
    )
    assert named.grids == default.grids and "tasks" not in named.resolved()["grid"][0]


def test_some_of_the_six_have_only_their_own_statements(tmp_path):
    built = build(recipe_in(tmp_path, {"tasks": ["tally"]}, text="The word for lemon is tiger."))
    assert [case.task for case in built.cases()] == ["tally"] * 4
    assert all(" visits the " in needle.text for case in built.cases() for needle in case.needles)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"tasks": ["talley"]}, "unknown task 'talley' in 'tasks'.*tally"),
        ({"tasks": []}, "'tasks' is empty"),
        ({"tasks": ["indirect"]}, "asks about the statements of 'lookup'"),
        ({"tasks": ["nth"], "walk_steps": 3}, "only for scenes that have 'walk'"),
        ({"tasks": ["owner"]}, "the source holds 'The lemon owns the tiger.'"),
    ],
)
def test_tasks_that_cannot_work_are_refused(seventh_task, tmp_path, grid, message):
    with pytest.raises(HayrickError, match=message):
        build(recipe_in(tmp_path, grid, text="The lemon owns the tiger."))
