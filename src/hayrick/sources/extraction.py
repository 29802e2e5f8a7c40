"""The text of PDF, docx, HTML and EPUB files. Each reader is imported only when a file needs it."""

import pkgutil
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hayrick.errors import HayrickError
from hayrick.sources.document_files import UnreadableError

# Soft hyphens, marks of byte order, and control characters.
_UNPRINTED = re.compile("[\x00-\x08\x0e-\x1f\xad\ufeff\ufffe\uffff]")


class Extracted(NamedTuple):
    text: str
    flaw: str | None
    """What the text lacks, worded to follow the file's name."""


class _Format(NamedTuple):
    name: str
    reader: str
    """Takes a path, an encoding and a set, to which it adds what the text lacks. Gives the text."""
    libraries: tuple[str, ...]


_FOR_PAGES = ("css-inline", "firecrawl-anydoc", "lxml")
FORMATS = {
    ".pdf": _Format("a PDF", "pdf_files:read", ("pdfplumber", "pypdfium2")),
    ".docx": _Format("a docx file", "docx_files:read", ("firecrawl-anydoc", "lxml")),
    ".epub": _Format("an EPUB file", "web_pages:read_book", _FOR_PAGES),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _Format("HTML", "web_pages:read_page", _FOR_PAGES)),
}


def is_extracted(path: Path) -> bool:
    return path.suffix.lower() in FORMATS


def library_versions(paths: Iterable[Path]) -> dict[str, str]:
    """Of the libraries that shape the text of these files."""
    from importlib.metadata import version  # slow to import, and every command on text loads this module

    names = {name for path in paths if is_extracted(path) for name in FORMATS[path.suffix.lower()].libraries}
    return {name: version(name) for name in sorted(names)}


def extract(path: Path, encoding: str) -> Extracted:
    """`encoding` is for a page that does not state its own."""
    kind = FORMATS[path.suffix.lower()]
    read = pkgutil.resolve_name(f"hayrick.sources.{kind.reader}")
    flaws: set[str] = set()
    try:
        text = read(path, encoding, flaws)
    except (HayrickError, MemoryError, PermissionError):
        raise
    except Exception:  # each library has errors of its own, and a damaged file brings out others
        raise UnreadableError(f"is damaged, or is not {kind.name}: save or download it again") from None
    text = _UNPRINTED.sub("", re.sub("\r\n?", "\n", text))
    if not text.strip():
        raise UnreadableError("has no text: if it is a scan, run OCR on it first")
    return Extracted(text, ". It also ".join(sorted(flaws)) or None)
