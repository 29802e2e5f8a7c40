"""Documents in the smallest form that each format allows."""

import zipfile

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
WORD += ' xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" xmlns:v="urn:schemas-microsoft-com:vml"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
WORD += f' xmlns:r="{RELATIONS}"'


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def make_pdf(path, *pages, trailer="", in_catalog="", in_page="", more=()):
    """A page is a line of text, a list of drawing commands, or None for a drawing with no text."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{in_catalog}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        stream = "0 0 99 99 re f" if page is None else f"BT /F 9 Tf 9 700 Td ({page}) Tj ET"
        stream = "\n".join(page) if isinstance(page, list) else stream
        objects += [
            f"<<{in_page}/Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    objects += more
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    end = f"trailer\n<</Root 1 0 R/Size {len(objects) + 1}{trailer}>>\nstartxref\n{len(text)}\n%%EOF"
    path.write_bytes((text + table + end).encode("cp1252"))
    return path


def make_docx(path, body, links="", **parts):
    links += "".join(f'<Relationship Id="{n}" Type="{RELATIONS}/{n}" Target="{n}.xml"/>' for n in parts)
    parts["document"] = f"<w:body>{body}</w:body>"
    members = {f"word/{name}.xml": f"<w:{name} {WORD}>{xml}</w:{name}>" for name, xml in parts.items()}
    space = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'
    return zipped(
        path, members | {"word/_rels/document.xml.rels": f"<Relationships {space}>{links}</Relationships>"}
    )


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def make_epub(path, files=None, **more):
    page = '<?xml version="1.0" encoding="utf-8"?><html><head><title/><script src="a.js"/></head><body>{}</body></html>'
    items = "".join(f'<item id="{n}" href="{n}%20x.xhtml" media-type="application/xhtml+xml"/>' for n in "ab")
    spine = '<spine><itemref idref="b"/><itemref idref="a"/></spine>'
    members = {
        "META-INF/container.xml": '<container xmlns="urn:x"><rootfile full-path="O/c.opf"/></container>',
        "O/c.opf": f'<package xmlns="urn:y"><manifest>{items}</manifest>{spine}</package>',
        "O/a x.xhtml": page.format("<p>第二章。</p>"),
        "O/b x.xhtml": page.format("<p>Chapitre premier.</p>"),
    }
    return zipped(
        path, members | (files or {}) | {f"META-INF/{name}.xml": text for name, text in more.items()}
    )
