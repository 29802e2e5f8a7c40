"""Many keyed needles, all asked for in one turn."""

from hayrick.spec import Scene
from hayrick.tasks.needle_task import TaskContext, needle_task
from hayrick.tasks.task import Setting

QUESTION = (
    "What is the {noun} for each of these: {keys}? "
    "Give one line for each, with its name, a colon, and its {noun}."
)


def write(context: TaskContext) -> Scene:
    count = context.settings["needles"]
    keys, values = context.pairs(count, count)
    needles = tuple(map(context.needle, keys, values, context.spread(count)))
    asked = context.rng.shuffled(needles, "asked")  # the question must not give their order away
    question = context.ask(QUESTION, keys=", ".join(str(needle.key) for needle in asked))
    return context.scene(question, [needle.value for needle in asked], needles, rule="pairs")


TASK = needle_task(
    "multi-needle",
    write,
    # The better of guessing blind, and knowing the values but not their keys.
    chance=lambda settings, guess: max(guess, 1 / settings["needles"]),
    keyed=True,
    settings={"needles": Setting(range(2, 1001))},
    asks="Give the value of each of several needles, for a share of the mark.",
)
