"""A case, as a program sees it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hayrick._util.extras import require_extras
from hayrick.case import CaseRecord, Needle
from hayrick.errors import HayrickError
from hayrick.media import medium_of, renderer_of
from hayrick.media.text.render import prompt
from hayrick.store.reader import StoredSet

_ACCESSORS = {
    "text": "prompt()",
    "video": "frames()",
    "audio": "samples()",
    "audiovisual": "frames() and samples(),",
}


class Case:
    """One question to put to a model. Nothing is rendered until a method asks for it."""

    def __init__(self, stored: StoredSet, record: CaseRecord) -> None:
        self._stored, self._record = stored, record
        self.id: str = record.id
        self.task: str = record.task
        self.modality: str = stored.manifest["modality"]
        self.length: int = record.length
        self.load: int | None = record.load
        self.depth: float | None = record.depth
        self.question: str = record.question
        self.answers: list[str] = list(record.answers)
        self.reply_start: str | None = record.reply_start
        self.before: str = record.before
        self.after: str = record.after
        in_scene = record.in_scene
        self.scene: int | None = in_scene.context.scene if in_scene else None
        self.context: str | None = record.context_id
        self.candidates: list[str] = list(in_scene.candidates) if in_scene else []
        self.aliases: list[str] = list(in_scene.aliases or ()) if in_scene else []

    @cached_property
    def needles(self) -> list[Needle]:
        """All of them. A scene may have thousands, so they are listed only when asked for."""
        return self._record.all_needles()

    def __repr__(self) -> str:
        return f"<Case {self.id}>"

    def messages(self, *, plain: bool = True) -> list[dict[str, Any]]:
        """One user message, all in memory. Frames and sound are OpenAI-style parts.

        A text case's content is one string, which is all that many chat templates can render. With `plain=False`
        it is parts too.
        """
        if plain and medium_of(self._stored.manifest).has_plain_prompt:
            return [{"role": "user", "content": self.prompt()}]
        return [{"role": "user", "content": renderer_of(self._stored).openai_parts(self._record)}]

    def prompt(self) -> str:
        """The plain user message of a text case."""
        self._require("text", self.modality == "text")
        return prompt(self._stored, self._record)

    def frames(self) -> Iterator[tuple[str, bytes]]:
        """Each frame of a video or audiovisual case, as its timestamp and its JPEG."""
        self._require("video", medium_of(self._stored.manifest).has_frames)
        return renderer_of(self._stored).timed_frames(self._record)

    def samples(self) -> Iterator[NDArray[np.int16]]:
        """The 16 kHz mono sound of an audio or audiovisual case, in chunks."""
        self._require("audio", medium_of(self._stored.manifest).has_sound)
        return (chunk.copy() for chunk in renderer_of(self._stored).samples(self._record))

    def as_file(self) -> AbstractContextManager[Path]:
        """A temporary .txt, .mp4 or .flac file, for a model with its own loader. Use it in a `with` block.

        A loader that samples fewer frames, or cuts audio at 30 seconds, drops the needle. An audiovisual case's
        .mp4 has its sound.
        """
        from hayrick.export.files import temporary_file

        return temporary_file(renderer_of(self._stored), self._record)

    def _require(self, modality: str, has_it: bool) -> None:
        if not has_it:
            method = _ACCESSORS.get(self.modality, "as_file()")
            raise HayrickError(f"{self.id} is {self.modality}, not {modality}: use {method} or messages()")
        require_extras(*medium_of(self._stored.manifest).extras)
