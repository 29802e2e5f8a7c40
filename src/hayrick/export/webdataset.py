"""The `webdataset` format: two members a case, since every sample needs the same fields."""

import json
import tarfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from hayrick._util.files import fresh_name, scratch_folder
from hayrick.case import CaseRecord
from hayrick.export.exporter import ExportFormat, case_json
from hayrick.export.shared_content import content_key, written_once
from hayrick.media.rendering import Renderer

# `TarWriter.write` takes a member only whole in memory, and 107 hours of FLAC is over 7 GB.
MAX_MEMBER_IN_MEMORY = 128_000_000


def _write_shard(renderer: Renderer, cases: Sequence[CaseRecord], scratch: Path) -> Path:
    from webdataset import TarWriter

    path = fresh_name(scratch)
    with (
        scratch_folder(scratch) as own,
        path.open("wb") as file,
        TarWriter(file, encoder=False, mtime=0, format="PAX_FORMAT") as writer,  # PAX holds over 8 GB
    ):
        for case in cases:
            sample = {"__key__": case.id, "json": json.dumps(case_json(renderer, case)).encode()}
            if key := content_key(renderer, case):
                spool, extension = written_once(scratch, key, partial(renderer.write_member, case))
            else:
                spool = own / "content"
                extension = renderer.write_member(case, spool)
            if spool.stat().st_size <= MAX_MEMBER_IN_MEMORY:
                writer.write(sample | {extension: spool.read_bytes()})
            else:
                writer.write(sample)
                _stream_member(writer.tarstream, f"{case.id}.{extension}", spool)
    return path


def _stream_member(archive: tarfile.TarFile, name: str, content: Path) -> None:
    member = tarfile.TarInfo(name)
    member.size = content.stat().st_size
    with content.open("rb") as file:
        archive.addfile(member, file)


WEBDATASET = ExportFormat(lambda job: job.write_shards(_write_shard, ".tar"), extras=("webdataset",))
