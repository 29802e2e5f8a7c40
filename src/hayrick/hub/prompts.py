"""Ready prompts, for readers who have `datasets` and no Hayrick."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from hayrick.builder import describe
from hayrick.builder.card import PROMPTS, load_stem, prompt_stem
from hayrick.case import CaseRecord
from hayrick.media import renderer_of
from hayrick.media.rendering import Renderer
from hayrick.store.answers import AnswerLine
from hayrick.store.manifest import FileRecord, file_record
from hayrick.store.reader import StoredSet
from hayrick.store.rows import case_row
from hayrick.store.tables import CASES, LOAD, shard_name, write_table

_CASES = pa.schema([*(field for field in CASES if field.name != "pieces"), ("prompt", pa.large_string())])
_ENDINGS = pa.list_(pa.struct({"id": pa.string(), "task": pa.string(), "ending": pa.string()}))
_CONTEXTS = pa.schema(
    {"context": pa.string(), "scene": pa.int64(), "length": pa.int64()}
    | {"prefix": pa.large_string(), "cases": _ENDINGS}
)
_SHARD_TOKENS = 50_000_000
_GROUP_TOKENS = 2_000_000


def write_prompts(stored: StoredSet, folder: Path) -> dict[str, FileRecord]:
    """A row for each case, or in a set of scenes for each context, up to the recipe's `ready_prompts`."""
    ready = _ready_lines(stored)
    has_scenes = "scenes" in stored.manifest
    shard_of = _context_shards(ready) if has_scenes else _case_shards(ready)
    longest = {shard_of[line["id"]]: line["length"] for line in ready}  # they come shortest first
    schema, rows = (_CONTEXTS, _context_rows) if has_scenes else (_CASES, _case_rows)
    if describe.loads(stored.manifest):
        schema = schema.append(LOAD)
    for name, cases in groupby(stored.cases(shard_of), key=lambda case: shard_of[case.id]):
        group_rows = max(1, _GROUP_TOKENS // longest[name])
        write_table(folder / name, schema, rows(renderer_of(stored), cases), group_rows)
    return {name: file_record(folder / name) for name in sorted(longest)}


def _ready_lines(stored: StoredSet) -> list[AnswerLine]:
    """A load is ready as a whole, or not at all."""
    longest = dict(zip(describe.loads(stored.manifest), describe.lengths(stored.manifest), strict=False))
    limit = stored.manifest["recipe"]["ready_prompts"]
    return [line for line in stored.answers if longest.get(line.get("load", 0), line["length"]) <= limit]


def _case_shards(lines: Iterable[AnswerLine]) -> dict[str, str]:
    shard_of, tokens = {}, 0
    for line in lines:
        shard_of[line["id"]] = shard_name(PROMPTS, tokens // _SHARD_TOKENS)
        tokens += line["length"]
    return shard_of


def _context_shards(lines: Iterable[AnswerLine]) -> dict[str, str]:
    """Each length or load has files of its own, so that a tier's config can list them."""
    shard_of: dict[str, str] = {}
    for stem, of_stem in groupby(lines, key=_stem):
        tokens = 0
        for _, group in groupby(of_stem, key=lambda line: line["context"]):
            of_context = list(group)
            shard_of |= {
                line["id"]: f"{stem}part-{tokens // _SHARD_TOKENS:05}.parquet" for line in of_context
            }
            tokens += of_context[0]["length"]
    return shard_of


def _stem(line: AnswerLine) -> str:
    return load_stem(line["load"]) if "load" in line else prompt_stem(line["length"])


def _case_rows(renderer: Renderer, cases: Iterable[CaseRecord]) -> Iterator[dict[str, Any]]:
    return (case_row(case) | {"prompt": renderer.cell(case)} for case in cases)


def _context_rows(renderer: Renderer, cases: Iterable[CaseRecord]) -> Iterator[dict[str, Any]]:
    for _, group in groupby(cases, key=lambda case: case.context_id):
        first, *others = group
        assert first.in_scene
        context = first.in_scene.context
        shared = len(context.pieces)
        yield {
            "context": context.id,
            "scene": context.scene,
            "length": context.length,
            "load": first.load,
            "prefix": renderer.cell(replace(first, pieces=context.pieces)),
            "cases": [
                {
                    "id": case.id,
                    "task": case.task,
                    "ending": renderer.cell(replace(case, pieces=case.pieces[shared:])),
                }
                for case in (first, *others)
            ],
        }
