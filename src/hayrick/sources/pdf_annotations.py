"""What is laid over a PDF page: a form's values, typed notes, and lines that strike text out."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from pypdfium2 import raw

from hayrick.sources.pdf_layout import Box, Line
from hayrick.sources.plain_text import CHECK_BOXES

_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD_FIELD = 1 << 13


def values(page: Any) -> Iterator[tuple[str, Box]]:
    """What is filled into the page's form, or typed on top of it."""
    rect = raw.FS_RECTF()
    for annotation in _shown(page):
        if words := _value(page.formenv, annotation).split():
            raw.FPDFAnnot_GetRect(annotation, rect)
            yield (
                " ".join(words),
                Box(rect.left, rect.bottom, rect.right, rect.top).turned(page.get_rotation()),
            )


def strikes(page: Any) -> Iterator[Line]:
    """A reviewer's mark gives the corners of each stretch of text, and is drawn through its middle."""
    corners = raw.FS_QUADPOINTSF()
    for annotation in _shown(page):
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_STRIKEOUT:
            for at in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, at, corners)
                xs = corners.x1, corners.x2, corners.x3, corners.x4
                ys = corners.y1, corners.y2, corners.y3, corners.y4
                yield Line(Box(min(xs), min(ys), max(xs), max(ys)).turned(page.get_rotation()))


def _shown(page: Any) -> Iterator[Any]:
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, at)
        if not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            yield annotation
        raw.FPDFPage_CloseAnnot(annotation)


def _value(form: Any, annotation: Any) -> str:
    subtype = raw.FPDFAnnot_GetSubtype(annotation)
    if subtype == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return ""
    kind = raw.FPDFAnnot_GetFormFieldType(form, annotation) if form else -1
    if kind < 0:  # the file does not list this field in its form
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return CHECK_BOXES[bool(raw.FPDFAnnot_IsChecked(form, annotation))]
    if raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD_FIELD:
        return ""
    labels = [
        _string(raw.FPDFAnnot_GetOptionLabel, form, annotation, option)
        for option in range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if raw.FPDFAnnot_IsOptionSelected(form, annotation, option)
    ]
    return ", ".join(labels) or _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """PDFium is asked once for the length, and again for the text."""
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
