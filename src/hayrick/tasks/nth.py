"""Several speakers each say several words. What does one say the n-th time?"""

from collections.abc import Sequence

from hayrick.spec import Statement
from hayrick.tasks.scene_task import Asked, Form, SceneContext, SceneTask, Settings, Written
from hayrick.tasks.task import Setting

SAYING = Form("The {key} says {value}.")
QUESTION = Form(
    'Several statements begin "The {key} says". '
    "Counting from the start, what does it say in the {ordinal} of them?"
)
NARROWEST_WINDOW, WIDEST_WINDOW = 0.05, 0.2


def write(context: SceneContext) -> Written:
    speakers, count = context.settings["nth_speakers"], context.settings["nth_sayings"]
    keys, values = context.names[:speakers], context.names[speakers:]
    sayings: list[list[Statement]] = []
    for number, key in enumerate(keys):
        own = values[number * count : (number + 1) * count]
        sayings.append(list(map(SAYING.statement, [key] * count, own, _window_depths(context, number))))
    # Never the first or the last, which can be found without counting.
    subjects = [(own, rank) for own in sayings for rank in range(2, count)]
    questions = [
        Asked(
            QUESTION.write(key=own[0].key, ordinal=ordinal(rank)),
            [own[rank - 1].value],
            values,
            own[:rank],
        )
        for own, rank in context.to_ask(subjects)
    ]
    return Written([saying for own in sayings for saying in own], questions)


def _window_depths(context: SceneContext, speaker: int) -> list[float]:
    """Rising, within a stretch of the speaker's own: over the whole context, a depth would tell the rank."""
    size, place = context.rng.fractions(2, "window", speaker)
    width = NARROWEST_WINDOW + size * (WIDEST_WINDOW - NARROWEST_WINDOW)
    first, last, *others = context.depths(context.settings["nth_sayings"], speaker)
    start = place * (1 - width)
    # The first and the last lie anywhere outside it, so that they do not mark its ends.
    outside = [start * first, 100 - (1 - start - width) * last]
    return sorted(round(depth, 4) for depth in outside + [100 * start + width * depth for depth in others])


def ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def chance(settings: Settings) -> float:
    """Guess among the speaker's words, less the first and the last."""
    return 1 / (settings["nth_sayings"] - 2)


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    if not (asked := QUESTION.read(question)):
        return None
    said = [value for key, value in SAYING.pairs(statements) if key == asked["key"]]
    rank = int(asked["ordinal"][:-2])
    return said[rank - 1 : rank]


SCENE_TASK = SceneTask(
    "nth",
    settings={
        "nth_speakers": Setting(range(2, 101), default=3),
        "nth_sayings": Setting(range(5, 101), default=6),
    },
    forms=[SAYING],
    names_needed=lambda settings: settings["nth_speakers"] * (1 + settings["nth_sayings"]),
    write=write,
    chance=chance,
    solve=solve,
    asks="Give the n-th thing that one speaker says.",
)
