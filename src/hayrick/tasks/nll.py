"""A long document with no needle, for measuring how a model's loss falls as its context grows."""

from hayrick.spec import Scene
from hayrick.tasks.needle_task import TaskContext, needle_task


def write(context: TaskContext) -> Scene:
    return context.scene(question="", answers=(), rule="nll")


TASK = needle_task("nll", write, chance=None, document=True)
