"""Give the key that has a code word. The answer comes before the word that leads to it, so copying does not help."""

from collections.abc import Sequence

from hayrick.tasks import recall
from hayrick.tasks.gate_task import StartedQuestion, gate_words
from hayrick.tasks.scene_task import Form, SceneContext, SceneTask, Written

QUESTION = StartedQuestion(
    Form("What is {key} the code word for?"), Form("The word {key} is the code word for")
)


def write(context: SceneContext) -> Written:
    entries = context.earlier["recall"].statements
    keys = [str(each.key) for each in entries]
    return Written([], [QUESTION.ask(each.value, each.key, keys, [each]) for each in context.to_ask(entries)])


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    return QUESTION.look_up({value: key for key, value in recall.ENTRY.pairs(statements)}, question)


SCENE_TASK = SceneTask(
    "reverse",
    settings={},
    forms=[],
    names_needed=lambda settings: 0,
    write=write,
    chance=lambda settings: 1 / settings["recall_keys"],
    solve=solve,
    needs=["recall"],
    asks="Give the key that has a code word.",
    bank=gate_words,
)
