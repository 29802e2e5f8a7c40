"""A document cannot make us open anything else, nor take all the memory."""

import zipfile
import zlib
from contextlib import suppress

import pytest
from document_makers import RELATIONS, WORD, make_docx, make_epub, make_pdf, run, zipped
from loopback import JsonHandler, LoopbackServer

from hayrick.errors import HayrickError
from hayrick.sources.document_files import MAX_ELEMENTS, MAX_UNPACKED_BYTES, UnreadableError
from hayrick.sources.extraction import extract
from hayrick.sources.question_files import read_questions


@pytest.fixture
def server():
    requests = []

    class Handler(JsonHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with LoopbackServer(Handler, "/a.css") as listening:
        yield listening.url, requests


def test_no_document_opens_another_file_or_an_address(tmp_path, server, monkeypatch):
    url, requests = server
    other = tmp_path / "other.css"
    other.write_text("p {display: none} /* PRIVATE */")  # as a style sheet, it would hide the text
    monkeypatch.chdir(tmp_path)
    for address in (url, other.as_uri(), other.as_posix(), other.name):
        entity = f'<!DOCTYPE x SYSTEM "{address}" [<!ENTITY e SYSTEM "{address}">]>'
        page = f'{entity}<html><head><link rel="stylesheet" href="{address}"/><style>@import "{address}";'
        page += f' i {{display: none}}</style></head><body><p>Own &e;</p><img src="{address}"/>'
        page += f'<iframe src="{address}"></iframe><object data="{address}"></object></body></html>'
        (tmp_path / "a.html").write_text(page)
        links = "".join(
            f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{address}" TargetMode="External"/>'
            for kind in ("image", "aFChunk", "styles")
        )
        body = f'<w:p>{run("Own")}<w:fldSimple w:instr="INCLUDETEXT {address}"/><w:r><w:pict><v:shape>'
        body += '<v:imagedata r:id="image"/></v:shape></w:pict></w:r></w:p><w:altChunk r:id="aFChunk"/>'
        paths = [
            tmp_path / "a.html",
            make_epub(tmp_path / "a.epub", {"O/a x.xhtml": page}),
            make_docx(tmp_path / "a.docx", body, links),
            make_pdf(tmp_path / "a.pdf", "Own", in_catalog=f"/OpenAction<</S/URI/URI({address})>>"),
        ]
        for path in paths:
            text = extract(path, "utf-8").text
            assert "Own" in text and "PRIVATE" not in text, path
        document = f"{entity}<w:document {WORD}><w:body><w:p>{run('Own &e;')}</w:p></w:body></w:document>"
        with suppress(UnreadableError):
            assert (
                "PRIVATE"
                not in extract(zipped(tmp_path / "b.docx", {"word/document.xml": document}), "utf-8").text
            )
    assert not requests


def padded(path, name):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr(name, bytes(MAX_UNPACKED_BYTES + 1))
    return path


def test_a_document_past_a_limit_is_refused_with_the_limit(tmp_path):
    with pytest.raises(UnreadableError, match="limit of 1,000,000 elements"):
        extract(make_docx(tmp_path / "a.docx", "<w:p/>" * MAX_ELEMENTS), "utf-8")
    with pytest.raises(UnreadableError, match="limit of 100"):
        extract(make_epub(tmp_path / "a.epub", {"O/a x.xhtml": bytes(MAX_UNPACKED_BYTES)}), "utf-8")
    with pytest.raises(UnreadableError, match="limit of 25,000,000 characters"):
        extract(make_epub(tmp_path / "a.epub", {"O/a x.xhtml": "words" * 6_000_000}), "utf-8")
    stream = zlib.compress(bytes(MAX_UNPACKED_BYTES + 1), 1)
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.4\n1 0 obj<</Filter/FlateDecode>>stream\n" + stream)
    with pytest.raises(UnreadableError, match="limit of 100"):
        extract(tmp_path / "a.pdf", "utf-8")
    with pytest.raises(HayrickError, match="limit of 100"):
        read_questions(padded(tmp_path / "a.xlsx", "xl/sharedStrings.xml"))


def test_pictures_do_not_count_towards_the_limit(tmp_path):
    path = padded(make_docx(tmp_path / "a.docx", f"<w:p>{run('Text.')}</w:p>"), "word/media/a.bmp")
    assert extract(path, "utf-8").text == "Text."


@pytest.mark.parametrize(
    "text",
    [
        "a = " + "[" * 10**5 + "]" * 10**5,
        "a = " + "{a=" * 10**5,
        "a." * 10**5 + "a = 1",
        "name = " + "[" * 30 + "]" * 30,
    ],
    ids=range(4),
)
def test_a_recipe_that_is_nested_too_deep_is_refused(tmp_path, cli, text):
    (tmp_path / "a.toml").write_text(text)
    result = cli("build", tmp_path / "a.toml", "--out", tmp_path / "out")
    assert result.status and "limit of 20 levels" in result.err
