"""The sets that a command names, and how their outputs and predictions are kept apart."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hayrick.errors import HayrickError
from hayrick.sets.members import Member

if TYPE_CHECKING:
    from hayrick.hub.download import PublishedSets

WrittenPath = str | os.PathLike[str]
"""A path as its user wrote it, since `Path` drops a final slash."""

_FILE_SUFFIXES = (".jsonl", ".csv", ".tsv", ".json")


@dataclass(frozen=True)
class NamedSets:
    """One set is a list of one, and differs only in the form of its paths and output."""

    members: list[Member]
    is_several: bool
    """Then predictions and exports go in a folder, however few sets a selection leaves."""
    version: str | None = None
    description: str | None = None
    published: "PublishedSets | None" = None

    def of_medium(self, modality: str | None) -> "NamedSets":
        members = [member for member in self.members if modality in (None, member.modality)]
        if not members:
            present = ", ".join(dict.fromkeys(member.modality for member in self.members))
            raise HayrickError(f"--modality {modality} leaves no set: there is only {present}")
        return replace(self, members=members)

    def label(self, member: Member) -> str:
        """The set's name, unless a twin or another version has it too."""
        has_namesake = sum(other.name == member.name for other in self.members) > 1
        return member.file_stem if has_namesake else member.name

    def heading(self, label: str) -> str | None:
        """What goes above or before a set's part of the output."""
        return label if self.is_several else None

    def as_json(self, by_set: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        if self.is_several:
            return {"sets": dict(by_set)}
        (only,) = by_set.values()
        return dict(only)

    def own_path(self, given: Path, name: str) -> Path:
        return given / name if self.is_several else given

    def file_to_read(self, member: Member, run: Path) -> Path:
        """A folder of predictions has a file for each set. One set may be given its file, or such a folder."""
        name = f"{member.file_stem}.jsonl"
        if self.is_several and (run.is_file() or (not run.exists() and run.suffix.lower() in _FILE_SUFFIXES)):
            raise HayrickError(
                f"{run} names a file, but several sets need a folder, with a file such as {name} for each: "
                "give a folder, or name one set"
            )
        present = (path for path in (run / name, run / f"{name}.gz") if path.is_file())
        return next(present, self.own_path(run, name))

    def has_predictions(self, member: Member, run: Path) -> bool:
        """What is given for a set by itself is always read, so that an error says what is wrong with it."""
        return not self.is_several or self.file_to_read(member, run).is_file()

    def file_to_write(self, member: Member, out: WrittenPath) -> Path:
        """One set may join the others in a folder, or start one that is written with a final slash."""
        path = Path(out).expanduser()
        if path.is_dir() or (os.fspath(out).endswith(("/", os.sep)) and not path.exists()):
            return path / f"{member.file_stem}.jsonl"
        return self.file_to_read(member, path)
