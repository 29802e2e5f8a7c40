"""Finding the answer. A reply may discuss many values: if it marks one as its answer, only that is read."""

from __future__ import annotations

import re
from typing import NamedTuple

from hayrick_scoring.records import Case, Prediction
from hayrick_scoring.reply import (
    SPECIAL_TOKEN,
    WORD,
    drop_cut_repeat,
    drop_echoed_prompt,
    drop_reasoning,
    drop_repeated_question,
    fold,
    plain,
)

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
MARKUP = re.compile(
    r"\\(?:(?:text|math)[a-z]{0,6}|boxed|left|right|q?quad|bf|rm|displaystyle|(?:begin|end)\{\w{1,9}\})(?![a-z])"
    r"|\\(?![a-z])|```[a-z]{0,9}$|^#+ |[{}$*`]|(?<!\w)_+|(?<!_)_+(?!\w)",
    re.MULTILINE,
)
NEXT_SECTION = re.compile(r"\n(?:#|[*_]{0,2}(?:explanation|reasoning|evidence|notes?|confidence)[*_]{0,2}:)")
NOT_ASSERTED = re.compile(r"\b(?:if|unless|whether|maybe|perhaps|suppose)\b[^.\n]*\Z")
NO_VALUE_FOLLOWS = re.compile(r" (?:not )?(?:based|found|derived|taken|given|in|from)\b|[^.\n]{0,80}\?")
NEW_TURN = re.compile(r"\n[#* ]{0,6}(?:question|q|user|human) ?\d{0,3}[* ]{0,2}:(?P<asked>.*)")


class Reply(NamedTuple):
    text: str
    marked: str | None  # what its last mark of an answer holds
    is_cut_off: bool


def without_markup(text: str) -> str:
    """The text without Markdown's emphasis or LaTeX's commands."""
    return fold(MARKUP.sub(" ", text))


def marked_text(mark: re.Match[str], following: str) -> str:
    if mark["box"]:
        depth = 1
        for brace in re.finditer(r"[{}]", following):
            depth += 1 if brace[0] == "{" else -1
            if depth == 0:
                return following[: brace.start()]
        return following
    if mark["tag"]:
        return TAG_END.split(following)[0]
    if mark["field"]:
        return value[0] if (value := JSON_VALUE.match(following)) else ""
    line, _, below = following.partition("\n")
    only_introduces = not WORD.search(words := without_markup(line)) or words.endswith(":")
    return line + "\n" + NEXT_SECTION.split(below)[0] if only_introduces else line


def is_only_talk(mark: re.Match[str], is_cut_off: bool) -> bool:
    """Whether "the answer is" stands in a guess, a condition, a question, or thoughts that were cut off."""
    before = mark.string[max(0, mark.start() - 200) : mark.start()]
    is_hedged = NOT_ASSERTED.search(before) or NO_VALUE_FOLLOWS.match(mark.string, mark.end())
    return bool(is_hedged) or (is_cut_off and not mark[0].startswith("final"))


def marked_answer(case: Case, reply: str, is_cut_off: bool = False) -> str | None:
    """What the last label, box, tag, JSON field or "the answer is" holds. Empty marks do not count."""
    labels = filter(None, ("answer", "答案", plain(case.get("answer_mark", "")).strip(": ")))
    pattern = ANSWER_MARK.replace("LABELS", "|".join(map(re.escape, labels)))
    reply = BOX_JOINT.sub(", ", reply)  # boxes joined by "or", "and" or a comma are one answer
    end = len(reply)
    for mark in reversed(list(re.finditer(pattern, reply, re.VERBOSE | re.MULTILINE))):
        if mark["prose"] and is_only_talk(mark, is_cut_off):
            continue
        answer = without_markup(marked_text(mark, reply[mark.end() : end]))
        if WORD.search(answer):
            return answer
        end = mark.start()
    return None


def drop_further_turns(case: Case, reply: str) -> str:
    """A base model answers, then goes on to ask and answer questions of its own."""
    question_words = set(WORD.findall(plain(case.get("question", ""))))
    for turn in NEW_TURN.finditer(reply):
        if not question_words.issuperset(WORD.findall(turn["asked"])):
            first = reply[: turn.start()]
            is_one_sentence = "\n" not in first and not first.endswith(":")
            return first if is_one_sentence or marked_answer(case, first) else reply
    return reply


def read_reply(case: Case, prediction: Prediction) -> Reply:
    is_cut_off = prediction.status == "truncated"
    text = fold(drop_cut_repeat(prediction.output) if is_cut_off else prediction.output)
    text = SPECIAL_TOKEN.sub(" ", drop_reasoning(drop_echoed_prompt(case, text)))
    text = drop_further_turns(case, drop_repeated_question(case, text).strip())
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
