"""Visitors come to places, some more than once. How many different ones has one place?"""

import math
from collections.abc import Sequence

from hayrick.spec import Statement
from hayrick.tasks.scene_task import Asked, Form, SceneContext, SceneTask, Settings, Written
from hayrick.tasks.task import Setting

VISIT = Form("The {key} visits the {value}.")
QUESTION = Form(
    "How many different visitors does the {value} have? Count each visitor once, however often it visits."
)
GAIN_FROM_FREQUENCY = 1.6
"""Over a blind guess, as measured: the fewer visitors a place has, the more often each is named."""


def write(context: SceneContext) -> Written:
    count, visits = context.settings["tally_places"], context.settings["tally_visits"]
    places, visitors = context.names[:count], context.names[count:]
    # Every place has as many lines as any other, and the totals go round, so no other place tells this one's.
    totals = context.rng.permuted(range(2, visits), "totals")
    lines: list[list[Statement]] = []
    for number, place in enumerate(places):
        own = context.rng.permuted(visitors, "visitors", number)[: totals[number % len(totals)]]
        depths = sorted(context.depths(visits, number))
        lines.append(
            list(map(VISIT.statement, _visiting_order(context, own, number), [place] * visits, depths))
        )
    options = [str(total) for total in range(visits + 1)]
    questions = [
        Asked(QUESTION.write(value=own[0].value), [str(len({visit.key for visit in own}))], options, own)
        for own in context.to_ask(lines)
    ]
    return Written([visit for own in lines for visit in own], questions)


def _visiting_order(context: SceneContext, visitors: Sequence[str], place: int) -> list[str]:
    """The first and the last always differ: if they could agree, that would hint at a small total."""
    first, last, *others = visitors
    shares = context.rng.fractions(context.settings["tally_visits"] - len(visitors), "repeats", place)
    repeats = [visitors[int(share * len(visitors))] for share in shares]
    return [first, *context.rng.permuted(others + repeats, "order", place), last]


def chance(settings: Settings) -> float:
    """Give the total that most places have, or judge by how often the first and last visitors are named."""
    places, totals = settings["tally_places"], settings["tally_visits"] - 2
    return max(math.ceil(places / totals) / places, GAIN_FROM_FREQUENCY / totals)


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    if not (asked := QUESTION.read(question)):
        return None
    return [str(len({visitor for visitor, place in VISIT.pairs(statements) if place == asked["value"]}))]


SCENE_TASK = SceneTask(
    "tally",
    settings={
        "tally_places": Setting(range(3, 201), default=3),
        "tally_visits": Setting(range(7, 101), default=8),
    },
    forms=[VISIT],
    names_needed=lambda settings: settings["tally_places"] + settings["tally_visits"] - 1,
    write=write,
    chance=chance,
    solve=solve,
    reply_with="the number",
    asks="Count the different visitors to one place.",
)
