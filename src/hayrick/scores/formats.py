"""Other tools' result files, as plain predictions."""

import gzip
import re
import zlib
from collections.abc import Container
from pathlib import Path
from typing import Any

from hayrick.errors import HayrickError, located
from hayrick.scores.batches import batch_result, batch_settings, is_request
from hayrick.scores.inspect_logs import inspect_results, inspect_settings, read_eval
from hayrick.scores.kvpress import is_kvpress_file, kvpress_predictions
from hayrick.scores.lmms_eval_logs import LOGGED_CASE, lmms_eval_result
from hayrick.scores.prompt_logprobs import saved_losses
from hayrick.scores.replies import Record, Reply, only
from hayrick_scoring.files import parse_rows
from hayrick_scoring.records import SCORED, UNSCORED, Rows, ScoringError

_GZIP_START = b"\x1f\x8b"
_SUFFIXES = (".jsonl", ".ndjson", ".json", ".eval", ".csv", ".tsv")
# What lm-evaluation-harness, lmms-eval, Inspect and kvpress keep beside their logs.
_SUMMARY = re.compile(r"(results_\d{4}-\d\d-\d\dT.*|\d{8}_\d{6}_results|logs|listing|eval-set|metrics)\.json")
# A row with none of these is plain, and costs no further look.
_MARKS = {"custom_id", "key", "response", "request", "metadata", "contents", "resps", "eval"}
_MARKS |= {"prompt_logprobs", "choices", LOGGED_CASE}


class ToolRow(dict[str, Any]):
    """A row made from another tool's result, which `score.py` does not read."""


class _RequestFileError(HayrickError):
    pass


def prediction_rows(path: Path, encoding: str | None = None, case_ids: Container[str] = ()) -> Rows:
    """Each row of a file or folder, with its file and line, in the form that `score.py` takes."""
    try:
        read = _folder_rows if path.is_dir() else _file_rows
        yield from read(path, encoding, case_ids)
    except ScoringError as error:
        raise HayrickError(str(error)) from None


def _folder_rows(folder: Path, encoding: str | None, case_ids: Container[str]) -> Rows:
    empty = True
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        is_summary = _SUMMARY.fullmatch(path.name.removesuffix(".gz"))
        if hidden or is_summary or _format_suffix(path) not in _SUFFIXES or path.is_dir():
            continue
        started = False
        try:
            for row in _file_rows(path, encoding, case_ids):
                started, empty = True, False
                yield row
        except _RequestFileError:
            if started:  # requests are often kept beside their results, but not among them
                raise
    if empty:
        raise HayrickError(f"{folder}: no results in this folder's {', '.join(_SUFFIXES)} files")


def _file_rows(path: Path, encoding: str | None, case_ids: Container[str]) -> Rows:
    if is_kvpress_file(path):
        yield from ((where, ToolRow(row)) for where, row in kvpress_predictions(path))
        return
    if path.suffix.lower() == ".eval":
        rows: Rows = [(str(path), read_eval(path))]
    else:
        rows = parse_rows(path, _format_suffix(path), _unpacked(path), encoding, case_ids)
    for where, row in rows:
        if _MARKS.isdisjoint(row):
            yield where, row
            continue
        with located(where):
            try:
                predictions = _predictions(row)
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
                raise HayrickError(f"this result is not as its tool writes it ({error!r})") from None
        for prediction in predictions:
            yield where, prediction


def _format_suffix(path: Path) -> str:
    """That of run.jsonl.gz is .jsonl."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _unpacked(path: Path) -> bytes:
    data = path.read_bytes()
    try:
        return gzip.decompress(data) if data.startswith(_GZIP_START) else data
    except (OSError, EOFError, zlib.error) as error:
        raise HayrickError(
            f"{path}: this gzip file is damaged ({error}): copy or compress it again"
        ) from None


def _predictions(row: Record) -> list[Record]:
    settings: Record = {}
    if isinstance(row.get("eval"), dict) and "version" in row:  # first, as a failed run's status is "error"
        lines, settings = list(inspect_results(row)), inspect_settings(row)
    elif "output" not in row and (losses := saved_losses(row)):
        return [losses]
    elif "output" in row or row.get("status") in (*SCORED, *UNSCORED):
        return [row]
    elif LOGGED_CASE in row:
        case_id, reply = lmms_eval_result(row)
        lines, settings = [reply.row(case_id)], {"video_as": row[LOGGED_CASE]["video_as"]}
    elif "resps" in row and "doc" in row:
        case_id, reply = _lm_eval_result(row)
        lines = [reply.row(case_id)]
    elif result := batch_result(row):
        case_id, reply = result
        lines, settings = [reply.row(case_id)], batch_settings(row)
    elif is_request(row):
        raise _RequestFileError("this is a batch's request file: give the file of results that came back")
    else:
        return [row]
    made_by = {"settings": settings} if settings else {}
    return [ToolRow(line | made_by) for line in lines]


def _lm_eval_result(row: Record) -> tuple[str, Reply]:
    """A line that lm-evaluation-harness writes under `--log_samples`."""
    case_id = row["doc"].get("id") or row["doc"].get("case_id")
    if not case_id:
        raise HayrickError('this sample\'s "doc" has no "id": keep the id column in the task\'s dataset')
    # Log-likelihoods are logged as text too. Only a generation has its settings as second argument.
    if not all(isinstance(request.get("arg_1"), dict) for request in row["arguments"].values()):
        raise HayrickError(
            "this sample holds no generated text: run the task with output_type: generate_until"
        )
    # Not `filtered_resps`: a filter may have cut the answer out, or picked it from among guesses.
    return case_id, only((Reply("ok", text) for request in row["resps"] for text in request), "repeats")
