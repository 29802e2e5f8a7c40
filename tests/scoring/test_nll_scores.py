import json
import math

import pytest
from helpers import GPT2, build, prose, read_jsonl, write_jsonl, write_recipe
from recount import count
from scipy import stats

from hayrick import HayrickError
from hayrick.scores.nll_scores import cumulative_nll, interval_over_documents


def documents(folder, length, trials=3, **keys):
    (folder / "hay.txt").write_text(prose(400))
    return build(write_recipe(folder, "hay.txt", [length], None, {"task": "nll", "trials": trials}, **keys))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return documents(tmp_path_factory.mktemp("nll"), 1200)


def test_a_document_is_plain_text_of_exact_length_and_trials_differ(built, cli):
    texts = [case.prompt() for case in built.cases()]
    assert [count(GPT2, text) for text in texts] == [1200] * 3
    assert [prose(400).index(text) // 4000 for text in texts] == [0, 1, 2]
    assert all(not case.needles and not case.answers and case.depth is None for case in built.cases())
    assert [line["bytes"] for line in read_jsonl(built.path / "answers.jsonl")] == list(map(len, texts))
    assert cli("verify", built.path, "--deep").status == 0


def test_a_source_too_short_or_a_template_is_refused(tmp_path):
    with pytest.raises(HayrickError, match="never repeat need 6,000"):
        documents(tmp_path, 2000)
    with pytest.raises(HayrickError, match="no chat template"):
        documents(tmp_path, 200, reserve=5)


def score(cli, built, tmp_path, *rows):
    lines = [{"id": case.id} | row for case, row in zip(built.cases(), rows, strict=False)]
    return cli("score", built.path, write_jsonl(tmp_path / "p.jsonl", lines), "--json")


def test_the_curve_averages_the_documents_that_reach_each_position(built, cli, tmp_path):
    rows = {"nll": [99, *range(1, 1200)]}, {"logprobs": [None] + [-2] * 10, "status": "truncated"}
    result = json.loads(score(cli, built, tmp_path, *rows).out)
    curve = {point.pop("position"): point for point in result["cumulative_nll"]}
    assert curve[1] == {"mean": 1.5, "sum": 1.5, "documents": 2, "interval": None}
    assert curve[10] == {"mean": 3.75, "sum": 37.5, "documents": 2, "interval": None}
    assert (
        curve[1199] == {"mean": 600, "sum": 600 * 1199, "documents": 1, "interval": None} and len(curve) < 35
    )
    assert result["recall"] is result["bits_per_byte"] is None and result["counts"]["scored"] == 2


@pytest.mark.parametrize("size", [20, 47, 500])
def test_an_interval_is_students_and_stretches_towards_a_long_tail(size):
    even = list(range(size))
    assert interval_over_documents(even) == pytest.approx(
        stats.ttest_1samp(even, 0).confidence_interval(), rel=1e-3
    )
    skewed = [*even, 10 * size]
    low, high = interval_over_documents(skewed)
    plain = stats.ttest_1samp(skewed, 0).confidence_interval()
    assert low == pytest.approx(plain.low, abs=0.02) and high > plain.high


def test_too_few_documents_or_ones_that_share_text_give_no_interval():
    assert interval_over_documents(range(19)) is None
    curve = cumulative_nll([{"nll": [1.0], "length": 100}, {"nll": [1.0, 2.0], "length": 200}] * 20)
    assert [point["interval"] for point in curve] == [None, [1.5, 1.5]]


def test_context_is_worth_what_the_same_documents_gain(built, cli, tmp_path):
    rows = [
        {"nll": [None, 1], "context_worth": {"tokens": 8, "contexts": [2, 4, 8, 30], "losses": [5, 4, 9, 3]}},
        {"nll": [None, 1], "context_worth": {"tokens": 8, "contexts": [2, 4, 11], "losses": [9, 7, 7]}},
        {"nll": [None, 1]},
    ]
    worth = json.loads(score(cli, built, tmp_path, *rows).out)["context_worth"]
    assert (worth["tokens"], worth["documents"]) == (8, 2)
    points = [(at["context"], at["mean"], at["gain"], at["gain_beyond"]) for at in worth["points"]]
    assert points == [(2, 7, None, 2), (4, 5.5, 1.5, 0.5), (11, 5, 0.5, 0)]
    printed = " ".join(cli("score", built.path, tmp_path / "p.jsonl").out.split())
    assert "4 5.5000 1.5000 0.5000 11+ 5.0000 0.5000 no intervals" in printed
    assert json.loads(score(cli, built, tmp_path, rows[2]).out)["context_worth"] is None
    rows[1]["context_worth"]["tokens"] = 16
    assert json.loads(score(cli, built, tmp_path, *rows).out)["context_worth"]["documents"] == 1


def test_bits_per_byte_where_it_can_be_known(built, cli, tmp_path):
    bit, size = math.log(2), len(next(built.cases()).prompt())
    rows = {"nll": [None] + [bit] * 1199}, {"nll": [None, 8 * bit], "bytes": 4}
    result = json.loads(score(cli, built, tmp_path, *rows).out)
    assert result["bits_per_byte"] == pytest.approx((1199 + 8) / (size + 4))
    assert "bits per byte: 0." in cli("score", built.path, tmp_path / "p.jsonl").out


@pytest.mark.parametrize(
    "row",
    [
        *({"nll": [None, 1, bad]} for bad in (-0.1, math.nan, math.inf, None, "2")),
        *({"logprobs": [None, 0.1]}, {"nll": [None]}, {"nll": 3.5}, {"output": "words"}),
        *(
            {"nll": [None, 1], "context_worth": {"tokens": 4, "contexts": [1, 2], "losses": [2, 1]} | bad}
            for bad in (
                *({"tokens": "4"}, {"contexts": [2, 1]}, {"contexts": [1], "losses": [1]}),
                *({"losses": [1]}, {"losses": [1, math.nan]}, {"losses": [1, -1]}, {"losses": None}),
            )
        ),
        {"nll": [None, 1], "context_worth": 3},
    ],
)
def test_impossible_figures_are_errors(built, cli, tmp_path, row):
    result = score(cli, built, tmp_path, row)
    assert result.status == 1 and "p.jsonl: line 1" in result.err


def test_documents_export_as_text_but_not_as_requests(built, cli, tmp_path):
    lines = cli("export", built.path, "--format", "jsonl", "--out", "-").out.splitlines()
    assert [json.loads(line)["prompt"] for line in lines] == [case.prompt() for case in built.cases()]
    refused = cli("export", built.path, "--format", "openai-batch", "--model", "m", "--out", tmp_path / "out")
    assert refused.status == 1 and "hayrick nll" in refused.err and not (tmp_path / "out").exists()
