"""Telling when a reply says that a needle is absent, and when it guesses as well."""

from __future__ import annotations

import re

from hayrick_scoring.numbers import numbers
from hayrick_scoring.records import Case
from hayrick_scoring.values import case_words, stray_bank_words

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
    return phrase in text.replace("\n", " ").replace("_", " ") or bool(DECLINE.search(text))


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


def guesses(case: Case, reply: str) -> bool:
    """Whether the reply offers a value that the case does not have. `hedges` sees to those that it has."""
    offered = OFFERED_WORD.findall(reply) + OFFERED_VALUE.findall(reply)
    offered += [digits for _, digits in numbers(reply) if len(digits) == NEEDLE_NUMBER_DIGITS]
    new = set(offered) - case_words(case)
    if OPEN_GUESS.search(reply) or new & stray_bank_words(case, reply):
        return True
    return not all(NO_VALUE.fullmatch(value) for value in new)
