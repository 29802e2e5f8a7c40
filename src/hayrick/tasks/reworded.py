"""Give one key's code word, after a start that the context does not hold word for word."""

from collections.abc import Sequence

from hayrick.tasks import recall
from hayrick.tasks.gate_task import StartedQuestion, gate_words
from hayrick.tasks.scene_task import Form, SceneContext, SceneTask, Written

QUESTION = StartedQuestion(Form("What is the {key}'s code word?"), Form("The {key}'s code word is"))


def write(context: SceneContext) -> Written:
    entries, recall_questions = context.earlier["recall"]
    taken = {asked.targets[0] for asked in recall_questions}
    subjects = context.to_ask([each for each in entries if each not in taken])
    return Written([], [QUESTION.ask([each], entries) for each in subjects])


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    return QUESTION.look_up(dict(recall.ENTRY.pairs(statements)), question)


SCENE_TASK = SceneTask(
    "reworded",
    write=write,
    chance=lambda settings: 1 / settings["recall_keys"],
    solve=solve,
    needs=["recall"],
    asks="Give one key's code word, when asked in other words than its statement's.",
    bank=gate_words,
)
