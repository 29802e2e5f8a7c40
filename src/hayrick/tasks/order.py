"""Several needles, whose values are wanted in the order that they appear."""

import math

from hayrick.spec import Scene
from hayrick.tasks.needle_task import TaskContext, needle_task
from hayrick.tasks.task import Setting

QUESTION = (
    "A {noun} is given {count} times, each a different one. List them in the order in which they appear."
)


def write(context: TaskContext) -> Scene:
    count = context.settings["needles"]
    keys, values = context.pairs(count if context.has_keys else 0, count)
    places = enumerate(context.spread(count))
    needles = tuple(context.needle(keys[n] if keys else None, values[n], depth) for n, depth in places)
    return context.scene(context.ask(QUESTION, count=str(count)), values, needles, rule="order")


TASK = needle_task(
    "order",
    write,
    chance=lambda settings, guess: 1 / math.factorial(settings["needles"]),  # knowing the values
    settings={"needles": Setting(range(2, 101))},
    asks="List several needles' values in the order in which they appear.",
)
