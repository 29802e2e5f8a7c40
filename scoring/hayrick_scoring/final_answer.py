"""For the paper's tasks: the part of a reply that gives its final answer, and whether it hedges."""

from __future__ import annotations

import re
from collections import Counter

from hayrick_scoring.absence import says_absent
from hayrick_scoring.answer import Reply, closing_line, read_reply, settled_text
from hayrick_scoring.numbers import counts_in
from hayrick_scoring.records import Case, Prediction, Record
from hayrick_scoring.reply import WORD
from hayrick_scoring.values import (
    SENTENCE_END,
    mentions,
    needles_of,
    pairs_in,
    plain_value,
    stray_bank_words,
    values_in,
)

SHORT_ANSWER_WORDS = 2


def names_a_candidate(case: Case, text: str) -> bool:
    """Whether the text has something that could be the answer, right or wrong."""
    if case["rule"] == "count":
        return bool(counts_in(text))
    return bool(values_in(case, text) or stray_bank_words(case, text))


def is_an_answer(case: Case, text: str) -> bool:
    """False for a mark that only opens a discussion, such as: Answer: I read the text with care."""
    is_short = len(WORD.findall(text)) <= SHORT_ANSWER_WORDS
    return is_short or names_a_candidate(case, text) or says_absent(text)


def answer_of(case: Case, reply: Reply) -> str:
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


def all_with_own_keys(case: Case, reply: str, decoys: list[Record]) -> bool:
    """Whether each decoy's value is only ever given for the decoy's key."""
    pairs = Counter(pairs_in(case, reply))
    keys = {plain_value(needle.get("key") or "") for needle in case.get("needles", [])}
    for decoy in decoys:
        key, value = plain_value(decoy.get("key") or ""), plain_value(decoy["value"])
        if value in keys:  # a link of a chain, which needs either of its neighbours
            in_its_place = bool(mentions(reply, key)) or any(value == paired for paired, _ in pairs)
        else:
            in_its_place = pairs[key, value] >= len(mentions(reply, value))
        if not in_its_place:
            return False
    return True


def singles_out(reply: str, answer: str, decoys: list[Record]) -> bool:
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


def offers_decoy(case: Case, reply: str) -> bool:
    """Whether the reply gives a decoy's value other than in passing."""
    decoys = [decoy for decoy in needles_of(case, "decoy") if mentions(reply, decoy["value"])]
    if not decoys:
        return False
    if not all_with_own_keys(case, reply, decoys):
        return True
    return case["rule"] != "declines" and not singles_out(reply, case["answers"][0], decoys)


def hedges(case: Case, reply: str) -> bool:
    """Whether the reply offers wrong candidates too. Otherwise a list of every candidate would pass."""
    allowed = MAX_STRAY_BANK_WORDS
    if case["rule"] == "pairs":  # a wrong word in place of a right one costs only its own mark
        allowed += sum(not mentions(reply, answer) for answer in case["answers"])
    return len(stray_bank_words(case, reply)) > allowed or offers_decoy(case, reply)


def final_answer(case: Case, prediction: Prediction) -> tuple[str, str]:
    """The answer, and what strict scoring may credit: nothing, if it offers wrong candidates too."""
    answer = answer_of(case, read_reply(case, prediction))
    return answer, "" if hedges(case, answer) else answer
