"""Making predictions of rows, and joining them to cases by id."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterable
from typing import Any

from hayrick_scoring.files import ID_NAMES, column_name, is_output
from hayrick_scoring.records import SCORED, UNSCORED, Prediction, Record, Rows, ScoringError

CASE_KEYS = {"id", "set", "version", "digest", "set_cases", "task", "rule", "unit", "length", "answers"}
STATUS_RANK = {"ok": 0, "truncated": 0, "too_long": 1, "error": 2, "missing": 3}  # for one id, lowest stands
KEEP_ONE = 'keep one, or number repeats with "sample"'
ANOTHER_SET = "are they for another set?"


def check_cases(rows: Rows, rules: Container[str]) -> list[Record]:
    """The rows of an answers.jsonl, once they are known to be distinct cases of one set."""
    cases: dict[str, Record] = {}
    for where, row in rows:
        if not row.keys() >= CASE_KEYS:
            raise ScoringError(f"{where}: this is not a line of a set's answers.jsonl, which is given first")
        if row["rule"] not in rules:
            raise ScoringError(f"{where}: unknown rule {row['rule']!r}: use its set's or a newer score.py")
        first = next(iter(cases.values()), row)
        if row["id"] in cases or row["digest"] != first["digest"]:
            raise ScoringError(f"{where}: a repeated case, or another set's: use answers.jsonl as it came")
        cases[row["id"]] = row
    return list(cases.values())


def is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def prediction_of(where: str, row: Record, blank: str | None) -> Prediction:
    """`blank` says what a row with no output and no status means, since either guess could change the score."""
    fields = {column_name(key): value for key, value in row.items() if is_given(value)}
    outputs = [value for key, value in row.items() if is_output(key) and is_given(value)]
    case_id = next((str(fields[name]).strip().lower() for name in ID_NAMES if name in fields), None)
    failed = "error" if fields.get("error") and not any(outputs) else ""
    status = column_name(str(fields.get("status") or failed))
    if status and status not in STATUS_RANK:
        raise ScoringError(f"{where}: unknown status {fields['status']!r}: use {', '.join(STATUS_RANK)}")
    if case_id is not None and status in UNSCORED:
        return Prediction(case_id, status, "", where, fields)
    if case_id is None or not any(map(is_output, row)):
        raise ScoringError(f'{where}: a prediction needs an "id" and an "output", or a "status" instead')
    if not outputs and any(row[key] is not None for key in row if is_output(key)):
        raise ScoringError(f'{where}: the output is NaN, as pandas writes for "None" too: write it as text')
    if not (outputs or status or blank):
        advice = "give --blank empty to score such rows as misses, or --blank missing to leave them out"
        raise ScoringError(f"{where}: no output and no status: {advice}")
    status = status or ("missing" if not outputs and blank == "missing" else "ok")
    return Prediction(case_id, status, output_text(where, outputs or [""]), where, fields)


def output_text(where: str, outputs: list[Any]) -> str:
    """A list of one output is that output, and a number is its digits."""
    output = outputs[0]
    if outputs.count(output) < len(outputs):
        raise ScoringError(f"{where}: there are two different outputs in this row: keep one column")
    if isinstance(output, list) and len(output) == 1:
        output = "" if output[0] is None else output[0]
    if type(output) is int or (type(output) is float and math.isfinite(output)):
        return str(output).removesuffix(".0")
    if not isinstance(output, str):
        raise ScoringError(f"{where}: the output is not text. For a batch API's results, use `hayrick score`")
    return output


def reply_limit(prediction: Prediction) -> int:
    settings = prediction.fields.get("settings")
    limit = settings.get("max_output_tokens") if isinstance(settings, dict) else None
    return limit if isinstance(limit, int) else 0


def supersedes(new: Prediction, old: Prediction) -> bool:
    """As after a retry: by its status, or because `old` was cut off under a lower reply limit."""
    if STATUS_RANK[new.status] != STATUS_RANK[old.status]:
        return STATUS_RANK[new.status] < STATUS_RANK[old.status]
    new_limit, old_limit = reply_limit(new), reply_limit(old)  # one that is not stated may be the higher
    return old.status == "truncated" and (new_limit > old_limit or new_limit == 0 < old_limit)


def sample_of(prediction: Prediction) -> int:
    written = str(prediction.fields.get("sample", 0)).strip() or "0"
    if number := re.fullmatch(r"([0-9]{1,18})(?:\.0)?", written):
        return int(number[1])
    raise ScoringError(f'{prediction.where}: "sample" numbers the repeats of a case: give 0, 1, 2 and so on')


def join(predictions: Iterable[Prediction], ids: Container[str], skip_unknown: bool) -> dict[str, Prediction]:
    """The prediction that stands for each id, with its repeats. Two scored rows of one sample must agree."""
    by_id: dict[str, dict[int, Prediction]] = {}
    for new in predictions:
        old = by_id.setdefault(new.id, {}).setdefault(sample_of(new), new)
        differs = (new.status, new.output, new.measured) != (old.status, old.output, old.measured)
        if supersedes(new, old):
            by_id[new.id][sample_of(new)] = new
        elif new.status in SCORED and differs and not supersedes(old, new):
            raise ScoringError(f"{new.where}: {new.id} has a different output at {old.where}: {KEEP_ONE}")
    found = {}
    for case_id, samples in by_id.items():
        first, *others = sorted(
            samples.values(), key=lambda each: (STATUS_RANK[each.status], sample_of(each))
        )
        found[case_id] = first._replace(repeats=tuple(each for each in others if each.status in SCORED))
    unknown = [each for each in found.values() if each.id not in ids]
    some_known = len(unknown) < len(found)
    if unknown and not (skip_unknown and some_known):
        shown = ", ".join(repr(each.id[:80]) for each in unknown[:5])
        advice = f"{ANOTHER_SET} If a few cases changed, give --skip-unknown" if some_known else ANOTHER_SET
        raise ScoringError(f"{unknown[0].where}: {len(unknown)} ids are not in this set ({shown}): {advice}")
    return found
