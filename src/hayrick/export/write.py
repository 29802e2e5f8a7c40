"""The way in to every export: checking that the format suits the set and the destination, and then writing."""

from pathlib import Path
from typing import BinaryIO

from hayrick._util.workers import Workers
from hayrick.errors import HayrickError
from hayrick.export import FORMATS, destination
from hayrick.export.exporter import Exported, ExportJob
from hayrick.export.services import Generation
from hayrick.media import renderer_of
from hayrick.selection import Selection
from hayrick.store.reader import StoredSet


def export(
    folder: Path,
    selection: Selection,
    format_name: str,
    out: Path | BinaryIO,
    generation: Generation | None = None,
    workers: Workers | None = None,
) -> Exported:
    """`out` may be an open stream for a format that writes one file. Sizes and warnings are logged."""
    stored = StoredSet(folder)
    cases = list(selection.cases(stored))
    chosen, modality = FORMATS[format_name], stored.manifest["modality"]
    if misfit := chosen.misfit(format_name, modality):
        raise HayrickError(f"{misfit}: export {modality} with --format files")
    if generation and not chosen.limits:
        others = ", ".join(name for name, other in FORMATS.items() if other.limits)
        raise HayrickError(f"{format_name} holds no model settings: they are for {others}")
    if chosen.asks_for_replies and any(case.rule == "nll" for case in cases):
        raise HayrickError(
            f"{format_name} asks for replies, and an NLL document has none: use `hayrick nll` or --format "
            "jsonl, or choose another --task"
        )
    if isinstance(out, Path):
        out = destination.checked_destination(out, folder, format_name, folder=chosen.writes_folder)
    job = ExportJob(renderer_of(stored), cases, format_name, out, generation, workers or Workers())
    return chosen.write(job)
