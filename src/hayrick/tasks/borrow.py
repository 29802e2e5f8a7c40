"""Give a code word that is borrowed from its key, or from another borrower: two or three statements in a row."""

from collections.abc import Sequence

from hayrick.errors import HayrickError
from hayrick.tasks import recall
from hayrick.tasks.gate_task import StartedQuestion, gate_words
from hayrick.tasks.scene_task import Form, SceneContext, SceneTask, Written
from hayrick.tasks.task import Setting

LINK = Form("The {key} borrows the code word of the {value}.")
# Models go on with "of the ..." after a start that ends in "code word", and with a quotation mark after most others.
QUESTION = StartedQuestion(Form("Which code word does the {key} borrow?"), recall.QUESTION.reply_start)


def write(context: SceneContext) -> Written:
    entries, count = context.earlier["recall"].statements, context.settings["borrow_chains"]
    if count > len(entries):
        raise HayrickError(
            f"{count} chains need as many code words: raise 'recall_keys', or lower 'borrow_chains'"
        )
    lent = context.rng.permuted(entries, "lent")[:count]
    firsts, seconds = context.names[:count], context.names[count:]
    near = list(map(LINK.statement, firsts, [str(each.key) for each in lent], context.depths(count, "near")))
    far = list(map(LINK.statement, seconds, firsts, context.depths(count, "far")))
    chains = [*zip(near, lent, strict=True), *zip(far, near, lent, strict=True)]
    return Written(near + far, [QUESTION.ask(chain, entries) for chain in context.to_ask(chains)])


def solve(statements: Sequence[str], question: str) -> list[str] | None:
    words, lenders = dict(recall.ENTRY.pairs(statements)), dict(LINK.pairs(statements))
    for _ in ("near", "far"):
        words |= {borrower: words[lender] for borrower, lender in lenders.items() if lender in words}
    return QUESTION.look_up(words, question)


SCENE_TASK = SceneTask(
    "borrow",
    settings={"borrow_chains": Setting(range(2, 25), default=4)},
    forms=[LINK],
    names_needed=lambda settings: 2 * settings["borrow_chains"],
    write=write,
    chance=lambda settings: 1 / settings["borrow_chains"],
    solve=solve,
    needs=["recall"],
    asks="Follow one or two borrowings to a code word.",
    bank=gate_words,
)
