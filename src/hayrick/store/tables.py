"""The Parquet tables of a set, and how they are written."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hayrick._util.files import atomic
from hayrick.case import CaseRecord, StoredNeedle
from hayrick.store.rows import case_row, context_row

_TEXT, _INTEGER = pa.string(), pa.int64()

NEEDLE_FIELDS = pa.struct(
    {"text": _TEXT, "key": _TEXT, "value": _TEXT, "role": _TEXT}
    | {"position": _INTEGER, "size": _INTEGER, "depth": pa.float64()}
)
_PIECE_FIELDS = pa.struct(
    {"kind": _TEXT, "start": _INTEGER, "size": _INTEGER, "text": _TEXT}
    | {"needle": _TEXT, "top": _INTEGER, "gain": _INTEGER}
)
CASES = pa.schema(
    {
        "id": _TEXT,
        "task": _TEXT,
        "rule": _TEXT,
        "length": _INTEGER,
        "depth": pa.float64(),
        "trial": _INTEGER,
        "question": _TEXT,
        "answers": pa.list_(_TEXT),
        "needles": pa.list_(NEEDLE_FIELDS),
        "pieces": pa.list_(_PIECE_FIELDS),
    }
)
SCENE_FIELDS = pa.schema(
    {"scene": _INTEGER, "context": _TEXT, "candidates": pa.list_(_TEXT), "chance": pa.float64()}
)
SCENE_CASES = pa.schema([*CASES, *SCENE_FIELDS, ("haystack", _INTEGER)])
ALIASES = pa.field("aliases", pa.list_(_TEXT))
REPLY_START = pa.field("reply_start", _TEXT)
_STATEMENT_FIELDS = pa.struct(
    {"text": _TEXT, "key": _TEXT, "value": _TEXT}
    | {"position": _INTEGER, "size": _INTEGER, "haystack_before": _INTEGER}
)
CONTEXTS = pa.schema(
    {"id": _TEXT, "scene": _INTEGER, "length": _INTEGER}
    | {"pieces": pa.list_(_PIECE_FIELDS), "statements": pa.list_(_STATEMENT_FIELDS)}
)
LOAD = pa.field("load", _INTEGER)
LEDGER_CONTEXTS = pa.schema(
    [*(field for field in CONTEXTS if field.name != "statements"), LOAD, ("ledger", _TEXT)]
)
NEEDLES = pa.schema({"id": _TEXT, "text": _TEXT, "data": pa.binary()})
HAYSTACK = pa.schema({"start": _INTEGER, "size": _INTEGER, "data": pa.binary()})


def shard_name(table: str, number: int) -> str:
    return f"{table}/part-{number:05}.parquet"


def write_cases(
    folder: Path, cases: Sequence[CaseRecord], needles: Iterable[StoredNeedle], needle_group_rows: int
) -> None:
    """Every table but the haystack and the ledgers."""
    contexts = {case.in_scene.context.id: case.in_scene.context for case in cases if case.in_scene}
    schema = SCENE_CASES if contexts else CASES
    if "aliases" in case_row(cases[0]):
        schema = schema.append(ALIASES)
    if cases[0].ledger:
        schema = schema.append(LOAD)
    if any(case.reply_start for case in cases):
        schema = schema.append(REPLY_START)
    write_table(folder / shard_name("cases", 0), schema, map(case_row, cases), 256)
    if contexts:
        columns = LEDGER_CONTEXTS if cases[0].ledger else CONTEXTS
        write_table(folder / shard_name("contexts", 0), columns, map(context_row, contexts.values()), 8)
    write_table(folder / shard_name("needles", 0), NEEDLES, map(vars, needles), needle_group_rows)


def write_table(
    path: Path,
    schema: pa.Schema,
    rows: Iterable[Mapping[str, Any]],
    group_rows: int,
    *,
    compress: bool = True,
) -> None:
    """Stream rows into a Parquet file. Leave `compress` off for JPEG and FLAC, which gain nothing."""
    rows = iter(rows)
    with (
        atomic(path) as temporary,
        pq.ParquetWriter(
            temporary,
            schema,
            compression="zstd" if compress else "none",
            use_dictionary=False,
            write_statistics=[field.name for field in schema if field.type == _INTEGER],
            write_page_index=True,
        ) as writer,
    ):
        while group := list(islice(rows, group_rows)):
            writer.write_table(pa.Table.from_arrays(_columns(group, schema), schema=schema))


def _columns(rows: Sequence[Mapping[str, Any]], fields: Iterable[pa.Field]) -> list[pa.Array]:
    return [arrow_column([row.get(field.name) for row in rows], field.type) for field in fields]


def arrow_column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """What `pa.array` gives. That imports pandas: 0.3 CPU-s, where a whole text build takes about 1."""
    children = None
    parts: list[Any]
    if pa.types.is_struct(kind):
        parts, children = [], _columns([value or {} for value in values], kind)
    elif pa.types.is_list(kind):
        parts = [_offsets(kind, (len(value or ()) for value in values))]
        children = [arrow_column([item for value in values for item in value or ()], kind.value_type)]
    elif kind in (_TEXT, pa.large_string(), pa.binary()):
        cells = [value.encode() if isinstance(value, str) else value or b"" for value in values]
        parts = [_offsets(kind, map(len, cells)), b"".join(cells)]
    else:
        code = {_INTEGER: "q", pa.float64(): "d"}[kind]
        parts = [array(code, (0 if value is None else value for value in values))]
    present = np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    buffers = [pa.py_buffer(part) for part in (present, *parts)]
    return pa.Array.from_buffers(kind, len(values), buffers, children=children)


def _offsets(kind: pa.DataType, sizes: Iterable[int]) -> pa.Buffer:
    """Where each cell of a column of strings, bytes or lists starts."""
    return pa.py_buffer(array("q" if kind == pa.large_string() else "i", accumulate(sizes, initial=0)))
