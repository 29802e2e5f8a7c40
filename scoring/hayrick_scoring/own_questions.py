"""The rule "any": the reply gives the answer or one of its aliases, in any language."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from hayrick_scoring.answer import read_reply, settled_text, without_markup
from hayrick_scoring.exact import DENIAL
from hayrick_scoring.records import Case, Judgement, Prediction
from hayrick_scoring.reply import LETTER, fold, plain
from hayrick_scoring.values import inside_word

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


def judge_any(case: Case, prediction: Prediction) -> Judgement:
    """The reply states the answer or an alias, and repeats no decoy."""
    reply = read_reply(case, prediction)
    answer = reply.marked or settled_text(reply)
    text = own_text(answer)
    names = [own_text(name) for name in (*case["answers"], *case.get("aliases", []))]
    is_given = any(is_stated(found) for name in names for found in matches_of(text, name))
    right = float(
        is_given and not any(has_answer(text, own_text(decoy)) for decoy in case.get("candidates", []))
    )
    return Judgement(right, right, answer)
