"""A PDF reads as its pages look."""

import pytest
from document_makers import make_pdf

from hayrick.sources.extraction import extract

ROWS = [("Depot", "Received", "Sent"), ("North", "", "40"), ("South", "75", "")]
TABLE = "| Depot | Received | Sent |\n| North |  | 40 |\n| South | 75 |  |"
CELLS = [
    (x, y, cell)
    for y, row in zip((700, 670, 640), ROWS, strict=True)
    for x, cell in zip((55, 155, 255), row, strict=True)
]
COLUMN_RULES = [f"{x} 625 m {x} 715 l S" for x in (50, 150, 250, 350)]
ROTATIONS = [("1 0 0 1 0 0", 0), ("0 1 -1 0 760 0", 90)]
PICTURE = "q 300 0 0 100 40 650 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID FF> EI Q"


def text(x, y, words, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({words}) Tj ET"


def row_rules(*heights):
    return [f"50 {y} m 350 {y} l S" for y in heights]


def read(tmp_path, *commands, **more):
    return extract(make_pdf(tmp_path / "a.pdf", list(commands), **more), "utf-8")


def test_a_hyphen_at_a_lines_end_stays_unless_the_word_is_known_without_it(tmp_path):
    lines = ["Payment goes to north-", "harbour.example, and pay-", "ment is due."]
    found = read(tmp_path, *(text(50, 700 - 12 * at, line) for at, line in enumerate(lines)))
    assert found == ("Payment goes to north-harbour.example, and payment is due.", None)


def test_raised_and_lowered_text_stays_so(tmp_path):
    line = "BT /F 10 Tf 50 700 Td (10) Tj /F 7 Tf 4 Ts (-6) Tj /F 10 Tf 0 Ts ( g of H) Tj"
    line += " /F 7 Tf -2 Ts (2) Tj /F 10 Tf 0 Ts (O, P) Tj /F 8 Tf (URE) Tj ET"
    assert read(tmp_path, line).text == "10⁻⁶ g of H₂O, PURE"


@pytest.mark.parametrize(
    "rules", [[], COLUMN_RULES + row_rules(715, 685, 655, 625), COLUMN_RULES + row_rules(715, 685, 625)]
)
def test_a_table_keeps_its_blanks_however_it_is_ruled(tmp_path, rules):
    commands = [text(50, 750, "Above."), *(text(*cell) for cell in CELLS), text(50, 500, "Below."), *rules]
    assert read(tmp_path, *commands) == (f"Above.\n{TABLE}\nBelow.", None)


@pytest.mark.parametrize(("turn", "rotation"), ROTATIONS)
def test_a_ruled_cell_of_two_lines_is_one_cell_on_any_sheet(tmp_path, turn, rotation):
    cells = [text(*cell) for cell in CELLS]
    cells.insert(4, text(55, 659, "quay"))
    commands = [f"{turn} cm", *cells, *COLUMN_RULES, *row_rules(715, 685, 655, 625)]
    found = read(tmp_path, *commands, in_page=f"/Rotate {rotation}/MediaBox[20 30 600 800]")
    assert found.text == TABLE.replace("North", "North quay")


def test_columns_are_read_one_after_the_other_and_nothing_off_the_page(tmp_path):
    lines = [text(x, y, f"Line {x} {y}") for x in (50, 300) for y in (700, 688)]
    found = read(tmp_path, *lines, text(900, 700, "Unseen"))
    assert found.text == "Line 50 700\nLine 50 688\nLine 300 700\nLine 300 688"


@pytest.mark.parametrize("ink", ["1 g", "0 0 0 0 k", "0.98 0.98 0.98 rg", "3 Tr", "7 Tr", "1 g 1 G 2 Tr"])
@pytest.mark.parametrize(
    "behind", ["", "1 g 40 650 300 100 re f", "40 703 m 340 703 l S", text(50, 700, "Fee")]
)
def test_text_that_cannot_be_seen_is_left_out_and_named(tmp_path, ink, behind):
    found = read(tmp_path, f"q {behind} Q q {ink}", text(50, 700, "Secret"), "Q", text(50, 500, "Plain"))
    assert found.text == ("Fee\nPlain" if "Fee" in behind else "Plain")
    assert "1 page with white or invisible text, from page 1" in found.flaw


@pytest.mark.parametrize(("turn", "rotation"), ROTATIONS)
@pytest.mark.parametrize(
    "before", [f"{PICTURE} 3 Tr", f"{PICTURE} 1 g", "0 0 1 rg 40 690 99 30 re f 1 g", "1 g 2 Tr", "0.8 g"]
)
def test_the_words_of_a_scan_and_white_text_on_a_colour_are_read(tmp_path, before, turn, rotation):
    commands = [f"{turn} cm", before, text(50, 700, "Seen, all of it.")]
    assert read(tmp_path, *commands, in_page=f"/Rotate {rotation}") == ("Seen, all of it.", None)


@pytest.mark.parametrize(
    ("drawing", "is_struck"),
    [
        ("70 703 m 92 703 l S", True),
        ("70 702.5 22 1 re f", True),
        ("70 699 m 92 699 l S", False),
        ("0.9 g 70 690 22 13 re f", False),
    ],
    ids=["line", "bar", "underline", "shading"],
)
def test_text_that_is_struck_out_is_marked(tmp_path, drawing, is_struck):
    found = read(tmp_path, f"q {drawing} Q", text(50, 700, "Pay thirty 45 days."))
    assert found == ("Pay ~~thirty~~ 45 days." if is_struck else "Pay thirty 45 days.", None)


def test_a_reviewer_can_strike_text_out_but_the_grid_of_a_chart_cannot(tmp_path):
    mark = "<</Subtype/StrikeOut/Rect[70 698 92 709]/QuadPoints[70 709 92 709 70 698 92 698]>>"
    commands = [text(50, 700, "Pay thirty 45 days."), text(99, 600, "Peak"), "50 603 m 350 603 l S"]
    assert read(tmp_path, *commands, in_page=f"/Annots[{mark}]").text == "Pay ~~thirty~~ 45 days.\nPeak"


def test_a_forms_values_stand_by_their_labels(tmp_path):
    fields = [
        "/FT/Tx/V(Alice)/Rect[100 696 200 712]",
        "/FT/Ch/Ff 131072/Opt[[(de)(Germany)][(fr)(France)]]/V(fr)/Rect[100 666 200 682]",
        "/FT/Btn/V/Yes/AS/Yes/AP<</N<</Yes 5 0 R>>>>/Rect[36 638 46 648]",
        "/FT/Tx/V(Unseen)/F 2/Rect[100 596 200 612]",
    ]
    listed = "[6 0 R 7 0 R 8 0 R 9 0 R]"
    found = read(
        tmp_path,
        *(text(50, 640, "Agreed"), text(50, 700, "Name"), text(50, 670, "Country")),
        in_catalog=f"/AcroForm<</Fields{listed}>>",
        in_page=f"/Annots{listed}",
        more=[f"<</Type/Annot/Subtype/Widget/T(f{at}){field}>>" for at, field in enumerate(fields)],
    )
    assert found == ("Name Alice\nCountry France\n☒ Agreed", None)


@pytest.mark.parametrize(
    ("font", "flaw"),
    [
        ("/BaseFont/Helvetica/Encoding<</Differences[65/uni05D0]>>", "right-to-left"),
        ("/BaseFont/Helvetica/Encoding<</Differences[65/uniE001]>>", "do not name"),
        ("/BaseFont/CMMI10", "equations"),
    ],
)
def test_what_may_be_misread_is_named_with_its_page(tmp_path, font, flaw):
    path = make_pdf(tmp_path / "a.pdf", "one", "A two")
    usual = b"/BaseFont/Helvetica/Encoding/WinAnsiEncoding"
    path.write_bytes(path.read_bytes().replace(usual, font.encode()))
    assert flaw in extract(path, "utf-8").flaw
