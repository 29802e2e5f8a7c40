"""The rule "ledger": as "exact", where any name but the question's own is a candidate, and so is any count."""

from __future__ import annotations

from itertools import groupby

from hayrick_scoring.answer import read_reply
from hayrick_scoring.exact import SIGNED_NUMBER, exact_answer, judge_answer, list_items, offered
from hayrick_scoring.numbers import SPELLED_NUMBER, as_digits
from hayrick_scoring.records import Case, Judgement, Prediction
from hayrick_scoring.reply import plain

LEDGER_WORDS = """
airplane alien ambulance anchor apple avocado backpack bacon balloon banana baseball basket battery bear bed
beer beetle bell bicycle book boot bread brick broccoli broom bucket bulb burger bus butterfly cake camel
camera candle candy canoe carrot castle cat chair cheese cherry chicken chocolate church clock cloud clown
coat coconut coffee comet compass cookie coral couch cow crab crown deer diamond dinosaur dog dolphin door
dragon dress drum duck eagle egg elephant envelope factory feather fire fish flashlight folder football
fountain fox frog garlic gear ghost gift globe glove goat gorilla grape guitar hammer helicopter helmet honey
hook horse house island knot ladder lantern laptop leaf lemon lightning lion lipstick lizard lobster luggage
magnet mailbox medal microphone microscope milk mirror monkey moon mosquito motorcycle mountain mouse mushroom
needle nest onion owl palette parachute peach peanut pencil pepper piano pie pig pill pizza planet plug
popcorn potato printer pumpkin purse puzzle rabbit radio rainbow ribbon rice robot rocket rose ruler salad
salt sandwich satellite scarf scroll shark sheep shell ship shirt shoe shower shrimp sled snail snake sock
spaghetti spider sponge spoon squid squirrel stadium star steak strawberry sushi taco telephone telescope
television tent tiger toilet tomato tornado tractor train tree trophy truck trumpet turkey turtle umbrella
unicorn vampire violin volcano wave whale wheel window wine wizard wolf worm wrench yarn zombie
"""
BANK = frozenset(LEDGER_WORDS.split())
MAX_CANDIDATES = 100  # a reply with more is wrong whichever they are


def ledger_names(text: str, size: int) -> list[str]:
    """Each run of the bank's words, cut into names of `size` words. A word left over counts as a name too."""
    names = []
    for item in list_items(text):
        for words in (list(run) for in_bank, run in groupby(item, BANK.__contains__) if in_bank):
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
