"""Checking frames and sound against one clock: what a statement does not show, it must say while it is shown."""

from functools import partial

from hayrick.case import CaseRecord
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.ledger_check import check_speech
from hayrick.media.ledger import LedgerChecker
from hayrick.media.video.ledger_check import check_pictures
from hayrick.media.video.ledger_frames import statement_cards
from hayrick.store.reader import StoredSet


def ledger_checker(stored: StoredSet) -> LedgerChecker:
    one_name_shown = partial(check_pictures, stored, names_shown=1, per_frame=SAMPLE_RATE)
    return LedgerChecker(one_name_shown, partial(_check_other_name_spoken, stored))


def _check_other_name_spoken(stored: StoredSet, case: CaseRecord) -> None:
    statements = case.all_needles()
    names = [
        statement.value if card.role == "payer" else statement.key or ""
        for statement, ((card,), _) in zip(statements, statement_cards(stored, case), strict=True)
    ]
    check_speech(stored, case, statements, names)
