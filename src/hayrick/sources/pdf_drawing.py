"""What a PDF page draws besides text: lines, the cells that they enclose, and the backdrop that text is seen on."""

import ctypes
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from pdfplumber import table
from pypdfium2 import PdfMatrix, raw

from hayrick.sources.pdf_layout import Box, Grid, Line

_MAX_LINES = 20_000
_MAX_CROSSINGS = 20_000
"""More are a map or a plot, in which the search takes minutes."""
_TOLERANCE = 3
"""Lines that are nearer than so many points meet."""
_SLANT = 0.1
_WHITE = 240
"""Of 255. Anything so light cannot be made out on paper."""
_SHADED_SHARE = 0.5
"""A rule, or other text, darkens less of a character's box than this."""
_RENDERED_PIXELS = 1600


def page_lines(page: Any) -> list[Line] | None:
    """None if there are too many to search."""
    lines = list(islice(_lines(page), _MAX_LINES + 1))
    return None if len(lines) > _MAX_LINES else lines


def _lines(page: Any) -> Iterator[Line]:
    rotation = page.get_rotation()
    fills, is_stroked = ctypes.c_int(), ctypes.c_int()
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]):
        raw.FPDFPath_GetDrawMode(path, fills, is_stroked)
        bounds = _bounds(path).turned(rotation)
        thickness = 0 if is_stroked else bounds.top - bounds.bottom
        for segment in _segments(path):
            box = segment.turned(rotation)
            sides = box.right - box.left, box.top - box.bottom
            if min(sides) < _SLANT < max(sides):
                yield Line(box, thickness)


def _segments(path: Any) -> Iterator[Box]:
    """Each from its start to its end, on the page."""
    matrix = path.get_matrix().multiply(_to_page(path))
    x, y = ctypes.c_float(), ctypes.c_float()
    last = (0.0, 0.0)
    for at in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        point = matrix.on_point(x.value, y.value)
        if raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO:
            yield Box(*last, *point)
        last = point


def _to_page(drawn: Any) -> Any:
    """An object's places are those within the groups that hold it."""
    matrix = PdfMatrix()
    while drawn := drawn.container:
        matrix = matrix.multiply(drawn.get_matrix())
    return matrix


def _bounds(drawn: Any) -> Box:
    return Box(*_to_page(drawn).on_rect(*drawn.get_bounds()))


def ruled_tables(page: Any, lines: list[Line]) -> list[Grid] | None:
    """None if the lines cross too often to search.

    pdfplumber finds the cells. It is given PDFium's lines, since its own parser takes a tenth of a second for a page.
    """
    edges = [_edge(line.box) for line in lines]
    edges = table.merge_edges(edges, _TOLERANCE, _TOLERANCE, _TOLERANCE, _TOLERANCE)
    edges = [edge for edge in edges if max(edge["width"], edge["height"]) >= _TOLERANCE]
    crossings = table.edges_to_intersections(edges, _TOLERANCE, _TOLERANCE)
    if len(crossings) > _MAX_CROSSINGS:
        return None
    return [
        [
            [Box(cell[0], -cell[3], cell[2], -cell[1]) if cell else None for cell in row.cells]
            for row in table.Table(page, cells).rows
        ]
        for cells in table.cells_to_tables(table.intersections_to_cells(crossings))
    ]


def _edge(line: Box) -> dict[str, Any]:
    """As pdfplumber describes it, with y downwards."""
    width, height = line.right - line.left, line.top - line.bottom
    place = {"x0": line.left, "x1": line.right, "top": -line.top, "bottom": -line.bottom, "doctop": -line.top}
    kind = {"object_type": "line", "orientation": "h" if width > height else "v"}
    return {**place, **kind, "width": width, "height": height}


class Ink(Enum):
    NONE = auto()
    WHITE = auto()
    COLOURED = auto()


def ink_of(text_object: Any) -> Ink:
    # The low two bits of the mode say whether text is filled, outlined, both or neither.
    fill, outline = raw.FPDFPageObj_GetFillColor, raw.FPDFPageObj_GetStrokeColor
    getters = [[fill], [outline], [fill, outline], []][raw.FPDFTextObj_GetTextRenderMode(text_object) & 3]
    ink = Ink.NONE
    for get_colour in getters:
        *channels, opacity = colour = [ctypes.c_uint() for _ in "RGBA"]
        if not get_colour(text_object, *colour):  # the page sets none, so it is black
            return Ink.COLOURED
        if opacity.value and min(channel.value for channel in channels) < _WHITE:
            return Ink.COLOURED
        if opacity.value:
            ink = Ink.WHITE
    return ink


class Backdrop:
    """Of one page. It is looked at only if the page has white or invisible text."""

    def __init__(self, page: Any) -> None:
        self._page = page

    def hides(self, ink: Ink, character: Box) -> bool:
        """Any text on a picture counts as seen, since that is how OCR gives the words of a scan."""
        if ink is Ink.COLOURED or any(map(character.meets, self._pictures)):
            return False
        if ink is Ink.NONE:
            return True
        pixels, places = self._rendering
        xs, ys = zip(places.to_bitmap(*character[:2]), places.to_bitmap(*character[2:]), strict=True)
        behind = pixels[max(0, min(ys)) : max(ys) + 1, max(0, min(xs)) : max(xs) + 1]
        return bool(np.count_nonzero(behind < _WHITE) <= _SHADED_SHARE * behind.size)

    @cached_property
    def _pictures(self) -> list[Box]:
        return list(map(_bounds, self._page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])))

    @cached_property
    def _rendering(self) -> tuple[Any, Any]:
        """Its grey pixels, and what finds a place among them."""
        bitmap = self._page.render(_RENDERED_PIXELS / max(self._page.get_size()), grayscale=True)
        return bitmap.to_numpy(), bitmap.get_posconv(self._page)
