"""As `lookup`, and in its statements, but the question only describes the key."""

import re
from collections.abc import Sequence

from hayrick.tasks.lookup import ENTRY
from hayrick.tasks.scene_task import Asked, Form, SceneContext, SceneTask, Settings, Written, descriptions

QUESTION = Form(
    'One statement reads "The word for X is Y", where X is {description}. '
    "Square brackets hold a clue to a word. What is Y in that statement?"
)


def describe(key: str) -> str:
    described = [f"[{descriptions()[word]}]" for word in key.split()]
    return described[0] if len(described) == 1 else f"the two-word name made of {' and '.join(described)}"


def write(context: SceneContext) -> Written:
    entries = context.earlier["lookup"].statements
    values = [entry.value for entry in entries]
    questions = [
        Asked(QUESTION.write(description=describe(str(entry.key))), [entry.value], values, [entry])
        for entry in context.to_ask(entries)
    ]
    return Written([], questions)


def chance(settings: Settings) -> float:
    """Guess one of the values."""
    return 1 / settings["lookup_keys"]


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    if not (asked := QUESTION.read(question)):
        return None
    words = {description: word for word, description in descriptions().items()}
    key = " ".join(words[description] for description in re.findall(r"\[(.+?)\]", asked["description"]))
    return [value for other, value in ENTRY.pairs(statements) if other == key]


SCENE_TASK = SceneTask(
    "indirect",
    write=write,
    chance=chance,
    solve=solve,
    needs=["lookup"],
    asks="Give the word of a key that the question only describes.",
)
