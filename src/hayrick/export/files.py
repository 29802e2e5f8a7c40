"""The `files` and `mp4` formats, which give each case a folder, and one case as a temporary file."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from hayrick._util.files import scratch_folder, write_chunks
from hayrick._util.spool import RecentSpools
from hayrick.case import CaseRecord
from hayrick.export.destination import move_into_place, require_room
from hayrick.export.exporter import Exported, ExportFormat, ExportJob, case_json
from hayrick.export.shared_content import content_key, sharing_content
from hayrick.media.rendering import Renderer

_WASTED_BYTES_PER_FILE = 2048  # half a block of the disk
_BLOCK_BYTES = 1 << 20
_recent_files = RecentSpools()

ContentWriter = Callable[[CaseRecord, Path], None]


@contextmanager
def temporary_file(renderer: Renderer, case: CaseRecord) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hayrick-") as folder:
        # Not named after the case: some loaders show the model the name, and an id tells the depth.
        path = Path(folder).absolute() / renderer.file_name
        require_room(path, renderer.estimated_bytes(case) + renderer.spool_bytes(case))
        _write_or_copy(renderer, case, path)
        yield path


def _write_or_copy(renderer: Renderer, case: CaseRecord, path: Path) -> None:
    def render() -> Iterator[bytes]:
        renderer.write_file(case, path)
        with path.open("rb") as file:
            yield from iter(partial(file.read, _BLOCK_BYTES), b"")

    if not (key := content_key(renderer, case)):
        renderer.write_file(case, path)
        return
    kept = _recent_files.get(key, render)
    if not path.exists():  # an earlier case rendered it
        write_chunks(path, kept)


def _export_files(job: ExportJob) -> Exported:
    runs = sharing_content(job.renderer, job.cases)
    files = sum(len(run) + job.renderer.file_count(run[0]) for run in runs)
    return _write_folders(job, job.renderer.write_files, _WASTED_BYTES_PER_FILE * files)


def _export_mp4(job: ExportJob) -> Exported:
    working_room = max(map(job.renderer.spool_bytes, job.cases))
    return _write_folders(job, partial(_write_one_file, job.renderer), working_room)


def _write_one_file(renderer: Renderer, case: CaseRecord, folder: Path) -> None:
    renderer.write_file(case, folder / renderer.file_name)


def _write_folders(job: ExportJob, write_content: ContentWriter, working_room: int) -> Exported:
    runs = list(sharing_content(job.renderer, job.cases))
    out = job.open_folder(sum(job.renderer.export_bytes(run[0]) for run in runs), working_room)
    job.workers.run("export", [partial(_write_run, job.renderer, run, out, write_content) for run in runs])
    return Exported(len(job.cases), [out / case.id for case in job.cases])


def _write_run(renderer: Renderer, cases: Sequence[CaseRecord], out: Path, write: ContentWriter) -> None:
    """The cases have the same content, so all but one get links to its files."""
    with scratch_folder(out) as content:
        write(cases[0], content)
        for case in cases[:-1]:
            with scratch_folder(out) as folder:
                shutil.copytree(content, folder, copy_function=_link_or_copy, dirs_exist_ok=True)
                _finish_folder(renderer, case, folder, out)
        _finish_folder(renderer, cases[-1], content, out)


def _link_or_copy(original: str, duplicate: str) -> None:
    try:
        os.link(original, duplicate)
    except OSError:  # some disks have no hard links
        shutil.copyfile(original, duplicate)


def _finish_folder(renderer: Renderer, case: CaseRecord, folder: Path, out: Path) -> None:
    (folder / "case.json").write_text(json.dumps(case_json(renderer, case), indent=1) + "\n", newline="\n")
    move_into_place(folder, out / case.id)


FILES = ExportFormat(_export_files)
MP4 = ExportFormat(_export_mp4, only_for=("video", "audiovisual"))
