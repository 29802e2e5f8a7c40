"""The `kvpress` format: the `test` split of a data set, with each prompt divided into context and question.

kvpress compresses a context once, and then asks all the rows that have it. It gives them one `answer_prefix`, and
closes the user's turn after the question, so a case's own `reply_start` fits in neither. Every case is asked plainly.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hayrick._util.files import fresh_name
from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.cache_breakpoints import split_text
from hayrick.export.exporter import Exported, ExportFormat, ExportJob, grouped
from hayrick.media.rendering import Renderer
from hayrick.media.text.render import prompt
from hayrick.store.reader import StoredSet
from hayrick.store.tables import arrow_column

SENTENCE_TOKENS = 64
REASONING_TOKENS = 4096  # kvpress does not say that a reply was cut off, so few should be
_GROUP_BYTES, _GROUP_ROWS = 64_000_000, 1000

SCHEMA = pa.schema(
    {
        "context": pa.large_string(),
        "question": pa.string(),
        "answer_prefix": pa.string(),
        "answer": pa.list_(pa.string()),
        "max_new_tokens": pa.int64(),
        "id": pa.string(),
        "task": pa.string(),
        "length": pa.int64(),
        "hayrick_set": pa.string(),
    }
)


def _export(job: ExportJob) -> Exported:
    if alone := next((case for case in job.cases if not case.in_scene), None):
        raise HayrickError(
            f"kvpress is for questions that share a context, as in gate, capacity and core, and the task "
            f"{alone.task} has none: choose another set or --task, or use --format jsonl"
        )
    return job.write_shards(_write_shard, "-test.parquet")  # `load_dataset` takes the split from the name


def _write_shard(renderer: Renderer, cases: Sequence[CaseRecord], scratch: Path) -> Path:
    stored, path = renderer.stored, fresh_name(scratch)
    wants_one_sentence = all("reply_start" in line for line in stored.answers)
    reply_tokens = SENTENCE_TOKENS if wants_one_sentence else REASONING_TOKENS
    # With room in the dictionary, a context is stored once for all its rows.
    with pq.ParquetWriter(path, SCHEMA, dictionary_pagesize_limit=_GROUP_BYTES) as writer:
        for group in grouped(cases, renderer.estimated_bytes, _GROUP_BYTES, _GROUP_ROWS):
            rows = [_row(stored, case, reply_tokens) for case in group]
            columns = [arrow_column([row[field.name] for row in rows], field.type) for field in SCHEMA]
            writer.write_table(pa.Table.from_arrays(columns, schema=SCHEMA))
    return path


def _row(stored: StoredSet, case: CaseRecord, reply_tokens: int) -> dict[str, Any]:
    shared, own = split_text(stored, case)
    return {
        "context": prompt(stored, shared),
        "question": prompt(stored, own),
        "answer_prefix": "",
        "answer": case.answers,
        "max_new_tokens": reply_tokens,
        "id": case.id,
        "task": case.task,
        "length": case.length,
        "hayrick_set": stored.manifest["name"],
    }


KVPRESS = ExportFormat(_export, asks_for_replies=True, only_for=("text",))
