"""`hayrick init`, and sets of a user's own questions."""

import csv
import json
import re
import tomllib
from collections import Counter, defaultdict
from itertools import product

import pytest
import recount
from helpers import GPT2, SMOL, build, make_film, make_speech, prose, read_jsonl, write_jsonl, write_recipe

from hayrick.builder.suites import find_recipes
from hayrick.errors import HayrickError

ROWS = [
    (f"The code of gate {n} is K{n}7.", f"What opens gate {n}?", f"K{n}7", f"key {n}", f"Gate {n} was Z{n}.")
    for n in range(7)
]
LANGUAGES = {
    "books/53628-0.txt": ("Frage", "Über dem Tor steht Größenwahn.", "Was steht über dem Tor?", "Größenwahn"),
    "books/48359-0.txt": ("Question ", "« Le préavis est de 45 jours. »", "Quel préavis ?", "45 jours"),
    "books/59852-0.txt": ("Pregunta", "¡La sede está en Logroño!", "¿Dónde está la sede?", "Logroño"),
    "books/24099-0.txt": ("問題", "倉庫的密碼是青龍七號。", "倉庫的密碼是什麼？", "青龍七號"),
    "text/kokoro.txt": ("質問", "新しい支店は金沢に開かれる。", "支店はどこですか？", "金沢"),
}


def write_questions(path, rows=ROWS):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("needle", "question", "answer", "aliases", "decoys"), *rows])
    return path


def questions_recipe(folder, lengths, rows=ROWS, text=None, grid=None, **keys):
    (folder / "book.txt").write_text(text or prose(400), "utf-8")
    write_questions(folder / "q.csv", rows)
    grid = {"task": "questions", "file": "q.csv"} | (grid or {})
    return write_recipe(folder, "book.txt", lengths, grid=grid, **keys)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return build(questions_recipe(tmp_path_factory.mktemp("own"), [800, 3000], grid={"per_context": 4}))


def test_every_question_is_asked_at_every_depth_and_length_in_shared_contexts(own):
    cases = list(own.cases())
    asked = Counter((case.question, case.length, case.depth) for case in cases)
    assert asked == Counter(product([row[1] for row in ROWS], [800, 3000], [0, 50, 100]))
    assert sorted(set(Counter(case.context for case in cases).values())) == [3, 4]
    shared = defaultdict(set)
    for case in cases:
        prompt, (needle, _, _, alias, decoy) = case.prompt(), next(r for r in ROWS if r[1] == case.question)
        assert recount.count(GPT2, prompt) == case.length and "magic" not in prompt
        assert prompt.count(f"\n{needle}\n") == prompt.count(f"\n{decoy}\n") == 1 and case.aliases == [alias]
        hay = re.sub(rf"(?m)^(?!{needle})(The code|Gate).*\n", "", prompt.split("\n</documents>")[0])
        before, after = (recount.count(GPT2, side) for side in hay.split("\n", 1)[1].split(needle))
        assert 100 * before / (before + after) == pytest.approx(case.depth, abs=6000 / case.length)
        shared[case.context].add(prompt[: max(prompt.rfind("\nThe code"), prompt.rfind("\nGate"))])
    assert all(len(starts) == 1 for starts in shared.values())


def test_bad_questions_show_as_that_and_not_as_a_short_context(own, cli, tmp_path):
    lines = read_jsonl(own.path / "answers.jsonl")
    replies = [{"id": c["id"], "output": re.sub("[345]", "9", c["aliases"][0])} for c in lines]
    predictions = write_jsonl(tmp_path / "p.jsonl", replies)
    scores = json.loads(cli("score", own.path, predictions, "--json", "--threshold", "60%").out)
    assert [(row["strict_score"], row["fails_at_shortest"]) for row in scores["by_question"]] == [
        *[(0, True)] * 3,
        *[(1, False)] * 4,
    ]
    assert scores["effective_length"]["length"] is None
    assert "3 of the 7 questions fail even at the shortest length" in scores["effective_length"]["reason"]
    printed = cli("score", own.path, predictions).out
    assert re.search(r"worst first:\n.*\n0% +0% +0%  ! What opens gate 3\? \(K37\)", printed)


def test_a_manifest_builds_the_set_again_without_the_file_of_questions(own, tmp_path):
    again = build(own.path / "manifest.json", tmp_path, own.path.parents[1] / "book.txt")
    assert [case.id for case in again.cases()] == [case.id for case in own.cases()]


def test_the_keys_of_a_grid_of_questions_may_have_capitals(tmp_path):
    path = questions_recipe(tmp_path, [400])
    clean = find_recipes([str(path)])
    path.write_text(path.read_text().replace("[[grid]]", "[[Grid]]").replace("file =", "File ="))
    assert find_recipes([str(path)]) == clean


@pytest.mark.parametrize("task", ["questions", "Questions"])
def test_a_grid_of_questions_stands_alone(tmp_path, task):
    path = questions_recipe(tmp_path, [400], grid={"task": task})
    path.write_text(path.read_text() + "[[grid]]\nlengths = [400]\ndepths = 1\n")
    with pytest.raises(HayrickError, match="give it a recipe of its own"):
        build(path)


def test_the_card_puts_no_licence_of_ours_on_a_users_questions(own):
    card = (own.path / "README.md").read_text()
    assert "that the publisher wrote" in card and "hold nothing of the source" not in card


def test_aliases_are_in_the_digest_and_row_numbers_are_not(tmp_path):
    def digest(name, rows):
        return build(questions_recipe(tmp_path, [400], rows), tmp_path / name)._stored.manifest["digest"]

    row = ("It is red.", "Colour?", "red")
    assert digest("a", [row]) == digest("b", [(), row]) != digest("c", [(*row, "scarlet")])


def test_questions_that_would_answer_each_other_share_no_context(tmp_path):
    rows = [
        ("Ann of Oslo is 40.", "Where is Ann from?", "Oslo"),
        ("Ann of Oslo is 40.", "How old is Ann?", "forty"),
        ("The fair is in Oslo.", "Where is the fair?", "Oslo"),
    ]
    cases = list(build(questions_recipe(tmp_path, [400], rows)).cases())
    assert len({case.context for case in cases}) == len(cases) == 9


def test_a_warning_names_the_row_whose_answer_is_given_away(tmp_path, cli):
    rows = [ROWS[0], ("It is wet.", "Why?", "storm", "RIVER"), ("It is red.", "Red or blue?", "red")]
    text = prose(100) + "K077 is near.\nIt is wet.\n"
    recipe = questions_recipe(tmp_path, [600], rows, text)
    result = cli("build", recipe, "--out", tmp_path / "out", "--jobs", 1)
    assert result.status == 0 and "row 2" not in result.err
    assert "q.csv: row 3: the documents already hold 'RIVER'" in result.err
    assert "q.csv: row 4: the question or prompt holds 'red'" in result.err


def test_a_crowded_length_is_refused_with_one_that_works(tmp_path):
    with pytest.raises(HayrickError, match="lower `per_context`") as raised:
        build(questions_recipe(tmp_path, [200]))
    smallest = int(re.search(r"works is (\d+)", str(raised.value))[1])
    assert {case.length for case in build(questions_recipe(tmp_path, [smallest])).cases()} == {smallest}
    with pytest.raises(HayrickError, match="never loop"):
        build(questions_recipe(tmp_path, ["100K"], name="long"))


@pytest.mark.parametrize(
    ("book", "tokenizer"), list(zip(LANGUAGES, [GPT2, SMOL, GPT2, GPT2, SMOL], strict=True))
)
def test_other_languages_have_exact_lengths_and_no_english(samples, tmp_path, cli, book, tokenizer):
    label, *row = LANGUAGES[book]
    text = (samples / book).read_text("utf-8")[30_000:42_000]
    grid = {"prompt": f"{label[0]}: {{context}}\n\n{label}: {{question}}"}
    built = build(questions_recipe(tmp_path, [501, 2000], [row], text, grid, tokenizer=tokenizer))
    known = set(re.findall("[A-Za-z]+", " ".join([text, label, label[0], *row])))
    for case in built.cases():
        assert recount.count(tokenizer, case.prompt()) == case.length
        words = re.findall("[A-Za-z]+", case.prompt())
        assert all(word in known or any(word in whole for whole in known) for word in words)
        assert "the" not in words
    assert cli("verify", built.path, "--deep", "--jobs", 1).status == 0


def test_init_writes_a_recipe_that_builds_from_anywhere_and_never_overwrites(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docs = tmp_path / 'my "docs"\\ #1 {é}'
    docs.mkdir()
    (docs / "a.html").write_text(f"<p>{prose(500)}</p>")
    questions = write_questions(docs / "q.csv")
    result = cli("init", docs.name, "--needles", questions, "--out", "new/Verträge 1.toml")
    recipe = tmp_path / "new/Verträge 1.toml"
    written = recipe.read_text("utf-8")
    assert "hayrick run 'new/Verträge 1.toml' --model" in result.out and "already hold" not in result.err
    assert tomllib.loads(written)["source"] == f"../{docs.name}"
    assert cli("init", docs, "--out", recipe).status == 1 and recipe.read_text("utf-8") == written
    assert cli("init", docs, "--out", "other.toml").status == 0
    assert (
        tomllib.loads((tmp_path / "other.toml").read_text("utf-8"))["seed"] != tomllib.loads(written)["seed"]
    )
    monkeypatch.chdir("/")
    manifest = build(recipe)._stored.manifest
    assert manifest["name"] == "Vertrage-1" and 0.45 < manifest["haystack"]["repeats"] <= 0.9


def test_init_shares_fewer_questions_where_a_length_is_short(tmp_path, cli):
    questions_recipe(tmp_path, [1])
    words = ["--needles", tmp_path / "q.csv", "--lengths", "200,1K", "--name", "short"]
    assert cli("init", tmp_path / "book.txt", *words, "--out", tmp_path / "r.toml").status == 0
    built = build(tmp_path / "r.toml")
    assert built.path.name == "short-1.0.0" and {case.length for case in built.cases()} == {200, 1000}


@pytest.mark.parametrize(
    ("name", "make", "modality"), [("a.mp4", make_film, "video"), ("a.flac", make_speech, "audio")]
)
def test_init_picks_the_medium(tmp_path, cli, name, make, modality):
    (tmp_path / "books").mkdir()
    make(tmp_path / "books" / name, seconds=12)
    (tmp_path / "books/notes.txt").write_text("Recorded in May.")
    assert cli("init", tmp_path / "books", "--out", tmp_path / "r.toml").status == 0
    manifest = build(tmp_path / "r.toml")._stored.manifest
    assert (manifest["modality"], manifest["recipe"]["grid"][0]["lengths"]) == (modality, [5, 10])
    questions = write_questions(tmp_path / "q.csv")
    result = cli("init", tmp_path / "books" / name, "--needles", questions, "--out", tmp_path / "s.toml")
    assert result.status == 1 and "only in text" in result.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "not a file or folder"),
        (["empty"], "holds no text files"),
        (["tiny.txt"], "too little"),
        (["q.csv"], "only questions"),
        (["book.txt", "--needles", "tiny.txt"], "no row names the columns"),
        (["book.txt", "--needles", "q.csv", "--lengths", "1M"], "never loop"),
        (["book.txt", "--lengths", "5min"], "not a length"),
        (["book.txt", "--name", 'a"\nseed = 1'], "'name' must be"),
    ],
)
def test_init_writes_nothing_for_bad_input(tmp_path, cli, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    questions_recipe(tmp_path, [1])
    (tmp_path / "empty").mkdir()
    (tmp_path / "tiny.txt").write_text("Hello.")
    result = cli("init", *words, "--out", "r.toml")
    assert result.status == 1 and message in result.err and not (tmp_path / "r.toml").exists()


def test_filler_has_no_english_where_a_full_stop_is_two_tokens(samples, tmp_path):
    tokenizer, text = "google-t5/t5-small", (samples / "text/kokoro.txt").read_text("utf-8")
    _, *row = LANGUAGES["text/kokoro.txt"]
    built = build(questions_recipe(tmp_path, list(range(500, 512)), [row], text, tokenizer=tokenizer))
    fillers = [p.text for case in built._stored.cases() for p in case.pieces[1:-1] if p.kind == "text"]
    assert fillers and not re.search(r"\w", "".join(fillers))
    assert all(recount.count(tokenizer, case.prompt()) == case.length for case in built.cases())
