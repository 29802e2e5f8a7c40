"""Text sources that are not plain text: none may become a haystack, or lose part of itself, in silence."""

import csv
import gzip
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import build, prose, write_jsonl, write_recipe
from loopback_hub import Refusal, Repo

from hayrick import HayrickError

TEXTS = ['Première botte; "sèche", enfin.\nSecond | line.\tTab.', "  Indented.", prose(20).strip()]
CLEAN = "".join(f"{text}\n\n" for text in TEXTS)
SPARSE_ROWS = [{"n": n, "text": TEXTS[n - 97]} if n >= 97 else {"n": n, "body": "Other."} for n in range(100)]


def haystack(folder, source, out="out", **keys):
    built = build(write_recipe(folder, source, [200], 1, seed=1, **keys), folder / out)
    return b"".join(pq.read_table(built.path / "haystack")["data"].to_pylist()).decode()


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
def test_skipped_rows_are_counted_aloud_even_from_the_cache(tmp_path, said, suffix):
    path = tmp_path / f"rows.{suffix}"
    cells = [None, "", " \n"] * 32 + [None, *TEXTS]
    if suffix == "jsonl":
        write_jsonl(path, SPARSE_ROWS)
    elif suffix == "parquet":
        pq.write_table(pa.table({"text": cells}), path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("n", "text"), *enumerate(cells)])
    for name in ("cold", "warm"):
        path = path.rename(path.with_stem(name))
        assert haystack(tmp_path, path.name, name, column="text") == CLEAN
        warning = said()
        assert "skipped 97 of 100 rows" in warning and path.name in warning


def test_the_column_may_first_appear_far_into_a_file(tmp_path, said):
    others = [{"body": "x" * 250_000}] * 48  # more than `datasets` reads at once
    write_jsonl(tmp_path / "rows.jsonl", [*others, *({"text": text} for text in TEXTS), *others, others[0]])
    assert haystack(tmp_path, "rows.jsonl") == CLEAN and "skipped 97 of 100 rows" in said()


@pytest.mark.parametrize(
    "line", ['{"text": 7}', '{"text": "\\ud83d"}', '"Hay."', "[" * 100_000], ids=range(4)
)
def test_a_row_that_is_not_text_is_named(tmp_path, line):
    (tmp_path / "rows.jsonl").write_text(f'{{"text": "Hay."}}\n{line}\n')
    with pytest.raises(HayrickError, match=r"rows\.jsonl: line 2"):
        haystack(tmp_path, "rows.jsonl")


def test_a_json_list_is_read_too(tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps(SPARSE_ROWS, indent=1))
    assert haystack(tmp_path, "rows.jsonl") == CLEAN


def test_a_json_list_that_is_cut_between_rows_is_refused(tmp_path):
    (tmp_path / "rows.jsonl").write_text('[{"text": "Hay."},\n{"text": "Straw."},\n')
    with pytest.raises(HayrickError, match=r"rows\.jsonl: line 2 .* not whole"):
        haystack(tmp_path, "rows.jsonl")


def test_a_hub_data_set_waits_out_a_rate_limit_and_counts_its_skipped_rows(hub, tmp_path, said, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_ENDPOINT", hub.url)
    monkeypatch.setattr("datasets.config.USE_PARQUET_EXPORT", False)
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    hub.repos["owner/sparse"] = repo = Repo()
    repo.commit({"train.jsonl": "".join(json.dumps(row) + "\n" for row in SPARSE_ROWS).encode()})

    def limit(method, path):
        is_first_of_datasets = "/revision/" in path and len(hub.seen("GET", "/revision/")) == 1
        if len(hub.requests) == 1 or is_first_of_datasets:
            raise Refusal(429, headers={"RateLimit": '"api";r=0;t=99'})

    hub.before = limit
    for out in ("cold", "warm"):
        assert haystack(tmp_path, "hf:owner/sparse", out, tokenizer=str(hub.tokenizer)) == CLEAN
        assert "skipped 97 of 100 rows" in said()
    assert waits.count(100) == 2


@pytest.mark.parametrize(
    ("name", "separator", "encoding", "stated", "above"),
    [
        ("rows.csv", ",", "utf-8", None, ""),
        ("rows.CSV", ";", "utf-8-sig", None, ""),
        ("rows.tsv", "\t", "utf-16", "utf-16", ""),
        ("rows.csv", "|", "cp1252", "cp1252", "sep=|\r\n||\r\n"),
    ],
)
@pytest.mark.parametrize("others", [[], ["n, of all"]])
def test_a_csv_gives_its_column(tmp_path, said, name, separator, encoding, stated, above, others):
    with (tmp_path / name).open("w", encoding=encoding, newline="") as file:
        file.write(above)
        csv.writer(file, delimiter=separator).writerows([cell, *others] for cell in ["Body", *TEXTS])
    assert haystack(tmp_path, name, column="body", encoding=stated) == CLEAN and not said()


def test_a_cell_may_be_a_whole_book(tmp_path):
    book = prose(4000).strip()
    (tmp_path / "books.csv").write_text(f'n, text\n1, "{book}"\n')
    assert haystack(tmp_path, "books.csv", column="text") == f"{book}\n\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"n;body\n1;Hay.\n", "has no column 'text'.*body, n"),
        (b"n,text\n1,Hay.\n2,Hay, and straw.\n", "row 3 has more cells"),
        (b'n,text\n1,"Hay.\n2,Straw.\n', "row 2 is cut short or has a stray quote"),
        (b'n,text\n1,"Hay," he said.\n', "row 2 is cut short or has a stray quote"),
        (b"text,text\nHay.,Straw.\n", "several columns"),
        (b"n,text\n1,\n", "no text in column 'text'"),
        (b"n,text\n1,Caf\xe9.\n", "not UTF-8 text: state its encoding"),
        ("n,text\n1,Hay.\n".encode("utf-16-le"), "not UTF-8 text: state its encoding"),
    ],
)
def test_a_csv_that_could_be_misread_is_refused(tmp_path, content, message):
    (tmp_path / "rows.csv").write_bytes(content)
    with pytest.raises(HayrickError, match=rf"rows\.csv.*{message}"):
        haystack(tmp_path, "rows.csv", column="text")


def test_a_folder_gives_its_csv_files_only_when_asked(tmp_path, said):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.txt").write_text("Prose.")
    (tmp_path / "data" / "b.csv").write_text("n,text\n1,Cell.\n")
    assert haystack(tmp_path, "data", column="text") == "Prose.\n\n" and "`column` has no effect" in said()
    assert haystack(tmp_path, "data", "csv", column="text", include="*.csv") == "Cell.\n\n"


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("rows.csv", "n,text\n1,Hay.", "set `column`"),
        ("page.htm", "<p>Hay.</p><script>x()</script>", "raw markup"),
        ("saved.txt", "<!DOCTYPE html><p>Hay.</p>", "raw markup"),
    ],
)
def test_a_raw_table_or_page_builds_with_a_warning(tmp_path, said, name, content, warning):
    (tmp_path / name).write_text(content)
    for out in ("cold", "warm"):
        assert haystack(tmp_path, name, out) == f"{content}\n\n" and warning in said()


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("paper.pdf", b"%PDF-1.4\n1 0 obj\nendobj\n", "a PDF.*pdftotext"),
        ("paper.txt", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "a PDF.*pdftotext"),
        ("paper.docx", b"PK\x03\x04\x14\x00", "office document.*pandoc"),
        ("paper.doc", b"\xd0\xcf\x11\xe0\xa1\xb1", "office document"),
        ("book.mobi", b"Book\x00\x00BOOKMOBI", "a document"),
        ("book.txt.gz", gzip.compress(b"Hay.", mtime=0), "unpack it"),
        ("scan.png", b"\x89PNG\r\n\x1a\n\x00", "not a text file"),
    ],
)
@pytest.mark.parametrize("encoding", [None, "latin-1"])
def test_a_binary_document_gets_advice_that_fits(tmp_path, name, content, advice, encoding):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HayrickError, match=f"{name} is .*{advice}") as raised:
        haystack(tmp_path, name, encoding=encoding)
    assert "its encoding" not in str(raised.value)


def test_a_folder_of_documents_is_told_to_convert_them(tmp_path):
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "a.pdf").write_text("%PDF-1.4")
    with pytest.raises(HayrickError, match=r"a\.pdf, convert"):
        haystack(tmp_path, "papers")


@pytest.mark.parametrize(
    ("source", "documents"), [("big/a.txt", None), ("big", None), ("big", 2), ("big.zip", None)]
)
def test_too_much_text_is_refused_before_it_is_hashed(tmp_path, monkeypatch, cli, source, documents):
    (tmp_path / "big").mkdir()
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        for name in ("a.txt", "b.txt"):
            archive.writestr(name, "")
            archive.getinfo(name).file_size = size = 9 * 10**9 if source == "big/a.txt" else 45 * 10**8
            with (tmp_path / "big" / name).open("wb") as file:
                file.truncate(size)
    monkeypatch.setattr("hayrick.sources.source._hashed", lambda *_: pytest.fail("hashed"))
    recipe = write_recipe(tmp_path, source, [200], documents=documents)
    for flags in ([], ["--dry-run"]):
        result = cli("build", recipe, "--out", tmp_path / "out", *flags)
        assert "past the limit of 8 GB" in result.out + result.err
