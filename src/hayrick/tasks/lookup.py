"""Find one key's value among look-alikes, or say that it has none."""

from collections.abc import Sequence

from hayrick.tasks.scene_task import Asked, Form, SceneContext, SceneTask, Settings, Written
from hayrick.tasks.task import Setting

ENTRY = Form("The word for {key} is {value}.")
QUESTION = Form("What is the word for {key}? If no statement gives one, the answer is none.")
ABSENT_ONE_IN = 4


def write(context: SceneContext) -> Written:
    count, names = context.settings["lookup_keys"], context.names
    keys, values, absent_keys = names[:count], names[count : 2 * count], names[2 * count :]
    entries = list(map(ENTRY.statement, keys, values, context.depths(count)))
    options = [*values, "none"]
    questions = []
    for number, entry in enumerate(context.to_ask(entries)):
        if context.rng.below(ABSENT_ONE_IN, "absent", number) == 0:
            questions.append(Asked(QUESTION.write(key=absent_keys[number]), ["none"], options, []))
        else:
            questions.append(Asked(QUESTION.write(key=entry.key), [entry.value], options, [entry]))
    return Written(entries, questions)


def chance(settings: Settings) -> float:
    """Always answer none. With 4 keys or more, guessing a value does worse."""
    return 1 / ABSENT_ONE_IN


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    if not (asked := QUESTION.read(question)):
        return None
    return [dict(ENTRY.pairs(statements)).get(asked["key"], "none")]


SCENE_TASK = SceneTask(
    "lookup",
    settings={"lookup_keys": Setting(range(4, 1501), default=16)},
    forms=[ENTRY],
    names_needed=lambda settings: 2 * settings["lookup_keys"] + settings["questions"],
    write=write,
    chance=chance,
    solve=solve,
    asks="Give one key's word among look-alikes, or say that it has none.",
)
