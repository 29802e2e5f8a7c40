"""A docx file reads as Word shows it."""

import pytest
from document_makers import make_docx, run

from hayrick.sources.extraction import extract

RAISED, LOWERED = (f'<w:vertAlign w:val="{kind}script"/>' for kind in ("super", "sub"))
STYLES = """<w:style w:styleId="Hidden" w:type="character"><w:rPr><w:vanish/></w:rPr></w:style>
<w:style w:styleId="Draft" w:type="character"><w:basedOn w:val="Hidden"/></w:style>
<w:style w:styleId="Clause" w:type="paragraph"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>"""


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def clause(content, level, more=""):
    return paragraph(content, f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr>{more}')


def numbering(*levels):
    written = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (kind, text) in enumerate(levels)
    )
    listing = '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    return f'<w:abstractNum w:abstractNumId="0">{written}</w:abstractNum>{listing}'


def field(code, result="", data=""):
    def mark(kind, inside=""):
        return f'<w:r><w:fldChar w:fldCharType="{kind}">{inside}</w:fldChar></w:r>'

    start = mark("begin", data and f"<w:ffData>{data}</w:ffData>")
    return f"{start}<w:r><w:instrText>{code}</w:instrText></w:r>{mark('separate')}{result}{mark('end')}"


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(run(text))}</w:tc>"


def read(tmp_path, body, **parts):
    return extract(make_docx(tmp_path / "a.docx", body, styles=STYLES, **parts), "utf-8")


ROOT = "<m:rad><m:deg/><m:e><m:r><m:t>3</m:t></m:r></m:e></m:rad>"
FRACTION = f"<m:f><m:num>{ROOT}</m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
CHOICES = '<w:result w:val="1"/><w:listEntry w:val="no"/><w:listEntry w:val="yes"/>'
BOX = f"<v:shape><v:textbox><w:txbxContent>{paragraph(run('Boxed.'))}</w:txbxContent></v:textbox></v:shape>"
PARAGRAPHS = {
    "10⁻⁶ H₂O": run("10") + run("-6", RAISED) + run(" H") + run("2", LOWERED) + run("O"),
    "1st x^(ab)": run("1") + run("st", RAISED) + run(" x") + run("ab", RAISED),
    r"$\frac{\sqrt{3}}{2}$": f"<m:oMath>{FRACTION}</m:oMath>",
    "Acme Ltd": f'<w:fldSimple w:instr="REF a">{run("Acme ")}</w:fldSimple>' + field("REF b", run("Ltd")),
    "☒yes": field("FORMCHECKBOX", data="<w:checkBox><w:checked/></w:checkBox>")
    + field("FORMDROPDOWN", data=f"<w:ddList>{CHOICES}</w:ddList>"),
    "chosen": f"<w:sdt><w:sdtContent>{run('chosen')}</w:sdtContent></w:sdt>",
    "here": f"<w:moveFrom>{run('there')}</w:moveFrom><w:moveTo>{run('here')}</w:moveTo>",
    "東京": f"<w:r><w:ruby><w:rt>{run('とうきょう')}</w:rt><w:rubyBase>{run('東京')}</w:rubyBase></w:ruby></w:r>",
    "3,412": run("7", "<w:vanish/>") + run("0", '<w:rStyle w:val="Draft"/>') + run("3,412"),
    "shown": run("shown", '<w:rStyle w:val="Draft"/><w:vanish w:val="0"/>'),
    "5μg ≥": run("5")
    + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>'
    + run("g ")
    + run("\uf0b3", '<w:rFonts w:ascii="Symbol"/>'),
    "~~30~~ 45 a*b_c": run("30", "<w:strike/>") + run(" 45 a*b_c"),
    "~~60~~ 90": run("60 ", "<w:dstrike/>") + run("90"),
    "Anchor.\n\nBoxed.": run("Anchor.") + f"<w:r><w:pict>{BOX}</w:pict></w:r>",
    "a b\nc-d": "<w:r><w:t>a</w:t><w:tab/><w:t>b</w:t><w:br/><w:t>c</w:t><w:noBreakHyphen/><w:t>d</w:t></w:r>",
    "שלום": f'<w:dir w:val="rtl">{run("שלום")}</w:dir>',
}


@pytest.mark.parametrize("text", PARAGRAPHS, ids=range(len(PARAGRAPHS)))
def test_a_paragraph_reads_as_it_is_shown(tmp_path, text):
    assert read(tmp_path, paragraph(PARAGRAPHS[text])) == (text, None)


def test_clauses_keep_their_numbers_and_a_deleted_or_hidden_one_takes_none(tmp_path):
    body = paragraph(run("Fees"), '<w:pStyle w:val="Clause"/>') + clause(run("Due"), 1)
    body += clause("<w:del><w:r><w:delText>Old</w:delText></w:r></w:del>", 1, "<w:rPr><w:del/></w:rPr>")
    body += clause(run("Draft", "<w:vanish/>"), 1, "<w:rPr><w:vanish/></w:rPr>")
    body += paragraph(run("Aside")) + clause(run("Late"), 1) + clause(run("Interest"), 2)
    levels = numbering(("upperRoman", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"))
    text, flaw = read(tmp_path, body, numbering=levels)
    assert (" ".join(text.split()), flaw) == ("I. Fees I.1 Due Aside I.2 Late (a) Interest", None)


def test_a_table_keeps_its_blanks_and_merged_cells(tmp_path):
    rows = [
        cell("Depot") + cell("Received") + cell("Sent"),
        cell("North", '<w:vMerge w:val="restart"/>') + cell("") + cell("40"),
        cell("", "<w:vMerge/>") + cell("75") + cell(""),
        "<w:trPr><w:del/></w:trPr>" + cell("Gone") + cell("1") + cell("2"),
        cell("All", '<w:gridSpan w:val="2"/>') + f"<w:sdt><w:sdtContent>{cell('9')}</w:sdtContent></w:sdt>",
        '<w:trPr><w:gridBefore w:val="2"/></w:trPr>' + cell("8"),
    ]
    text, _ = read(tmp_path, "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in rows) + "</w:tbl>")
    assert text.splitlines() == [
        *("| Depot | Received | Sent |", "| North |  | 40 |", "| North | 75 |  |"),
        *("| All |  | 9 |", "|  |  | 8 |"),
    ]


def test_a_column_that_word_numbers_keeps_its_numbers(tmp_path):
    rows = "".join(f"<w:tr><w:tc>{clause('', 0)}</w:tc>{cell(text)}</w:tr>" for text in "ab")
    found = read(tmp_path, f"<w:tbl>{rows}</w:tbl>", numbering=numbering(("decimal", "%1.")))
    assert found.text == "| 1. | a |\n| 2. | b |"


def test_notes_follow_the_text_unless_their_marks_were_deleted(tmp_path):
    def mark(number):
        return f'<w:r><w:footnoteReference w:id="{number}"/></w:r>'

    notes = "".join(f'<w:footnote w:id="{n}">{paragraph(run(f"Note {n}."))}</w:footnote>' for n in (2, 3))
    body = paragraph(f"{run('Fee')}<w:del>{mark(2)}</w:del>{mark(3)}")
    assert read(tmp_path, body, footnotes=notes).text == "Fee[1]\n\n[1] Note 3."


@pytest.mark.parametrize("part", ["header1", "footer2"])
def test_a_header_or_footer_is_named_unless_it_only_numbers_the_pages(tmp_path, part):
    def flaw(words):
        return read(tmp_path, paragraph(run("Text.")), **{part: paragraph(run(words))}).flaw

    assert all("headers or footers" in flaw(words) for words in ("Contract 4471", "2024-03-15"))
    assert not any(map(flaw, ["", "- 2 -", "Page 2 of 9"]))


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        (paragraph("<w:r><w:object/></w:r>"), "embedded objects"),
        (paragraph('<w:r><w:sym w:font="Webdings" w:char="F021"/></w:r>'), "symbol font"),
        (clause(run("条"), 0), "numbers a list"),
        (paragraph(f"<w:unknown>{run('Lost')}</w:unknown>"), "markup that is not read"),
    ],
    ids=range(4),
)
def test_what_is_not_read_is_named(tmp_path, body, flaw):
    levels = numbering(("chineseCounting", "%1"))
    assert flaw in read(tmp_path, paragraph(run("Text.")) + body, numbering=levels).flaw
