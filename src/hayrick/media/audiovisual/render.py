"""Rendering frames with their sound, by video's renderer and audio's."""

import shutil
import zipfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from hayrick._util.files import scratch_folder
from hayrick.case import CaseRecord, Needle
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.render import AudioRenderer, Samples, write_audio
from hayrick.media.audiovisual.tracks import (
    StoredFrames,
    StoredSound,
    as_audio,
    as_video,
    in_frames,
    is_shown,
)
from hayrick.media.rendering import Part, Renderer, RequestLimits
from hayrick.media.video.render import VideoRenderer, zip_entry


class _SoundRenderer(AudioRenderer):
    def estimated_bytes(self, case: CaseRecord) -> int:
        """At the usual rate of speech, since the size of the shards is mostly that of their frames."""
        return round(case.length * self.ledger_bytes_per_length(case))


class AudiovisualRenderer(Renderer):
    file_name = VideoRenderer.file_name
    column = pa.field("frames_and_audio", pa.struct([VideoRenderer.column, AudioRenderer.column]))

    @cached_property
    def _video(self) -> VideoRenderer:
        return VideoRenderer(StoredFrames(self.stored))

    @cached_property
    def _audio(self) -> AudioRenderer:
        return _SoundRenderer(StoredSound(self.stored))

    def content(self, case: CaseRecord, audio_format: str, spool: Path | None) -> Iterator[Part]:
        """Every frame after its time, and then the whole sound."""
        yield from self._video.content(as_video(case), audio_format, spool)
        yield from self._audio.content(as_audio(case), audio_format, spool)

    def timed_frames(self, case: CaseRecord) -> Iterator[tuple[str, bytes]]:
        return self._video.timed_frames(as_video(case))

    def samples(self, case: CaseRecord) -> Iterator[Samples]:
        return self._audio.samples(as_audio(case))

    def unsendable(self, case: CaseRecord) -> str | None:
        return self._audio.unsendable(case)

    def refusal(self, case: CaseRecord, limits: RequestLimits) -> str | None:
        return (
            self._video.refusal(as_video(case), limits)
            or self._audio.refusal(as_audio(case), limits)
            or super().refusal(case, limits)
        )

    def fields(self, case: CaseRecord) -> dict[str, Any]:
        return self._video.fields(case)

    def write_file(self, case: CaseRecord, path: Path) -> None:
        with scratch_folder(path.parent) as scratch:
            # Wave64 costs nothing to encode, and unlike WAV it holds any length.
            write_audio(sound := scratch / "sound.w64", self.samples(case), "W64")
            self._video.write_file(as_video(case), path, sound)

    def write_files(self, case: CaseRecord, folder: Path) -> None:
        self._video.write_files(as_video(case), folder)
        self._audio.write_files(as_audio(case), folder)

    def write_member(self, case: CaseRecord, path: Path) -> str:
        extension = self._video.write_member(as_video(case), path)
        with zipfile.ZipFile(path, "a") as archive, scratch_folder(path.parent) as scratch:
            self._audio.write_file(as_audio(case), sound := scratch / AudioRenderer.file_name)
            with (
                sound.open("rb") as file,
                archive.open(zip_entry(sound.name), "w", force_zip64=True) as member,
            ):
                shutil.copyfileobj(file, member)
        return extension

    def cell(self, case: CaseRecord) -> dict[str, Any]:
        return {
            VideoRenderer.column.name: self._video.cell(as_video(case)),
            AudioRenderer.column.name: self._audio.cell(as_audio(case)),
        }

    def estimated_bytes(self, case: CaseRecord) -> int:
        return self._video.estimated_bytes(case) + self._audio.estimated_bytes(case)

    def content_bytes(self, case: CaseRecord, audio_format: str | None = "wav") -> int:
        return self._video.content_bytes(case) + self._audio.content_bytes(case, audio_format)

    def request_bytes(self, case: CaseRecord, audio_format: str | None) -> int:
        return self._video.request_bytes(case, audio_format) + self._audio.request_bytes(case, audio_format)

    def export_bytes(self, case: CaseRecord) -> int:
        return self._video.export_bytes(case) + self._audio.estimated_bytes(case)

    def file_count(self, case: CaseRecord) -> int:
        return self._video.file_count(case) + self._audio.file_count(case)

    def spool_bytes(self, case: CaseRecord) -> int:
        """ffmpeg reads both from files."""
        return self.content_bytes(case, "wav")

    def sample(self, case: CaseRecord, needle: Needle) -> Part:
        if case.ledger or any(map(is_shown, case.pieces)):
            return self._video.sample(as_video(case), in_frames(needle))
        return self._audio.sample(as_audio(case), needle)

    def describe_span(self, size: int) -> str:
        return f"{size // SAMPLE_RATE:,} s of film"

    def describe_position(self, position: int) -> str:
        return self._video.describe_position(position // SAMPLE_RATE)
