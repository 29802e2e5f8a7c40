"""What was unusual about a source's recordings, and what a build says and records of it."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from hayrick.errors import HayrickError
from hayrick.media.audio import SAMPLE_RATE

log = logging.getLogger(__name__)

Kind = Literal["later track", "parts", "empty", "silent", "cancelled"]

IN_DIGEST: Mapping[Kind, str] = {"later track": "later_default_tracks", "parts": "files_read_in_parts"}
OUTSIDE_DIGEST: Mapping[Kind, str] = {
    "empty": "empty_rows_skipped",
    "silent": "silent_recordings",
    "cancelled": "recordings_cancelled_in_mono",
}
CAUSES: Mapping[Kind, str] = {
    "cancelled": "is silent in mono, since its channels are in antiphase and cancel out: keep one channel, "
    "as with `ffmpeg -i IN -af 'pan=mono|c0=c0' OUT.flac`",
    "silent": "is silent, or nearly so: remove it, or if another of its tracks has the sound, extract that",
}

_MOST_NAMED = 5


class Note(NamedTuple):
    recording: Path | str
    """A file, or the words by which the user knows a row of a table."""
    kind: Kind
    samples: int = 0
    """How many of its samples are silent."""


def counts(notes: Sequence[Note], keys: Mapping[Kind, str]) -> dict[str, int]:
    """For the manifest: how many recordings there are of each kind that occurs."""
    return {key: len(names) for kind, key in keys.items() if (names := _names(notes, kind))}


def refuse_or_warn(notes: Sequence[Note], total_samples: int) -> None:
    """A needle is too easy to find in silence, so a haystack that is mostly that is refused."""
    faults = [_in_words(names, cause) for kind, cause in CAUSES.items() if (names := _names(notes, kind))]
    silent_samples = sum(note.samples for note in notes)
    share = f"{silent_samples / SAMPLE_RATE:,.1f} s of the haystack's {total_samples / SAMPLE_RATE:,.1f} s"
    if 2 * silent_samples > total_samples:
        raise HayrickError(". ".join([f"{share} would be silent", *faults]))
    if faults:
        log.warning("%s", ". ".join([f"{share} are silent", *faults]))
    if empty := _names(notes, "empty"):
        rows = "1 row that has" if len(empty) == 1 else f"{len(empty):,} rows that have"
        log.warning("skipped %s a header and no samples: %s", rows, _listed(empty))


def _names(notes: Sequence[Note], kind: Kind) -> list[str]:
    return list(dict.fromkeys(str(note.recording) for note in notes if note.kind == kind))


def _in_words(names: Sequence[str], cause: str) -> str:
    subject = names[0] if len(names) == 1 else f"Each of {_listed(names)}"
    return f"{subject} {cause}"


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
