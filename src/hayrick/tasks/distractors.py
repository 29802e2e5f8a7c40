"""One wanted needle among look-alikes with other keys."""

from hayrick.spec import Scene
from hayrick.tasks.needle_task import TaskContext, needle_task
from hayrick.tasks.task import Setting


def write(context: TaskContext) -> Scene:
    assert context.depth is not None
    count = context.settings["needles"]
    (key, *other_keys), (value, *other_values) = context.pairs(count + 1, count + 1)
    # The target takes one stretch's place. Added to them, it would stand out as one of a close pair.
    depths = context.spread(count + 1)
    del depths[min(count, int(context.depth * (count + 1) / 100))]
    decoys = list(map(context.needle, other_keys, other_values, depths))
    target = context.needle(key, value, context.depth)
    return context.scene(context.ask("What is the {subject}?", key=key), [value], [target], decoys)


TASK = needle_task(
    "distractors",
    write,
    chance=lambda settings, guess: max(guess, 1 / (settings["needles"] + 1)),
    one_target=True,
    keyed=True,
    settings={"needles": Setting(range(1, 1001))},
    asks="Give the value of one needle among look-alikes.",
)
