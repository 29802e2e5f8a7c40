"""Finding a case's keys and values in a reply, and which goes with which."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from hayrick_scoring.numbers import numbers
from hayrick_scoring.records import Case, Record
from hayrick_scoring.reply import LETTER, WORD, plain

SENTENCE_END = re.compile(r"\n|[.!?][\"”’)*]{0,3} |。")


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
    return whole_word_places(reply.replace("\n", " "), value)


def needles_of(case: Case, role: str) -> list[Record]:
    return [needle for needle in case.get("needles", []) if needle["role"] == role]


def case_words(case: Case) -> set[str]:
    """The words of the question, and the needles' keys and values."""
    words = set(WORD.findall(plain(case.get("question", ""))))
    for needle in case.get("needles", []):
        words.add(plain_value(needle.get("key") or ""))
        words.add(plain_value(needle["value"]))
    return words


def stray_bank_words(case: Case, reply: str) -> set[str]:
    """The words of the set's bank that the reply names and the case does not have."""
    if "bank" not in case:
        return set()
    bank = case["bank"].casefold().split("|")
    return set(WORD.findall(reply)).intersection(bank) - case_words(case)


def values_in(case: Case, reply: str) -> dict[int, str]:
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


def names_by_sentence(case: Case, reply: str) -> list[list[Name]]:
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


def pairs_in(case: Case, reply: str) -> list[tuple[str, str]]:
    pairs = []
    for names in name_groups(names_by_sentence(case, reply)):
        pairs += pair_up(drop_list_of_keys(names))
    return pairs
