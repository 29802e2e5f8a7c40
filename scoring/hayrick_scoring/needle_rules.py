"""The rules of the paper's tasks. `score` reads the whole output, and `strict` only the final answer."""

from __future__ import annotations

import re
from collections import defaultdict

from hayrick_scoring.absence import CANNOT_READ, WILL_NOT, guesses, says_absent
from hayrick_scoring.answer import without_markup
from hayrick_scoring.final_answer import final_answer
from hayrick_scoring.numbers import NOT_A_COUNT, SPELLED_NUMBER, as_digits, counts_in
from hayrick_scoring.records import Case, Judgement, Prediction
from hayrick_scoring.reply import plain
from hayrick_scoring.values import SENTENCE_END, mentions, needles_of, pairs_in, plain_value, values_in

ARTICLES = (" a ", " an ", " the ", " any ", " no ", " his ", " her ", " its ", " their ")


def judge_contains(case: Case, prediction: Prediction) -> Judgement:
    """Every answer is there."""
    answer, credited = final_answer(case, prediction)
    score = all(value in prediction.output for value in case["answers"])
    strict = all(gives(credited, value) for value in case["answers"])
    return Judgement(float(score), float(strict), answer)


def gives(reply: str, answer: str) -> bool:
    """A mention counts, except as an ordinary noun after a denial: "I could not find the needle"."""
    places = mentions(reply, answer)
    if places and all(reply.endswith(ARTICLES, 0, place) for place in places):
        return answer.isdecimal() or not says_absent(reply[: places[0]])
    return bool(places)


def judge_pairs(case: Case, prediction: Prediction) -> Judgement:
    """A target's value is there. Strictly, it is also the only value given for the target's key."""
    answer, credited = final_answer(case, prediction)
    given = defaultdict(set)
    pairs = pairs_in(case, credited)
    for key, value in pairs:
        given[key].add(value)
    asked_order = [plain_value(value) for value in case["answers"]]
    right_without_keys = not pairs and list(values_in(case, credited).values()) == asked_order
    marks = []
    for target in needles_of(case, "target"):
        right = given[plain_value(target["key"] or "")] == {plain_value(target["value"])}
        marks.append((target["value"] in prediction.output, right or right_without_keys))
    score, strict = (sum(column) / len(marks) for column in zip(*marks))
    return Judgement(score, strict, answer, by_target=marks)


LIST_ITEM = re.compile(r"^(?:[-*•] |\d{1,3}[.)] ).*", re.MULTILINE)


def judge_order(case: Case, prediction: Prediction) -> Judgement:
    """Every answer is there, first mentioned in order. Strictly, the last whole list is in order."""
    answer, credited = final_answer(case, prediction)
    places = [prediction.output.find(value) for value in case["answers"]]
    score = min(places) >= 0 and places == sorted(places)
    bullets = "\n".join(LIST_ITEM.findall(credited))
    last_sentence = SENTENCE_END.split(credited)[-1]
    listed: list[str] = []
    for part in (bullets, last_sentence, credited):  # a part that has every answer outranks the talk round it
        listed = listed or last_whole_list(part, case["answers"])
    values = [target["value"] for target in needles_of(case, "target")]
    found = [(value in prediction.output, bool(mentions(answer, value))) for value in values]  # in any order
    return Judgement(float(score), float(listed == case["answers"]), answer, by_target=found)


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


def judge_count(case: Case, prediction: Prediction) -> Judgement:
    """The count is there. Strictly, it is the one that the reply settles on."""
    answer, credited = final_answer(case, prediction)
    score = case["answers"][0] in counts_in(plain(prediction.output))
    return Judgement(float(score), float(final_count(credited) == case["answers"][0]), answer)


def with_counts_as_digits(reply: str) -> str:
    """The reply with its number words as digits, and without numbers that are times, places or pronouns."""
    text = LOOSE_ONE.sub(" ", NOT_A_COUNT.sub(" ", without_markup(reply)))
    text = text.replace("twice", "2 times").replace("thrice", "3 times")
    return A_PLACE.sub(" ", SPELLED_NUMBER.sub(as_digits, re.sub(r"\bonce\b", "1", text)))


def final_count(reply: str) -> str | None:
    """The last number that is worded as a count, or else the last number. A choice of counts is none."""
    text = SEVERAL_COUNTS.sub("0 times", with_counts_as_digits(reply))  # no case has a count of 0
    stated = ["".join(groups) for groups in STATED_COUNT.findall(text)]
    counts = stated or counts_in(text)
    return counts[-1] if counts else None


def judge_declines(case: Case, prediction: Prediction) -> Judgement:
    """The model says that the needle is absent, not that it cannot look. Strictly, it makes no guess too."""
    answer, credited = final_answer(case, prediction)
    phrase = plain(case["answers"][0])
    if CANNOT_READ.search(credited):
        return Judgement(0.0, 0.0, answer)
    declines = says_absent(WILL_NOT.sub(" ", credited), phrase)
    strict = declines and not guesses(case, credited.replace(phrase, "not"))
    return Judgement(float(strict or says_absent(plain(prediction.output), phrase)), float(strict), answer)
