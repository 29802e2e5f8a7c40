"""Follow the edges of a layered graph. What is exactly so many steps from one node?"""

from collections import defaultdict
from collections.abc import Sequence

from hayrick.errors import HayrickError
from hayrick.spec import Statement
from hayrick.tasks.scene_task import Asked, Form, SceneContext, SceneTask, Settings, Written
from hayrick.tasks.task import Setting

EDGE = Form("The {key} leads to the {value}.")
QUESTION = Form(
    'Each "leads to" is one step, forward only. '
    "Starting from the {key}, what can be reached in exactly {steps} steps? Name all such things."
)


def write(context: SceneContext) -> Written:
    width, steps, forks = (context.settings[key] for key in ("walk_width", "walk_steps", "walk_forks"))
    if forks > steps or 2**forks >= width:
        raise HayrickError(
            "walk_forks may be at most walk_steps, and walk_width must be over 2 ** walk_forks"
        )
    # In layers, with no cycle, so that listing all that is near earns nothing.
    layers = [context.names[step * width : (step + 1) * width] for step in range(steps + 1)]
    edges: dict[str, list[Statement]] = defaultdict(list)
    for step in range(steps):
        # These offsets give each node of a layer the same degree, and each start its own 2 ** forks ends.
        for offset in (0, 2**step) if step < forks else (0,):
            for place, depth in enumerate(context.depths(width, step, offset)):
                node, following = layers[step][place], layers[step + 1][(place + offset) % width]
                edges[node].append(EDGE.statement(node, following, depth))
    questions = []
    for start in context.to_ask(layers[0]):
        reached, walked = [start], []
        for _ in range(steps):
            taken = [edge for node in reached for edge in edges[node]]
            reached = sorted(edge.value for edge in taken)
            walked += taken
        others = [name for name in context.names if name != start]
        questions.append(Asked(QUESTION.write(steps=steps, key=start), reached, others, walked))
    return Written([edge for own in edges.values() for edge in own], questions)


def chance(settings: Settings) -> float:
    """Give the ends of any start."""
    return 1 / settings["walk_width"]


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    if not (asked := QUESTION.read(question)):
        return None
    edges, reached = EDGE.pairs(statements), {asked["key"]}
    for _ in range(int(asked["steps"])):
        reached = {following for node, following in edges if node in reached}
    return sorted(reached)


SCENE_TASK = SceneTask(
    "walk",
    settings={
        "walk_width": Setting(range(4, 1001), default=7),
        "walk_steps": Setting(range(2, 21), default=2),
        "walk_forks": Setting(range(1, 5), default=1),
    },
    forms=[EDGE],
    names_needed=lambda settings: settings["walk_width"] * (settings["walk_steps"] + 1),
    write=write,
    chance=chance,
    solve=solve,
    reply_with="the names, with commas between",
    asks="List all that lies a given number of steps away in a graph.",
)
