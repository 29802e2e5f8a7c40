"""The formats with a line for each case: `jsonl` with its prompt, and `csv`, a sheet to fill in."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from hayrick.case import CaseRecord
from hayrick.export.exporter import Exported, ExportFormat, ExportJob, case_json
from hayrick.media.rendering import Renderer


def json_escaper() -> Callable[[bytes], bytes]:
    """Makes UTF-8 the inside of a JSON string. It remembers, as long prompts meet the same rows often."""
    return lru_cache(maxsize=512)(lambda chunk: json.dumps(chunk.decode())[1:-1].encode())


def _export_jsonl(job: ExportJob) -> Exported:
    cases = job.workers.track("export", job.cases) if isinstance(job.out, Path) else job.cases
    return job.write_stream(
        _jsonl_chunks(job.renderer, cases), sum(map(job.renderer.export_bytes, job.cases))
    )


def _jsonl_chunks(renderer: Renderer, cases: Iterable[CaseRecord]) -> Iterator[bytes]:
    escaped = json_escaper()
    for case in cases:
        (prompt,) = renderer.parts(case)
        yield json.dumps(case_json(renderer, case) | {"prompt": ""}).removesuffix('"}').encode()
        yield from map(escaped, prompt.chunks)
        yield b'"}\n'


def _export_csv(job: ExportJob) -> Exported:
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(
        ["id", "length", "load" if job.cases[0].ledger else "depth", "question", "output", "status"]
    )
    for case in job.cases:
        depth = "" if case.depth is None else f"{case.depth:g}"
        writer.writerow([case.id, case.length, case.load or depth, _as_text(case.question), "", ""])
    text = sheet.getvalue()
    data = text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read UTF-8
    return job.write_stream([data], len(data))


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


JSONL = ExportFormat(_export_jsonl, writes_folder=False, only_for=("text",))
CSV = ExportFormat(_export_csv, writes_folder=False, asks_for_replies=True)
