"""Holders swap their items. What does one hold at the end?"""

from collections.abc import Sequence
from itertools import count

from hayrick.spec import Statement
from hayrick.tasks.scene_task import Asked, Form, SceneContext, SceneTask, Settings, Written
from hayrick.tasks.task import Setting

HOLDING = Form("The {key} holds the {value}.")
SWAP = Form("The {key} swaps with the {value}.")
QUESTION = Form(
    "When two swap, they exchange what they hold. The swaps happen in the order given. "
    "What does the {key} hold after all the swaps?"
)


def write(context: SceneContext) -> Written:
    holders, items = context.names[::2], context.names[1::2]
    # Each event comes a random time after the last one of those who take part in it.
    times = dict(zip(holders, context.rng.fractions(len(holders), "times"), strict=True))
    events = [(times[holder], HOLDING, holder, item) for holder, item in zip(holders, items, strict=True)]
    for number, pairs in enumerate(_rounds(context, holders)):
        for (first, second), wait in zip(
            pairs, context.rng.fractions(len(pairs), "times", number), strict=True
        ):
            times[first] = times[second] = max(times[first], times[second]) + wait
            events.append((times[first], SWAP, first, second))
    events.sort(key=lambda event: event[0])
    statements: list[Statement] = []
    histories: dict[str, list[Statement]] = {}  # of the item that each holder has
    for (_, form, key, value), depth in zip(events, sorted(context.depths(len(events))), strict=True):
        statements.append(statement := form.statement(key, value, depth))
        if form is HOLDING:
            histories[key] = [statement]
        else:
            histories[key], histories[value] = [*histories[value], statement], [*histories[key], statement]
    questions = [
        Asked(QUESTION.write(key=holder), [histories[holder][0].value], items, histories[holder])
        for holder in context.to_ask(holders)
    ]
    return Written(statements, questions)


def _rounds(context: SceneContext, holders: Sequence[str]) -> list[list[tuple[str, str]]]:
    """All swap once in each round, so every item moves as often as any other. No swap undoes the last."""
    rounds: list[list[tuple[str, str]]] = []
    for attempt in count():
        if len(rounds) == context.settings["swap_rounds"]:
            break
        order = context.rng.permuted(holders, "round", attempt)
        pairs = list(zip(order[::2], order[1::2], strict=True))
        if not rounds or set(map(frozenset, pairs)).isdisjoint(map(frozenset, rounds[-1])):
            rounds.append(pairs)
    return rounds


def chance(settings: Settings) -> float:
    """Guess among the items, less four that the holder's lines and the first swaps rule out."""
    return 1 / (2 * settings["swap_pairs"] - 4)


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    if not (asked := QUESTION.read(question)):
        return None
    held: dict[str, str | None] = {}
    for statement in statements:
        if holding := HOLDING.read(statement):
            held[holding["key"]] = holding["value"]
        elif swap := SWAP.read(statement):
            held[swap["key"]], held[swap["value"]] = held.get(swap["value"]), held.get(swap["key"])
    item = held.get(asked["key"])
    return [item] if item else []


SCENE_TASK = SceneTask(
    "swap",
    settings={
        "swap_pairs": Setting(range(4, 501), default=4),
        "swap_rounds": Setting(range(2, 21), default=3),
    },
    forms=[HOLDING, SWAP],
    names_needed=lambda settings: 4 * settings["swap_pairs"],
    write=write,
    chance=chance,
    solve=solve,
    asks="Say what someone holds after a series of swaps.",
)
