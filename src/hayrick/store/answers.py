"""A line of `answers.jsonl`: all that scoring knows of a case."""

from typing import NotRequired, TypedDict


class NeedleLine(TypedDict):
    """A needle of an `AnswerLine`. `position` and `size` are in the set's unit; `depth` is a percentage."""

    text: str
    key: str | None
    value: str
    role: str
    position: int
    size: int
    depth: float


class Tier(TypedDict):
    """The lengths up to `length`, and how many of the set's cases have them."""

    length: int
    cases: int


class AnswerLine(TypedDict):
    id: str
    set: str
    version: str
    digest: str
    set_cases: int
    substituted: bool
    task: str
    rule: str
    unit: str
    length: int
    depth: float | None
    trial: int
    question: str
    answers: list[str]
    needles: list[NeedleLine]
    prompt_start: str
    prompt_end: str
    bank: NotRequired[str]  # the words that the set draws its values from, joined by "|"
    bytes: NotRequired[int]  # the size of an NLL document
    answer_mark: NotRequired[str]  # what the set's own wording has in place of "Answer:"
    aliases: NotRequired[list[str]]  # under the rule "any": other right answers
    reply_start: NotRequired[str]  # words that a reply may be started with: a space and the answer follow
    # The rest are for the rules "exact" and "any".
    scene: NotRequired[int]  # each length has scenes of its own
    context: NotRequired[str]
    candidates: NotRequired[list[str]]  # what else the reply might name
    chance: NotRequired[float]  # the score of the best known shortcut
    tiers: NotRequired[dict[str, Tier]]
    base_length: NotRequired[int]  # the set's shortest, which a selection may leave out
    # For the rule "ledger", which has `scene`, `context` and `chance` too.
    load: NotRequired[int]
    loads: NotRequired[list[int]]  # all the recipe's, even in a set that was built short of them
    cases_per_load: NotRequired[dict[str, int]]  # by task
