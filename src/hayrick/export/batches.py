"""The batch formats: a request a line, in files that the service accepts."""

import json
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from hayrick._util.files import fresh_name, scratch_folder
from hayrick.case import CaseRecord
from hayrick.errors import HayrickError
from hayrick.export import destination
from hayrick.export.cache_breakpoints import marked_parts
from hayrick.export.exporter import Exported, ExportFormat, ExportJob, grouped
from hayrick.export.lines import json_escaper
from hayrick.export.request_json import GAP, request_chunks
from hayrick.export.services import ANTHROPIC, GEMINI, OPENAI, Generation, Service
from hayrick.export.shared_content import shared_bytes, shared_parts
from hayrick.media import medium_of
from hayrick.media.rendering import Renderer

Refusals = dict[str, str]
"""The ids of the cases that a service cannot take, each with the reason."""

log = logging.getLogger(__name__)


def batch_format(service: Service) -> ExportFormat:
    return ExportFormat(partial(_export, service), asks_for_replies=True, limits=service.limits)


def _export(service: Service, job: ExportJob) -> Exported:
    if job.generation is None or not job.generation.model:
        raise HayrickError(f"{job.format} needs --model, as the service names it")
    batch = Batch(job.renderer, service, _accepted(service, job.generation))
    for_all = medium_of(job.renderer.stored.manifest).service_refusal(service.limits)
    refusals = {
        case.id: why for case in job.cases if (why := for_all or job.renderer.refusal(case, service.limits))
    }
    cases = [case for case in job.cases if case.id not in refusals]
    sizes = [min(batch.estimated_bytes(case), service.limits.bytes) for case in cases]
    shared = shared_bytes(job.renderer, cases, batch.estimated_bytes)
    out = job.open_folder(sum(sizes), max(sizes, default=0) + shared)
    groups = grouped(cases, batch.estimated_bytes, service.file_bytes, service.file_requests or len(cases))
    stem = f"{job.stem}-{service.limits.service.lower()}"
    with scratch_folder(out) as scratch:
        finished = []
        for paths, late in job.workers.run("export", [partial(batch.write, g, scratch) for g in groups]):
            finished += paths
            refusals |= late
        paths = destination.replace_shards(finished, out, f"{stem}-requests", ".jsonl")
    too_long = out / f"{stem}-too-long.jsonl"
    if not refusals:
        too_long.unlink(missing_ok=True)
        return Exported(len(job.cases), paths)
    refusals = {case.id: refusals[case.id] for case in job.cases if case.id in refusals}
    destination.write_whole(too_long, _too_long_lines(refusals))
    return Exported(len(job.cases) - len(refusals), paths, refusals, too_long)


def _accepted(service: Service, generation: Generation) -> Generation:
    """The settings without those for which the service would reject every request."""
    given = {"temperature": generation.temperature, **generation.extra_body}
    for name in service.rejected_settings:
        if given.get(name) is not None:
            log.warning(f"warning: {service.limits.service} rejects {name}, so the requests leave it out")
    extra = {
        key: value for key, value in generation.extra_body.items() if key not in service.rejected_settings
    }
    temperature = None if "temperature" in service.rejected_settings else generation.temperature
    return replace(generation, temperature=temperature, extra_body=extra)


@dataclass(frozen=True)
class Batch:
    renderer: Renderer
    service: Service
    generation: Generation

    def estimated_bytes(self, case: CaseRecord) -> int:
        caching = self.service.caching(self.generation.model, case)
        line = self.service.line(case.id, self.generation, [case.before, case.after])
        envelope = len(json.dumps([line, caching]))
        return envelope + self.renderer.request_bytes(case, self.service.limits.audio_format)

    def write(self, cases: Sequence[CaseRecord], scratch: Path) -> tuple[list[Path], Refusals]:
        """Files of these requests, held to the limits by the bytes really written."""
        paths, refusals, escaped = [fresh_name(scratch)], {}, json_escaper()
        with scratch_folder(scratch) as own:
            for case in cases:
                with paths[-1].open("a+b") as file:
                    start = file.tell()
                    chunks = self._chunks(case, escaped, own / "sound", scratch)
                    if not self._write_within_limit(file, chunks):
                        refusals[case.id] = self.service.limits.too_large
                        file.truncate(start)
                    elif file.tell() > self.service.file_bytes:
                        paths.append(_cut_off(file, start, fresh_name(scratch)))
        return [path for path in paths if path.stat().st_size], refusals

    def _write_within_limit(self, file: BinaryIO, chunks: Iterable[bytes]) -> bool:
        written = 0
        for chunk in chunks:
            written += file.write(chunk)
            if written > self.service.limits.bytes:
                return False
        return True

    def _chunks(
        self, case: CaseRecord, escaped: Callable[[bytes], bytes], spool: Path, scratch: Path
    ) -> Iterator[bytes]:
        caching = self.service.caching(self.generation.model, case)
        request = self.service.line(case.id, self.generation.with_defaults(caching.settings), [GAP])
        audio_format = self.service.limits.audio_format or ""
        parts_of = partial(
            shared_parts, self.renderer, audio_format=audio_format, spool=spool, scratch=scratch
        )
        parts = marked_parts(self.renderer.stored, case, caching.breakpoint, parts_of)
        yield from request_chunks(request, self.service.block, parts, escaped)
        yield b"\n"


def _too_long_lines(refusals: Refusals) -> Iterator[bytes]:
    for case_id, reason in refusals.items():
        yield json.dumps({"id": case_id, "status": "too_long", "reason": reason}).encode() + b"\n"


def _cut_off(file: BinaryIO, start: int, path: Path) -> Path:
    """Move all from `start` on into a new file."""
    file.seek(start)
    with path.open("wb") as following:
        shutil.copyfileobj(file, following)
    file.truncate(start)
    return path


OPENAI_BATCH = batch_format(OPENAI)
ANTHROPIC_BATCH = batch_format(ANTHROPIC)
GEMINI_BATCH = batch_format(GEMINI)
