import ast
import builtins
import csv
import gzip
import json
import re
import shutil
import subprocess
import symtable
import sys

import pytest
from helpers import ROOT, assert_agree, read_jsonl, said, write_jsonl
from scipy.stats import binomtest

from hayrick.builder.scorer_file import scorer_source
from hayrick.cli.arguments import make_parser
from hayrick.scores.effective_length import CANNOT_TELL
from hayrick.scores.formats import prediction_rows
from hayrick.scores.scored import standing_predictions
from hayrick.scores.summary import Scores, summarise
from hayrick.scores.summary_text import as_text
from hayrick.scores.verdicts import EMPTY_REPLY, RAN_OUT, Verdict, judge
from hayrick.store.answers import AnswerLine, NeedleLine
from hayrick_scoring.records import ScoringError
from hayrick_scoring.rules import RULES
from hayrick_scoring.totals import score_haystack

SCORER = compile(scorer_source(["contains"]), "score.py", "exec")
LENGTHS = [1000, 2000, 4000, 8000]


def make_case(length, depth, answer):
    needle = {
        "role": "target",
        "key": "Oslo",
        "value": answer,
        "position": length * depth // 100,
        "depth": depth,
    }
    return {
        **{"id": f"needle-{length}-{depth:03}", "set": "hay", "version": "1.0.0", "digest": "ab" * 32},
        **{"set_cases": 12, "task": "needle", "rule": "contains", "unit": "tokens", "length": length},
        **{"depth": depth, "answers": [answer], "needles": [needle]},
    }


CASES = [
    make_case(length, depth, str(4_000_000 + length + depth)) for length in LENGTHS for depth in (0, 50, 100)
]
A, B, C = (case["id"] for case in CASES[:3])
RIGHT = [{"id": case["id"], "output": case["answers"][0]} for case in CASES]


@pytest.fixture
def score(tmp_path, monkeypatch, capsys):
    """Scores rows, text or bytes as Hayrick does, and holds that score.py agrees. Gives the result, or the error."""

    def alone(cases, path, flags):
        answers = write_jsonl(tmp_path / "answers.jsonl", cases)
        monkeypatch.setattr(sys, "argv", ["score.py", str(answers), str(path), *flags, "--json"])
        exec(SCORER, {"__name__": "__main__"})
        return json.loads(capsys.readouterr().out)

    def run(content, *flags, name="p.jsonl", cases=CASES, as_json=True, threshold="85%"):
        path = tmp_path / name
        if isinstance(content, list):
            write_jsonl(path, content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            by_script = alone(cases, path, flags)
        except SystemExit as stop:
            return str(stop.code)
        options = make_parser().parse_args(["score", "set", name, "--threshold", threshold, *flags])
        ids = {case["id"] for case in cases}
        found, skipped = standing_predictions(prediction_rows(path, options.encoding, ids), ids, options)
        verdicts = [judge(case, found.get(case["id"])) for case in cases]
        result = json.loads(json.dumps(summarise(cases, verdicts, options.threshold, skipped)))
        assert_agree(by_script, result)
        return result if as_json else as_text(result)

    return run


def verdict(case, output):
    judged = judge(case, said(output))
    return judged["score"], judged["strict"]


@pytest.mark.parametrize(
    "example", read_jsonl(ROOT / "scoring" / "golden.jsonl"), ids=lambda example: example["why"]
)
def test_golden_verdicts(example):
    assert verdict(CASES[0] | example, example["output"]) == (example["score"], example["strict"])


def test_the_known_verdicts_hold_for_a_built_sets_case(shared, sets):
    built = read_jsonl(sets("text") / "answers.jsonl")[0]
    for known in read_jsonl(shared / "cases" / "scoring.jsonl"):
        case = built | {"answers": [known["answer"]]}
        assert verdict(case, known["output"]) == (known["recall"], known["strict"]), known["why"]


def test_the_golden_result(score):
    rows = [*RIGHT[:5], RIGHT[5] | {"status": "truncated"}, RIGHT[6] | {"output": "4,004,000"}, RIGHT[7]]
    rows += [{"id": RIGHT[8]["id"], "status": "error"}, {"id": RIGHT[9]["id"], "status": "too_long"}]
    result = score(rows[::-1])
    assert (result["recall"], result["strict_recall"], result["disagreements"]) == (
        7 / 8,
        1,
        [RIGHT[6]["id"]],
    )
    assert result["recall_interval"] == pytest.approx(binomtest(7, 8).proportion_ci(method="wilson"))
    golden = json.loads((ROOT / "scoring" / "golden-scores.json").read_text())
    assert {key: result[key] for key in golden} == golden


def test_the_published_recipe():
    assert score_haystack(["a needle", "Needle", ""], ["needle"] * 3) == 1 / 3
    for lists in (([], []), (["a"], ["a", "b"])):
        with pytest.raises(ValueError, match="equally long"):
            score_haystack(*lists)


def test_the_threshold_can_be_changed(score):
    rows = [RIGHT[0] | {"output": "no"}, *RIGHT[1:]]
    assert score(rows)["effective_length"]["length"] is None
    for threshold in ("0.5", "50", "50%"):
        assert score(rows, threshold=threshold)["effective_length"]["length"] == 8000


def test_partial_coverage_is_said_everywhere(score):
    for cases in (CASES, CASES[:3]):
        result = score(RIGHT[:3], cases=cases)
        assert result["coverage"]["partial"] and result["signature"].endswith("scored:3/12|partial")
        assert "PARTIAL" in score(RIGHT[:3], cases=cases, as_json=False)
    assert "partial" not in score(RIGHT, as_json=False).lower()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "p.json",
            json.dumps([{"ID": A, "Prediction": 4001000}, {"case_id": B, "response": "no"}], indent=1),
        ),
        ("p.json", json.dumps({A: 4001000.0, B: {"output": "no"}}, indent=1)),
        ("p.txt", f'\ufeff{{"id": "{A}", "output": ["4001000"]}}\r\n\r\n{{"id": "{B}", "output": ""}}'),
        ("p.csv", f'\ufeffId,Model Output\r\n{A},"It is,\r\n""4001000"""\r\n,\r\n{B},no\r\n'),
        ("p.csv", f"sep=;\nMy run;;\n\nID;Response;Status\n{A};4001000, I think;\n {B} ;;OK\n"),
        ("p.txt", f"id\tanswer\toutput\n{A}\t1\t4001000\n{B}\t4001050\tno\n".encode("utf-16")),
    ],
)
def test_files_as_people_save_them(score, name, content):
    result = score(content, name=name)
    assert (result["recall"], result["counts"]["scored"]) == (0.5, 2)


def test_a_cell_may_be_larger_than_the_csv_modules_usual_limit(score):
    assert score(f'id,output\n{A},"{"1 hay, " * 30_000}4001000"\n', name="p.csv")["strict_recall"] == 1


def test_a_blank_needs_a_decision(score):
    sheet = f"id,output,status\n{A},4001000,\n{B},,\n{C},,too long\n"
    assert "p.csv: line 3: " in score(sheet, name="p.csv") and "--blank" in score(sheet, name="p.csv")
    assert score(sheet, "--blank", "empty", name="p.csv")["recall"] == 0.5
    assert score(sheet, "--blank", "missing", name="p.csv")["recall"] == 1


def test_a_scored_line_supersedes_an_unscored_one_in_either_order(score):
    rows = [{"id": A, "status": "error"}, RIGHT[0], RIGHT[0], {"id": A, "status": "too_long"}]
    assert score(rows)["counts"] == score(rows[::-1])["counts"] == score(RIGHT[:1])["counts"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "p.jsonl",
            [RIGHT[0], {"id": "other", "output": "1"}],
            "line 2: 1 ids are not in this set ('other')",
        ),
        ("p.jsonl", [RIGHT[0], RIGHT[1], RIGHT[0] | {"output": "2"}], f"line 3: {A} has a different output"),
        ("p.jsonl", json.dumps(RIGHT[0]) + '\n{"id": "cut', "line 2: not a whole JSON object"),
        ("p.jsonl", [RIGHT[0], [1]], "line 2: this is not a JSON object"),
        (
            "p.jsonl",
            [{"id": A, "status": "ok", "text": "4001000"}],
            'line 1: a prediction needs an "id" and an',
        ),
        ("p.jsonl", [RIGHT[0] | {"status": "fine"}], "line 1: unknown status"),
        ("p.jsonl", [RIGHT[0] | {"response": "2"}], "line 1: there are two different outputs"),
        ("p.jsonl", [{"id": A, "output": {"text": "1"}}], "line 1: the output is not text"),
        ("p.jsonl", "\n", "line 1: no usable row"),
        ("p.json", json.dumps(RIGHT)[:-1], "line 1: the array is cut short"),
        ("p.json", f'{{"{A}": "1", "{A}": "2"}}', "line 1: not a whole JSON object"),
        ("p.json", f'{{\n"{A}": "1",\n"other": "2"}}', "line 3: 1 ids"),
        ("p.csv", f"id,output\n{A},4,001,000\n", "line 2: more cells"),
        ("p.csv", f'id,output\n{A},"open\n{B},1\n', "line 2: unexpected end"),
        ("p.csv", f'id,output\n{A},"open\n{B},1\n{C},shut"\n', f"line 2: the row of {B} is inside a cell"),
        ("p.tsv", f'output\tid\r"open\t{A}\rshut"\t{B}\r', f"line 2: the row of {A} is inside a cell"),
        (
            "p.csv",
            f'id,output\n{A},"1" it is\n',
            "line 2: ',' expected after '\"': a cell starts with a stray",
        ),
        ("p.jsonl", [RIGHT[0], {"id": B, "output": float("nan")}], "line 2: the output is NaN"),
        ("p.jsonl", [{"id": A, "output": float("nan"), "status": "ok"}], "line 1: the output is NaN"),
        ("p.jsonl", [{"id": A, "output": float("inf")}], "line 1: the output is not text"),
        ("p.jsonl", [RIGHT[0], "4001050"], "line 2: this is not a JSON object"),
        ("p.jsonl", [RIGHT[0], None], "line 2: this is not a JSON object"),
        ("p.csv", f"id,output\n{A},4.00E+06\n", "line 2: a spreadsheet made"),
        ("p.csv", f"id,answer\n{A},1\n", "line 1: found neither"),
        ("p.csv", f"id,output\n{A},é\n".encode("cp1252"), "'utf-8' codec"),
        ("p.jsonl.gz", gzip.compress(b"{}", mtime=0), "'utf-8' codec"),
    ],
)
def test_bad_files_are_errors_that_name_the_line(score, name, content, message):
    assert f"{name}: {message}" in score(content, name=name)


def test_unknown_ids_can_be_skipped_but_not_all_of_them(score):
    stale = {"id": "other", "output": "1"}
    assert score([RIGHT[0], stale], "--skip-unknown")["counts"]["unknown_skipped"] == 1
    assert "another set" in score([stale], "--skip-unknown")


def test_an_unknown_rule_asks_for_a_newer_scorer(score):
    assert "newer score.py" in score(RIGHT[:1], cases=[CASES[0] | {"rule": "telepathy"}])
    for prediction in (None, said("4001000")):
        with pytest.raises(ScoringError, match="unknown rule 'telepathy'"):
            judge(CASES[0] | {"rule": "telepathy"}, prediction)


def test_nan_is_a_blank_where_no_reply_is_at_stake(score):
    nan = float("nan")
    rows = [
        {"id": A, "output": "", "status": nan, "error": nan},
        {"id": B, "output": nan, "status": "too_long"},
    ]
    counts = score(rows)["counts"]
    assert (counts["scored"], counts["too_long"]) == (1, 1)


def test_an_output_may_be_a_number_of_any_length(score):
    assert score(f'{{"id": "{A}", "output": 4001000{"1" * 16_000}}}')["recall"] == 1


def warned(result):
    return {warning["message"]: warning["cases"] for warning in result["warnings"]}


def test_the_warnings_of_scored_and_unscored_lines_are_gathered(score):
    rows = [
        RIGHT[0] | {"warnings": ["slow", "slow"]},
        {"id": B, "status": "too_long", "warnings": ["cut", "slow"]},
        {"id": C, "status": "error", "warnings": ["repaired by the retry"]},
        RIGHT[2],
    ]
    assert score(rows)["warnings"] == [{"message": "slow", "cases": 2}, {"message": "cut", "cases": 1}]
    assert "warning, 2 cases: slow\nwarning, 1 case: cut\n" in score(rows, as_json=False)


def test_details_never_make_two_lines_differ(score):
    rows = [RIGHT[0] | {"latency_seconds": 1, "prompt_tokens": 999}, RIGHT[0] | {"warnings": ["slow"]}]
    assert warned(score(rows)) == warned(score(rows[::-1])) == {"slow": 1}


@pytest.mark.parametrize("junk", ["many", -1, 0, 0.5, True, float("nan"), 10**400, [1, None, " "], {"a": 1}])
def test_malformed_details_are_ignored(score, junk):
    result = score([RIGHT[0] | dict.fromkeys(["warnings", "reason", "prompt_tokens", "output_tokens"], junk)])
    assert (result["recall"], result["warnings"]) == (1, [])


def test_printed_warnings_are_harmless_and_bounded(score):
    rows = [RIGHT[0] | {"warnings": [f"{n}\x1b[2J\n\u202e\ud800" + "x" * 9000 for n in range(50)]}]
    text = score(json.dumps(rows), as_json=False)
    assert text.replace("\n", "").isprintable() and len(text) < 6000 and "40 more warnings" in text


def test_replies_with_no_answer_are_counted(score):
    outputs = [
        ("truncated", ""),
        ("truncated", "<think>Hm"),
        ("truncated", "It is"),
        ("ok", " "),
        ("error", ""),
    ]
    rows = [
        row | {"status": status, "output": text} for row, (status, text) in zip(RIGHT, outputs, strict=False)
    ]
    assert warned(score(rows)) == {RAN_OUT: 2, EMPTY_REPLY: 1}
    assert "--max-output-tokens" in RAN_OUT


def test_disagreements_are_listed(sets, cli, tmp_path):
    line = read_jsonl(sets("text") / "answers.jsonl")[0]
    grouped = f"{int(line['answers'][0]):,}"
    path = write_jsonl(tmp_path / "p.jsonl", [{"id": line["id"], "output": grouped}])
    assert (
        f"{line['id']}  {line['answers']}  {grouped!r}"
        in cli("score", sets("text"), path, "--disagreements").out
    )


def test_the_sets_copy_runs_alone_and_agrees_with_hayrick(any_set, tmp_path, cli):
    assert cli("export", any_set, "--format", "csv", "--out", tmp_path / "sheet.csv").status == 0
    with (tmp_path / "sheet.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["id", "length", "depth", "question", "output", "status"]
    for row, line in zip(rows, read_jsonl(any_set / "answers.jsonl"), strict=True):
        row.update({"output": line["answers"][0]} if line["depth"] else {"status": "too_long"})
    with (tmp_path / "sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    shutil.copy(any_set / "score.py", tmp_path)
    command = [sys.executable, "-I", "-S", "score.py", any_set / "answers.jsonl", "sheet.csv", "--json"]
    alone = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert_agree(alone, json.loads(cli("score", any_set, tmp_path / "sheet.csv", "--json").out))
    assert (alone["recall"], alone["counts"]["too_long"]) == (1, 2)
    assert "   L   #   #" in cli("score", any_set, tmp_path / "sheet.csv").out
    chosen = json.loads(cli("score", any_set, tmp_path / "sheet.csv", "--json", "--depths", "50").out)
    assert chosen["counts"]["cases"] == 2 and chosen["effective_length"]["reason"] == CANNOT_TELL


@pytest.mark.parametrize("rule", RULES)
def test_each_rules_scorer_is_whole_and_needs_only_python_3_9(rule):
    source = scorer_source([rule])
    tree = ast.parse(source, feature_version=(3, 9))
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names
    defined = {"__name__": "score"}
    exec(source, defined)
    assert set(globals_read(symtable.symtable(source, "score.py", "exec"))) <= {*defined, *vars(builtins)}
    assert [other for other in RULES if RULES[other].__name__ in defined] == [rule]
    assert defined["score_haystack"](["a needle", ""], ["needle"] * 2) == 0.5


def globals_read(scope):
    yield from (symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
    for inner in scope.get_children():
        yield from globals_read(inner)


def test_no_two_modules_of_the_scorer_define_one_name():
    definitions = re.findall(r"(?m)^(?:def |class )?(\w+)(?:\(| = |: .* = )", scorer_source(RULES))
    assert len(definitions) == len(set(definitions)) > 100


@pytest.mark.parametrize("name", ["text", "questions"])
def test_a_set_of_scenes_has_the_same_scores_by_every_route(name, tmp_path, cli):
    folder = ROOT / "tests" / "fixtures" / "format-2" / f"{name}-1.0.0"
    lines = read_jsonl(folder / "answers.jsonl")
    rows = [
        {"id": line["id"], "output": ", ".join(line["answers"]) * (n % 3 > 0)} for n, line in enumerate(lines)
    ]
    rows[-1]["status"] = "too_long"
    predictions = write_jsonl(tmp_path / "p.jsonl", rows)
    (tmp_path / "score.py").write_text(scorer_source([lines[0]["rule"]]), encoding="utf-8")
    full = json.loads(cli("score", folder, predictions, "--json").out)
    for script in (tmp_path / "score.py", ROOT / "scoring" / "score.py"):
        command = [sys.executable, "-E", "-S", script, folder / "answers.jsonl", predictions]
        alone = json.loads(subprocess.check_output([*command, "--json"]))
        assert_agree(alone, full)
        assert alone.get("headline") == full["headline"]
        assert subprocess.check_output(command, text=True).endswith(full["signature"] + "\n")


def test_the_types_name_the_keys_that_records_have(score, sets):
    def assert_fits(record, declared):
        assert declared.__required_keys__ <= record.keys() <= declared.__annotations__.keys()

    line = read_jsonl(sets("text") / "answers.jsonl")[0]
    assert_fits(line, AnswerLine)
    assert_fits(line["needles"][0], NeedleLine)
    assert_fits(judge(line, None), Verdict)
    assert_fits(score(RIGHT), Scores)


def test_a_hit_has_named_fields_and_is_a_list_in_json():
    (hit,) = judge(CASES[1], said("4,001,050"))["hits"]
    assert (hit.depth, hit.position, hit.score, hit.strict) == (50, 500, 0, 1)
    assert json.dumps(hit) == "[50, 500, 0.0, 1.0]"
