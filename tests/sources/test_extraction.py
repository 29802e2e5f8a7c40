"""Documents as people keep them."""

import pytest
from document_makers import make_docx, make_epub, make_pdf, run
from helpers import build, prose, write_recipe
from PIL import Image

from hayrick.errors import HayrickError
from hayrick.sources import extraction
from hayrick.sources.document_files import UnreadableError
from hayrick.sources.extraction import extract
from hayrick.sources.tables import csv_text


def test_a_pdf_gives_its_pages_and_names_those_without_text(tmp_path):
    text, flaw = extract(make_pdf(tmp_path / "a.pdf", "Größe eins.", None, "Drei."), "utf-8")
    assert text == "Größe eins.\n\nDrei."
    assert "1 page with no text, from page 2" in flaw


def test_a_docx_gives_tables_and_insertions_but_not_deletions(tmp_path):
    bold = "<w:r><w:rPr><w:b/></w:rPr><w:t>trag</w:t></w:r>"
    changes = f"<w:ins>{run('neu')}</w:ins><w:del><w:r><w:delText>alt</w:delText></w:r></w:del>"
    table = f"<w:tbl><w:tr><w:tc><w:p>{run('1 &lt; 2')}</w:p></w:tc></w:tr></w:tbl>"
    path = make_docx(tmp_path / "a.docx", f"<w:p>{run('Ver')}{bold}</w:p><w:p>{changes}</w:p>{table}")
    assert extract(path, "utf-8").text == "Vertrag\n\nneu\n\n1 < 2"


def test_an_epub_is_in_reading_order(tmp_path):
    assert extract(make_epub(tmp_path / "a.epub"), "utf-8").text == "Chapitre premier.\n\n第二章。"


@pytest.mark.parametrize(
    ("page", "encoding", "text"),
    [
        (
            "<style>p{}</style><script>x()</script><p>Gr<b>ö</b>ße &amp; Maß<!-- no -->",
            "utf-8",
            "Größe & Maß",
        ),
        ('<meta charset="ISO-8859-1"><p>5 € déjà', "cp1252", "5 € déjà"),
        ('<meta charset="Shift_JIS"><p><ruby>東京<rt>とうきょう</rt></ruby>へ①', "cp932", "東京へ①"),
        ("<p>año</p><table><tr><td>1<td>2</table>", "utf-16", "año\n\n| 1 | 2 |"),
        ("<div>" * 400 + "deep", "utf-8", "deep"),
        ("<html><body><p>in</p></body></html><p>after</p>", "utf-8", "in\n\nafter"),
    ],
    ids=range(6),
)
def test_a_page_gives_what_a_browser_shows(tmp_path, page, encoding, text):
    (tmp_path / "a.html").write_text(page, encoding)
    assert extract(tmp_path / "a.html", "utf-8").text == text


@pytest.mark.parametrize(
    ("sheet", "text"),
    [
        ('id;text\n1;"a, b\nc"\n2;1,5\n', "id | text\n1 | a, b c\n2 | 1,5\n"),
        ("\ufeffsep=,\nid,text\n,\n1,x\n", "id | text\n1 | x\n"),
        ("a,b\n,40\n", "a | b\n | 40\n"),
        ("text\nWell, then.\nNo.\n", "text\nWell, then.\nNo.\n"),
        ('id,text\n1,"open\n2,next\n', "id | text\n1 | open 2,next\n"),
    ],
)
def test_a_sheet_gives_a_line_for_each_row(tmp_path, sheet, text):
    (tmp_path / "a.csv").write_text(sheet, "utf-8")
    assert "".join(csv_text(tmp_path / "a.csv", "utf-8")) == text


def test_a_book_with_only_its_fonts_encrypted_is_not_locked(tmp_path):
    def book(member):
        return make_epub(tmp_path / "a.epub", encryption=f'<e><CipherReference URI="{member}"/></e>')

    assert "premier" in extract(book("O/font.otf"), "utf-8").text
    with pytest.raises(UnreadableError, match="DRM"):
        extract(book("O/a%20x.xhtml"), "utf-8")


@pytest.fixture
def folder(tmp_path):
    docs = tmp_path / "docs"
    docs.mkdir()
    (docs / "a.txt").write_text(prose(40))
    make_pdf(docs / "b.PDF", "From the PDF.")
    make_docx(docs / "c.docx", f"<w:p>{run('From the docx.')}</w:p>")
    (docs / "d.html").write_text("<p>From the page.</p>")
    (docs / "e.txt").write_text("From Notepad.", "utf-16")
    return docs


def haystack(built):
    return built._stored.row_at(0).data.decode()


def test_each_file_that_is_left_out_is_named_in_every_build(folder, tmp_path, cli):
    Image.new("L", (9, 9)).save(folder / "scan.pdf")
    key = f"<{'00' * 32}>"
    make_pdf(folder / "locked.pdf", "x", trailer=f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>")
    (folder / "locked.docx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99))
    for name in ("b.PDF", "c.docx"):
        (folder / f"cut-{name}").write_bytes((folder / name).read_bytes()[:150])
    (folder / "latin.csv").write_text("a,b\nGröße,1", "cp1252")
    (folder / "old.odt").write_text("x")
    (folder / "data.jsonl").write_text('{"a": 1}')
    (folder / "~$c.docx").write_text("an owner's name")
    recipe = write_recipe(tmp_path, "docs", [200], extract=True)
    reasons = {"scan.pdf": "OCR", "locked.pdf": "password", "locked.docx": "password", "old.odt": "not read"}
    reasons |= {"cut-b.PDF": "damaged", "cut-c.docx": "damaged", "latin.csv": "UTF-8", "data.jsonl": "column"}
    for out in ("first", "cached"):
        result = cli("build", recipe, "--out", tmp_path / out, "--jobs", 1)
        warnings = [line for line in result.err.splitlines() if "left out" in line]
        assert result.status == 0 and len(warnings) == len(reasons) and "~$" not in result.err
        for name, reason in reasons.items():
            assert any(f"/{name} " in line and reason in line for line in warnings), name
    built = build(recipe)
    assert haystack(built).endswith(
        ".\n\nFrom the PDF.\n\nFrom the docx.\n\nFrom the page.\n\nFrom Notepad.\n\n"
    )
    assert built._stored.manifest["source_notes"]["unread_files"] == len(reasons)


def test_documents_are_read_only_where_the_recipe_asks(folder, tmp_path):
    (folder / "e.txt").unlink()
    built = build(write_recipe(tmp_path, "docs", [200]))
    assert haystack(built) == prose(40) + "\n"
    assert "extract" not in built._stored.manifest["recipe"]
    with pytest.raises(HayrickError, match="extract = true"):
        build(write_recipe(tmp_path, "docs/b.PDF", [200], name="pdf"))


def test_another_release_of_a_reader_reads_again_and_is_recorded(folder, tmp_path, monkeypatch):
    recipe = write_recipe(tmp_path, "docs", [200], extract=True)
    assert {"pypdfium2", "firecrawl-anydoc", "lxml"} <= build(recipe)._stored.manifest["libraries"].keys()
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    monkeypatch.setattr(extraction, "extract", lambda path, encoding: ("Read anew.", None))
    built = build(recipe, tmp_path / "later")
    assert "Read anew." in haystack(built) and built._stored.manifest["libraries"]["firecrawl-anydoc"] == "99"
