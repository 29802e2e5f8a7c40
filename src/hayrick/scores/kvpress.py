"""The predictions.csv of kvpress's evaluation: every column of the data set but the context, and the reply."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path

from hayrick.errors import HayrickError
from hayrick.scores.replies import Record, Reply
from hayrick_scoring.files import MAX_CELL_CHARACTERS

_REPLY_COLUMN = b"predicted_answer"
_OTHER_COLUMNS = {b"answer_prefix", b"compression_ratio"}  # which it has depends on the press and the version
_HEADER_BYTES = 4096
_AS_WRITTEN = "give the file as kvpress wrote it"


def is_kvpress_file(path: Path) -> bool:
    if path.suffix.lower() != ".csv" or not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        names = file.readline(_HEADER_BYTES).removeprefix(BOM_UTF8).strip().split(b",")
    return _REPLY_COLUMN in names and not _OTHER_COLUMNS.isdisjoint(names)


def kvpress_predictions(path: Path) -> Iterator[tuple[str, Record]]:
    """Each with its file and line. kvpress writes only a finished run, so a blank cell is an empty reply."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeError as error:
        raise HayrickError(f"{path}: {error}: {_AS_WRITTEN}") from None
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    reader, line = csv.reader(io.StringIO(text, newline=""), strict=True), 1
    try:
        header = next(reader)
        if "id" not in header:
            raise HayrickError(
                f"{path}: line 1: these results of kvpress have no column id: run what `hayrick export "
                "--format kvpress` writes, with a version of evaluate.py that saves the data set's columns"
            )
        line += 1
        for cells in reader:
            if cells:
                yield f"{path}: line {line}", _prediction(header, cells)
            line = reader.line_num + 1  # a quoted cell may span lines
    except csv.Error as error:
        raise HayrickError(f"{path}: line {line}: {error}: {_AS_WRITTEN}") from None


def _prediction(header: list[str], cells: list[str]) -> Record:
    if len(cells) != len(header):
        raise csv.Error(f"this row has {len(cells)} cells, and the header has {len(header)}")
    row = dict(zip(header, cells, strict=True))
    return Reply("ok", row["predicted_answer"]).row(row["id"])
