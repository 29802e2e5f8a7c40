"""The table of ledgers, in format 3. Each is a row group of its own, so that only one is in memory at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hayrick._util.hashing import hash_bytes, hash_data
from hayrick.case import PlacedLedger, StoredLedger
from hayrick.errors import HayrickError
from hayrick.store.tables import arrow_column, shard_name

LEDGERS_FILE = shard_name("ledgers", 0)

_NUMBERS = ("payers", "payees", "positions", "sizes")
_SCHEMA = pa.schema(
    {"id": pa.string(), "sentence": pa.string(), "names": pa.list_(pa.string())}
    | dict.fromkeys(_NUMBERS, pa.list_(pa.int64()))
)
_ENCODINGS = {f"{name}.list.element": "DELTA_BINARY_PACKED" for name in _NUMBERS}

KeepLedger = Callable[[PlacedLedger], StoredLedger]


@contextmanager
def ledger_writer(path: Path) -> Iterator[KeepLedger]:
    """Gives a function that adds a ledger to the file. They can be read once the block has ended."""
    ids: list[str] = []

    def keep(ledger: PlacedLedger) -> StoredLedger:
        ledger_id = _id_of(ledger)
        columns = [
            arrow_column([ledger_id], pa.string()),
            arrow_column([ledger.sentence], pa.string()),
            arrow_column([ledger.names], pa.list_(pa.string())),
            *(_list_cell(_bytes_of(ledger, name), len(ledger)) for name in _NUMBERS),
        ]
        writer.write_table(pa.Table.from_arrays(columns, schema=_SCHEMA))
        stored = StoredLedger(ledger_id, len(ledger), partial(read_ledger, path, len(ids), ledger_id))
        ids.append(ledger_id)
        return stored

    with pq.ParquetWriter(
        path, _SCHEMA, compression="zstd", use_dictionary=False, column_encoding=_ENCODINGS
    ) as writer:
        yield keep


def read_ledger(path: Path, group: int, ledger_id: str) -> PlacedLedger:
    with pq.ParquetFile(path) as file:
        row = file.read_row_group(group, use_threads=False)
    numbers = [np.from_dlpack(row[name][0].values).astype(np.int64) for name in _NUMBERS]
    ledger = PlacedLedger(row["sentence"][0].as_py(), row["names"][0].values.to_pylist(), *numbers)
    is_whole = {len(column) for column in numbers} == {len(ledger)} and all(
        len(places) and places.min() >= 0 and places.max() < len(ledger.names)
        for places in (ledger.payers, ledger.payees)
    )
    if not is_whole or _id_of(ledger) != ledger_id:
        raise HayrickError(
            f"{path} does not hold the ledger that a context names: build or download it again"
        )
    return ledger


def _id_of(ledger: PlacedLedger) -> str:
    numbers = [hash_bytes(_bytes_of(ledger, name)) for name in _NUMBERS]
    return hash_data(ledger.sentence, list(ledger.names), numbers)


def _bytes_of(ledger: PlacedLedger, column: str) -> bytes:
    return np.asarray(getattr(ledger, column), "<i8").tobytes()


def _list_cell(data: bytes, count: int) -> pa.Array:
    values = pa.Array.from_buffers(pa.int64(), count, [None, pa.py_buffer(data)])
    offsets = pa.py_buffer(np.array([0, count], np.int32))
    return pa.Array.from_buffers(pa.list_(pa.int64()), 1, [None, offsets], children=[values])
