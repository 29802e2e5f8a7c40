"""Which files of a folder make a source, and in what order."""

import logging
import os
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from hayrick.errors import HayrickError
from hayrick.recipe import Recipe
from hayrick.sources.own_output import is_cache, is_own_file, own_paths

HUB_PREFIX = "hf:"
TABLE_SUFFIXES = (".jsonl", ".ndjson", ".jsonl.gz", ".parquet")
DOCUMENT_SUFFIXES = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".mobi", ".pptx", ".xls", ".xlsx")
TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
FILM_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts"),
    *(".m2ts", ".mpg", ".mpeg", ".ogv", ".flv", ".wmv", ".3gp"),
)

log = logging.getLogger(__name__)


class NoFilesError(HayrickError):
    """A folder has nothing of the medium."""


class SourceKind(NamedTuple):
    """The raw material that one medium reads."""

    name: str
    suffixes: tuple[str, ...]
    hub_datasets: bool = False
    """Whether a data set on the Hub may be the source."""
    column: str | None = None
    """For a medium of files: the usual Parquet column that holds them. A Hub data set is then taken file by file."""
    by_language: bool = False
    """Whether `languages` and `split` choose among a folder's files."""
    check_sizes: Callable[[Mapping[Path, int], Recipe], None] | None = None
    """Given each file's bytes, in order, it raises if they are too many to be worth hashing."""
    advice_on_documents: str | None = None
    """For a folder that has PDFs and the like, and nothing else to read."""
    extracted_suffixes: tuple[str, ...] = ()
    """Further files, which a folder gives only to a recipe with `extract`."""

    def for_recipe(self, recipe: Recipe) -> "SourceKind":
        if not recipe.options.get("extract"):
            return self
        # Documents that cannot be read are listed too, so that each is named.
        suffixes = dict.fromkeys((*self.suffixes, *self.extracted_suffixes, *DOCUMENT_SUFFIXES))
        return self._replace(suffixes=tuple(suffixes))


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((*TAR_SUFFIXES, ".zip"))


def is_table(path: Path) -> bool:
    return path.name.lower().endswith(TABLE_SUFFIXES)


def list_files(root: Path, kind: SourceKind, include: Sequence[str] | None = None) -> list[Path]:
    """The file itself, or the folder's files of this medium in the order of their relative paths."""
    if root.is_file():
        if _is_ours(root):
            raise HayrickError(f"{root} is Hayrick's own output, which is never a source: give the original")
        return [root]
    if not root.is_dir():
        raise HayrickError(f"{root} is not a file or folder: check the path")
    ours: list[Path] = []
    # macOS stores accents decomposed, which would sort differently.
    named = {
        unicodedata.normalize("NFC", path.relative_to(root).as_posix()): path for path in walk(root, ours)
    }
    taken, others = [], []
    for name, path in sorted(named.items()):
        if not is_wanted(name, kind, include):
            others.append(name)
        elif is_own_file(path) or (path.is_symlink() and _is_ours(path)):
            ours.append(path)
        else:
            taken.append(path)
    if ours:
        log.info("%s: left out Hayrick's own output, such as %s", root, min(ours).relative_to(root))
    if not taken:
        raise _nothing_found(root, kind, include, others)
    if others and not include:
        log.info("%s: skipped %d files that are not %s, such as %s", root, len(others), kind.name, others[0])
    return taken


def wanted_files(root: Path, kind: SourceKind, include: Sequence[str] | None) -> list[Path]:
    """For a look ahead. Unlike `list_files`, it says nothing of what it leaves out."""
    if not root.is_dir():
        return [root]
    return [path for path in walk(root, []) if is_wanted(path.relative_to(root).as_posix(), kind, include)]


def is_wanted(name: str, kind: SourceKind, include: Sequence[str] | None) -> bool:
    """Whether a folder or archive gives the file at this relative path."""
    if any(map(_is_hidden, name.split("/"))):
        return False
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in _patterns(kind, include))


def walk(root: Path, ours: list[Path]) -> Iterator[Path]:
    """Every file that is not hidden. The parts of sets, exported cases and caches go to `ours` instead."""
    claimed: set[Path] = set()

    def visit(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
        real = folder.resolve()
        if real in ancestors:
            return
        claimed.update(own_paths(folder))
        with os.scandir(folder) as entries:
            for entry in entries:
                path = Path(entry.path)
                if _is_hidden(entry.name):
                    continue
                if path in claimed or (entry.is_dir() and is_cache(path)):
                    ours.append(path)
                elif entry.is_dir():
                    yield from visit(path, (*ancestors, real))
                elif entry.is_file() or entry.is_symlink():  # a broken link must fail later, not vanish
                    yield path

    return visit(root, ())


def _is_ours(path: Path) -> bool:
    """For a file that no walk has led to."""
    real = path.resolve()
    return real in own_paths(real.parent) or is_own_file(real)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _patterns(kind: SourceKind, include: Sequence[str] | None) -> Sequence[str]:
    return include or [f"*{suffix}" for suffix in kind.suffixes]


def _nothing_found(
    root: Path, kind: SourceKind, include: Sequence[str] | None, others: list[str]
) -> NoFilesError:
    advice = "check the path, or name other files with `include` in the recipe"
    documents = [name for name in others if name.lower().endswith(DOCUMENT_SUFFIXES)]
    if documents and kind.advice_on_documents:
        advice += f". For documents such as {documents[0]}, {kind.advice_on_documents}"
    looked_for = ", ".join(_patterns(kind, include))
    return NoFilesError(f"{root} holds no {kind.name} files (looked for {looked_for}): {advice}")
