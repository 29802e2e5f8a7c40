"""Give one key's code word among look-alikes. The reply's start repeats the statement, so copying is enough."""

from collections.abc import Sequence

from hayrick.tasks.gate_task import StartedQuestion, gate_words
from hayrick.tasks.scene_task import Form, SceneContext, SceneTask, Written
from hayrick.tasks.task import Setting

ENTRY = Form("The code word for {key} is {value}.")
QUESTION = StartedQuestion(Form("What is the code word for {key}?"), Form("The code word for {key} is"))


def write(context: SceneContext) -> Written:
    return QUESTION.with_entries(context, ENTRY, keys=context.names[::2], values=context.names[1::2])


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    return QUESTION.look_up(dict(ENTRY.pairs(statements)), question)


SCENE_TASK = SceneTask(
    "recall",
    settings={"recall_keys": Setting(range(4, 49), default=24)},
    forms=[ENTRY],
    names_needed=lambda settings: 2 * settings["recall_keys"],
    write=write,
    chance=lambda settings: 1 / settings["recall_keys"],
    solve=solve,
    asks="Give one key's code word among look-alikes.",
    bank=gate_words,
)
