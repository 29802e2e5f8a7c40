"""The row about reading a user's own documents."""

import sys
from collections.abc import Iterator
from pathlib import Path

from measure import Figure, ratio_at_most
from workspace import Workspace, probe

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from document_makers import make_docx, make_epub, make_pdf, run

_PAGES = {".pdf": 30, ".docx": 200, ".html": 200, ".epub": 200}
_LINES = [
    f"Line {number} says that the goods are sent weekly, and paid for in thirty days." for number in range(40)
]
_ROWS = [("Depot", "Received", "Sent"), ("North", "", "40"), ("South", "75", "")]


def more_pages(space: Workspace) -> Iterator[Figure]:
    for suffix, pages in _PAGES.items():
        few, many = (
            float(probe("extract", _document(space.fresh() / f"pages{suffix}", count)).output)
            for count in (pages, 10 * pages)
        )
        yield ratio_at_most(f"ten times the pages of {suffix}, from {pages}", many, few, "CPU-s", 13)


def _document(path: Path, pages: int) -> Path:
    """Each page has forty lines and a ruled table."""
    if path.suffix == ".pdf":
        places = [(50, 780 - 12 * at, line) for at, line in enumerate(_LINES)]
        places += [(55 + 100 * x, 250 - 20 * y, _ROWS[y][x]) for y in range(3) for x in range(3)]
        page = [f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in places]
        page += [f"{50 + 100 * x} {245 - 20 * y} 100 20 re S" for y in range(3) for x in range(3)]
        return make_pdf(path, *[page] * pages)
    if path.suffix == ".docx":
        rows = ["".join(f"<w:tc><w:p>{run(cell)}</w:p></w:tc>" for cell in row) for row in _ROWS]
        table = "".join(f"<w:tr>{row}</w:tr>" for row in rows)
        lines = "".join(f"<w:p>{run(line)}</w:p>" for line in _LINES)
        return make_docx(path, f"{lines}<w:tbl>{table}</w:tbl>" * pages)
    table = "".join(f"<tr><td>{'<td>'.join(row)}" for row in _ROWS)
    html = "<style>.draft {display: none}</style>" + f"<p>{'<p>'.join(_LINES)}<table>{table}</table>" * pages
    if path.suffix == ".epub":
        return make_epub(path, {"O/a x.xhtml": html})
    path.write_text(html, encoding="utf-8")
    return path
