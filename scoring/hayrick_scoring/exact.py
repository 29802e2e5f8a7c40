"""The rule "exact": the reply gives the answers, and none of the case's other candidates."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import takewhile

from hayrick_scoring.answer import Reply, closing_line, read_reply, without_markup
from hayrick_scoring.numbers import NOT_A_COUNT, SPELLED_NUMBER, as_digits
from hayrick_scoring.records import Case, Judgement, Prediction
from hayrick_scoring.reply import LETTER, WORD, plain

NONE = "none"
MAX_NAME_WORDS = 4
MAX_LINE_WORDS = 4  # a line with more is talk, and not an entry of a list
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
INABILITY = re.compile(r"(?:not|n't|unable to) (?:know|sure|determine|tell|access|process|see|hear|give you)")
SIGNED_NUMBER = re.compile(r"(?:(?<![\w-])[-−])?\d+(?:[.,:]\d+)*\+?")


@lru_cache(maxsize=4096)  # the cases of a scene share their candidates
def as_name(value: str) -> str:
    return " ".join(NAME_WORD.findall(plain(value)))


def list_items(text: str) -> list[list[str]]:
    """The words of each part of the text. No name runs from one part into the next."""
    return [words for part in LIST_JOINT.split(text) if (words := NAME_WORD.findall(part))]


def names_in(words: list[str], names: set[str]) -> set[str]:
    """From left to right, and the longest first: "lemon tiger" does not name "tiger"."""
    found, start = set(), 0
    while start < len(words):
        phrases = (" ".join(words[start : start + size]) for size in range(MAX_NAME_WORDS, 0, -1))
        name = next((phrase for phrase in phrases if phrase in names), "")
        found.add(name)
        start += name.count(" ") + 1
    return found - {""}


def offered(case: Case, text: str, is_marked: bool = True) -> set[str]:
    """The answers and candidates in the text, and in a marked count any other number too."""
    answers = set(map(as_name, case["answers"]))
    names = answers.union(map(as_name, case.get("candidates", [])))
    if case["answers"][0].isdecimal():
        counts = {number.removesuffix(".0") for number in SIGNED_NUMBER.findall(text)}
        return counts if is_marked else counts & names
    incidental = (names_in(as_name(case.get("question", "")).split(), names) - answers) | {NONE}
    given: set[str] = set()
    for words in list_items(text):  # the question's names, and "none", count only standing alone
        found = names_in(words, names)
        given |= found if " ".join(words) in names else found - incidental
    says_none = NONE in names and not given and ABSENCE.search(text) and not INABILITY.search(text)
    return {NONE} if says_none else given


def adds_to_set(marked: str, answers: set[str]) -> bool:
    """Whether a list of several answers has a further entry, which need not be a candidate."""
    sizes = {len(answer.split()) for answer in answers}
    entries = {" ".join(words) for words in list_items(marked) if len(words) in sizes}
    strays = [entry for entry in entries if not entry.isdecimal() and not names_in(entry.split(), answers)]
    return len(answers) > 1 and bool(strays)


def is_bare(case: Case, text: str) -> bool:
    """Whether the text has nothing but what could be answers."""
    values = " ".join(offered(case, text)).split()
    return bool(values) and set(NAME_WORD.findall(text)) <= {*values, "and", "the"}


def without_explanation(case: Case, marked: str) -> str:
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


def exact_answer(case: Case, reply: Reply) -> tuple[str, bool]:
    """The text to judge, and whether the reply sets it apart as its answer."""
    text = reply.marked or ("" if reply.is_cut_off else without_markup(reply.text))
    if case["answers"][0].isdecimal():
        text = SPELLED_NUMBER.sub(as_digits, NOT_A_COUNT.sub(" ", text).replace("no one", " "))
    if reply.marked:
        return without_explanation(case, text), True
    return (closing_line(text), True) if is_bare(case, closing_line(text)) else (text, False)


def judge_answer(case: Case, text: str, is_marked: bool) -> Judgement:
    answers, named = set(map(as_name, case["answers"])), offered(case, text, is_marked)
    affirmed = DENIED.sub(lambda denied: " " if is_bare(case, denied["value"]) else denied[0], text)
    alternative = ALTERNATIVE.search(text)
    is_hedged = alternative and offered(case, text[: alternative.start()], is_marked)
    has_more = adds_to_set(affirmed, answers) if is_marked else named != answers
    right = float(offered(case, affirmed, is_marked) == answers and not is_hedged and not has_more)
    return Judgement(right, right, text, is_marked or bool(named))


def judge_exact(case: Case, prediction: Prediction) -> Judgement:
    return judge_answer(case, *exact_answer(case, read_reply(case, prediction)))
