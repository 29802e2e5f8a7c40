"""Needles that each point to the next, shuffled among decoy chains. Only the last has a value."""

from hayrick.spec import Scene
from hayrick.tasks.needle_task import TaskContext, needle_task
from hayrick.tasks.task import Setting


def write(context: TaskContext) -> Scene:
    hops, chains = context.settings["hops"], context.settings["chains"]
    keys, values = context.pairs(hops * chains, chains)
    depths = iter(context.rng.shuffled(context.spread(hops * chains), "places"))
    needles = []
    for number, value in enumerate(values):
        own = keys[number * hops :][:hops]
        needles += [context.link(own[hop], own[hop + 1], next(depths)) for hop in range(hops - 1)]
        needles.append(context.needle(own[-1], value, next(depths)))
    question = context.ask("What is the {subject}?", key=keys[0])
    return context.scene(question, values[:1], targets=needles[:hops], decoys=needles[hops:])


TASK = needle_task(
    "chain",
    write,
    chance=lambda settings, guess: max(guess, 1 / settings["chains"]),
    keyed=True,
    settings={"hops": Setting(range(2, 101)), "chains": Setting(range(2, 101), default=3)},
    asks="Follow a chain of needles, among decoy chains, to its value.",
)
