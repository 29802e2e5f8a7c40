"""Cases and contexts as they are stored and hashed, in formats 1 to 3."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from hayrick._util.hashing import hash_data
from hayrick.case import (
    CaseRecord,
    Context,
    InScene,
    Needle,
    Piece,
    PlacedLedger,
    PlacedStatement,
    StoredLedger,
)
from hayrick.errors import HayrickError

# Every released id and digest is a hash of exactly these fields. A field added to a record must not join them.
CASE_FIELDS_1 = ("id", "task", "rule", "length", "depth", "trial", "question", "answers", "needles", "pieces")
NEEDLE_FIELDS_1 = ("text", "key", "value", "role", "position", "size", "depth")
PIECE_FIELDS_1 = ("kind", "start", "size", "text", "needle", "top", "gain")
STATEMENT_FIELDS_2 = ("text", "key", "value", "position", "size", "haystack_before")


BasisOf = Callable[[tuple[Piece, ...]], str]


def format_version(cases: Sequence[CaseRecord]) -> int:
    """The oldest that can hold them."""
    if any(case.ledger or case.reply_start for case in cases):
        return 3
    return 2 if any(case.in_scene for case in cases) else 1


def new_context(
    scene: int,
    length: int,
    pieces: tuple[Piece, ...],
    statements: tuple[PlacedStatement, ...] | StoredLedger,
    basis_of: BasisOf,
) -> Context:
    hashed_pieces = list(map(attrgetter(*PIECE_FIELDS_1), pieces))
    hashed_statements: object
    if isinstance(statements, StoredLedger):
        size, hashed_statements = statements.load, statements.id
    else:
        size, hashed_statements = length, list(map(attrgetter(*STATEMENT_FIELDS_2), statements))
    sha256 = hash_data(scene, length, basis_of(pieces), hashed_pieces, hashed_statements)
    return Context(f"context-{size}-{scene}-{sha256[:10]}", sha256, scene, length, pieces, statements)


def context_row(context: Context) -> dict[str, Any]:
    row = {
        "id": context.id,
        "scene": context.scene,
        "length": context.length,
        "pieces": list(map(vars, context.pieces)),
    }
    if isinstance(context.statements, StoredLedger):
        return row | {"load": context.statements.load, "ledger": context.statements.id}
    return row | {"statements": [statement._asdict() for statement in context.statements]}


def read_context(
    row: dict[str, Any], basis_of: BasisOf, read_ledger: Callable[[str], PlacedLedger]
) -> Context:
    pieces = tuple(Piece(**piece) for piece in row["pieces"])
    if "ledger" in row:
        ledger = StoredLedger(row["ledger"], row["load"], partial(read_ledger, row["ledger"]))
        return new_context(row["scene"], row["length"], pieces, ledger, basis_of)
    statements = tuple(PlacedStatement(**statement) for statement in row["statements"])
    return new_context(row["scene"], row["length"], pieces, statements, basis_of)


def case_row(case: CaseRecord) -> dict[str, Any]:
    """As it is stored and hashed. In a scene, that is without the pieces of its context."""
    shared = len(case.in_scene.context.pieces) if case.in_scene else 0
    row = _fields(case, CASE_FIELDS_1) | {
        "answers": list(case.answers),
        "needles": [_fields(needle, NEEDLE_FIELDS_1) for needle in case.needles],
        "pieces": [_fields(piece, PIECE_FIELDS_1) for piece in case.pieces[shared:]],
    }
    if case.in_scene:
        row["scene"] = case.in_scene.context.scene
        row["context"] = case.in_scene.context.id
        row["context_sha256"] = case.in_scene.context.sha256
        row["candidates"] = list(case.in_scene.candidates)
        row["chance"] = case.in_scene.chance
        row["haystack"] = case.in_scene.haystack
        if case.ledger:
            row["load"] = case.ledger.load
        if case.in_scene.aliases is not None:
            row["aliases"] = list(case.in_scene.aliases)
    if case.reply_start:
        row["reply_start"] = case.reply_start
    return row


def read_case(row: dict[str, Any], find_context: Callable[[str], Context]) -> CaseRecord:
    if not re.fullmatch("[a-z0-9-]{1,64}", row["id"]):  # exports make file names of ids
        raise HayrickError(f"{row['id']!r} is not a case id: the set is damaged, so do not use it")
    fields: dict[str, Any] = {name: row[name] for name in CASE_FIELDS_1} | {
        "answers": tuple(row["answers"]),
        "needles": tuple(Needle(**needle) for needle in row["needles"]),
        "pieces": tuple(Piece(**piece) for piece in row["pieces"]),
    }
    if "context" in row:
        context = find_context(row["context"])
        fields["pieces"] = context.pieces + fields["pieces"]
        aliases = tuple(row["aliases"]) if "aliases" in row else None
        fields["in_scene"] = InScene(
            context, tuple(row["candidates"]), row["chance"], row["haystack"], aliases
        )
    return CaseRecord(**fields, reply_start=row.get("reply_start"))


def identified(case: CaseRecord, set_name: str, basis: str) -> CaseRecord:
    """The case with its id: a readable start, then a hash of its content and of what it is cut from."""
    content = hash_data(set_name, basis, case_row(case) | {"id": ""})
    cell = f"{case.trial:03}" if case.depth is None else f"{round(case.depth):03}"
    return replace(case, id=f"{case.task}-{case.load or case.length}-{cell}-{content[:10]}")


def _fields(record: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
