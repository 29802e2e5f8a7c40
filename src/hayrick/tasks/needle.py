"""The paper's task: one needle at the depth asked for."""

from hayrick.spec import Scene
from hayrick.tasks.needle_task import TaskContext, needle_task


def write(context: TaskContext) -> Scene:
    assert context.depth is not None
    key, value = context.one_pair()
    question = context.ask("What is the {subject}?", key=key) if key else context.ask("What is the {noun}?")
    return context.scene(question, [value], [context.needle(key, value, context.depth)])


TASK = needle_task(
    "needle",
    write,
    chance=lambda settings, guess: guess,
    one_target=True,
    asks="Give the value of the one needle in the haystack.",
)
