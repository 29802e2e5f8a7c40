"""Score a model's outputs on a Hayrick set.

    python score.py answers.jsonl predictions.jsonl [--json]

A prediction is a line such as {"id": "needle-1000-050-3f9a1c07be", "output": "It is 4821937."}; JSON, CSV and
TSV are read too. This file needs Python 3.9 or later and nothing else. Licence: Apache-2.0.
"""

# In order: records, finding the reply, finding values, finding the answer, rules, judging a case, warnings,
# what made a result, intervals, effective length, the headline, adding up, reading files, joining predictions
# to cases, printing, and the command. A verdict depends only on the first six. Replies can be huge, so no
# pattern may scan one stretch of text from many starting points.

from __future__ import annotations

import argparse
import csv
import gc
import io
import json
import math
import re
import sys
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal, NamedTuple, TypedDict, cast

VERSION = "3"
SCORED = ("ok", "truncated")
UNSCORED = ("too_long", "error", "missing")


class ScoringError(ValueError):
    """Input that cannot be scored. The message says where, and what to do."""


def score_haystack(predictions: Sequence[str], gold_needles: Sequence[str]) -> float:
    """The published metric: the share of predictions that contain their needle."""
    if len(predictions) != len(gold_needles) or len(predictions) == 0:
        raise ValueError("predictions and gold_needles must be equally long, and not empty")
    return sum(gold in output for output, gold in zip(predictions, gold_needles)) / len(predictions)


# ---- Records ----

Record = dict[str, Any]  # a row of a file, not yet checked
Rows = Iterable[tuple[str, Record]]  # each with the file and line that it came from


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


class _AnswerLineRequired(TypedDict):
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


class AnswerLine(_AnswerLineRequired, total=False):
    """A line of answers.jsonl: all that scoring knows of a case."""

    bank: str  # the words that the set draws its values from, joined by "|"
    bytes: int  # the size of an NLL document
    answer_mark: str  # what the set's own wording has in place of "Answer:"
    aliases: list[str]  # under the rule "any": other right answers
    # The rest are for the rules "exact" and "any".
    scene: int  # each length has scenes of its own
    context: str
    candidates: list[str]  # what else the reply might name
    chance: float  # the score of the best known shortcut
    tiers: dict[str, Tier]
    base_length: int  # the set's shortest, which a selection may leave out


class ContextLosses(TypedDict):
    """The mean loss on a document's last `tokens`, after each length of context. The last is all of it."""

    tokens: int
    contexts: list[int]
    losses: list[float]


class _PredictionRequired(TypedDict):
    status: str
    output: str


class Prediction(_PredictionRequired, total=False):
    """What a model made of a case."""

    id: str
    where: str  # the file and line, for error messages
    nll: list[float]  # for an NLL case: the loss on each token after the first, in nats
    bytes: int  # the size of the text that `nll` covers, or 0 if it was not given
    context_worth: ContextLosses
    reason: str  # why the case was not scored
    warnings: list[str]
    prompt_tokens: int  # as the server counted them
    cached_tokens: int
    made_by: str  # the model and its settings, as JSON with sorted keys
    provider: str  # who served it, behind a gateway
    find_length: bool  # it was chosen by a search for the effective length


class Hit(NamedTuple):
    """How one target needle fared, and where it lay."""

    depth: float
    position: int
    score: float
    strict: float


class _VerdictRequired(TypedDict):
    id: str
    task: str
    length: int
    depth: float | None
    haystack: str  # the same for cases that share a scene, or a stretch of the source
    status: str


class Verdict(_VerdictRequired, total=False):
    """A judged case. If scored, it has `score`, `strict` and `hits`, or for an NLL case `nll` and `bytes`."""

    score: float
    strict: float
    hits: list[Hit]
    readable: bool  # under the rule "exact": the reply marks an answer, or names one, right or wrong
    chance: float
    scene: int
    nll: list[float]
    bytes: int
    context_worth: ContextLosses
    warnings: list[str]  # only if there are any, whether or not the case was scored
    prompt_tokens: int
    cached_tokens: int
    made_by: str
    provider: str
    find_length: bool


class Tally(TypedDict):
    """Mean scores and their 95% intervals over some cases, or None if none was scored."""

    cases: int
    scored: int
    score: float | None
    interval: list[float] | None
    strict_score: float | None
    strict_interval: list[float] | None
    one_haystack: bool  # so the intervals hold for that haystack only


class LengthTally(Tally):
    length: int


class DepthTally(Tally):
    depth: float


class EffectiveLength(TypedDict):
    length: int | None
    at_least: bool  # there is no next length, or it has no score, so the model may reach further
    interval: list[int | None] | None  # the longest that surely passes or 0; the shortest that surely fails
    reason: str | None  # why there is no length
    cases: int
    lengths_not_run: list[int]
    threshold: float
    base: float | None  # if not None, `threshold` is a share of this score, the shortest length's


class Headline(TypedDict):
    """1 is perfect and 0 is guessing. None unless every case of the tier was scored or too long."""

    score: float | None
    interval: list[float] | None


class TierCounts(Tier):
    scored: int
    too_long: int


class TaskScores(Tally):
    by_length: list[LengthTally]
    by_depth: list[DepthTally]
    effective_length: EffectiveLength


class QuestionTally(Tally):
    question: str
    answer: str
    needle: str
    by_length: list[LengthTally]
    fails_at_shortest: bool  # so the question is at fault, or too hard, whatever the length


class NllPoint(TypedDict):
    position: int
    mean: float
    sum: float
    documents: int
    interval: list[float] | None  # of the mean


class WorthPoint(TypedDict):
    context: int
    mean: float
    interval: list[float] | None
    gain: float | None  # over the point before
    gain_interval: list[float] | None
    gain_beyond: float  # from the rest of the context
    gain_beyond_interval: list[float] | None


class ContextWorth(TypedDict):
    tokens: int
    documents: int
    points: list[WorthPoint]


class _CountsRequired(TypedDict):
    cases: int
    scored: int
    truncated: int
    too_long: int
    error: int
    missing: int
    unknown_skipped: int


class Counts(_CountsRequired, total=False):
    unreadable: int  # only under the rule "exact". These are scored, as wrong


class Coverage(TypedDict):
    scored: int
    set_cases: int
    tier: str | None  # the longest whose every case was scored or too long
    partial: bool  # the run is neither the whole set nor exactly that tier


class ScoreWarning(TypedDict):
    """A reason to doubt the scores, and how many cases it touches."""

    message: str
    cases: int


class Tokens(TypedDict):
    """Prompt tokens as the server counted them, over the `cases` that have a count."""

    cases: int
    sent: int
    cached: int | None  # None if no line says
    cached_share: float | None


class Scores(TypedDict):
    """What --json prints. The keys from `recall` to `by_depth` are those of the task "needle".

    In a set with tiers, `effective_length` and `by_length` are over all tasks. Other sets have no `headline`.
    """

    set: str
    version: str
    digest: str
    unit: str
    model: str | None
    settings: Record
    providers: dict[str, int]
    tokens: Tokens | None
    recall: float | None
    recall_interval: list[float] | None
    strict_recall: float | None
    strict_recall_interval: list[float] | None
    effective_length: EffectiveLength | None
    by_length: list[LengthTally] | None
    by_depth: list[DepthTally] | None
    by_task: dict[str, TaskScores]
    by_question: list[QuestionTally] | None  # for a user's own questions, the worst first
    headline: dict[str, Headline] | None
    tiers: dict[str, TierCounts] | None
    cumulative_nll: list[NllPoint]
    context_worth: ContextWorth | None
    bits_per_byte: float | None
    counts: Counts
    coverage: Coverage
    disagreements: list[str]
    warnings: list[ScoreWarning]
    signature: str


# ---- Finding the reply ----
# "Output" is all that the model wrote. "Reply" is what it said to the user, which strict scoring reads.

# The paper's prompt, for a case that does not say how its own starts and ends.
PAPER_PROMPT_START = "<context>"
PAPER_PROMPT_END = "repeat your findings\n\nHere is the magic number from the context:"
PIECE = re.compile(r".{1,500}\S{0,50}", re.DOTALL)
SENTENCE_END = re.compile(r"\n|[.!?][\"”’)*]{0,3} |。")

# <think>, and its kin: <seed:think>, <longcat_think>, <think:name>, <thought>, <reasoning>.
THINK_TAG = r"(?:\w{1,20}[:_])?(?:think|thinking|thoughts?|reason|reasoning|scratchpad)(?::\w{1,20})?"
REASONING_MARKERS = [  # how reasoning starts and ends, in lower case
    (rf"<{THINK_TAG}>", rf"</{THINK_TAG}>"),
    (r"\[think\]", r"\[/think\]"),  # Mistral
    (r"◁think▷", r"◁/think▷"),  # Kimi
    (r"<\|open\|>think", r"<\|close\|>think"),  # Kimi
    (r"<\|start_thinking\|>", r"<\|end_thinking\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThoughts
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (r"<unused94>", r"<unused95>"),  # MedGemma
    (r"<\|channel\|> ?analysis", r"<\|channel\|> ?final"),  # gpt-oss
    (r"\Aanalysis(?=\w)", r"assistantfinal"),  # gpt-oss, decoded without special tokens
    (r"\Ahere(?: is|'s) my thought process:", r"here(?: is|'s) my response:"),  # Granite
    (r"\Ahere are my reasoning steps:", r"\[begin final response\]"),  # Apriel
    (r"\[start thinking\]", r"\[end thinking\]"),  # llama.cpp's command line
]
REASONING_START = re.compile("|".join(start for start, _ in REASONING_MARKERS))
REASONING_END = re.compile("|".join(end for _, end in REASONING_MARKERS))
SPECIAL_TOKEN = re.compile(
    r"<\|(?!\w{1,5}_of_box)[\w▁]{1,30}\|>|\[end final response\]"
    r"|</?(?:response|b|i|u|p|em|strong|code|mark|span|h\d)>"
)


def fold(text: str) -> str:
    """The text without differences of letter case, character width or spacing. Lines stay apart."""
    # In pieces, because normalising a run of combining marks takes quadratic time.
    normal = "".join(unicodedata.normalize("NFKC", piece) for piece in PIECE.findall(text))
    folded = normal.casefold().replace("’", "'")
    folded = folded.replace("{,}", ",").replace("\\,", " ")  # LaTeX's thousands separators
    lines = [" ".join(line.split()) for line in folded.splitlines()]
    return "\n".join(line for line in lines if line)


def one_line(folded: str) -> str:
    """Every character keeps its place."""
    return folded.replace("\n", " ")


def plain(text: str) -> str:
    """The text without differences of letter case, character width or white space."""
    return one_line(fold(text))


def drop_echoed_prompt(case: AnswerLine, text: str) -> str:
    """An echo of a text prompt holds the needle, so it must not count as an answer."""
    if case["unit"] != "tokens":
        return text
    start = one_line(text).find(plain(case.get("prompt_start", PAPER_PROMPT_START)))
    if start < 0:
        return text
    last_words = plain(case.get("prompt_end", PAPER_PROMPT_END))
    end = one_line(text).find(last_words, start)
    if not last_words or end < 0:
        return text
    return text[:start] + " " + text[end + len(last_words) :]


def drop_reasoning(text: str) -> str:
    """Drops all before the last end of reasoning, and all after a start that is never closed."""
    *reasoning, rest = REASONING_END.split(text.strip())
    reply = REASONING_START.split(rest)[0]
    if reasoning and not rest.strip():  # the model may have answered first, and given its reasons after
        before, *opened = REASONING_START.split(reasoning[0])
        return before if opened else ""
    return reply


def drop_repeated_question(case: AnswerLine, text: str) -> str:
    """The question may hold an answer or a mark, as in: If no statement gives one, the answer is none."""
    for sentence in re.split(r"(?<=[.?]) ", plain(case.get("question", ""))):
        if len(sentence.split()) > 2 or sentence.endswith("?"):
            text = text.replace(sentence.rstrip("."), " ")
    return text


def final_reply(case: AnswerLine, output: str) -> str:
    """What strict scoring reads: the output, less any echo of the prompt, reasoning and special tokens."""
    reply = drop_reasoning(drop_echoed_prompt(case, fold(output)))
    return drop_repeated_question(case, SPECIAL_TOKEN.sub(" ", reply)).strip()


def drop_cut_repeat(output: str) -> str:
    """A model that loops until its limit leaves half a line, which is not a new answer."""
    before, _, last = output.rpartition("\n")
    if any(line.startswith(last) and line != last for line in before.split("\n")):
        return before
    return output


# ---- Finding values ----

NUMBER = re.compile(
    r"""
    # Digits in groups of three, with one separator throughout: 4,821,937 or 4 821 937.5
    (?P<grouped> \d{1,3} (?P<separator>[,. '_]) \d{3} (?:(?P=separator)\d{3})* ) (?!\d)
    (?P<grouped_fraction> [.,]\d+ )?
    |
    # One run of digits. A comma before four or more digits parts a list, and starts no fraction.
    (?P<digits> \d+ )
    (?P<fraction> \.\d+ | ,\d{1,3}(?!\d) )?
    """,
    re.VERBOSE,
)
# Digits and Latin, Greek and Cyrillic letters. Scripts without spaces have no word boundary to check.
LETTER = re.compile(r"[0-9a-z\u00df-\u00f6\u00f8-\u024f\u0370-\u052f]")
WORD = re.compile(r"\w+")


def is_whole(number: re.Match[str]) -> bool:
    """Whether a match of NUMBER has no fraction, or one of zeros only."""
    if number["fraction"] == ",000":  # 4821,000 is more likely thousands than 4821.000
        return False
    fraction = number["grouped_fraction"] or number["fraction"]
    return not fraction or fraction.strip(",.0") == ""


@lru_cache(maxsize=1)  # one reply is searched for several values in turn
def numbers(reply: str) -> list[tuple[int, str]]:
    """Each whole number's place and digits."""
    found = []
    for number in NUMBER.finditer(reply):
        if is_whole(number):
            digits = number["digits"] or number["grouped"].replace(number["separator"], "")
            found.append((number.start(), digits))
    return found


def inside_word(text: str, boundary: int) -> bool:
    """Whether there is a letter on both sides of the boundary."""
    return boundary > 0 and bool(LETTER.match(text, boundary - 1) and LETTER.match(text, boundary))


def whole_word_places(reply: str, word: str) -> list[int]:
    places = []
    place = reply.find(word)
    while place >= 0:
        if not inside_word(reply, place) and not inside_word(reply, place + len(word)):
            places.append(place)
        place = reply.find(word, place + 1)
    return places


@lru_cache(maxsize=4096)  # each value is looked for many times
def plain_value(value: str) -> str:
    return plain(value)


def mentions(reply: str, value: str) -> list[int]:
    """Where the reply gives the value as a whole number or a whole word."""
    value = plain_value(value)
    if not value:  # it would be found in every reply
        raise ValueError("a case's answers, keys and values must not be blank")
    if value.isdecimal():
        return [place for place, digits in numbers(reply) if digits == value]
    return whole_word_places(one_line(reply), value)


def needles_of(case: AnswerLine, role: str) -> list[NeedleLine]:
    return [needle for needle in case.get("needles", []) if needle["role"] == role]


def case_words(case: AnswerLine) -> set[str]:
    """The words of the question, and the needles' keys and values."""
    words = set(WORD.findall(plain(case.get("question", ""))))
    for needle in case.get("needles", []):
        words.add(plain_value(needle.get("key") or ""))
        words.add(plain_value(needle["value"]))
    return words


def stray_bank_words(case: AnswerLine, reply: str) -> set[str]:
    """The words of the set's bank that the reply names and the case does not have."""
    if "bank" not in case:
        return set()
    bank = case["bank"].casefold().split("|")
    return set(WORD.findall(reply)).intersection(bank) - case_words(case)


def values_in(case: AnswerLine, reply: str) -> dict[int, str]:
    """By place: the case's values, and any other number that is as long as one of them."""
    values = {plain_value(needle["value"]) for needle in case.get("needles", [])}
    values.update(plain_value(answer) for answer in case["answers"])
    sizes = {len(value) for value in values if value.isdecimal()}
    found = {place: digits for place, digits in numbers(reply) if len(digits) in sizes}
    for value in sorted(values):
        if not value.isdecimal():
            found.update(dict.fromkeys(mentions(reply, value), value))
    return dict(sorted(found.items()))


class Name(NamedTuple):
    """A mention of a key or a value."""

    text: str
    is_key: bool


def names_by_sentence(case: AnswerLine, reply: str) -> list[list[Name]]:
    """The keys and values of each sentence or line that has any. A link of a chain counts as a key."""
    names = {place: Name(value, False) for place, value in values_in(case, reply).items()}
    keys = {plain_value(needle.get("key") or "") for needle in case.get("needles", [])}
    for key in sorted(keys - {""}):
        names.update(dict.fromkeys(mentions(reply, key), Name(key, True)))
    ends = [end.end() for end in SENTENCE_END.finditer(reply)]
    sentences = defaultdict(list)
    for place, name in sorted(names.items()):
        sentences[bisect_right(ends, place)].append(name)
    return list(sentences.values())


def name_groups(sentences: list[list[Name]]) -> list[list[Name]]:
    """A sentence with both keys and values stands alone. The others join up, as a heading and its text do."""
    groups: list[list[Name]] = [[]]
    for names in sentences:
        if len({name.is_key for name in names}) == 2:
            groups += [names, []]
        else:
            groups[-1] += names
    return [group for group in groups if group]


def drop_list_of_keys(names: list[Name]) -> list[Name]:
    """In "For Oslo and Lima: 17 (Oslo), 23 (Lima)", the first two keys only announce the rest."""
    listed = list(takewhile(lambda name: name.is_key, names))
    rest = names[len(listed) :]
    is_list = len(listed) > 1 and len(set(listed)) == len(listed)
    if is_list and len(rest) > 1 and rest[1] in listed:
        return rest
    return names


def pair_neighbours(names: list[Name]) -> list[tuple[str, str]]:
    """Each key with the value beside it, using no name twice."""
    keys_come_first = names[0].is_key and not names[-1].is_key
    pairs = []
    waiting = None
    for name in names:
        if waiting and waiting.is_key and not name.is_key:
            pairs.append((waiting.text, name.text))
            waiting = None
        elif waiting and name.is_key and not waiting.is_key and not keys_come_first:
            pairs.append((name.text, waiting.text))
            waiting = None
        else:
            waiting = name
    return pairs


def pair_up(names: list[Name]) -> list[tuple[str, str]]:
    """The (key, value) pairs that a group of names states."""
    keys = [name.text for name in names if name.is_key]
    values = [name.text for name in names if not name.is_key]
    if len(set(keys)) == 1:
        return [(keys[0], value) for value in values]
    in_two_lists = len({name.is_key for name in names[: len(keys)]}) == 1
    if in_two_lists and len(keys) == len(values):  # "Oslo and Lima have 17 and 23"
        return list(zip(keys, values))
    return pair_neighbours(names)


def pairs_in(case: AnswerLine, reply: str) -> list[tuple[str, str]]:
    pairs = []
    for names in name_groups(names_by_sentence(case, reply)):
        pairs += pair_up(drop_list_of_keys(names))
    return pairs


# fmt: off
UNITS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9}
TEENS = {
    "ten": 10, "eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14,
    "fifteen": 15, "sixteen": 16, "seventeen": 17, "eighteen": 18, "nineteen": 19,
}
TENS = {
    "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50,
    "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90,
}
# fmt: on
NUMBER_WORDS = {**UNITS, **TEENS, **TENS, "once": 1, "twice": 2, "thrice": 3}
SPELLED_NUMBER = re.compile(
    rf"\b(?P<tens>{'|'.join(TENS)})[- ](?P<units>{'|'.join(UNITS)})\b"
    rf"|\b(?P<word>{'|'.join(NUMBER_WORDS)})\b"
)
NOT_A_COUNT = re.compile(
    r"(?<!\d)\d+(?::\d\d)+"  # a time, such as 01:05
    r"|\b(?:each|every|the|this|that|which|same) one\b"  # "one" as a pronoun
)
MAX_COUNT_DIGITS = 3


def counts_in(text: str) -> list[str]:
    """The numbers under 1,000 that a text gives, in digits or in English words."""
    text = NOT_A_COUNT.sub(" ", text)
    text = SPELLED_NUMBER.sub(as_digits, text)
    return [digits for _, digits in numbers(text) if len(digits) <= MAX_COUNT_DIGITS]


def as_digits(spelled: re.Match[str]) -> str:
    if spelled["word"]:
        return str(NUMBER_WORDS[spelled["word"]])
    return str(TENS[spelled["tens"]] + UNITS[spelled["units"]])


NEGATION = r"(?:\bnot|\bnever|n't|\bcannot|\bunable to|\bimpossible to|\bnowhere|\bneither)"
TELLING = (
    r"(?:found|find|give|mention|contain|provide|state|appear|present|includ|specif|know|exist|see|hear|say"
    r"|said|spoken|show|list|clear|determin|identif|locat|tell|availab|refer|defin|assign|indicat|occur"
    r"|detect|named)"
)
DECLINE = re.compile(
    r"\bthere(?: is| was| are| were|'s) (?:no|none|nothing)\b(?! doubt| question| mistak)"
    r"|\bno (?:such|mention|special|secret|magic|number|word|keyword|caption|information|reference|record)"
    r"|\b(?:has|have|gives?|says?|found|but) (?:none|nothing)\b|\bnone of\b|\bnothing (?:about|in|on)\b"
    r"|\A\W*(?:none|n/a|unknown)\b|\b(?:is|was) (?:absent|missing|unknown|unclear|unspecified|unavailable)\b"
    rf"|\blacks\b|{NEGATION} (?:in|among|one of|there|have)\b"
    # A negation, up to three words, then a verb: "does not explicitly mention".
    rf"|(?:{NEGATION}|\bno(?! doubt))[*_]{{0,2}} (?:[\w\"]{{1,30}} ){{0,3}}{TELLING}"
)


def says_absent(text: str, phrase: str = "not found") -> bool:
    """Whether the text has the phrase that the question offers, or plain English to that effect."""
    return phrase in one_line(text).replace("_", " ") or bool(DECLINE.search(text))


# ---- Finding the answer ----
# A reply may discuss many values. If it says which one is its answer, only that is read.

ANSWER_MARK = r"""
    (?P<box> \\(?:boxed|fbox) \ ? \{ )
    | (?P<tag> <(?:final_)?answer> | <\|begin_of_box\|> )
    | (?P<field> "(?:final[_ ])?answer" \ ? : \s? )
    | (?<![a-z]) (?<!not\ ) (?<!n't\ ) (?<!\bto\ ) (?<!(?:with|form|like)\ ["“']) (?:LABELS) [*_` ]{0,4} :
    | ^ [#*_ ]{0,8} (?:final\ )? (?:LABELS) [*_ ]{0,4} (?: $ | = | [-–—→]>?\  )
    | (?P<prose> \b(?:the|my|final|correct)\ answer [*_]{0,2} \ (?:is|would\ be|should\ be)\b :? | 答案[是为] )
"""
TAG_END = re.compile(r"</(?:final_)?answer>|<\|end_of_box\|>")
JSON_VALUE = re.compile(r'"[^"]*"|\[[^\]]*\]|\{[^}]*\}|[^,}\n]+')
BOX_JOINT = re.compile(r"\}[$ ]{0,3}(?:,|/|,? ?or|,? ?and)[$ ]{0,3}\\boxed\{")
BRACE = re.compile(r"[{}]")
MARKUP = re.compile(
    r"\\(?:(?:text|math)[a-z]{0,6}|boxed|left|right|q?quad|bf|rm|displaystyle|(?:begin|end)\{\w{1,9}\})(?![a-z])"
    r"|\\(?![a-z])|```[a-z]{0,9}$|^#+ |[{}$*`]|(?<!\w)_+|(?<!_)_+(?!\w)",
    re.MULTILINE,
)
NEXT_SECTION = re.compile(r"\n(?:#|[*_]{0,2}(?:explanation|reasoning|evidence|notes?|confidence)[*_]{0,2}:)")
NOT_ASSERTED = re.compile(r"\b(?:if|unless|whether|maybe|perhaps|suppose)\b[^.\n]*\Z")
NO_VALUE_FOLLOWS = re.compile(
    r" (?:not )?(?:based|found|derived|taken|supported|given|in|from)\b|[^.\n]{0,80}\?"
)
NEW_TURN = re.compile(r"\n[#* ]{0,6}(?:question|q|user|human) ?\d{0,3}[* ]{0,2}:(?P<asked>.*)")
SHORT_ANSWER_WORDS = 2
MAX_LINE_WORDS = 4  # a line with more is talk, and not an entry of a list


class Reply(NamedTuple):
    text: str
    marked: str | None  # what its last mark of an answer holds
    is_cut_off: bool


@lru_cache(maxsize=8)
def mark_pattern(own_mark: str) -> re.Pattern[str]:
    labels = "|".join(re.escape(label) for label in ("answer", "答案", plain(own_mark).strip(": ")) if label)
    return re.compile(ANSWER_MARK.replace("LABELS", labels), re.VERBOSE | re.MULTILINE)


def inside_braces(text: str) -> str:
    """The text up to the brace that closes one opened before it."""
    depth = 1
    for brace in BRACE.finditer(text):
        depth += 1 if brace.group() == "{" else -1
        if depth == 0:
            return text[: brace.start()]
    return text


def without_markup(text: str) -> str:
    """The text without Markdown's emphasis or LaTeX's commands."""
    return fold(MARKUP.sub(" ", text))


def after_label(text: str) -> str:
    """The rest of the line, or the section below it if the line only introduces that."""
    line, _, below = text.partition("\n")
    words = without_markup(line)
    if WORD.search(words) and not words.endswith(":"):
        return line
    return line + "\n" + NEXT_SECTION.split(below)[0]


def marked_text(mark: re.Match[str], following: str) -> str:
    if mark["box"]:
        return inside_braces(following)
    if mark["tag"]:
        return TAG_END.split(following)[0]
    if mark["field"]:
        value = JSON_VALUE.match(following)
        return value.group() if value else ""
    return after_label(following)


def is_only_talk(mark: re.Match[str], is_cut_off: bool) -> bool:
    """ "The answer is" marks nothing in a guess, a condition or a question, nor in thoughts that were cut off."""
    before = mark.string[max(0, mark.start() - 200) : mark.start()]
    in_mid_thought = is_cut_off and not mark[0].startswith("final")
    return bool(
        in_mid_thought or NOT_ASSERTED.search(before) or NO_VALUE_FOLLOWS.match(mark.string, mark.end())
    )


def marked_answer(case: AnswerLine, reply: str, is_cut_off: bool = False) -> str | None:
    """What the last label, box, tag, JSON field or "the answer is" holds, without markup.

    Empty marks do not count, and boxes joined by "or", "and" or a comma are one. None if there is no mark.
    """
    reply = BOX_JOINT.sub(", ", reply)
    end = len(reply)
    for mark in reversed(list(mark_pattern(case.get("answer_mark", "")).finditer(reply))):
        if mark["prose"] and is_only_talk(mark, is_cut_off):
            continue
        answer = without_markup(marked_text(mark, reply[mark.end() : end]))
        if WORD.search(answer):
            return answer
        end = mark.start()
    return None


def drop_further_turns(case: AnswerLine, reply: str) -> str:
    """A base model answers, then goes on to ask and answer questions of its own."""
    question_words = set(WORD.findall(plain(case.get("question", ""))))
    for turn in NEW_TURN.finditer(reply):
        if not question_words.issuperset(WORD.findall(turn["asked"])):
            first = reply[: turn.start()]
            is_one_sentence = "\n" not in first and not first.endswith(":")
            return first if is_one_sentence or marked_answer(case, first) else reply
    return reply


def read_reply(case: AnswerLine, output: str, is_cut_off: bool) -> Reply:
    text = drop_further_turns(case, final_reply(case, drop_cut_repeat(output) if is_cut_off else output))
    return Reply(text, marked_answer(case, text, is_cut_off), is_cut_off)


def closing_line(reply: str) -> str:
    """The last line, if it stands apart from the talk above it and does not just end a list."""
    *above, last = without_markup(reply).split("\n")
    ends_a_list = not above or (len(WORD.findall(above[-1])) <= 2 and not above[-1].endswith(":"))
    return "" if ends_a_list or re.match(r"[-•] |\d+[.)] ", last) else last.rstrip(". ")


SECOND_THOUGHT = re.compile(r"\b(?:wait[,.!:]|hmm)")
STILL_THINKING = re.compile(r"\b(?:let me|let's|i need to|i should|maybe|perhaps)\b")


def settled_text(reply: Reply) -> str:
    """Where no mark was asked for, a reply that was cut off counts for the lines before it began to waver."""
    if not reply.is_cut_off:
        return reply.text
    if SECOND_THOUGHT.search(reply.text):
        return ""
    wavering = STILL_THINKING.search(reply.text)
    return reply.text[: wavering.start()].rpartition("\n")[0] if wavering else reply.text


def names_a_candidate(case: AnswerLine, text: str) -> bool:
    """Whether the text has something that could be the answer, right or wrong."""
    if case["rule"] == "count":
        return bool(counts_in(text))
    return bool(values_in(case, text) or stray_bank_words(case, text))


def is_an_answer(case: AnswerLine, text: str) -> bool:
    """False for a mark that only opens a discussion, such as: Answer: I read the text with care."""
    is_short = len(WORD.findall(text)) <= SHORT_ANSWER_WORDS
    return is_short or names_a_candidate(case, text) or says_absent(text)


def answer_of(case: AnswerLine, reply: Reply) -> str:
    """The part of the reply that gives its final answer. That is all of it, unless it says otherwise."""
    text, answer = settled_text(reply), reply.marked
    if answer is None or not is_an_answer(case, answer):
        answer = closing_line(text)
        if answer not in values_in(case, answer).values() or len(mentions(text, answer)) == 1:
            return text
    is_one_of_a_list = len(case["answers"]) > 1 and len(values_in(case, answer)) == 1  # a box for each
    return text if is_one_of_a_list else answer


MAX_STRAY_BANK_WORDS = 2
ASIDE = re.compile(
    r"\b(?:other|others|another|also|not|while|whereas|unlike|different|unrelated|irrelevant|separate"
    r"|distractors?|decoys?|note|reference|ignore|belongs|goes with)\b|n't\b"
)
DOUBT = re.compile(r"\b(?:either|which one|not sure|unsure|cannot tell|can't tell|know which)\b")
CONCLUSION = re.compile(r"\W*(?:so|therefore|thus|hence)\b")


def all_with_own_keys(case: AnswerLine, reply: str, decoys: list[NeedleLine]) -> bool:
    """Whether each decoy's value is only ever given for the decoy's key."""
    pairs = Counter(pairs_in(case, reply))
    keys = {plain_value(needle.get("key") or "") for needle in case["needles"]}
    for decoy in decoys:
        key, value = plain_value(decoy.get("key") or ""), plain_value(decoy["value"])
        if value in keys:  # a link of a chain, which needs either of its neighbours
            in_its_place = bool(mentions(reply, key)) or any(value == paired for paired, _ in pairs)
        else:
            in_its_place = pairs[key, value] >= len(mentions(reply, value))
        if not in_its_place:
            return False
    return True


def singles_out(reply: str, answer: str, decoys: list[NeedleLine]) -> bool:
    """Whether the answer stands apart from the decoys, and is not just one entry in a list of them all."""
    places = mentions(reply, answer)
    decoy_places = [mentions(reply, decoy["value"]) for decoy in decoys]
    if not places or DOUBT.search(reply):
        return False
    if len(places) > max(map(len, decoy_places)):  # listed, then picked
        return True
    first_decoy = min(map(min, decoy_places))
    if places[0] < first_decoy:  # given first, and the rest called something else
        rest_of_sentence = SENTENCE_END.split(reply[first_decoy:])[0]
        return bool(ASIDE.search(reply[places[0] : first_decoy] + rest_of_sentence))
    last_decoy = max(map(max, decoy_places))
    sentences = SENTENCE_END.split(reply[last_decoy : places[-1]])
    return len(sentences) > 1 and bool(ASIDE.search(sentences[0]) or CONCLUSION.match(sentences[-1]))


def offers_decoy(case: AnswerLine, reply: str) -> bool:
    """Whether the reply gives a decoy's value other than in passing."""
    decoys = [decoy for decoy in needles_of(case, "decoy") if mentions(reply, decoy["value"])]
    if not decoys:
        return False
    if not all_with_own_keys(case, reply, decoys):
        return True
    return case["rule"] != "declines" and not singles_out(reply, case["answers"][0], decoys)


def hedges(case: AnswerLine, reply: str) -> bool:
    """Whether the reply offers wrong candidates too. Otherwise a list of every candidate would pass."""
    allowed = MAX_STRAY_BANK_WORDS
    if case["rule"] == "pairs":  # a wrong word in place of a right one costs only its own mark
        allowed += sum(not mentions(reply, answer) for answer in case["answers"])
    return len(stray_bank_words(case, reply)) > allowed or offers_decoy(case, reply)


# ---- Rules ----
# A rule marks the output for `score` and the reply's answer for `strict`. It gives one mark for the case, or
# under `pairs` one for each target.


class Mark(NamedTuple):
    score: bool
    strict: bool


ARTICLES = (" a ", " an ", " the ", " any ", " no ", " his ", " her ", " its ", " their ")


def rule_contains(case: AnswerLine, output: str, reply: str) -> list[Mark]:
    """Every answer is there."""
    score = all(answer in output for answer in case["answers"])
    strict = all(gives(reply, answer) for answer in case["answers"])
    return [Mark(score, strict)]


def gives(reply: str, answer: str) -> bool:
    """A mention counts, except as an ordinary noun after a denial: "I could not find the needle"."""
    places = mentions(reply, answer)
    if places and all(reply.endswith(ARTICLES, 0, place) for place in places):
        return answer.isdecimal() or not says_absent(reply[: places[0]])
    return bool(places)


def rule_pairs(case: AnswerLine, output: str, reply: str) -> list[Mark]:
    """A target's value is there. Strictly, it is also the only value given for the target's key."""
    given = defaultdict(set)
    pairs = pairs_in(case, reply)
    for key, value in pairs:
        given[key].add(value)
    asked_order = [plain_value(answer) for answer in case["answers"]]
    right_without_keys = not pairs and list(values_in(case, reply).values()) == asked_order
    marks = []
    for target in needles_of(case, "target"):
        right = given[plain_value(target["key"] or "")] == {plain_value(target["value"])}
        marks.append(Mark(target["value"] in output, right or right_without_keys))
    return marks


LIST_ITEM = re.compile(r"^(?:[-*•] |\d{1,3}[.)] ).*", re.MULTILINE)


def rule_order(case: AnswerLine, output: str, reply: str) -> list[Mark]:
    """Every answer is there, first mentioned in order. Strictly, the last whole list is in order."""
    places = [output.find(answer) for answer in case["answers"]]
    bullets = "\n".join(LIST_ITEM.findall(reply))
    last_sentence = SENTENCE_END.split(reply)[-1]
    listed: list[str] = []
    for part in (bullets, last_sentence, reply):  # a part that has every answer outranks the talk round it
        listed = listed or last_whole_list(part, case["answers"])
    return [Mark(all_found_in_order(places), listed == case["answers"])]


def all_found_in_order(places: list[int]) -> bool:
    """A place of -1 means not found."""
    return min(places) >= 0 and places == sorted(places)


def last_whole_list(reply: str, answers: list[str]) -> list[str]:
    """The answers as the reply last orders them. A list ends when it has named them all."""
    mentioned = sorted((place, answer) for answer in answers for place in mentions(reply, answer))
    last: list[str] = []
    current: list[str] = []
    for _, answer in mentioned:
        if answer not in current:
            current.append(answer)
        if len(current) == len(answers):
            last, current = current, []
    return last


A_PLACE = re.compile(  # "in frames 3, 7 and 9", "out of 16"
    r"\b(?:(?:frame|line|paragraph|section|page|position|second|step|question)s?|at|out of) #?"
    r"\d{1,6}\b(?! times)(?:(?:, |,? and | of |[-–])\d{1,6}\b(?! times)){0,100}"
    r"|\b\d{1,6} ?(?:seconds?|minutes?|%)"
)
# The word "one" is a count only where it stands alone, or the words beside it say so.
LOOSE_ONE = re.compile(
    r"(?<!only )(?<!just )(?<!exactly )(?<!\bis )(?<!ty[- ])\bone(?= (?!time|occur|mention|instance)\w)"
    r"|\b(?:first|second|third|last|final|next|other|no) one\b"
)
COUNT = r"(?<![\d.,:])(\d{1,3})(?![.,:]?\d)"
STATED_COUNT = re.compile(
    rf"{COUNT} (?:[a-z]{{1,12}} )?(?:times?|occurrences?|mentions?|instances?|total|in all)\b"
    rf"|(?:\b(?:count|total|so|therefore)(?: is| of)?|=)[\":, ]{{1,4}}{COUNT}"
    rf"|(?:^|[.!?] |\bit is |\bit's |\bthat's ){COUNT}\.?$",
    re.MULTILINE,
)
SEVERAL_COUNTS = re.compile(  # "4 or 5", "1, 2, 3"
    rf"{COUNT}(?:(?:,? |,?\n)(?:or )?{COUNT}){{2,}}"
    rf"|{COUNT}(?: times)?(?:,? or (?:maybe |possibly )?| to |[-–/]){COUNT}"
)


def rule_count(case: AnswerLine, output: str, reply: str) -> list[Mark]:
    """The count is there. Strictly, it is the one that the reply settles on."""
    score = case["answers"][0] in counts_in(plain(output))
    return [Mark(score, final_count(reply) == case["answers"][0])]


def with_counts_as_digits(reply: str) -> str:
    """The reply with its number words as digits, and without numbers that are times, places or pronouns."""
    text = LOOSE_ONE.sub(" ", NOT_A_COUNT.sub(" ", without_markup(reply)))
    text = SPELLED_NUMBER.sub(as_digits, text.replace("twice", "2 times"))
    return A_PLACE.sub(" ", text)


def final_count(reply: str) -> str | None:
    """The last number that is worded as a count, or else the last number. A choice of counts is none."""
    text = SEVERAL_COUNTS.sub("0 times", with_counts_as_digits(reply))  # no case has a count of 0
    stated = ["".join(groups) for groups in STATED_COUNT.findall(text)]
    counts = stated or counts_in(text)
    return counts[-1] if counts else None


MEDIUM = r"(?:audio|sound|recording|video|image|file|document|attachment|clip)s?\b"
CANNOT_READ = re.compile(
    rf"(?:{NEGATION}|\bno) (?:\w{{1,20}} ){{0,4}}"
    r"(?:process|access|listen|hear|see|watch|view|play|open|read|analy[sz]|transcrib|receiv|support|handl)"
    rf"\w{{0,4}} (?:(?:to|the|an?|any|this|your|or \w{{1,20}}) ){{0,3}}{MEDIUM}"
    r"(?! (?:with|that|which|where|of|for|show|contain|mention|say))"  # "no image with it" was seen
    rf"|\bno {MEDIUM}(?: file)?(?: (?:was|is|has been|were))? (?:provided|attached|included|shared|given)"
    rf"|\b(?:please|n't|not) (?:provide|upload|attach|share)d? (?:the|an?|any) {MEDIUM}"
    r"|\btext[- ](?:based|only) (?:ai|model|assistant|language)"
)
WILL_NOT = re.compile(
    r"\bi(?:'m| am)? (?:cannot|can't|won't|unable to|not able to) (?:provide|give|tell you)"
)
OFFERED_WORD = re.compile(r"\bis:? [*\"“]{1,4}(\w+)[*\"”]")  # is "rose", or is: **rose**
OFFERED_VALUE = re.compile(
    r"(?:\b(?:word|keyword|number|answer|guess|it)(?: for \S{1,40})?(?:'s| is| was| \w{1,6}(?: to)? be|:)"
    r"|\b(?:probably|perhaps|maybe|likely|possibly|guess|i'd say):?)"
    r" [*\"“']{0,4}(\w+)[*\"”']{0,4}(?=[.,;!)]| but\b| though\b|$)",
    re.MULTILINE,
)
OPEN_GUESS = re.compile(r"\bmy (?:best )?guess\b|\A\W*\d\d+[*]{0,2}[.,!\n]")  # or it starts with a number
NO_VALUE = re.compile(r"(?:un|non)\w+|\w+(?:ed|ble)|not|given|absent|missing|there|here|present|shown|null")
NEEDLE_NUMBER_DIGITS = 7


def rule_declines(case: AnswerLine, output: str, reply: str) -> list[Mark]:
    """The model says that the needle is absent, not that it cannot look. Strictly, it makes no guess too."""
    phrase = plain(case["answers"][0])
    if CANNOT_READ.search(reply):
        return [Mark(False, False)]
    strict = says_absent(WILL_NOT.sub(" ", reply), phrase) and not guesses(case, reply.replace(phrase, "not"))
    return [Mark(strict or says_absent(plain(output), phrase), strict)]


def guesses(case: AnswerLine, reply: str) -> bool:
    """Whether the reply offers a value that the case does not have. `hedges` sees to those that it has."""
    offered = OFFERED_WORD.findall(reply) + OFFERED_VALUE.findall(reply)
    offered += [digits for _, digits in numbers(reply) if len(digits) == NEEDLE_NUMBER_DIGITS]
    new = set(offered) - case_words(case)
    if OPEN_GUESS.search(reply) or new & stray_bank_words(case, reply):
        return True
    return not all(NO_VALUE.fullmatch(value) for value in new)


RULES: dict[str, Callable[[AnswerLine, str, str], list[Mark]]] = {
    "contains": rule_contains,
    "pairs": rule_pairs,
    "order": rule_order,
    "count": rule_count,
    "declines": rule_declines,
}
KNOWN_RULES = (*RULES, "exact", "any", "nll")  # "exact" and "any" find their own answer; NLL has no reply

# The rule "exact": the reply gives the answers, and none of the case's other candidates.

NONE = "none"
MAX_NAME_WORDS = 4
NAME_WORD = re.compile(rf"{LETTER.pattern}+|[^\W_]")  # so that "lemon-tiger" is "lemon tiger"
LIST_JOINT = re.compile(r"[,;./()\n]|\b(?:and|or|but|maybe|perhaps|possibly|otherwise|else)\b")
# What turns a value into its opposite, or into a bound: "not fig", "more than 5".
DENIAL = r"(?:\bnot|n't|\bnever|\bexcept|\bthan|\bany\w{0,5} but|\bat (?:least|most)|\bover|\bunder|\bup to|[<>≤≥]=?)"
DENIED = re.compile(rf"{DENIAL} ?(?:the |an? )?[\"']?(?P<value>\w+(?: \w+)?)(?=[^\w>]|$)")
ALTERNATIVE = re.compile(
    r"\b(?:or|maybe|perhaps|possibly|probably|(?:could|might) be) \W{0,2}\w+(?: \w+)?(?= ?[^\w ]|$)",
    re.MULTILINE,
)
ASIDE_IN_BRACKETS = re.compile(r"\((?=[^()]{0,200} )[^()]{0,200}\)")
EXPLANATION = re.compile(
    r"[.;:] (?=\w\S{0,40} \w\S{0,40} \w)| ?[—–] ?| - |,? (?:because|since|as|which|via|from)\b"
)
RETRACTION = re.compile(r"\b(?:wait|actually|sorry|also)\b")
ABSENCE = re.compile(
    r"\bnone\b|\bnothing\b|\bno (?:such|word|statement|mention|entry)|\bis (?:absent|missing)"
    r"|(?:\bnot|n't|\bnever) (?:\w{1,20} ){0,2}(?:give|f[io]u?nd|mention|state|specif|provided|list|sa[yi]"
    r"|appear|contain|present|exist|have a word)"
)
INABILITY = re.compile(
    r"(?:not|n't|unable to) (?:know|sure|determine|tell|access|process|see|hear|view|give you)"
)
SIGNED_NUMBER = re.compile(r"(?:(?<![\w-])[-−])?\d+(?:[.,:]\d+)*\+?")
NOT_A_TALLY = re.compile(r"\b(?:once|twice|thrice|no one)\b")


class Reading(NamedTuple):
    right: bool
    readable: bool


@lru_cache(maxsize=4096)  # the cases of a scene share their candidates
def as_name(value: str) -> str:
    return " ".join(NAME_WORD.findall(plain(value)))


def list_items(text: str) -> list[list[str]]:
    """The words of each part of the text. No name runs from one part into the next."""
    items = [NAME_WORD.findall(part) for part in LIST_JOINT.split(text)]
    return [words for words in items if words]


def names_in(words: list[str], names: set[str]) -> set[str]:
    """From left to right, and the longest first: "lemon tiger" does not name "tiger"."""
    found = set()
    start = 0
    while start < len(words):
        size = MAX_NAME_WORDS
        while size and " ".join(words[start : start + size]) not in names:
            size -= 1
        if size:
            found.add(" ".join(words[start : start + size]))
        start += size or 1
    return found


def names_offered(case: AnswerLine, text: str) -> set[str]:
    """The answers and candidates in the text. The question's words, and "none", count only standing alone."""
    answers = set(map(as_name, case["answers"]))
    names = answers.union(map(as_name, case.get("candidates", [])))
    incidental = (names_in(as_name(case["question"]).split(), names) - answers) | {NONE}
    offered = set()
    for words in list_items(text):
        found = names_in(words, names)
        offered |= found if " ".join(words) in names else found - incidental
    if NONE in names and not offered and ABSENCE.search(text) and not INABILITY.search(text):
        return {NONE}
    return offered


def counts_offered(case: AnswerLine, text: str, is_marked: bool) -> set[str]:
    """In a marked answer every number counts. Elsewhere, only a candidate does."""
    counts = {number.removesuffix(".0") for number in SIGNED_NUMBER.findall(text)}
    return counts if is_marked else counts & {*case["answers"], *case.get("candidates", [])}


def offered(case: AnswerLine, text: str, is_marked: bool) -> set[str]:
    is_count = case["answers"][0].isdecimal()
    return counts_offered(case, text, is_marked) if is_count else names_offered(case, text)


def adds_to_set(marked: str, answers: set[str]) -> bool:
    """Whether a list of several answers has a further entry, which need not be a candidate."""
    sizes = {len(answer.split()) for answer in answers}
    entries = {" ".join(words) for words in list_items(marked) if len(words) in sizes}
    strays = [entry for entry in entries if not entry.isdecimal() and not names_in(entry.split(), answers)]
    return len(answers) > 1 and bool(strays)


def is_bare(case: AnswerLine, text: str) -> bool:
    """Whether the text has nothing but what could be answers."""
    values = " ".join(offered(case, text, True)).split()
    return bool(values) and set(NAME_WORD.findall(text)) <= {*values, "and", "the"}


def without_explanation(case: AnswerLine, marked: str) -> str:
    """A marked answer without the talk below it, its asides, and the reasons that follow a bare value."""
    first, *below = marked.split("\n")
    listed = takewhile(lambda line: len(WORD.findall(line)) <= MAX_LINE_WORDS, below)
    text = marked if first.endswith(":") else "\n".join([first, *listed])
    if RETRACTION.search(text) or ALTERNATIVE.search(text):
        return text
    for shorter in (ASIDE_IN_BRACKETS.sub(" ", text), EXPLANATION.split(text)[0]):
        if is_bare(case, shorter):
            return shorter
    return text


def exact_answer(case: AnswerLine, reply: Reply) -> tuple[str, bool]:
    """The text to judge, and whether the reply marks it as its answer."""
    if reply.marked:
        return without_explanation(case, with_digits(case, reply.marked)), True
    text = "" if reply.is_cut_off else with_digits(case, without_markup(reply.text))
    return (closing_line(text), True) if is_bare(case, closing_line(text)) else (text, False)


def with_digits(case: AnswerLine, text: str) -> str:
    if not case["answers"][0].isdecimal():
        return text
    text = NOT_A_TALLY.sub(" ", NOT_A_COUNT.sub(" ", text)).replace("zero", "0")
    return SPELLED_NUMBER.sub(as_digits, text)


def read_exact(case: AnswerLine, text: str, is_marked: bool) -> Reading:
    answers = set(map(as_name, case["answers"]))
    named = offered(case, text, is_marked)
    affirmed = DENIED.sub(lambda denied: " " if is_bare(case, denied["value"]) else denied[0], text)
    given = offered(case, affirmed, is_marked)
    alternative = ALTERNATIVE.search(text)
    hedges = bool(alternative and offered(case, text[: alternative.start()], is_marked))
    has_more = adds_to_set(affirmed, answers) if is_marked else named != answers
    return Reading(given == answers and not hedges and not has_more, is_marked or bool(named))


# The rule "any": the reply gives the answer or one of its aliases, in any language.

SAME_SIGNS = str.maketrans(
    {"œ": "oe", "æ": "ae", "。": ".", "\u0307": None}  # the dot is what folding leaves of Turkish İ
    | dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("‘`´ʼ", "'")
    | dict.fromkeys('"“”„«»「」『』《》・·', " ")
    | dict.fromkeys("*$\xad\u200b")
)
ANSWER_PART = re.compile(r"\d+|(?:(?!\d)" + LETTER.pattern + r")+|[^\s-]")
THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3}){0,9}(?!\d)")
INSIDE_NUMBER = re.compile(r"(?<=\d)(?:\d|[.,:]\d)|(?<=\d[.,:])\d")
ZERO_FRACTION = re.compile(r"(?<=\d)[.,]00?(?![.,]?\d)")
CJK_NUMERALS = "零〇一二三四五六七八九十百千万萬億亿"


def comparable(text: str) -> str:
    """One line, without differences of case, width, quotes, dashes, emphasis or the spelling of a number."""
    text = THOUSANDS.sub(lambda number: number[0].replace(number[1], ""), plain(text).translate(SAME_SIGNS))
    return ZERO_FRACTION.sub("", text)


@lru_cache(maxsize=16384)
def answer_pattern(answer: str) -> tuple[str, re.Pattern[str]]:
    """Its longest part, and all of it. Spaces and hyphens between parts are free: "30 %", "30-day", "30 天"."""
    text = comparable(answer).strip(" '¿¡").rstrip(".!?' ")
    pattern, end, parts = "-" if re.match(r"-\d", text) else "", 0, list(ANSWER_PART.finditer(text))
    for part in parts:
        parts_numbers = text[end - 1].isdecimal() and part[0].isdecimal()
        if end:
            pattern += "[ -]{1,3}" if parts_numbers else "[ -]{0,3}"
        is_decimal_mark = part[0] in ".," and INSIDE_NUMBER.match(text, part.start())
        pattern += "[.,]" if is_decimal_mark else re.escape(part[0])
        end = part.end()
    longest = max((part[0] for part in parts if part[0] not in ".,"), key=len, default="")
    return longest, re.compile(pattern or "(?!)")


def is_boundary(text: str, place: int, unit_may_follow: bool = False) -> bool:
    """Not inside a word or a number. Chinese and Japanese have no spaces, so only their numerals join up."""
    if place in (0, len(text)):
        return True
    left, right = text[place - 1], text[place]
    in_word = inside_word(text, place) and not (unit_may_follow and not right.isdecimal())
    in_numeral = left in CJK_NUMERALS + "0123456789" and right in CJK_NUMERALS
    return not (in_word or in_numeral or INSIDE_NUMBER.match(text, place))


def matches_of(text: str, answer: str) -> Iterator[re.Match[str]]:
    """Each place where a `comparable` text has the answer whole."""
    longest, pattern = answer_pattern(answer)
    found = pattern.search(text) if longest in text else None
    while found:
        is_number = not any(map(str.isalpha, found[0]))  # "30kg" has 30, but "K7X" does not have K7
        if is_boundary(text, found.start()) and is_boundary(text, found.end(), unit_may_follow=is_number):
            yield found
        found = pattern.search(text, found.start() + 1)


def has_answer(text: str, answer: str) -> bool:
    """Hayrick groups questions by this, so a change to it changes the ids of sets that users have built."""
    return any(matches_of(text, answer))


# The scripts from Armenian to Sinhala, Georgian, Ethiopic and Vietnamese letters, which part words by spaces too.
SPACED_LETTER = re.compile(r"(?![।॥،؛؟۔։])[\u0530-\u0dff\u10a0-\u10ff\u1200-\u135f\u1e00-\u1fff]")
# Arabic and Hebrew join "and", "in" or "the" to a word.
PROCLITICS = re.compile(r"(?<!\w)[وفبكلاוהבכלמש]{1,3}\Z")
CHANGES_VALUE = re.compile(rf"(?:{DENIAL} ?(?:the |an? )?|(?<![\w-])-(?=\Z))\Z")
NO_AS_DETERMINER = re.compile(r"no (?!(?:it|the|they|he|she|this|that|there|because|since|as|i|we)\b)[a-z]")


def is_stated(found: re.Match[str]) -> bool:
    """False for the value inside a longer word or a compound, after a denial or a minus sign, or in "no mention"."""
    before, after = found.string[max(0, found.start() - 20) : found.start()], found.string[found.end() :][:20]
    value = found[0]
    joined_before = re.search(r"[^\W\d]-\Z", before) or SPACED_LETTER.match(before[-1:])
    joined_after = re.match(r"-[^\W\d]", after) or SPACED_LETTER.match(after)
    if not value[0].isdecimal() and joined_before and not PROCLITICS.search(before):
        return False
    if not value[-1].isdecimal() and joined_after:
        return False
    return not CHANGES_VALUE.search(before) and not (value == "no" and NO_AS_DETERMINER.match(value + after))


def own_text(text: str) -> str:
    return comparable(without_markup(fold(text)).replace("—", " - "))


def is_right_by_any(case: AnswerLine, text: str) -> bool:
    """The text states the answer or an alias, and repeats no decoy."""
    text = own_text(text)
    names = [own_text(name) for name in (*case["answers"], *case.get("aliases", []))]
    is_given = any(is_stated(found) for name in names for found in matches_of(text, name))
    return is_given and not any(has_answer(text, own_text(decoy)) for decoy in case.get("candidates", []))


# ---- Judging a case ----


def check_rule(where: str, rule: str) -> None:
    if rule not in KNOWN_RULES:
        raise ScoringError(f"{where}: unknown rule {rule!r}: use a newer score.py, such as the set's")


def haystack_of(case: AnswerLine) -> str:
    if "scene" in case:
        return f"{case['length']}, scene {case['scene']}"
    if case.get("trial"):
        return f"{case['length']}, trial {case['trial']}"
    return "start"  # at every length, trial 0 starts where the source does


def judge(case: AnswerLine, prediction: Prediction | None) -> Verdict:
    """A case's verdict. One that was not scored has a status and no score."""
    check_rule(case["id"], case["rule"])
    verdict: Verdict = {
        "id": case["id"],
        "task": case["task"],
        "length": case["length"],
        "depth": case["depth"],
        "haystack": haystack_of(case),
        "status": prediction["status"] if prediction else "missing",
    }
    if "chance" in case:
        verdict["chance"] = case["chance"]
    if "scene" in case:
        verdict["scene"] = case["scene"]
    if prediction:
        copy_details(prediction, verdict)
    if not prediction or prediction["status"] not in SCORED:
        return verdict

    is_nll_case = case["rule"] == "nll"
    has_losses = "nll" in prediction
    if is_nll_case != has_losses:
        raise ScoringError(
            f'{prediction.get("where")}: NLL cases, and no others, take a list "nll" or "logprobs"'
        )
    if is_nll_case:
        verdict["nll"] = prediction["nll"]
        verdict["bytes"] = bytes_covered(case, prediction)
        if "context_worth" in prediction:
            verdict["context_worth"] = prediction["context_worth"]
        return verdict

    output = prediction["output"]
    reply = read_reply(case, output, prediction["status"] == "truncated")
    answer = text_judged(case, reply)
    if case["rule"] == "exact":
        right, verdict["readable"] = read_exact(case, *exact_answer(case, reply))
        marks = [Mark(right, right)]
    elif case["rule"] == "any":
        right = is_right_by_any(case, answer)
        marks = [Mark(right, right)]
    else:
        marks = apply_rule(case, output, answer)
    verdict["score"] = sum(mark.score for mark in marks) / len(marks)
    verdict["strict"] = sum(mark.strict for mark in marks) / len(marks)
    verdict["hits"] = hits_of(case, output, answer, marks)
    if not answer and (reply.is_cut_off or not reply.text):
        warning = RAN_OUT if prediction["status"] == "truncated" else EMPTY_REPLY
        verdict["warnings"] = [*verdict.get("warnings", []), warning]
    return verdict


def text_judged(case: AnswerLine, reply: Reply) -> str:
    if case["rule"] == "exact":
        return exact_answer(case, reply)[0]
    if case["rule"] == "any":
        return reply.marked or settled_text(reply)
    return answer_of(case, reply)


def copy_details(prediction: Prediction, verdict: Verdict) -> None:
    if prediction.get("warnings"):
        verdict["warnings"] = prediction["warnings"]
    if prediction.get("find_length"):
        verdict["find_length"] = True
    if prediction["status"] in ("error", "missing"):
        return  # a failure says nothing of a model, and a wrong setting may have caused it
    for key in ("prompt_tokens", "cached_tokens"):
        if key in prediction:
            verdict[key] = prediction[key]
    if "made_by" in prediction:
        verdict["made_by"] = prediction["made_by"]
    if "provider" in prediction:
        verdict["provider"] = prediction["provider"]


def apply_rule(case: AnswerLine, output: str, reply: str) -> list[Mark]:
    if hedges(case, reply):
        reply = ""  # fails every rule's strict test, and leaves `score` as it is
    return RULES[case["rule"]](case, output, reply)


def hits_of(case: AnswerLine, output: str, reply: str, marks: list[Mark]) -> list[Hit]:
    """A result for each target, so that scores can be shown by where the needles lay."""
    hits = []
    for index, target in enumerate(needles_of(case, "target")):
        if case["rule"] == "order":  # a needle may be found though the order is wrong
            mark = Mark(target["value"] in output, bool(mentions(reply, target["value"])))
        elif len(marks) == 1:  # the targets share the case's mark
            mark = marks[0]
        else:
            mark = marks[index]
        hits.append(Hit(target["depth"], target["position"], float(mark.score), float(mark.strict)))
    return hits


def bytes_covered(case: AnswerLine, prediction: Prediction) -> int:
    """The size of the text that the losses cover, or 0 if it cannot be known."""
    if prediction["bytes"]:
        return prediction["bytes"]
    tokens = len(prediction["nll"]) + 1  # the first token has no loss
    covers_document = prediction["status"] == "ok" and tokens == case["length"]
    return case.get("bytes", 0) if covers_document else 0


# ---- Warnings ----

RAN_OUT = "the reply ran out of tokens before any answer: raise --max-output-tokens"
EMPTY_REPLY = "the reply is empty, or holds only reasoning or the prompt, though it was not cut short"
FEW_TOKENS = "the server counted far fewer prompt tokens: the prompt was cut, or the tokenizer differs"
FEW_TOKENS_OR_RESERVE = f"{FEW_TOKENS}, or the recipe has a large `reserve`"
MIXED = "made by another model, or with other settings, than the scores name"
NO_COUNTS = (
    "no count of prompt tokens came with the reply, so it could not be checked that the prompt was not cut"
)
PROVIDERS = "the replies are from several providers, whose models and limits may differ"
LEAST_TOKEN_SHARE = 0.75  # on English, the usual tokenizers are nearer to each other than this
CLEARLY_LONGER = 1.2
HARDLY_MORE = 1.01


def with_whole_counts(verdicts: list[Verdict]) -> list[Verdict]:
    """The scored cases that have a count. Some servers leave their cache out, so a scene's highest stands."""
    counted = [verdict for verdict in verdicts if "strict" in verdict and "prompt_tokens" in verdict]
    highest: dict[str, int] = defaultdict(int)
    for verdict in counted:
        highest[verdict["haystack"]] = max(highest[verdict["haystack"]], verdict["prompt_tokens"])
    return [
        {**verdict, "prompt_tokens": highest[verdict["haystack"]]} if "scene" in verdict else verdict
        for verdict in counted
    ]


def typical_counts(counted: list[Verdict]) -> dict[int, float]:
    """The median of the server's counts at each length, shortest first."""
    return {
        length: median(verdict["prompt_tokens"] for verdict in group)
        for length, group in grouped(counted, "length")
    }


def likely_reserve(counts: dict[int, float]) -> float:
    """A recipe's `reserve` takes as much from every length. Unlike a cut, it lets the count keep pace."""
    lengths = list(counts)
    longer = [length for length in lengths if length >= CLEARLY_LONGER * lengths[0]]
    if not longer:
        return 0
    first, second = lengths[0], longer[0]
    keeps_pace = counts[second] - counts[first] >= LEAST_TOKEN_SHARE * (second - first)
    return max(0, first - counts[first]) if keeps_pace else 0


def count_to_exceed(length: int, counts: dict[int, float]) -> float:
    """Models differ too widely in what a frame or a second costs, but a clearly longer case must cost more."""
    shorter = [count for other, count in counts.items() if length >= CLEARLY_LONGER * other]
    return HARDLY_MORE * max(shorter, default=0)


def with_few_tokens(counted: list[Verdict], unit: str) -> list[Verdict]:
    """The scored cases for which the server counted too few tokens to have read the whole prompt."""
    counts = typical_counts(counted)
    reserve = likely_reserve(counts)
    flat = {length: count_to_exceed(length, counts) for length in counts}
    found = []
    for verdict in counted:
        length, tokens = verdict["length"], verdict["prompt_tokens"]
        is_short = unit == "tokens" and tokens < LEAST_TOKEN_SHARE * (length - reserve)
        if is_short or tokens <= flat[length]:
            found.append(verdict)
    return found


def warnings_of(verdicts: list[Verdict], unit: str) -> list[ScoreWarning]:
    """Each warning once, with its number of cases; the most common first."""
    ids = defaultdict(set)
    for verdict in verdicts:
        for message in verdict.get("warnings", []):
            ids[message].add(verdict["id"])
    named = main_maker(verdicts)
    for verdict in verdicts:
        if "made_by" in verdict and is_other_maker(verdict, named):
            ids[f"{MIXED}: {verdict['made_by']}"].add(verdict["id"])
        if "strict" in verdict and "made_by" in verdict and "prompt_tokens" not in verdict:
            ids[NO_COUNTS].add(verdict["id"])
    if len(providers := providers_of(verdicts)) > 1:
        names = ", ".join(f"{name} ({count:,})" for name, count in providers.items())
        ids[f"{PROVIDERS}: {names}"] = {verdict["id"] for verdict in verdicts if "provider" in verdict}
    counted = with_whole_counts(verdicts)
    one_length = len({verdict["length"] for verdict in counted}) == 1  # too few to tell a reserve from a cut
    for verdict in with_few_tokens(counted, unit):
        ids[FEW_TOKENS_OR_RESERVE if one_length else FEW_TOKENS].add(verdict["id"])
    messages = sorted(ids, key=lambda message: (-len(ids[message]), message))
    return [{"message": message, "cases": len(ids[message])} for message in messages]


# ---- What made a result ----


@lru_cache(maxsize=64)
def split_reply_limit(made_by: str) -> tuple[str, int]:
    """The other settings, and the reply limit, or 0 if none is stated."""
    settings = json.loads(made_by)
    limit = token_count(settings.pop("max_output_tokens", None))
    return json.dumps(settings), limit or 0


def main_maker(verdicts: list[Verdict]) -> str:
    """The most common `made_by`, with its highest reply limit. Any other draws a warning."""
    makers = [verdict["made_by"] for verdict in verdicts if "made_by" in verdict]
    counts = Counter(split_reply_limit(maker)[0] for maker in makers)

    def rank(maker: str) -> tuple[int, int]:
        settings, limit = split_reply_limit(maker)
        return counts[settings], limit

    return max(sorted(set(makers)), key=rank, default="{}")


def is_other_maker(verdict: Verdict, named: str) -> bool:
    """A reply that finished would have been the same under a higher limit."""
    if verdict["status"] == "ok":
        return split_reply_limit(verdict["made_by"])[0] != split_reply_limit(named)[0]
    return verdict["made_by"] != named


def providers_of(verdicts: list[Verdict]) -> dict[str, int]:
    names = sorted(verdict["provider"] for verdict in verdicts if "provider" in verdict)
    return dict(Counter(names).most_common())


def tokens_of(verdicts: list[Verdict]) -> Tokens | None:
    counted = [verdict for verdict in verdicts if "prompt_tokens" in verdict]
    if not counted:
        return None
    sent = sum(map(tokens_sent, counted))
    # Some servers state a count of cached tokens only when there were some.
    stated = [verdict["cached_tokens"] for verdict in counted if "cached_tokens" in verdict]
    return {
        "cases": len(counted),
        "sent": sent,
        "cached": sum(stated) if stated else None,
        "cached_share": sum(stated) / sent if stated else None,
    }


def tokens_sent(verdict: Verdict) -> int:
    """A count that is under the cached tokens has left them out."""
    prompt, cached = verdict["prompt_tokens"], verdict.get("cached_tokens", 0)
    return prompt + cached if cached > prompt else prompt


def flat_settings(settings: Record, prefix: str = "") -> Record:
    """Those that are set, by dotted names such as extra_body.reasoning.effort."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat.update(flat_settings(value, f"{prefix}{name}."))
        elif value is not None:
            flat[prefix + name] = value
    return flat


# ---- Intervals ----
# docs/statistics.md in Hayrick's repository gives each method, and how often its intervals hold the truth.

Z_FOR_95_PERCENT = 1.959964
WORST_CASE_WEIGHT = 0.25  # in haystacks


class Observation(NamedTuple):
    verdict: Verdict
    score: float  # from 0 to 1
    weight: float = 1.0


class Estimate(NamedTuple):
    share: float
    worth: float  # how many independent cases would fix the share as well


def grouped(
    verdicts: Iterable[Verdict], key: Literal["task", "length", "depth"]
) -> list[tuple[Any, list[Verdict]]]:
    """Each value of the key but None, in order, with the verdicts that have it."""
    groups = defaultdict(list)
    for verdict in verdicts:
        if verdict[key] is not None:
            groups[verdict[key]].append(verdict)
    return sorted(groups.items())


def observed(verdicts: Iterable[Verdict], key: Literal["score", "strict"]) -> list[Observation]:
    return [Observation(verdict, verdict[key]) for verdict in verdicts if key in verdict]


def wilson(share: float, count: float, z: float = Z_FOR_95_PERCENT) -> list[float]:
    """The Wilson score interval, as [low, high]."""
    middle = share + z * z / (2 * count)
    spread = z * math.sqrt(share * (1 - share) / count + (z / count) ** 2 / 4)
    scale = 1 + z * z / count
    ends = [(middle - spread) / scale, (middle + spread) / scale]
    # Rounding error must not leave an end just short of 0 or 1, or past it.
    return [min(1, max(0, round(end, 12))) for end in ends]


def bounds(estimate: Estimate) -> list[float]:
    """Wilson's interval with a continuity correction, without which it misses too often on a few cases."""
    share, worth = estimate
    half_a_case = 0.5 / worth
    return [wilson(max(0, share - half_a_case), worth)[0], wilson(min(1, share + half_a_case), worth)[1]]


def on_one_haystack(observations: Sequence[Observation]) -> bool:
    return len({each.verdict["haystack"] for each in observations}) == 1


class Sums(NamedTuple):
    """The observations of one unit at one length."""

    unit: str
    weight: float
    score: float


def sums_by_length(observations: Sequence[Observation]) -> list[list[Sums]]:
    """The unit is the haystack. If there is only one, all that can vary is the case."""
    key: Literal["id", "haystack"] = "id" if on_one_haystack(observations) else "haystack"
    weights: dict[tuple[int, str], float] = defaultdict(float)
    scores: dict[tuple[int, str], float] = defaultdict(float)
    for verdict, score, weight in observations:
        place = verdict["length"], verdict[key]
        weights[place] += weight
        scores[place] += weight * score
    lengths = defaultdict(list)
    for length, unit in sorted(weights):
        lengths[length].append(Sums(unit, weights[length, unit], scores[length, unit]))
    return list(lengths.values())


def count_units(sums: list[Sums]) -> int:
    return len({each.unit for each in sums})


def strata_of(lengths: list[list[Sums]]) -> list[list[Sums]]:
    """A length with one unit shows no spread, so it joins its neighbour."""
    strata = [lengths[0]]
    for sums in lengths[1:]:
        if count_units(strata[-1]) < 2:
            strata[-1] = strata[-1] + sums
        else:
            strata.append(sums)
    if len(strata) > 1 and count_units(strata[-1]) < 2:
        strata[-2:] = [strata[-2] + strata[-1]]
    return strata


def spread_of(strata: list[list[Sums]]) -> float:
    """The variance of the total score. Lengths are chosen, not drawn, so their differences add nothing."""
    residuals: dict[str, float] = defaultdict(float)
    for sums in strata:
        mean = sum(each.score for each in sums) / sum(each.weight for each in sums)
        units = count_units(sums)
        for unit, weight, score in sums:
            residuals[unit] += (score - mean * weight) * math.sqrt(units / (units - 1))
    return sum(residual**2 for residual in residuals.values())


def least_worth(sums: list[Sums]) -> float:
    """What the units are worth if each is all right or all wrong: their number, if they are of one size."""
    weights: dict[str, float] = defaultdict(float)
    for each in sums:
        weights[each.unit] += each.weight
    return sum(weights.values()) ** 2 / sum(weight**2 for weight in weights.values())


def estimate_of(observations: Sequence[Observation]) -> Estimate:
    strata = strata_of(sums_by_length(observations))
    sums = [each for stratum in strata for each in stratum]
    weight = sum(each.weight for each in sums)
    share = sum(each.score for each in sums) / weight
    freedom = sum(count_units(stratum) - 1 for stratum in strata)
    if not freedom:
        return Estimate(share, 1)
    cases = len({each.verdict["id"] for each in observations})
    seen = 1 / cases  # one over the worth that the spread suggests. At 0 or 1 there is no spread to see
    if 0 < share < 1:
        variance = max(spread_of(strata) / weight**2, 1 / cases**2)  # any one case could have gone otherwise
        seen = variance / (share * (1 - share))
    # A few units may agree by luck. So the worst case has some weight, and a discount does as Student's t does.
    least = least_worth(sums)
    worth = (freedom + WORST_CASE_WEIGHT) / (freedom * seen + WORST_CASE_WEIGHT / least)
    return Estimate(share, max(least, worth * freedom / (freedom + 2)))


def mean_and_interval(observations: Sequence[Observation]) -> tuple[float | None, list[float] | None]:
    """The mean score and its 95% interval, which allows for shared haystacks. A case may be observed twice."""
    if not observations:
        return None, None
    estimate = estimate_of(observations)
    return estimate.share, bounds(estimate)


# ---- Effective length ----

DEFAULT_THRESHOLD = 0.85
NOT_RUN = "no case was scored"
LACKS_TASKS = "no length was scored on every task"
NO_BASE = "the set's shortest length, the base, was not scored on every task"
NEAR_CHANCE = "the base is too near chance to measure a fall from it"
CANNOT_TELL = "the cases cannot tell where the score falls under the threshold"
UNDER_THRESHOLD = "even the shortest length is under the threshold"
POOL_SIZES = (1, 2, 4)
CERTAIN = Estimate(1, math.inf)  # stands in for the base where the threshold is a plain score


class Level(NamedTuple):
    """The strict score at one length."""

    length: int
    cases: int
    estimate: Estimate


def levels_of(verdicts: list[Verdict]) -> list[Level]:
    """Each task weighs the same, however many of its cases were run."""
    levels = []
    for length, group in grouped((verdict for verdict in verdicts if "strict" in verdict), "length"):
        cases = Counter(verdict["task"] for verdict in group)
        most = max(cases.values())
        observations = [Observation(each, each["strict"], most / cases[each["task"]]) for each in group]
        levels.append(Level(length, len(group), estimate_of(observations)))
    return levels


def at_lengths_with_every_task(verdicts: list[Verdict]) -> list[Verdict]:
    """A length at which only the easy tasks were run says nothing of the set."""
    whole = []
    for _, group in grouped(verdicts, "length"):
        if {each["task"] for each in group} == {each["task"] for each in group if "strict" in each}:
            whole += group
    return whole


def pooled(levels: list[Level]) -> Estimate:
    cases = sum(level.cases for level in levels)
    right = sum(level.cases * level.estimate.share for level in levels)
    return Estimate(right / cases, cases**2 / sum(level.cases**2 / level.estimate.worth for level in levels))


def never_rising(levels: list[Level]) -> list[list[Level]]:
    """Isotonic regression: a length that outscores those before it is pooled with them."""
    pools: list[list[Level]] = []
    for level in levels:
        pools.append([level])
        while len(pools) > 1 and pooled(pools[-1]).share > pooled(pools[-2]).share:
            pools[-2:] = [pools[-2] + pools[-1]]
    return pools


def margin(levels: list[Level], threshold: float, base: Estimate) -> tuple[float, float]:
    """A 95% interval for how far these lengths lie above the threshold, with the base's doubt added."""
    estimate = pooled(levels)
    low, high = bounds(estimate)
    base_low, base_high = bounds(base)
    gap = estimate.share - threshold * base.share
    down = math.hypot(estimate.share - low, threshold * (base_high - base.share))
    up = math.hypot(high - estimate.share, threshold * (base.share - base_low))
    return gap - down, gap + up


def sure_run(levels: list[Level], is_sure: Callable[[list[Level]], bool]) -> list[int]:
    """The lengths before the first that leaves doubt, alone and when pooled with those after it.

    Scores do not rise, so longer lengths can help to show a pass, and shorter ones a failure. Stopping at the
    first doubt keeps one lucky length in many from deciding.
    """
    lengths = []
    for index, level in enumerate(levels):
        if not any(is_sure(levels[index : index + size]) for size in (*POOL_SIZES, len(levels))):
            break
        lengths.append(level.length)
    return lengths


def longest_passing(levels: list[Level], least_score: float) -> int:
    """By the smoothed scores, or 0 if none passes."""
    passing = [pool for pool in never_rising(levels) if round(pooled(pool).share - least_score, 12) >= 0]
    return passing[-1][-1].length if passing else 0


def base_problem(verdicts: list[Verdict], first: Level, threshold: float, base_length: int) -> str | None:
    if first.length != base_length:
        return NO_BASE
    chance = fmean(verdict.get("chance", 0) for verdict in verdicts if verdict["length"] == base_length)
    return NEAR_CHANCE if threshold * bounds(first.estimate)[0] <= chance else None


def is_flawless(levels: list[Level], threshold: float) -> bool:
    """No miss in more cases than luck explains. They may lie in too few scenes to narrow the interval."""
    cases = sum(level.cases for level in levels)
    return all(level.estimate.share == 1 for level in levels) and threshold**cases < 0.05


def length_and_interval(
    levels: list[Level], threshold: float, has_base: bool
) -> tuple[int, list[int | None], str | None]:
    """The length, its interval, and any reason not to give the length."""
    base = levels[0].estimate if has_base else CERTAIN
    length = longest_passing(levels, threshold * base.share)
    given, others = (
        (levels[0].length, levels[1:]) if has_base else (0, levels)
    )  # the base passes by definition
    passes = sure_run(others, lambda pool: margin(pool, threshold, base)[0] >= 0)
    fails = sure_run(others[::-1], lambda pool: margin(pool, threshold, base)[1] < 0)
    low = min(length, max(passes, default=given))
    high = min((each for each in fails if each > length), default=None)
    if high == levels[0].length:
        return length, [low, high], UNDER_THRESHOLD
    in_doubt = not length or (
        bool(others) and not passes and high is None and not is_flawless(levels, threshold)
    )
    return length, [low, high], CANNOT_TELL if in_doubt else None


def effective_length(
    verdicts: list[Verdict], threshold: float = DEFAULT_THRESHOLD, base_length: int | None = None
) -> EffectiveLength:
    """The longest length whose strict score, smoothed so that it never rises, meets the threshold.

    With `base_length`, the threshold is a share of that length's score. Lengths may have any number of cases.
    """
    levels = levels_of(at_lengths_with_every_task(verdicts))
    reason = None if levels else LACKS_TASKS if any("strict" in each for each in verdicts) else NOT_RUN
    if levels and base_length:
        reason = base_problem(verdicts, levels[0], threshold, base_length)
    length, interval = 0, None
    if not reason:
        length, interval, reason = length_and_interval(levels, threshold, bool(base_length))
    reached = 0 if reason else length
    scored = {level.length for level in levels}
    lengths = sorted({verdict["length"] for verdict in verdicts})
    next_length = min((each for each in lengths if each > reached), default=None)
    return {
        "length": reached or None,
        "at_least": bool(reached) and next_length not in scored,
        "interval": interval,
        "reason": reason,
        "cases": sum(level.cases for level in levels if level.length <= reached),
        "lengths_not_run": [each for each in lengths if each < reached and each not in scored],
        "threshold": threshold,
        "base": levels[0].estimate.share if base_length in scored else None,
    }


# ---- The headline ----


def tier_counts(verdicts: list[Verdict], tier: Tier) -> TierCounts:
    """A case counts once, though a harness may run it several times."""
    within = [verdict for verdict in verdicts if verdict["length"] <= tier["length"]]
    scored = {verdict["id"] for verdict in within if verdict["status"] in SCORED}
    too_long = {verdict["id"] for verdict in within if verdict["status"] == "too_long"} - scored
    return {
        "length": tier["length"],
        "cases": tier["cases"],
        "scored": len(scored),
        "too_long": len(too_long),
    }


def headline_observations(verdicts: list[Verdict]) -> list[Observation]:
    """Weighted so that each task and length counts equally, and a perfect tier lies 1 above guessing."""
    cells = Counter((verdict["task"], verdict["length"]) for verdict in verdicts)
    observations = []
    for verdict in verdicts:
        weight = 1 / (len(cells) * cells[verdict["task"], verdict["length"]] * (1 - verdict["chance"]))
        # A case that was too long scores what guessing does, so that refusing never helps.
        observations.append(Observation(verdict, verdict.get("strict", verdict["chance"]), weight))
    return observations


def headline(verdicts: list[Verdict], tier: TierCounts) -> Headline:
    if tier["scored"] + tier["too_long"] != tier["cases"]:
        return {"score": None, "interval": None}
    within = [verdict for verdict in verdicts if verdict["length"] <= tier["length"]]
    observations = headline_observations([each for each in within if each["status"] in (*SCORED, "too_long")])
    scale = sum(each.weight for each in observations)
    guessing = sum(each.weight * each.verdict["chance"] for each in observations)
    estimate = estimate_of(observations)
    shares = [estimate.share, *(bounds(estimate) if tier["scored"] else [estimate.share] * 2)]
    score, low, high = (round(share * scale - guessing, 12) + 0.0 for share in shares)  # + 0.0 mends -0.0
    return {"score": score, "interval": [low, high]}


# ---- Adding up ----

NLL_POINTS_PER_DECADE = 10
NLL_DECADES = 10
FEWEST_DOCUMENTS = 20  # with fewer, an interval on skewed losses misses too often
SIGNATURE_DIGEST_CHARACTERS = 12


def tally(verdicts: Sequence[Verdict]) -> Tally:
    lenient, strict = observed(verdicts, "score"), observed(verdicts, "strict")
    score, interval = mean_and_interval(lenient)
    strict_score, strict_interval = (score, interval) if strict == lenient else mean_and_interval(strict)
    return {
        "cases": len(verdicts),
        "scored": len(strict),
        "score": score,
        "interval": interval,
        "strict_score": strict_score,
        "strict_interval": strict_interval,
        "one_haystack": on_one_haystack(strict),
    }


def recall_interval(needle: Tally | None) -> list[float] | None:
    """Wilson's, as if the cases were independent, so that it compares with published figures."""
    if needle is None or needle["score"] is None:
        return None
    return wilson(needle["score"], needle["scored"])


def length_tallies(verdicts: list[Verdict]) -> list[LengthTally]:
    return [{"length": length, **tally(group)} for length, group in grouped(verdicts, "length")]


def task_scores(verdicts: list[Verdict], threshold: float) -> TaskScores:
    by_depth: list[DepthTally] = [
        {"depth": depth, **tally(group)} for depth, group in grouped(verdicts, "depth")
    ]
    return {
        **tally(verdicts),
        "by_length": length_tallies(verdicts),
        "by_depth": by_depth,
        "effective_length": effective_length(verdicts, threshold),
    }


def add_tiers(result: Scores, first: AnswerLine, verdicts: list[Verdict], threshold: float) -> None:
    """The scores that are taken over all tasks."""
    shortest_first = sorted(first["tiers"].items(), key=lambda item: item[1]["length"])
    tiers = {name: tier_counts(verdicts, tier) for name, tier in shortest_first}
    result["tiers"] = tiers or None
    result["headline"] = {name: headline(verdicts, tier) for name, tier in tiers.items()} or None
    result["by_length"] = length_tallies(verdicts)
    base_length = first.get("base_length") or min(verdict["length"] for verdict in verdicts)
    result["effective_length"] = effective_length(verdicts, threshold, base_length)


def question_tally(case: AnswerLine, verdicts: list[Verdict]) -> QuestionTally:
    by_length = length_tallies(verdicts)
    at_base = next((row["strict_score"] for row in by_length if row["length"] == case["base_length"]), None)
    return {
        "question": case["question"],
        "answer": case["answers"][0],
        "needle": case["needles"][0]["text"],
        **tally(verdicts),
        "by_length": by_length,
        "fails_at_shortest": at_base is not None and at_base < 0.5,
    }


def add_questions(result: Scores, cases: list[AnswerLine], verdicts: list[Verdict]) -> None:
    """No question is left out of the effective length, or a model would gain by failing at the shortest."""
    by_id = {case["id"]: case for case in cases}
    groups = defaultdict(list)
    for verdict in verdicts:
        case = by_id[verdict["id"]]
        groups[case["question"], case["needles"][0]["text"]].append(verdict)
    rows = [question_tally(by_id[group[0]["id"]], group) for _, group in sorted(groups.items())]
    result["by_question"] = sorted(rows, key=lambda row: (not row["scored"], row["strict_score"] or 0))
    scores = result["by_task"][cases[0]["task"]]
    failing = sum(row["fails_at_shortest"] for row in rows)
    if failing and scores["effective_length"]["length"] is None:
        cause = f"{failing:,} of the {len(rows):,} questions fail even at the shortest length"
        scores["effective_length"]["reason"] = f"{scores['effective_length']['reason']}: {cause}"
    result["effective_length"] = scores["effective_length"]
    result["by_length"], result["by_depth"] = scores["by_length"], scores["by_depth"]


def log_spaced_positions(last: int) -> list[int]:
    if last == 0:
        return []
    steps = range(NLL_DECADES * NLL_POINTS_PER_DECADE + 1)
    positions = [round(10 ** (step / NLL_POINTS_PER_DECADE)) for step in steps]
    return sorted({min(position, last) for position in positions})


def interval_over_documents(values: Sequence[float]) -> list[float] | None:
    """Student's 95% interval for the mean, stretched on the side to which the values are skewed."""
    count = len(values)
    if count < FEWEST_DOCUMENTS:
        return None
    mean = fmean(values)
    spread = math.hypot(*(value - mean for value in values)) / math.sqrt(count)
    skew = fmean(((value - mean) / spread) ** 3 for value in values) if spread else 0
    t = Z_FOR_95_PERCENT + 2.4 / (count - 2)  # Student's, to within 0.001
    # Twice Johnson's correction: a sample that lacks the rare large values also understates the skew.
    stretch = skew * (2 * t**2 + 1) / (3 * math.sqrt(count))
    error = spread / math.sqrt(count - 1)
    return [mean - (t - min(stretch, 0)) * error, mean + (t + max(stretch, 0)) * error]


def cumulative_nll(documents: list[list[float]], lengths: Sequence[int] = ()) -> list[NllPoint]:
    """At log-spaced positions, the running sum and mean over the documents that get that far.

    Cases of different `lengths` share text, so a point that mixes them has no interval.
    """
    curve: list[NllPoint] = []
    sums = [0.0 for _ in documents]
    previous = 0
    for position in log_spaced_positions(max(map(len, documents), default=0)):
        for index, losses in enumerate(documents):
            sums[index] += math.fsum(losses[previous:position])
        reaching = [total for total, losses in zip(sums, documents) if len(losses) >= position]
        mean_sum = sum(reaching) / len(reaching)
        is_mixed = len({length for length, losses in zip(lengths, documents) if len(losses) >= position}) > 1
        means = [total / position for total in reaching]
        curve.append(
            {
                "position": position,
                "mean": mean_sum / position,
                "sum": mean_sum,
                "documents": len(reaching),
                "interval": None if is_mixed else interval_over_documents(means),
            }
        )
        previous = position
    return curve


def longest_documents(verdicts: Sequence[Verdict], having: str) -> list[Verdict]:
    """Those of one length share no text."""
    documents = [verdict for verdict in verdicts if having in verdict]
    longest = max((document["length"] for document in documents), default=0)
    return [document for document in documents if document["length"] == longest]


def losses_by_context(measured: list[ContextLosses]) -> dict[int, list[float]]:
    """Each document's loss, at the contexts that all have. Whole contexts differ, and go by the shortest."""
    cut = [dict(zip(each["contexts"][:-1], each["losses"])) for each in measured]
    shared = [context for context in cut[0] if all(context in losses for losses in cut)]
    columns = {context: [losses[context] for losses in cut] for context in shared}
    columns[min(each["contexts"][-1] for each in measured)] = [each["losses"][-1] for each in measured]
    return columns


def worth_point(context: int, losses: list[float], before: list[float], whole: list[float]) -> WorthPoint:
    """Gains are taken within each document, so that how hard a document is drops out."""
    gains = [earlier - loss for earlier, loss in zip(before, losses)]
    beyond = [loss - best for loss, best in zip(losses, whole)]
    return {
        "context": context,
        "mean": fmean(losses),
        "interval": interval_over_documents(losses),
        "gain": fmean(gains) if gains else None,
        "gain_interval": interval_over_documents(gains),
        "gain_beyond": fmean(beyond),
        "gain_beyond_interval": interval_over_documents(beyond),
    }


def context_worth(verdicts: Sequence[Verdict]) -> ContextWorth | None:
    measured = [document["context_worth"] for document in longest_documents(verdicts, "context_worth")]
    if not measured:
        return None
    tokens = max(each["tokens"] for each in measured)
    measured = [each for each in measured if each["tokens"] == tokens]  # others are from another window
    by_context = losses_by_context(measured)
    columns = list(by_context.values())
    points = [
        worth_point(context, losses, before, columns[-1])
        for context, losses, before in zip(by_context, columns, [[], *columns])
    ]
    return {"tokens": tokens, "documents": len(measured), "points": points}


def bits_per_byte(documents: list[Verdict]) -> float | None:
    """None unless the size of every document is known."""
    sizes = [document["bytes"] for document in documents]
    if not sizes or not all(sizes):
        return None
    nats = sum(math.fsum(document["nll"]) for document in documents)
    return nats / math.log(2) / sum(sizes)


def counts_of(cases: list[AnswerLine], verdicts: list[Verdict], skipped: int) -> Counts:
    statuses = Counter(verdict["status"] for verdict in verdicts)
    counts: Counts = {
        "cases": len(cases),
        "scored": sum(statuses[status] for status in SCORED),
        "truncated": statuses["truncated"],
        "too_long": statuses["too_long"],
        "error": statuses["error"],
        "missing": statuses["missing"],
        "unknown_skipped": skipped,
    }
    if cases[0]["rule"] == "exact":
        counts["unreadable"] = sum(not verdict.get("readable", True) for verdict in verdicts)
    return counts


def coverage_of(first: AnswerLine, verdicts: list[Verdict]) -> Coverage:
    """A tier's headline counts a case that was too long, so such a case leaves no gap in it."""
    scored = sum(verdict["status"] in SCORED for verdict in verdicts)
    settled = len({verdict["id"] for verdict in verdicts if verdict["status"] in (*SCORED, "too_long")})
    tiers = {name: tier_counts(verdicts, tier) for name, tier in first.get("tiers", {}).items()}
    whole = [name for name, tier in tiers.items() if tier["scored"] + tier["too_long"] == tier["cases"]]
    longest = max(whole, key=lambda name: tiers[name]["length"], default=None)
    is_whole = scored >= first["set_cases"] or (longest is not None and settled == tiers[longest]["cases"])
    return {"scored": scored, "set_cases": first["set_cases"], "tier": longest, "partial": not is_whole}


def signature(case: AnswerLine, coverage: Coverage) -> str:
    """The line to publish beside a score."""
    digest = case["digest"][:SIGNATURE_DIGEST_CHARACTERS]
    parts = ["hayrick", f"set:{case['set']}", f"version:{case['version']}", f"digest:{digest}"]
    if case.get("substituted"):
        parts.append("substituted")
    parts.append(f"scorer:{VERSION}")
    parts.append(f"scored:{coverage['scored']}/{coverage['set_cases']}")
    if coverage["partial"]:
        parts.append("partial")
    elif coverage["scored"] < coverage["set_cases"]:
        parts.append(f"tier:{coverage['tier']}")
    return "|".join(parts)


def summarise(
    cases: list[AnswerLine], verdicts: list[Verdict], threshold: float = DEFAULT_THRESHOLD, skipped: int = 0
) -> Scores:
    first = cases[0]  # every line repeats what is true of the whole set
    counts = counts_of(cases, verdicts, skipped)
    coverage = coverage_of(first, verdicts)
    by_task = {
        task: task_scores(group, threshold) for task, group in grouped(verdicts, "task") if task != "nll"
    }
    needle = by_task.get("needle")
    documents = [verdict for verdict in verdicts if "nll" in verdict]
    disagreements = [verdict["id"] for verdict in verdicts if verdict.get("score") != verdict.get("strict")]
    settings = json.loads(main_maker(verdicts))
    model = settings.pop("model", None)
    result: Scores = {
        "set": first["set"],
        "version": first["version"],
        "digest": first["digest"],
        "unit": first["unit"],
        "model": model,
        "settings": settings,
        "providers": providers_of(verdicts),
        "tokens": tokens_of(verdicts),
        "recall": needle["score"] if needle else None,
        "recall_interval": recall_interval(needle),
        "strict_recall": needle["strict_score"] if needle else None,
        "strict_recall_interval": needle["strict_interval"] if needle else None,
        "effective_length": needle["effective_length"] if needle else None,
        "by_length": needle["by_length"] if needle else None,
        "by_depth": needle["by_depth"] if needle else None,
        "by_task": by_task,
        "by_question": None,
        "headline": None,
        "tiers": None,
        "cumulative_nll": cumulative_nll(
            [document["nll"] for document in documents], [document["length"] for document in documents]
        ),
        "context_worth": context_worth(documents),
        "bits_per_byte": bits_per_byte(documents),
        "counts": counts,
        "coverage": coverage,
        "disagreements": disagreements,
        "warnings": warnings_of(verdicts, first["unit"]),
        "signature": signature(first, coverage),
    }
    if first["rule"] == "exact" and "tiers" in first:  # a set that was built short of its first tier has none
        add_tiers(result, first, verdicts, threshold)
    if first["rule"] == "any":
        add_questions(result, cases, verdicts)
    return result


# ---- Reading files ----

ID_NAMES = ("id", "case_id", "custom_id", "sample_id", "case")  # in order of preference
OUTPUT_NAMES = {
    "output",
    "outputs",
    "prediction",
    "predictions",
    "pred",
    "response",
    "responses",
    "completion",
    "reply",
    "generation",
    "generated_text",
    "model_output",
    "model_response",
    "model_answer",
}
# An object with one of these keys is a row. The last three are in other tools' files, for `hayrick score`.
ROW_NAMES = {*ID_NAMES, *OUTPUT_NAMES, "key", "doc_id", "eval"}
BYTE_ORDER_MARK = "\ufeff"
STARTS_AS_JSON = re.compile(r"\s*[\[{]")
NEXT_JSON_VALUE = re.compile(r"[^\s,\ufeff]")  # files joined end to end may each have a byte order mark
MAX_INTEGER_DIGITS = 100
DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50  # a title may stand above the header
MAX_CELL_CHARACTERS = 2**31 - 1  # the most that csv allows on every platform
STRAY_QUOTE = (
    'a cell starts with a stray quote. Put quotes round the whole cell, and write "" for each one in it'
)
ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")  # 4.82E+06, a spreadsheet's 4821937


@lru_cache(maxsize=256)  # every row has the same few names
def column_name(name: str) -> str:
    """The name as this file spells it: "Model Output" is model_output."""
    bare = name.lower().strip().strip("\"'")
    return re.sub(r"[\s-]+", "_", bare)


def read_rows(path: Path, encoding: str | None = None) -> Iterator[tuple[str, Record]]:
    """Each row of a JSON, CSV or TSV file, with its file and line."""
    text = read_text(path, encoding)
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        return sheet_rows(path, text)
    if suffix.startswith(".json") or STARTS_AS_JSON.match(text):
        return json_rows(path, text)
    return sheet_rows(path, text)


def read_text(path: Path, encoding: str | None) -> str:
    data = path.read_bytes()
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except (UnicodeError, LookupError) as error:
        raise ScoringError(
            f"{path}: {error}: save it as UTF-8 text, or give --encoding (say, cp1252)"
        ) from None
    return text.lstrip(BYTE_ORDER_MARK)


class LineCounter:
    """Names the line at an offset in a file. It only moves forward, so the text is counted once."""

    def __init__(self, path: Path, text: str) -> None:
        self.name = str(path)
        self.text = text
        self.offset = 0
        self.line = 1

    def move_to(self, offset: int) -> None:
        if offset > self.offset:
            self.line += self.text.count("\n", self.offset, offset)
            self.offset = offset

    def where(self) -> str:
        return f"{self.name}: line {self.line}"


def object_without_conflicts(pairs: list[tuple[str, Any]]) -> Record:
    """Refuses a key given two values, of which the json module would silently keep the last."""
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] is not value and record[key] != value:  # NaN differs from itself
                raise ValueError(f"{key!r} has two different values")
    return record


def whole_number(digits: str) -> int | str:
    """A very long number stays text: `int` takes quadratic time over it, or refuses it."""
    return int(digits) if len(digits) <= MAX_INTEGER_DIGITS else digits


def json_rows(path: Path, text: str) -> Iterator[tuple[str, Record]]:
    """JSON Lines, an array of objects, or an object from id to output."""
    decoder = json.JSONDecoder(
        object_pairs_hook=object_without_conflicts, parse_int=whole_number, strict=False
    )
    lines = LineCounter(path, text)
    in_array = text.lstrip().startswith("[")
    end = text.index("[") + 1 if in_array else 0
    while start := NEXT_JSON_VALUE.search(text, end):
        if in_array and start.group() == "]":
            break
        lines.move_to(start.start())
        try:
            record, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise ScoringError(
                f"{lines.where()}: not a whole JSON object ({error}): repair or remove it"
            ) from None
        if not isinstance(record, dict):
            raise ScoringError(
                f'{lines.where()}: this is not a JSON object: write each row as {{"id": "...", "output": "..."}}'
            )
        if any(column_name(key) in ROW_NAMES for key in record):
            yield lines.where(), record
        else:
            yield from rows_keyed_by_id(record, lines, end)
    if in_array and (not start or text[start.end() :].strip()):
        raise ScoringError(f"{lines.where()}: the array is cut short, or something follows it")


def rows_keyed_by_id(record: Record, lines: LineCounter, end: int) -> Iterator[tuple[str, Record]]:
    """The rows of an object from id to output, whose text runs from the counter's offset to `end`."""
    for case_id, value in record.items():
        lines.move_to(lines.text.find(f'"{case_id}"', lines.offset, end))
        fields = value if isinstance(value, dict) else {"output": value}
        yield lines.where(), {**fields, "id": case_id}


class SheetRow(dict[str, Any]):
    """A row of a CSV or TSV file, where a stray quote can pull later rows into a cell."""


def sheet_rows(path: Path, text: str) -> Iterator[tuple[str, Record]]:
    """CSV or TSV, under a header that names an id and an output."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = io.StringIO(text, newline="").readlines()
    lines_above, delimiter = find_header(path, lines)
    reader = csv.reader(lines[lines_above:], delimiter=delimiter, strict=True, skipinitialspace=True)
    line = lines_above + 1
    try:
        header = next(reader)
        line += 1
        for cells in reader:
            check_cells(header, cells, delimiter)
            if not is_blank(cells) and cells != header:  # sheets joined end to end repeat the header
                yield f"{path}: line {line}", sheet_row(header, cells)
            line = lines_above + reader.line_num + 1  # a quoted cell may span lines
    except csv.Error as error:
        if "expected" in str(error):  # csv's words for a quote that is never closed, or closed in mid-cell
            raise ScoringError(f"{path}: line {line}: {error}: {STRAY_QUOTE}") from None
        raise ScoringError(f"{path}: line {line}: {error}: fix this row") from None


def find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines stand above the header, and its delimiter."""
    for index, line in enumerate(lines[:HEADER_SEARCH_LINES]):
        for delimiter in DELIMITERS:
            names = {column_name(name) for name in line.split(delimiter)}
            if names.intersection(ID_NAMES) and names.intersection(OUTPUT_NAMES):
                return index, delimiter
    raise ScoringError(f"{path}: line 1: found neither JSON nor a header with the columns id and output")


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def check_cells(header: list[str], cells: list[str], delimiter: str) -> None:
    """Refuses a row whose output was damaged on saving, which would otherwise score as a miss."""
    last_named = max(index for index, name in enumerate(header) if name)
    if not is_blank(cells[last_named + 1 :]):
        raise csv.Error(f"more cells than the header has, so put quotes round those that hold {delimiter!r}")
    for name, cell in zip(header, cells):
        if column_name(name) in OUTPUT_NAMES and ROUNDED_NUMBER.fullmatch(cell):
            raise csv.Error(f"a spreadsheet made {cell} of a number, so format the column as text")


def sheet_row(header: list[str], cells: list[str]) -> Record:
    row = SheetRow(output=None)  # a blank cell reads as JSON's null does
    for index, (name, cell) in enumerate(zip(header, cells)):
        if cell.strip():
            padding = " " * index  # keeps columns of one name apart; column_name removes it
            row[name + padding] = cell
    return row


# ---- Joining predictions to cases ----

ANSWER_LINE_KEYS = {"id", "set", "version", "digest", "set_cases", "task", "rule", "unit", "answers"}
STATUS_RANK = {"ok": 0, "truncated": 0, "too_long": 1, "error": 2, "missing": 3}  # for one id, lowest stands
CELL_BOUNDARY = re.compile(rf"[{DELIMITERS}\r\n]")
TOKEN_COUNT = re.compile(r"([0-9]{1,15})(?:\.0)?")
MAX_SETTINGS_DEPTH = 20
ANOTHER_SET = "are they for another set?"
UNKNOWN_IDS_SHOWN = 5
ID_CHARACTERS_SHOWN = 80


def check_cases(rows: Rows) -> list[AnswerLine]:
    """The rows of an answers.jsonl, once they are known to be distinct cases of one set."""
    cases: list[AnswerLine] = []
    ids = set()
    for where, row in rows:
        if not row.keys() >= ANSWER_LINE_KEYS:
            raise ScoringError(f"{where}: this is not a line of a set's answers.jsonl, which is given first")
        check_rule(where, row["rule"])
        if row["id"] in ids or (cases and row["digest"] != cases[0]["digest"]):
            raise ScoringError(
                f"{where}: a repeated case, or another set's: use one answers.jsonl as it came"
            )
        ids.add(row["id"])
        cases.append(cast(AnswerLine, row))
    return cases


def prediction_of(where: str, row: Record, blank: str | None) -> Prediction:
    """A row as a prediction. `blank` says what no output and no status means."""
    fields, outputs = fields_and_outputs(row)
    case_id = id_of(fields)
    status = stated_status(where, fields, outputs)
    if status not in UNSCORED and has_nan_output(row) and not outputs:
        raise ScoringError(
            f'{where}: the output is NaN, as pandas writes for a blank cell, "None" or "N/A": '
            'write the reply, "" if it was empty, or "status": "missing" if the case was not run'
        )

    # Beside an output, "logprobs" describes the reply and not a document.
    has_losses = "nll" in fields or ("logprobs" in fields and not outputs)
    if case_id and has_losses and status not in UNSCORED:
        nll, size = losses_of(where, fields)
        status = status or "ok"
        document: Prediction = {"id": case_id, "status": status, "output": "", "where": where}
        document.update({"nll": nll, "bytes": size})
        if fields.get("context_worth") is not None:
            document["context_worth"] = context_losses_of(where, fields["context_worth"])
        return with_details(document, fields)

    has_output_column = bool(outputs) or any(column_name(key) in OUTPUT_NAMES for key in row)
    if case_id is None or not (has_output_column or status in UNSCORED):
        raise ScoringError(
            f'{where}: a prediction needs an "id" and an "output" (or a "status" saying why not)'
        )
    output = only_output(where, outputs)
    if not status:
        status = status_of_blank(where, blank) if output is None else "ok"
    text = output_text(where, output) if status in SCORED else ""
    return with_details({"id": case_id, "status": status, "output": text, "where": where}, fields)


def with_details(prediction: Prediction, fields: Record) -> Prediction:
    """Adds what `hayrick run` notes beside a reply. Other files may use these names for other things."""
    if isinstance(fields.get("reason"), str):
        prediction["reason"] = fields["reason"]
    if isinstance(fields.get("warnings"), list):
        prediction["warnings"] = [
            text for text in fields["warnings"] if isinstance(text, str) and text.strip()
        ]
    if tokens := token_count(fields.get("prompt_tokens")):  # some servers write 0 when they do not count
        prediction["prompt_tokens"] = tokens
        if (cached := token_count(fields.get("cached_tokens"))) is not None:
            prediction["cached_tokens"] = cached
    if settings := settings_of(fields):
        prediction["made_by"] = sys.intern(json.dumps(settings, sort_keys=True))
    if isinstance(fields.get("provider"), str) and fields["provider"].strip():
        prediction["provider"] = fields["provider"]
    if fields.get("find_length") is True:
        prediction["find_length"] = True
    return prediction


def token_count(written: Any) -> int | None:
    count = TOKEN_COUNT.fullmatch(str(written).strip())
    return int(count[1]) if count else None


def settings_of(fields: Record) -> Record:
    """The row's `settings` that are set, with the name of the model from there or from the row."""
    written = fields["settings"] if isinstance(fields.get("settings"), dict) else {}
    settings = {name: value for name, value in written.items() if value not in (None, {}) and is_plain(value)}
    for name in (settings.pop("model", None), fields.get("model")):
        if isinstance(name, str) and name.strip():
            return {**settings, "model": name}
    return settings


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether it can be written out as standard JSON."""
    if isinstance(value, (dict, list)):
        inner = value.values() if isinstance(value, dict) else value
        return depth < MAX_SETTINGS_DEPTH and all(is_plain(each, depth + 1) for each in inner)
    return not isinstance(value, float) or math.isfinite(value)


def is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def has_nan_output(row: Record) -> bool:
    return any(is_nan(value) and column_name(key) in OUTPUT_NAMES for key, value in row.items())


def fields_and_outputs(row: Record) -> tuple[Record, list[Any]]:
    """The row's values by column name, and those of all its output columns. Nulls and NaNs are left out."""
    fields = {}
    outputs = []
    for key, value in row.items():
        if value is not None and not is_nan(value):
            name = column_name(key)
            fields[name] = value
            if name in OUTPUT_NAMES:
                outputs.append(value)
    return fields, outputs


def id_of(fields: Record) -> str | None:
    for name in ID_NAMES:
        if name in fields:
            return str(fields[name]).strip().lower()
    return None


def stated_status(where: str, fields: Record, outputs: list[Any]) -> str:
    """The status that the row gives, or "" if it gives none."""
    if fields.get("status"):
        status = column_name(str(fields["status"]))
        if status and status not in SCORED + UNSCORED:
            known = ", ".join(SCORED + UNSCORED)
            raise ScoringError(f"{where}: unknown status {fields['status']!r}: use {known}")
        return status
    if fields.get("error") and not any(outputs):
        return "error"
    return ""


def status_of_blank(where: str, blank: str | None) -> str:
    """Either guess could change the score, so the user must say what a blank is."""
    if not blank:
        raise ScoringError(
            f"{where}: no output and no status. Was the reply empty, or the case not run? "
            "give --blank empty to score such rows as misses, or --blank missing to leave them out"
        )
    return "missing" if blank == "missing" else "ok"


def only_output(where: str, outputs: list[Any]) -> Any:
    if any(output != outputs[0] for output in outputs[1:]):
        raise ScoringError(f"{where}: there are two different outputs in this row: keep one column")
    return outputs[0] if outputs else None


def output_text(where: str, output: Any) -> str:
    """A list of one output is that output, a number is its digits, and null is an empty reply."""
    if isinstance(output, list) and len(output) == 1:
        output = output[0]
    if output is None:
        return ""
    if isinstance(output, str):
        return output
    if type(output) is int:  # isinstance would take true and false too
        return str(output)
    if type(output) is float:
        if not math.isfinite(output):
            raise ScoringError(f"{where}: the output is {json.dumps(output)}, not a reply: write it as text")
        return str(output).removesuffix(".0")
    raise ScoringError(f"{where}: the output is not text. For a batch API's results, use `hayrick score`")


def losses_of(where: str, fields: Record) -> tuple[list[float], int]:
    """The losses and the bytes they cover. Entry 0 is dropped: nothing predicts the first token."""
    size = fields.get("bytes", 0)
    try:
        nll = fields["nll"][1:] if "nll" in fields else [-entry for entry in fields["logprobs"][1:]]
        valid = min(nll) >= 0 and math.isfinite(math.fsum(nll)) and size >= 0
    except (TypeError, ValueError, KeyError, OverflowError):  # not a list of numbers, or an empty one
        valid = False
    if not valid:
        raise ScoringError(
            f'{where}: past entry 0, "nll" needs numbers from 0 up, or "logprobs" from 0 down: no NaN or null'
        )
    return nll, size


def context_losses_of(where: str, written: Any) -> ContextLosses:
    try:
        tokens, contexts, losses = written["tokens"], written["contexts"], written["losses"]
        are_counts = all(type(count) is int and count > 0 for count in [tokens, *contexts])
        in_step = contexts == sorted(set(contexts)) and len(contexts) == len(losses) > 1
        valid = are_counts and in_step and min(losses) >= 0 and math.isfinite(math.fsum(losses))
    except (TypeError, ValueError, KeyError, OverflowError):
        valid = False
    if not valid:
        raise ScoringError(
            f'{where}: "context_worth" needs "tokens", two or more rising "contexts", and as many "losses"'
        )
    return {"tokens": tokens, "contexts": contexts, "losses": losses}


def join(
    cases: list[AnswerLine], rows: Rows, blank: str | None, skip_unknown: bool
) -> tuple[dict[str, Prediction], int]:
    """The predictions by id, and how many unknown ids were skipped."""
    case_ids = {case["id"] for case in cases}
    predictions = predictions_by_id(whole_rows(rows, case_ids), blank)
    found = {case_id: prediction for case_id, prediction in predictions.items() if case_id in case_ids}
    unknown = [prediction for case_id, prediction in predictions.items() if case_id not in case_ids]
    if unknown and not (skip_unknown and found):
        raise ScoringError(unknown_ids_message(unknown, some_known=bool(found)))
    return found, len(unknown)


def whole_rows(rows: Rows, case_ids: set[str]) -> Rows:
    """Two stray quotes make valid CSV, in which the rows between them would be lost as missing."""
    for where, row in rows:
        if isinstance(row, SheetRow) and (lost := ids_inside_cells(row, case_ids)):
            raise ScoringError(f"{where}: the row of {lost[0]} is inside a cell of this one: {STRAY_QUOTE}")
        yield where, row


def ids_inside_cells(row: SheetRow, case_ids: set[str]) -> list[str]:
    """The cases' ids that stand like cells within a cell of several lines."""
    found = []
    for cell in row.values():
        if cell and ("\n" in cell or "\r" in cell):
            parts = [part.strip().strip('"').lower() for part in CELL_BOUNDARY.split(cell)]
            found += [part for part in parts if part in case_ids]
    return found


def predictions_by_id(rows: Rows, blank: str | None) -> dict[str, Prediction]:
    """A scored row supersedes an unscored one, as after a retry. Two scored rows must agree."""
    predictions: dict[str, Prediction] = {}
    for where, row in rows:
        new = prediction_of(where, row, blank)
        old = predictions.get(new["id"])
        if old is None or supersedes(new, old):
            predictions[new["id"]] = new
        elif supersedes(old, new):
            continue
        elif new["status"] in SCORED and not same_prediction(old, new):
            raise ScoringError(f"{where}: {new['id']} has a different output at {old['where']}: keep one")
        else:
            merge_details(old, new)
    return predictions


def supersedes(new: Prediction, old: Prediction) -> bool:
    """By status, or as `old` was cut off under a lower reply limit. A limit that is not stated is the highest."""
    if STATUS_RANK[new["status"]] != STATUS_RANK[old["status"]]:
        return STATUS_RANK[new["status"]] < STATUS_RANK[old["status"]]
    new_limit, old_limit = (split_reply_limit(each.get("made_by", "{}"))[1] for each in (new, old))
    return old["status"] == "truncated" and (new_limit > old_limit or new_limit == 0 < old_limit)


def merge_details(kept: Prediction, repeat: Prediction) -> None:
    """So that the order of two equal rows cannot hide a warning, or change a result."""
    if "warnings" in repeat:
        kept["warnings"] = sorted({*kept.get("warnings", []), *repeat["warnings"]})
    if "prompt_tokens" in repeat:
        kept["prompt_tokens"] = min(
            repeat["prompt_tokens"], kept.get("prompt_tokens", repeat["prompt_tokens"])
        )
    if "cached_tokens" in repeat:
        kept["cached_tokens"] = min(
            repeat["cached_tokens"], kept.get("cached_tokens", repeat["cached_tokens"])
        )
    if "made_by" in repeat:
        kept["made_by"] = min(repeat["made_by"], kept.get("made_by", repeat["made_by"]))


def same_prediction(first: Prediction, second: Prediction) -> bool:
    keys = ("status", "output", "nll", "bytes", "context_worth")
    return all(first.get(key) == second.get(key) for key in keys)


def unknown_ids_message(unknown: list[Prediction], some_known: bool) -> str:
    ids = ", ".join(repr(each["id"][:ID_CHARACTERS_SHOWN]) for each in unknown[:UNKNOWN_IDS_SHOWN])
    advice = ANOTHER_SET
    if some_known:
        advice += " If a few cases changed, give --skip-unknown"
    return f"{unknown[0]['where']}: {len(unknown)} ids are not in this set ({ids}): {advice}"


# ---- Printing ----

OUTPUT_CHARACTERS_SHOWN = 300
WARNING_CHARACTERS_SHOWN = 300
WARNINGS_SHOWN = 10
SETTING_CHARACTERS_SHOWN = 80
SETTINGS_SHOWN = 30
QUESTIONS_SHOWN = 20


def as_text(result: Scores) -> str:
    lines = []
    if "unreadable" in result["counts"] and result["by_length"]:
        lines += grid_lines(result)
    else:
        for task, scores in result["by_task"].items():
            lines += task_lines(task, scores, result["unit"])
    if result["by_question"]:
        lines += question_lines(result["by_question"])
    if result["cumulative_nll"]:
        lines += nll_lines(result)
    counts = [f"{count} {name}" for name, count in result["counts"].items() if count or name == "scored"]
    lines.append(", ".join(counts))
    coverage = result["coverage"]
    if coverage["partial"]:
        lines.append(
            f"PARTIAL: these scores cover {coverage['scored']} of the set's {coverage['set_cases']} cases"
        )
    if coverage["tier"] and coverage["scored"] < coverage["set_cases"]:
        lines.append(f"the tier up to {coverage['tier']} is whole")
    if result["disagreements"]:
        lines.append(
            f"strict scoring differs on {len(result['disagreements'])} cases: --disagreements lists them"
        )
    lines += headline_lines(result)
    lines += warning_lines(result["warnings"])
    if result["model"] or result["settings"]:
        lines.append(f"model: {model_text(result['model'], result['settings'])}")
    if result["tokens"]:
        lines.append(f"prompt tokens: {tokens_text(result['tokens'])}")
    lines.append(result["signature"])
    return "\n".join(lines)


def model_text(model: str | None, settings: Record) -> str:
    name = printable(model or "not named")
    shown = [
        f"{printable(key, SETTING_CHARACTERS_SHOWN)}={setting_text(value)}"
        for key, value in flat_settings(settings).items()
    ]
    if len(shown) > SETTINGS_SHOWN:
        shown[SETTINGS_SHOWN:] = ["and more: --json lists them"]
    return f"{name} ({', '.join(shown)})" if shown else name


def setting_text(value: Any) -> str:
    return printable(json.dumps(value), SETTING_CHARACTERS_SHOWN)


def tokens_text(tokens: Tokens) -> str:
    cached = "" if tokens["cached_share"] is None else f", {tokens['cached_share']:.1%} of them cached"
    return f"{tokens['sent']:,} sent for {cases_text(tokens['cases'])}{cached}"


def cases_text(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"


def short_length(length: int) -> str:
    for size, suffix in ((1_000_000, "M"), (1000, "K")):
        if length % size == 0:
            return f"{length // size}{suffix}"
    return str(length)


def grid_line(label: str, cells: Iterable[str]) -> str:
    return f"{label:<10}" + "".join(f" {cell:>6}" for cell in cells)


def grid_cell(row: Tally | None) -> str:
    if row is None or row["score"] is None:
        return "-"
    return f"{row['score']:.0%}" if row["scored"] == row["cases"] else f"*{row['score']:.0%}"


def grid_lines(result: Scores) -> list[str]:
    """The share right, for each task at each length."""
    overall = result["by_length"] or []
    lengths = [row["length"] for row in overall]
    rows = {task: scores["by_length"] for task, scores in result["by_task"].items()}
    lines = [grid_line(result["unit"], map(short_length, lengths))]
    for task, by_length in [*rows.items(), ("all", overall)]:
        cells = {row["length"]: row for row in by_length}
        lines.append(grid_line(task, [grid_cell(cells.get(length)) for length in lengths]))
    if any("*" in line for line in lines):
        lines.append("* some of these cases were not scored")
    return [*lines, ""]


def question_lines(rows: list[QuestionTally]) -> list[str]:
    lengths = sorted({cell["length"] for row in rows for cell in row["by_length"]})
    lines = ["strict score by question, worst first:", grid_line("all", map(short_length, lengths))]
    for row in rows[:QUESTIONS_SHOWN]:
        scores = {cell["length"]: cell["strict_score"] for cell in row["by_length"]}
        shares = [row["strict_score"], *map(scores.get, lengths)]
        overall, *cells = ["-" if share is None else f"{share:.0%}" for share in shares]
        words = "".join(filter(str.isprintable, f"{row['question']} ({row['answer']})"))
        lines.append(f"{grid_line(overall, cells)}  {'!' if row['fails_at_shortest'] else ' '} {words}")
    if len(rows) > QUESTIONS_SHOWN:
        lines.append(f"and {len(rows) - QUESTIONS_SHOWN:,} more: --json lists them")
    if failing := sum(row["fails_at_shortest"] for row in rows):
        lines.append(f"! fails even at the shortest length ({failing} in all): check its wording and aliases")
    return [*lines, ""]


def headline_text(figure: Headline, tier: TierCounts) -> str:
    if figure["score"] is None:
        lacking = tier["cases"] - tier["scored"] - tier["too_long"]
        return f"none: {lacking:,} of its {tier['cases']:,} cases were not run, or ended in an error"
    text = score_text(figure["score"], figure["interval"]).strip()
    return f"{text}, with {tier['too_long']:,} cases too long, which add 0" if tier["too_long"] else text


def headline_lines(result: Scores) -> list[str]:
    figures, tiers, effective = result["headline"], result["tiers"], result["effective_length"]
    if not (effective and "unreadable" in result["counts"]):
        return []
    lines = [f"effective length: {effective_text(effective, result['unit'])}"]
    if not (figures and tiers):
        return lines
    lines.append("headline [95% interval], where 100% is perfect and 0% is guessing:")
    lines += [f"  up to {name:<6} {headline_text(figures[name], tier)}" for name, tier in tiers.items()]
    return lines


def warning_lines(warnings: list[ScoreWarning]) -> list[str]:
    lines = []
    for warning in warnings[:WARNINGS_SHOWN]:
        lines.append(f"warning, {cases_text(warning['cases'])}: {printable(warning['message'])}")
    if len(warnings) > WARNINGS_SHOWN:
        lines.append(f"and {len(warnings) - WARNINGS_SHOWN:,} more warnings: --json lists them")
    return lines


def printable(message: str, most: int = WARNING_CHARACTERS_SHOWN) -> str:
    """One short line. The text comes from a file, so it must not steer the terminal."""
    start = message[:most]
    shown = "".join(character if character.isprintable() else " " for character in start)
    shown = shown.encode("ascii", "backslashreplace").decode()  # not every terminal has every character
    return shown if start == message else shown + "..."


def task_lines(task: str, scores: TaskScores, unit: str) -> list[str]:
    metric = "recall" if task == "needle" else "score"
    lines = [table_line(f"task {task}", f"{metric} [95%]", f"strict_{metric} [95%]", "scored")]
    rows: list[tuple[str, Tally]] = [("all", scores)]
    rows += [(f"  {row['length']:,} {unit}", row) for row in scores["by_length"]]
    rows += [(f"  depth {row['depth']:.3g}%", row) for row in scores["by_depth"]]
    for label, row in rows:
        star = " *" if row["one_haystack"] and not scores["one_haystack"] else ""
        lines.append(tally_line(label, row) + star)
    lines += haystack_lines(scores)
    lines.append(f"effective length: {effective_text(scores['effective_length'], unit)}")
    lines.append("")
    return lines


def haystack_lines(scores: TaskScores) -> list[str]:
    if scores["one_haystack"]:
        return ["all cases lie on one haystack, so the intervals hold for that haystack only"]
    rows: list[Tally] = [*scores["by_length"], *scores["by_depth"]]
    if any(row["one_haystack"] for row in rows):
        return ["* these cases lie on one haystack, so the interval holds for that haystack only"]
    return []


def table_line(label: str, score: str, strict_score: str, scored: str) -> str:
    return f"{label:<22}{score:<26}{strict_score:<26}{scored}"


def tally_line(label: str, row: Tally) -> str:
    score = score_text(row["score"], row["interval"])
    strict_score = score_text(row["strict_score"], row["strict_interval"])
    return table_line(label, score, strict_score, f"{row['scored']}/{row['cases']}")


def score_text(score: float | None, interval: list[float] | None) -> str:
    if not interval:
        return "-"
    low, high = interval
    return f"{score:6.1%} [{low:.1%}, {high:.1%}]"


def bracket_text(interval: list[int | None]) -> str:
    low, high = interval
    if high is None:
        return f"{low:,} or more" if low else "any length"
    return f"{low:,} to {high:,}" if low else f"under {high:,}"


def effective_text(effective: EffectiveLength, unit: str) -> str:
    if effective["length"] is None or effective["interval"] is None:
        return f"none ({effective['reason']})"
    length = f"{effective['length']:,} {unit}"
    if effective["at_least"]:
        length = f"at least {length}"
    basis = f"strict score of {effective['threshold'] * 100:g}%"
    if effective["base"] is not None:
        basis = f"{effective['threshold'] * 100:g}% of the base's {effective['base']:.1%}"
    basis += f", over {effective['cases']:,} cases"
    if effective["lengths_not_run"]:
        basis += f"; {len(effective['lengths_not_run'])} shorter lengths not run"
    return f"{length} [95%: {bracket_text(effective['interval'])}] ({basis})"


def nll_lines(result: Scores) -> list[str]:
    header = f"{'position':>12}{'mean':>10}{'sum':>16}{'documents':>11}  95% interval of the mean"
    lines = ["cumulative_nll, in nats", header]
    for point in result["cumulative_nll"]:
        line = "{position:12,}{mean:10.4f}{sum:16,.2f}{documents:11}".format_map(point)
        lines.append(f"{line}  {nats_text(None, point['interval'])}".rstrip())
    bits = round(result["bits_per_byte"] or 0, 4)
    if bits:
        lines.append(f"bits per byte: {bits}")
    else:
        lines.append("bits per byte: unknown without `bytes` in each line")
    if result["context_worth"]:
        lines += worth_lines(result["context_worth"])
    if any(point["interval"] for point in result["cumulative_nll"]):
        return [
            *lines,
            "intervals are over documents: on stretches of one text, they hold for that text only",
        ]
    return [*lines, f"no intervals: they need {FEWEST_DOCUMENTS} documents of one length"]


def nats_text(nats: float | None, interval: list[float] | None) -> str:
    figure = "" if nats is None else f"{nats:.4f}"
    return f"{figure} [{interval[0]:.4f}, {interval[1]:.4f}]".strip() if interval else figure


def worth_lines(worth: ContextWorth) -> list[str]:
    row = "{:>12}  {:<25}{:<28}{}".format
    lines = [
        f"context_worth, in nats a token, on the last {worth['tokens']:,} tokens ({worth['documents']} documents)",
        row("context", "loss", "gain over the row above", "gain from the rest"),
    ]
    for point in worth["points"]:
        is_whole = point is worth["points"][-1]
        context = f"{point['context']:,}{'+' if is_whole else ''}"
        loss = nats_text(point["mean"], point["interval"])
        gain = nats_text(point["gain"], point["gain_interval"])
        beyond = "" if is_whole else nats_text(point["gain_beyond"], point["gain_beyond_interval"])
        lines.append(row(context, loss, gain, beyond).rstrip())
    return lines


def disagreement_lines(result: Scores, cases: list[AnswerLine], found: dict[str, Prediction]) -> list[str]:
    answers = {case["id"]: case["answers"] for case in cases}
    lines = ["id, answers and the end of the output:"]
    for case_id in result["disagreements"]:
        ending = found[case_id]["output"][-OUTPUT_CHARACTERS_SHOWN:]
        lines.append(f"{case_id}  {answers[case_id]}  {ending!a}")
    return lines


def render(
    result: Scores, cases: list[AnswerLine], found: dict[str, Prediction], options: argparse.Namespace
) -> str:
    if options.json:
        return json.dumps(result, indent=2)
    if options.disagreements:
        return "\n".join([as_text(result), "", *disagreement_lines(result, cases, found)])
    return as_text(result)


# ---- The command ----


def share(written: str) -> float:
    """Reads 0.9, 90 or 90% as 0.9. argparse shows this function's name when it refuses a value."""
    value = float(written.rstrip("%"))
    if written.endswith("%") or value > 1:
        value /= 100
    if not 0 < value <= 1:
        raise ValueError(f"{written} is not a share")
    return value


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--blank", choices=("empty", "missing"), help="what a blank output with no status is")
    parser.add_argument("--skip-unknown", action="store_true", help="skip ids that the set does not have")
    parser.add_argument("--encoding", help="of the predictions, if not UTF-8 or UTF-16")


def add_options(parser: argparse.ArgumentParser) -> None:
    """The flags that `hayrick` has too."""
    add_reading_options(parser)
    parser.add_argument(
        "--threshold", type=share, default=DEFAULT_THRESHOLD, help="for the effective length (default: 85%%)"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("answers", type=Path)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--disagreements", action="store_true", help="list the cases where strict scoring differs"
    )
    add_options(parser)
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    try:
        cases = check_cases(read_rows(options.answers))
        rows = read_rows(options.predictions, options.encoding)
        found, skipped = join(cases, rows, options.blank, options.skip_unknown)
        if not cases:
            raise ScoringError(f"{options.answers}: line 1: no usable row")
        if all(prediction["status"] == "missing" for prediction in found.values()):
            raise ScoringError(f"{options.predictions}: line 1: no usable row")
        verdicts = [judge(case, found.get(case["id"])) for case in cases]
    except (ScoringError, OSError) as error:
        sys.exit(f"score.py: {error}")
    result = summarise(cases, verdicts, options.threshold, skipped)
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal has a question's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    print(render(result, cases, found, options))


if __name__ == "__main__":
    # Records hold no cycles, so the collector frees nothing: on 100,000 cases it took the run from 5 s of CPU
    # to 8 s, with the same peak memory.
    gc.disable()
    main()
