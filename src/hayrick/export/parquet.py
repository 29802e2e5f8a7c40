"""The `parquet` format: one row a ready case."""

import json
import marshal
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.json as pa_json
import pyarrow.parquet as pq

from hayrick._util.files import fresh_name
from hayrick._util.strings import format_bytes
from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export.exporter import Exported, ExportFormat, ExportJob, case_json, grouped
from hayrick.export.shared_content import content_key, written_once
from hayrick.media.rendering import Renderer
from hayrick.store.rows import case_row
from hayrick.store.tables import ALIASES, CASES, LOAD, REPLY_START, SCENE_FIELDS, arrow_column

MAX_CASE_BYTES = 64_000_000  # the writer holds several copies of a cell
_GROUP_BYTES, _GROUP_ROWS = 8_000_000, 100

SCHEMA = pa.schema(
    {field.name: field.type for field in CASES if field.name != "pieces"}
    | dict.fromkeys(["set", "version", "digest", "unit", "prompt_start", "prompt_end", "bank"], pa.string())
    | {"set_cases": pa.int64(), "bytes": pa.int64(), "substituted": pa.bool_(), "prompt": pa.large_string()}
    | {"before": pa.string(), "after": pa.string(), "timestamps": pa.list_(pa.string())}
    | {"frames": pa.list_(pa.binary()), "audio": pa.binary()}
)


def _export(job: ExportJob) -> Exported:
    for case in job.cases:
        if job.renderer.exceeds(case, MAX_CASE_BYTES):
            raise HayrickError(
                f"{case.id} is over the {format_bytes(MAX_CASE_BYTES)} that a Parquet row may hold: "
                f"use --format files, or a --max-length under {case.length}"
            )
    return job.write_shards(_write_shard, ".parquet")


def _write_shard(renderer: Renderer, cases: Sequence[CaseRecord], scratch: Path) -> Path:
    path = fresh_name(scratch)
    schema = SCHEMA if renderer.column.name in SCHEMA.names else SCHEMA.append(renderer.column)
    if "scenes" in renderer.stored.manifest:
        schema = pa.schema([*schema, *SCENE_FIELDS])
    if cases[0].ledger:
        per_load = pa.struct(dict.fromkeys(renderer.stored.manifest["scenes"]["cases_per_load"], pa.int64()))
        schema = pa.schema([*schema, LOAD, ("loads", pa.list_(pa.int64())), ("cases_per_load", per_load)])
    if "aliases" in case_row(cases[0]):
        schema = schema.append(ALIASES)
    if any("reply_start" in line for line in renderer.stored.answers):
        schema = schema.append(REPLY_START)
    options = {"use_dictionary": False, "write_statistics": ["length", "depth"], "write_page_index": True}
    with pq.ParquetWriter(path, schema, compression="none", **options) as writer:
        for group in grouped(cases, renderer.estimated_bytes, _GROUP_BYTES, _GROUP_ROWS):
            writer.write_table(_table(renderer, group, schema, scratch))
    return path


def _table(renderer: Renderer, cases: Sequence[CaseRecord], schema: pa.Schema, scratch: Path) -> pa.Table:
    # Through JSON, since `from_pylist` imports pandas, which costs 0.3 CPU-s.
    lines = "\n".join(json.dumps(case_json(renderer, case)) for case in cases).encode()
    reading = pa_json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
    parsing = pa_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    table = pa_json.read_json(pa.BufferReader(lines), reading, parsing)
    content = arrow_column([_cell(renderer, case, scratch) for case in cases], renderer.column.type)
    return table.set_column(schema.get_field_index(renderer.column.name), renderer.column, content)


def _cell(renderer: Renderer, case: CaseRecord, scratch: Path) -> object:
    if not (key := content_key(renderer, case)):
        return renderer.cell(case)
    path, _ = written_once(scratch, key, lambda path: path.write_bytes(marshal.dumps(renderer.cell(case))))
    return marshal.loads(path.read_bytes())


PARQUET = ExportFormat(_export)
