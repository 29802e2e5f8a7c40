"""The same needle several times over: how many?"""

from hayrick.spec import Scene
from hayrick.tasks.needle_task import TaskContext, needle_task
from hayrick.tasks.task import Setting

QUESTION = "How many times is the {noun} given? End your answer with that count."


def write(context: TaskContext) -> Scene:
    times = 1 + context.rng.below(context.settings["needles"], "times")
    key, value = context.one_pair()
    needles = tuple(context.needle(key, value, depth) for depth in context.spread(times))
    question = context.ask(QUESTION, key=key) if key else context.ask(QUESTION)
    return context.scene(question, [str(times)], needles, rule="count")


TASK = needle_task(
    "count",
    write,
    chance=lambda settings, guess: 1 / settings["needles"],
    settings={"needles": Setting(range(2, 100), default=8)},
    asks="Count how many times one needle occurs.",
)
