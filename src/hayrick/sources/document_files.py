"""What the readers of documents share: their error, and the limits on a file's size."""

import codecs
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hayrick._util.strings import format_bytes
from hayrick.errors import HayrickError

MAX_UNPACKED_BYTES = 100 * 10**6
"""Of one document's text and markup. Pictures are never unpacked."""
MAX_ELEMENTS = 1_000_000
"""Of one HTML page, or one part of a docx or EPUB file. Each takes up to a kilobyte of memory."""
_MAX_ATTRIBUTES = 3 * MAX_ELEMENTS

_OLE = b"\xd0\xcf\x11\xe0"
"""How the old Office formats start, and the new ones when they have a password."""
_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF8: "utf-8"} | dict.fromkeys(
    [codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf-16"
)


class UnreadableError(HayrickError):
    """A file gives no text. The message is worded to follow its name."""


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark gives."""
    return next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)


def check_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UnreadableError(
            f"is past the limit of {format_bytes(MAX_UNPACKED_BYTES)} of text and markup, unpacked: split it"
        )


def check_elements(markup: bytes) -> None:
    """Counts without parsing, which is what would take the memory."""
    if markup.count(b"<") - markup.count(b"</") > MAX_ELEMENTS or markup.count(b"=") > _MAX_ATTRIBUTES:
        raise UnreadableError(
            f"is past the limit of {MAX_ELEMENTS:,} elements or {_MAX_ATTRIBUTES:,} attributes: split it"
        )


def open_package(path: Path) -> zipfile.ZipFile:
    """A docx, xlsx or EPUB file, once it is known to be unlocked and to have XML within the limit."""
    with path.open("rb") as file:
        if file.read(len(_OLE)) == _OLE:
            raise UnreadableError("is locked with a password, or in an old format: save it again without one")
    package = zipfile.ZipFile(path)
    try:
        check_size(sum(package.getinfo(name).file_size for name in xml_parts(package)))
    except UnreadableError:
        package.close()
        raise
    return package


def xml_parts(package: zipfile.ZipFile) -> list[str]:
    return [name for name in package.namelist() if name.lower().endswith((".xml", ".rels"))]


def read_part(package: zipfile.ZipFile, name: str) -> bytes:
    size = package.getinfo(name).file_size
    check_size(size)
    with package.open(name) as part:
        return part.read(size)  # with no size, all is unpacked before a false header is noticed


def parse_xml(markup: bytes) -> Any:
    from lxml import etree

    check_elements(markup)
    return etree.fromstring(markup, etree.XMLParser(resolve_entities=False))


def packed(parts: Mapping[str, bytes]) -> bytes:
    """A package in memory."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return file.getvalue()
