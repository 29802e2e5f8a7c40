"""The films or recordings in a Parquet column of `{bytes, path}`, as the Hub stores them."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hayrick._util.workers import MemoryBudget
from hayrick.errors import HayrickError
from hayrick.media.ffmpeg import damaged
from hayrick.sources.items import MediaFile, RowGroup, Table

_BUFFER_BYTES = 1 << 20
_ROWS_AT_ONCE = 8
# A page is read whole, and pyarrow's writer puts up to 1,024 rows in one. It is then held as stored,
# unpacked, and once more if it is a dictionary.
_COPIES_HELD = 3
_MEMORY = MemoryBudget(2_000_000_000)


def in_row_groups(items: Iterable[MediaFile | Table | RowGroup]) -> Iterator[MediaFile | RowGroup]:
    for item in items:
        if isinstance(item, Table):
            with _opened(item.file.path, str(item.file.path)) as table:
                sizes = [table.metadata.row_group(n).total_byte_size for n in range(table.num_row_groups)]
            yield from (RowGroup(item.file, number, size) for number, size in enumerate(sizes))
        else:
            yield item


@contextmanager
def row_files(group: RowGroup, column: str, parent: Path) -> Iterator[list[Path]]:
    """A row group's cells as temporary files in `parent`. An error about one names its table and row."""
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        paths = write_row_files(group, column, Path(scratch))
        try:
            yield paths
        except HayrickError as error:
            raise HayrickError(str(error).replace(f"{scratch}/", f"{group.table_name}: ")) from None


def write_row_files(group: RowGroup, column: str, folder: Path) -> list[Path]:
    """Only this takes much memory, so any number of groups can then be decoded at once."""
    with _MEMORY.reserve(_COPIES_HELD * group.size), _readable(group, folder) as path:
        paths = _write_rows(path, group, column, folder)
        pa.default_memory_pool().release_unused()  # or each thread would keep its own pages
    return paths


@contextmanager
def _readable(group: RowGroup, folder: Path) -> Iterator[Path]:
    """A footer gives absolute offsets, so an excerpt goes back to its own place in a sparse file."""
    if not group.excerpt:
        yield group.file.path
        return
    path, footer = folder / "excerpt.parquet", group.excerpt.footer.path
    starts = {group.file.path: group.excerpt.start, footer: group.excerpt.table_size - footer.stat().st_size}
    with path.open("wb") as table:
        for part, start in starts.items():
            table.seek(start)
            with part.open("rb") as content:
                shutil.copyfileobj(content, table, _BUFFER_BYTES)
    yield path
    path.unlink()


def _write_rows(path: Path, group: RowGroup, column: str, folder: Path) -> list[Path]:
    paths: list[Path] = []
    with _opened(path, group.table_name) as table:
        _require_column(table.schema_arrow, column, group.table_name)
        first_row = sum(table.metadata.row_group(earlier).num_rows for earlier in range(group.number))
        for batch in table.iter_batches(_ROWS_AT_ONCE, [group.number], [column], use_threads=False):
            for cell in batch[column].to_pylist():
                paths.append(folder / f"row {first_row + len(paths)}")
                paths[-1].write_bytes((cell.get("bytes") if isinstance(cell, dict) else cell) or b"")
    return paths


def _require_column(schema: pa.Schema, column: str, table_name: str) -> None:
    def holds_bytes(kind: pa.DataType) -> bool:
        if pa.types.is_struct(kind):
            return any(field.name == "bytes" and field.type in (pa.null(), *binary) for field in kind)
        return kind in binary

    binary = (pa.binary(), pa.large_binary())
    usable = [field.name for field in schema if holds_bytes(field.type)]
    if column not in usable:
        advice = (
            f"set `column` to {' or '.join(map(repr, usable))}" if usable else "remove it from the source"
        )
        raise HayrickError(f"{table_name} has no column `{column}` that holds media files: {advice}")


@contextmanager
def _opened(path: Path, table_name: str) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(
            path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        ) as table:
            yield table
    except (pa.ArrowInvalid, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise  # this machine's fault, such as a full disk. pyarrow reports a bad page without a number
        raise damaged(table_name, str(error)) from None
