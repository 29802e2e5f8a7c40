"""Finding numbers, in digits and in English words."""

from __future__ import annotations

import re
from functools import lru_cache

from hayrick_scoring.reply import WORD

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


UNITS = "one|two|three|four|five|six|seven|eight|nine"
TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
NUMBER_WORDS = dict(zip(f"zero|{UNITS}|{TEENS}|{TENS}".split("|"), [*range(20), *range(20, 100, 10)]))
SPELLED_NUMBER = re.compile(rf"\b(?:(?:{TENS})[- ](?:{UNITS})|zero|{UNITS}|{TEENS}|{TENS})\b")
NOT_A_COUNT = re.compile(
    r"(?<!\d)\d+(?::\d\d)+"  # a time, such as 01:05
    r"|\b(?:each|every|the|this|that|which|same) one\b"  # "one" as a pronoun
)
MAX_COUNT_DIGITS = 3


def as_digits(spelled: re.Match[str]) -> str:
    return str(sum(NUMBER_WORDS[word] for word in WORD.findall(spelled[0])))


def counts_in(text: str) -> list[str]:
    """The numbers under 1,000 that a text gives, in digits or in English words."""
    text = NOT_A_COUNT.sub(" ", text)
    for count, word in enumerate(("once", "twice", "thrice"), 1):
        text = re.sub(rf"\b{word}\b", str(count), text)
    text = SPELLED_NUMBER.sub(as_digits, text)
    return [digits for _, digits in numbers(text) if len(digits) <= MAX_COUNT_DIGITS]
