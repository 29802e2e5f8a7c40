"""The cells that a PDF page's lines enclose.

pdfplumber finds them. It is given the lines by PDFium, since its own parser takes a tenth of a second for a page.
"""

import ctypes
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pdfplumber import table
from pypdfium2 import raw

from hayrick.sources.pdf_layout import Box, Grid

_MAX_LINES = 20_000
_MAX_CROSSINGS = 20_000
"""More are a map or a plot, in which the search takes minutes."""
_TOLERANCE = 3
"""Lines that are nearer than so many points meet."""
_SLANT = 0.1


def ruled_tables(page: Any) -> list[Grid] | None:
    """None if the page has too many lines to search."""
    edges = list(islice(_edges(page), _MAX_LINES + 1))
    if len(edges) > _MAX_LINES:
        return None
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


def _edges(page: Any) -> Iterator[dict[str, Any]]:
    """The level and upright lines, as pdfplumber describes them, with y downwards."""
    rotation = page.get_rotation()
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]):
        for line in _lines(path):
            left, bottom, right, top = line.turned(rotation)
            width, height = right - left, top - bottom
            if min(width, height) < _SLANT < max(width, height):
                place = {"x0": left, "x1": right, "top": -top, "bottom": -bottom, "doctop": -top}
                kind = {"object_type": "line", "orientation": "h" if width > height else "v"}
                yield {**place, **kind, "width": width, "height": height}


def _lines(path: Any) -> Iterator[Box]:
    """Each from its start to its end, on the page."""
    matrix, holder = path.get_matrix(), path
    while holder := holder.container:
        matrix = matrix.multiply(holder.get_matrix())
    x, y = ctypes.c_float(), ctypes.c_float()
    last = (0.0, 0.0)
    for at in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        point = matrix.on_point(x.value, y.value)
        if raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO:
            yield Box(*last, *point)
        last = point
