"""The table of ledgers, in format 3. Each is a row group of its own, so that only one is in memory at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hayrick._util.hashing import hash_bytes, hash_data
from hayrick.case import PlacedLedger, StoredLedger
from hayrick.errors import HayrickError
from hayrick.store.tables import arrow_column, shard_name

LEDGERS_FILE = shard_name("ledgers", 0)

_WORDS = pa.schema({"id": pa.string(), "sentence": pa.string(), "names": pa.list_(pa.string())})
_NUMBERS = ("payers", "payees", "positions", "sizes")

KeepLedger = Callable[[PlacedLedger], StoredLedger]


@contextmanager
def ledger_writer(path: Path) -> Iterator[KeepLedger]:
    """Gives a function that adds a ledger to the file. They can be read once the block has ended."""
    ids: list[str] = []

    @cache
    def writer(schema: pa.Schema) -> pq.ParquetWriter:
        """Opened for the first ledger, whose medium decides the columns."""
        encodings = {f"{name}.list.element": "DELTA_BINARY_PACKED" for name in schema.names[len(_WORDS) :]}
        options = {"compression": "zstd", "use_dictionary": False, "column_encoding": encodings}
        return opened.enter_context(pq.ParquetWriter(path, schema, **options))

    def keep(ledger: PlacedLedger) -> StoredLedger:
        ledger_id = _id_of(ledger)
        words = zip(_WORDS, (ledger_id, ledger.sentence, ledger.names), strict=True)
        columns = {field.name: arrow_column([cell], field.type) for field, cell in words}
        columns |= {name: _list_cell(data, len(ledger)) for name, data in _numbers(ledger).items()}
        table = pa.Table.from_arrays(list(columns.values()), list(columns))
        writer(table.schema).write_table(table)
        stored = StoredLedger(ledger_id, len(ledger), partial(read_ledger, path, len(ids), ledger_id))
        ids.append(ledger_id)
        return stored

    with ExitStack() as opened:
        yield keep


def read_ledger(path: Path, group: int, ledger_id: str) -> PlacedLedger:
    with pq.ParquetFile(path) as file:
        row = file.read_row_group(group, use_threads=False)
    numbers = {
        name: np.from_dlpack(row[name][0].values).astype(np.int64) for name in row.column_names[len(_WORDS) :]
    }
    counts = {len(column) for column in numbers.values()}
    payers, payees, positions, sizes = map(numbers.pop, _NUMBERS)
    sentence, names = row["sentence"][0].as_py(), row["names"][0].values.to_pylist()
    ledger = PlacedLedger(sentence, names, payers, payees, positions, sizes, numbers)
    is_whole = counts == {len(ledger)} and all(
        len(places) and places.min() >= 0 and places.max() < len(names) for places in (payers, payees)
    )
    if not is_whole or _id_of(ledger) != ledger_id:
        raise HayrickError(
            f"{path} does not hold the ledger that a context names: build or download it again"
        )
    return ledger


def _id_of(ledger: PlacedLedger) -> str:
    numbers = list(map(hash_bytes, _numbers(ledger).values()))
    return hash_data(ledger.sentence, list(ledger.names), numbers, *ledger.columns)


def _numbers(ledger: PlacedLedger) -> dict[str, bytes]:
    columns = {name: getattr(ledger, name) for name in _NUMBERS} | dict(ledger.columns)
    return {name: np.asarray(column, "<i8").tobytes() for name, column in columns.items()}


def _list_cell(data: bytes, count: int) -> pa.Array:
    values = pa.Array.from_buffers(pa.int64(), count, [None, pa.py_buffer(data)])
    offsets = pa.py_buffer(np.array([0, count], np.int32))
    return pa.Array.from_buffers(pa.list_(pa.int64()), 1, [None, offsets], children=[values])
