"""Finding the reply. "Output" is all that the model wrote, and "reply" is what it said to the user."""

from __future__ import annotations

import re
import unicodedata

from hayrick_scoring.records import Case

PAPER_PROMPT_END = "repeat your findings\n\nHere is the magic number from the context:"
PIECE = re.compile(r".{1,500}\S{0,50}", re.DOTALL)
# Digits and Latin, Greek and Cyrillic letters. Scripts without spaces have no word boundary to check.
LETTER = re.compile(r"[0-9a-z\u00df-\u00f6\u00f8-\u024f\u0370-\u052f]")
WORD = re.compile(r"\w+")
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


def plain(text: str) -> str:
    return fold(text).replace("\n", " ")


def drop_echoed_prompt(case: Case, text: str) -> str:
    """An echo of a text prompt holds the needle, so it must not count as an answer."""
    one_line, last_words = text.replace("\n", " "), plain(case.get("prompt_end", PAPER_PROMPT_END))
    start = one_line.find(plain(case.get("prompt_start", "<context>")))
    end = one_line.find(last_words, start)
    if case["unit"] != "tokens" or not last_words or min(start, end) < 0:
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


def drop_repeated_question(case: Case, text: str) -> str:
    """The question may hold an answer or a mark, as in: If no statement gives one, the answer is none."""
    for sentence in re.split(r"(?<=[.?]) ", plain(case.get("question", ""))):
        if len(sentence.split()) > 2 or sentence.endswith("?"):
            text = text.replace(sentence.rstrip("."), " ")
    return text


def drop_cut_repeat(output: str) -> str:
    """A model that loops until its limit leaves half a line, which is not a new answer."""
    before, _, last = output.rpartition("\n")
    if any(line.startswith(last) and line != last for line in before.split("\n")):
        return before
    return output
