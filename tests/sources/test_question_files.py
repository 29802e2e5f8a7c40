"""Questions as spreadsheets save them."""

import datetime
import json
import zipfile

import openpyxl
import pytest
from helpers import prose

from hayrick.builder.suites import find_recipes
from hayrick.errors import HayrickError
from hayrick.recipe import OwnQuestion
from hayrick.sources.number_formats import formatted
from hayrick.sources.question_files import holds_questions, read_questions

ROW = OwnQuestion(0, 'Größe, "neu": 1,50.', "Wie groß?", "1.50", ("eins fünfzig", "3/2"), ("Alt; 2.", "Nie."))
CELLS = [*ROW[1:4], "eins fünfzig; 3/2", "Alt; 2.\nNie."]
HEADER = ["needle", "question", "answer", "aliases", "decoys"]
DAY = datetime.datetime(2024, 3, 4, 15, 7)


def sheet(separator, header=HEADER):
    quoted = ['"{}"'.format(cell.replace('"', '""')) for cell in CELLS]
    return f"{separator.join(header)}\r\n{separator.join(quoted)}\r\n"


def workbook(path, rows, formats=()):
    book = openpyxl.Workbook()
    book.active.append(["Notes on another sheet"])
    questions = book.create_sheet()
    for row in rows:
        questions.append(row)
    for place, number_format in dict(formats).items():
        questions[place].number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "text", "encoding", "row"),
    [
        ("q.csv", sheet(","), "utf-8-sig", 2),
        ("q.csv", "sep=;\nMy questions;;\n\n" + sheet(";") + ";;;;\n", "utf-8", 5),
        ("q.txt", sheet("\t", [f" {name.title()} " for name in HEADER]), "utf-16", 2),
        ("q.tsv", sheet("\t").replace("ö", "o\u0308").replace("Wie ", "Wie\xa0"), "utf-8", 2),
        ("q.jsonl", "\n" + json.dumps(ROW._asdict()).replace('"1.50"', "1.50"), "utf-8-sig", 2),
        ("q.json", json.dumps([dict(zip(HEADER, CELLS, strict=True))], indent=1), "utf-8", 2),
    ],
    ids=range(6),
)
def test_each_form_gives_the_same_question(tmp_path, name, text, encoding, row):
    (tmp_path / name).write_text(text, encoding, newline="")
    assert read_questions(tmp_path / name) == (ROW._replace(row=row),)
    assert holds_questions(tmp_path / name) == (name != "q.json")


def test_a_workbook_gives_its_cells_as_they_are_shown(tmp_path):
    rows = [["Title"], [], [*HEADER, "notes"], [*CELLS[:2], 1.5, *CELLS[3:], "#N/A"]]
    assert read_questions(workbook(tmp_path / "q.xlsx", rows, {"C4": "0.00"})) == (ROW._replace(row=4),)


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (4821937.0, "General", "4821937"),
        (0.1 + 0.2, "General", "0.3"),
        (100, "General", "100"),
        (0.125, "0%", "13%"),
        (2.675, "0.00", "2.68"),
        (501, "00000", "00501"),
        (1250.5, '"$"#,##0.00', "$1,250.50"),
        (-1250.5, "#,##0.00\\ [$€-407];[Red]\\-#,##0.00\\ [$€-407]", "-1,250.50 €"),
        (-5, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"_);_(@_)', "(5)"),
        (30, '0" days"', "30 days"),
        (True, "General", "TRUE"),
        (DAY, "dd\\.mm\\.yyyy", "04.03.2024"),
        (DAY, "[$-409]dddd, mmmm d, yyyy;@", "Monday, March 4, 2024"),
        (DAY, 'yyyy"年"m"月"d"日"', "2024年3月4日"),
        (DAY, "d-mmm-yy hh:mm", "4-Mar-24 15:07"),
        (DAY.time(), "h:mm AM/PM", "3:07 PM"),
    ],
)
def test_number_formats(value, number_format, shown):
    assert formatted(value, number_format) == shown


@pytest.mark.parametrize("number_format", ["# ?/?", "0.00E+00", "#,##0,", "[>9]0;0.0", "000-0000"])
def test_a_rare_format_is_refused_and_not_guessed(tmp_path, number_format):
    path = workbook(tmp_path / "q.xlsx", [HEADER, ["a", "b", 1.5]], {"C2": number_format})
    with pytest.raises(HayrickError, match=r"row 2: the cell of 'answer' has the number format"):
        read_questions(path)


def rewritten(path, *replacements):
    """Gives a workbook what openpyxl does not write."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in replacements:
        assert any(old in text for text in parts.values())
        parts = {name: text.replace(old, new) for name, text in parts.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def answers(path):
    return [question.answer for question in read_questions(path)]


@pytest.mark.parametrize(
    ("needle", "value", "built_in", "answer"),
    [
        ("The fee.", 1250.5, 44, "$1,250.50"),
        ("The loss.", -1250, 41, "(1,250)"),
        ("定于2024年3月15日举行。", 45366, 31, "2024年3月15日"),
        ("2024년 3월 15일에", 45366, 31, "2024년 3월 15일"),
        ("3月15日に", 45366, 58, "3月15日"),
        ("In spring.", 45366, 57, "2024-03-15"),
    ],
)
def test_a_format_that_the_file_names_by_number(tmp_path, needle, value, built_in, answer):
    path = workbook(tmp_path / "q.xlsx", [HEADER, [needle, "What?", value]], {"C2": "0.00%"})
    assert answers(rewritten(path, ('numFmtId="10"', f'numFmtId="{built_in}"'))) == [answer]


def test_a_strict_workbook_is_read_with_its_formats(tmp_path):
    path = workbook(tmp_path / "q.xlsx", [HEADER, ["a", "b", 0.125]], {"C2": "0%"})
    usual, strict = "http://schemas.openxmlformats.org", "http://purl.oclc.org/ooxml"
    parts = ("spreadsheetml/2006/main", "officeDocument/2006/relationships")
    rewritten(path, *((f"{usual}/{part}", f"{strict}/{part.replace('2006/', '')}") for part in parts))
    assert answers(path) == ["13%"]


def test_a_pivot_table_is_passed_over(tmp_path):
    path = workbook(tmp_path / "q.xlsx", [HEADER, ["a", "b", "c"]])
    caches = '<pivotCaches><pivotCache cacheId="1" /></pivotCaches>'
    assert answers(rewritten(path, ("</workbook>", f"{caches}</workbook>"))) == ["c"]


def test_a_far_cell_costs_nothing_if_empty_and_is_named_if_not(tmp_path):
    path = workbook(tmp_path / "q.xlsx", [HEADER, ["a", "b", "c"]], {"XFD1048576": "0.00"})
    assert answers(path) == ["c"]
    book = openpyxl.load_workbook(path)
    book.worksheets[1]["XFD1048576"] = "x"
    book.save(path)
    with pytest.raises(HayrickError, match=r"limit of 10,000,000 cells at row 1048576"):
        read_questions(path)


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    path = workbook(tmp_path / "q.xlsx", [HEADER, ["a", "b", "c"], [None, "d", "e"], [], ["f", "g", "h"]])
    book = openpyxl.load_workbook(path)
    book.worksheets[1].merge_cells("A2:A4")
    book.save(path)
    assert [row[:3] for row in read_questions(path)] == [(2, "a", "b"), (3, "a", "d"), (5, "f", "g")]


def test_an_error_in_a_cell_is_not_a_blank(tmp_path):
    with pytest.raises(HayrickError, match="row 2: the cell of 'aliases' is the error #N/A"):
        read_questions(workbook(tmp_path / "q.xlsx", [HEADER, ["a", "b", "c", "#N/A"]]))


def test_a_line_break_that_excel_spelled_out_is_read(tmp_path):
    assert answers(workbook(tmp_path / "q.xlsx", [HEADER, ["a", "b", "c_x000D_\nd"]])) == ["c d"]


def test_questions_may_state_their_encoding(tmp_path, cli, hub):
    (tmp_path / "hay.txt").write_text(prose(300))
    (tmp_path / "q.csv").write_text("needle,question,answer\nIt’s 45 €.,How much?,45 €\n", "cp1252")
    recipe = tmp_path / "a.toml"
    init = ["init", tmp_path / "hay.txt", "--needles", tmp_path / "q.csv", "--out", recipe]
    init += ["--tokenizer", hub.tokenizer]
    assert "--needles-encoding cp1252" in cli(*init).err
    assert "unknown encoding 'cp12'" in cli(*init, "--needles-encoding", "cp12").err
    assert cli(*init, "--needles-encoding", "cp1252").status == 0
    (read,) = find_recipes([str(recipe)])
    assert read.grids[0].rows[0].needle == "It’s 45 €."


def test_a_date_in_the_systems_format_is_spelled_as_in_its_needle(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("logging.Logger.callHandlers", lambda self, record: caplog.handler.handle(record))
    rows = [HEADER, ["Fällig am 04.03.2024.", "Wann?", DAY.date()], ["Fällig im März.", "Wann?", DAY.date()]]
    path = workbook(tmp_path / "q.xlsx", rows, {"C2": "mm-dd-yy", "C3": "mm-dd-yy"})
    assert [question.answer for question in read_questions(path)] == ["04.03.2024", "2024-03-04"]
    assert "row 3" in caplog.text and "row 2" not in caplog.text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b,c\n", "no row names the columns"),
        (b"needle,question,answer\n", "0 questions"),
        (b"needle,question,answer\na,b,c\n\nd,e,\n", "row 4: it has no answer"),
        (b"needle,question,answer\na, b,c,d\n", "row 2 has more cells"),
        (b'needle,question,answer\n"a,b,c\nd,e,f\n', "row 2 is cut short"),
        (b"needle,question,answer\na,b,c\na,b,d\n", "row 3: .* of row 2"),
        (b"needle,question,answer\na,b,4.82E+06\n", "row 2: a spreadsheet made"),
        (b"needle,question,answer\na,b,?\n", "no letter or digit"),
        (b"needle,question,answer\na,b,Gr\xf6\xdfe\n", "line 2 is not UTF-8"),
        (b"needle,question,answer,Answer\na,b,c,d\n", "two columns 'answer'"),
        (b'{"needle": "a", "question": "b", "answer": ["c", "d"]}', "row 1: .*'aliases'"),
        (b'{"needle": "a", "question": "b", "answer": "c"}\n{"needle": ', "line 2 is not a whole"),
    ],
)
def test_a_bad_file_is_refused_with_its_row(tmp_path, data, message):
    (tmp_path / "q.csv").write_bytes(data)
    with pytest.raises(HayrickError, match=f"q.csv: .*{message}"):
        read_questions(tmp_path / "q.csv")
