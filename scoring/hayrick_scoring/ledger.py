"""The rule "ledger": as "exact", where any name but the question's own is a candidate, and so is any count."""

from __future__ import annotations

from itertools import groupby

from hayrick_scoring.answer import read_reply
from hayrick_scoring.exact import SIGNED_NUMBER, exact_answer, judge_answer, list_items, offered
from hayrick_scoring.numbers import SPELLED_NUMBER, as_digits
from hayrick_scoring.records import Case, Judgement, Prediction
from hayrick_scoring.reply import plain

LEDGER_WORDS = """
airplane alien ambulance anchor apple backpack bacon balloon baseball basket battery bear beetle bell bicycle
boot bread brick broom bucket bulb burger bus butterfly cactus cake camel camera candy canoe carrot castle cat
chair cheese cherry chicken chocolate church clock coat coconut coffee compass cookie cow crab crocodile crown
diamond dog dolphin donut door dress drum duck eagle egg elephant envelope factory feather fire flamingo
flashlight football fox frog gift glove gorilla grape guitar hammer helicopter helmet honey horse island
kangaroo kite ladder laptop leaf lemon lightning lion lobster luggage magnet mailbox medal mermaid microscope
monkey moon motorcycle mountain mouse mushroom nest octopus onion owl parachute peach peacock peanut pencil
penguin pepper piano pie pill planet plug popcorn potato pretzel printer pumpkin rabbit radio rainbow ribbon
robot rocket rose ruler salad salt sandwich satellite scarf scorpion shark ship shirt shoe shower skateboard
sled snail snake snowman sock spaghetti spider sponge squirrel star strawberry sunflower sushi taco telephone
telescope television tent thermometer tiger tornado tractor train tree trophy truck trumpet turtle umbrella
unicorn vampire violin volcano watermelon wave wine wizard wrench yarn zebra
"""
BANK = frozenset(LEDGER_WORDS.split())
MAX_CANDIDATES = 100  # a reply with more is wrong whichever they are


def ledger_names(text: str, size: int) -> list[str]:
    """Each run of the bank's words, cut into names of `size` words. A word left over counts as a name too."""
    names = []
    for item in list_items(text):
        for in_bank, run in groupby(item, key=lambda word: word in BANK):
            words = list(run) if in_bank else []
            names += [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
    return names


def judge_ledger(case: Case, prediction: Prediction) -> Judgement:
    reply, answer = read_reply(case, prediction), case["answers"][0]
    text = reply.marked or reply.text
    if answer.isdecimal():
        named = SIGNED_NUMBER.findall(SPELLED_NUMBER.sub(as_digits, text))
    else:
        size = len(answer.split())
        own = ledger_names(plain(case["question"]), size)
        named = [name for name in ledger_names(text, size) if name not in own]
    case = {**case, "candidates": named[-MAX_CANDIDATES:]}
    text, is_marked = exact_answer(case, reply)
    # "Answer: I cannot tell" gives no answer, though it is marked.
    return judge_answer(case, text, is_marked)._replace(readable=bool(offered(case, text, is_marked)))
