"""Rendering frames with their sound, by video's renderer and audio's."""

import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from hayrick._util.files import scratch_folder
from hayrick.case import CaseRecord, Needle
from hayrick.media.audio import SAMPLE_RATE
from hayrick.media.audio.render import AudioRenderer, samples, write_audio
from hayrick.media.rendering import Part, Renderer, RequestLimits
from hayrick.media.video.render import VideoRenderer, zip_entry


class AudiovisualRenderer(Renderer):
    file_name = VideoRenderer.file_name
    column = pa.field("frames_and_audio", pa.struct([VideoRenderer.column, AudioRenderer.column]))

    @cached_property
    def _video(self) -> VideoRenderer:
        return VideoRenderer(self.stored)

    @cached_property
    def _audio(self) -> AudioRenderer:
        return AudioRenderer(self.stored)

    def content(self, case: CaseRecord, audio_format: str, spool: Path | None) -> Iterator[Part]:
        """Every frame after its time, and then the whole sound."""
        yield from self._video.content(case, audio_format, spool)
        yield from self._audio.content(case, audio_format, spool)

    def unsendable(self, case: CaseRecord) -> str | None:
        return self._audio.unsendable(case)

    def refusal(self, case: CaseRecord, limits: RequestLimits) -> str | None:
        return (
            self._video.refusal(case, limits)
            or self._audio.refusal(case, limits)
            or super().refusal(case, limits)
        )

    def fields(self, case: CaseRecord) -> dict[str, Any]:
        return self._video.fields(case)

    def write_file(self, case: CaseRecord, path: Path) -> None:
        with scratch_folder(path.parent) as scratch:
            # Wave64 costs nothing to encode, and unlike WAV it holds any length.
            write_audio(sound := scratch / "sound.w64", samples(self.stored, case), "W64")
            self._video.write_file(case, path, sound)

    def write_files(self, case: CaseRecord, folder: Path) -> None:
        self._video.write_files(case, folder)
        self._audio.write_files(case, folder)

    def write_member(self, case: CaseRecord, path: Path) -> str:
        extension = self._video.write_member(case, path)
        with zipfile.ZipFile(path, "a") as archive, scratch_folder(path.parent) as scratch:
            self._audio.write_file(case, sound := scratch / AudioRenderer.file_name)
            with (
                sound.open("rb") as file,
                archive.open(zip_entry(sound.name), "w", force_zip64=True) as member,
            ):
                shutil.copyfileobj(file, member)
        return extension

    def cell(self, case: CaseRecord) -> dict[str, Any]:
        return {each.column.name: each.cell(case) for each in (self._video, self._audio)}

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
        return self._video.sample(case, replace(needle, position=needle.position // SAMPLE_RATE))

    def describe_position(self, position: int) -> str:
        return self._video.describe_position(position // SAMPLE_RATE)
