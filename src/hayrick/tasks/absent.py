"""No needle has the key that is asked for, and the right reply says so."""

from hayrick.spec import Scene
from hayrick.tasks.needle_task import TaskContext, needle_task
from hayrick.tasks.task import Setting

QUESTION = 'What is the {subject}? If it is not given, answer "{decline}".'


def write(context: TaskContext) -> Scene:
    count, decline = context.settings["needles"], context.wording.decline
    (key, *other_keys), values = context.pairs(count + 1, count)
    decoys = tuple(map(context.needle, other_keys, values, context.spread(count)))
    return context.scene(
        context.ask(QUESTION, key=key, decline=decline), [decline], decoys=decoys, rule="declines"
    )


TASK = needle_task(
    "absent",
    write,
    chance=lambda settings, guess: 1,  # always declining scores in full, so read it beside recall
    keyed=True,
    settings={"needles": Setting(range(1001), default=1)},
    asks="Say that the value asked for is not given anywhere.",
)
