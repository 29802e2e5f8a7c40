"""The text of a PDF. PDFium gives the characters, with their places."""

import ctypes
import math
import mmap
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from hayrick._util.strings import plural
from hayrick.sources import pdf_annotations
from hayrick.sources.document_files import UnreadableError, check_size
from hayrick.sources.pdf_drawing import Backdrop, Ink, ink_of, page_lines, ruled_tables
from hayrick.sources.pdf_layout import (
    Box,
    Glyph,
    in_form_order,
    insert_value,
    page_text,
    strike_out,
    without_hyphenation,
)

MAX_PAGE_CHARACTERS = 200_000
_STREAM_START = re.compile(rb"stream(?<!endstream)\r?\n")
_PICTURE_OR_FILE = re.compile(rb"/Subtype\s*/Image|/EmbeddedFile")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_NO_UNICODE = re.compile("[\ufffd\ue000-\uf8ff]")
_WORD_BULLETS = str.maketrans("\uf0b7\uf0a7\uf0d8\uf0fc", "•▪➢✓")
_MATH_FONT = re.compile(rb"CMEX|CMMI|Math|MT-?Extra")
_MATH_CHARACTER = re.compile(r"[\w√∑∫\ud835]")
"""Prose takes bullets and arrows from those fonts too."""

_SCANNED = "with no text, from page {}: run OCR on any scans"
_REVERSED = "with right-to-left text, from page {}, whose order may be wrong: give it as docx or HTML"
_UNMAPPED = "with characters that its fonts do not name, from page {}: run OCR on it"
_EQUATIONS = "with equations, from page {}, whose fractions and roots may be misread: give it as docx or HTML"
_UNRULED = "with too many lines to search, from page {}: check any tables or struck-out text there"
_HIDDEN = "with white or invisible text, from page {}, which is left out"
_XFA = "is an XFA form, whose values are not read: print it to PDF"


def read(path: Path, encoding: str, flaws: set[str]) -> str:
    _check_streams(path)
    try:
        document = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("is locked with a password: save a copy without one") from None
        raise
    texts, size = [], 0
    flawed: dict[str, list[int]] = defaultdict(list)
    with document:
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            flaws.add(_XFA)
        document.init_forms()
        for number, page in enumerate(document, 1):
            page_flaws: set[str] = set()
            texts.append(_page_text(page, page_flaws))
            page.close()
            check_size(size := size + len(texts[-1]))
            for flaw in page_flaws:
                flawed[flaw].append(number)
    flaws.update(
        f"has {plural(len(pages), 'page')} {flaw.format(pages[0])}" for flaw, pages in flawed.items()
    )
    return without_hyphenation("\n\n".join(filter(None, texts)))


def _check_streams(path: Path) -> None:
    """PDFium unpacks a page's drawing commands whole, and ends the process if they do not fit in memory."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for start in [match.end() for match in _STREAM_START.finditer(content)]:
            if _PICTURE_OR_FILE.search(content[max(0, start - 2000) : start].rpartition(b"endobj")[2]):
                continue
            unpacker, size = zlib.decompressobj(), 0
            content.seek(start)
            with suppress(zlib.error):  # it is packed in another way, or not at all
                while not unpacker.eof and (block := content.read(1 << 14)):
                    check_size(size := size + len(unpacker.decompress(block)))


def _page_text(page: Any, flaws: set[str]) -> str:
    glyphs = list(_glyphs(page, flaws))
    if not glyphs and any(True for _ in page.get_objects()):  # a blank page has lost nothing
        flaws.add(_SCANNED)
    lines = page_lines(page) if glyphs else []
    strike_out(glyphs, [*(lines or ()), *pdf_annotations.strikes(page)])
    if values := list(pdf_annotations.values(page)):
        glyphs = in_form_order(glyphs, len(values))
    for value, box in values:
        insert_value(glyphs, value, box)
    grids = None if lines is None else ruled_tables(page, lines)
    if grids is None:
        flaws.add(_UNRULED)
    # PDFium gives a character past U+FFFF in two halves.
    text = page_text(glyphs, grids or []).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = text.translate(_WORD_BULLETS)
    if _RIGHT_TO_LEFT.search(text):
        flaws.add(_REVERSED)
    if _NO_UNICODE.search(text):
        flaws.add(_UNMAPPED)
    return text


def _glyphs(page: Any, flaws: set[str]) -> Iterator[Glyph]:
    """Text that runs another way, such as up a margin, is measured along its own line."""
    text_page, paper, backdrop = page.get_textpage(), Box(*page.get_bbox()), Backdrop(page)
    handle, count = text_page.raw, text_page.count_chars()
    if count > MAX_PAGE_CHARACTERS:
        raise UnreadableError(f"is past the limit of {MAX_PAGE_CHARACTERS:,} characters on a page: split it")
    rect, matrix, x, y = raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    font = ctypes.create_string_buffer(256)
    follows_space, last_object, ink = False, None, Ink.COLOURED
    size, cos, sin = 1.0, 1.0, 0.0
    for at in range(count):
        character = chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF))
        if character.isspace():
            # PDFium also ends a line at a superscript, so its line breaks are not spaces.
            follows_space |= character not in "\r\n"
            continue
        raw.FPDFText_GetLooseCharBox(handle, at, rect)
        box = Box(rect.left, rect.bottom, rect.right, rect.top)
        if not box.meets(paper):
            continue
        if bytes(text_object := raw.FPDFText_GetTextObject(handle, at)) != last_object:
            last_object, ink = bytes(text_object), ink_of(text_object)
            raw.FPDFText_GetMatrix(handle, at, matrix)
            points = raw.FPDFText_GetFontSize(handle, at)
            angle = math.atan2(matrix.b * points, matrix.a * points)
            cos, sin = math.cos(angle), math.sin(angle)
            size = abs(points * (matrix.d * cos - matrix.c * sin)) or 1.0
            has_font = raw.FPDFText_GetFontInfo(handle, at, font, len(font), None)
            if has_font and _MATH_FONT.search(font.value) and _MATH_CHARACTER.match(character):
                flaws.add(_EQUATIONS)
        if backdrop.hides(ink, box):
            flaws.add(_HIDDEN)
            follows_space = True
            continue
        if character < " " and character != "\x02":
            character = "\ufffd"
        elif raw.FPDFText_HasUnicodeMapError(handle, at) == 1:
            flaws.add(_UNMAPPED)
        raw.FPDFText_GetCharOrigin(handle, at, x, y)
        start, end = box.left * cos + box.bottom * sin, box.right * cos + box.top * sin
        yield Glyph(
            character, min(start, end), max(start, end), y.value * cos - x.value * sin, size, follows_space
        )
        follows_space = False
