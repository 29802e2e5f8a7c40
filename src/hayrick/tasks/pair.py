"""Give what lies in a place that has two words, each of which other places have too."""

from collections.abc import Sequence
from itertools import product

from hayrick.tasks.gate_task import StartedQuestion, gate_words
from hayrick.tasks.scene_task import Form, SceneContext, SceneTask, Written
from hayrick.tasks.task import Setting

ENTRY = Form("The {key} box holds the {value}.")
QUESTION = StartedQuestion(Form("What does the {key} box hold?"), Form("The {key} box holds the"))


def write(context: SceneContext) -> Written:
    side, names = context.settings["pair_words"], context.names
    keys = list(map(" ".join, product(names[:side], names[side : 2 * side])))
    return QUESTION.with_entries(context, ENTRY, keys, values=names[2 * side :])


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    return QUESTION.look_up(dict(ENTRY.pairs(statements)), question)


SCENE_TASK = SceneTask(
    "pair",
    settings={"pair_words": Setting(range(2, 7), default=3)},
    forms=[ENTRY],
    names_needed=lambda settings: settings["pair_words"] * (2 + settings["pair_words"]),
    write=write,
    chance=lambda settings: 1 / settings["pair_words"],  # by one of the two words
    solve=solve,
    asks="Say what a box holds, where both words of its name are needed to tell it from the others.",
    bank=gate_words,
)
