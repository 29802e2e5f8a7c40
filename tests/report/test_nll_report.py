import re

import numpy as np
import pytest
from helpers import build, prose, write_jsonl, write_recipe
from scipy.optimize import curve_fit

from hayrick.report.power_law import Law, find_law, fit_curve, fit_many, law_of
from hayrick.scores.nll_scores import context_worth

X = np.unique(np.round(10 ** (np.arange(51) / 10))).astype(int)


def law(x, a, b, c):
    return a * np.asarray(x, float) ** b + c


def running_mean(losses):
    return np.cumsum(losses)[X - 1] / X


@pytest.mark.parametrize(
    "truth", [(4, -0.3, 2), (0.5, -0.05, 1), (30, -1.2, 0.4), (-1, -0.5, 3), (0.1, 0.2, 2)]
)
def test_the_fit_recovers_known_parameters(truth):
    fit = fit_curve(X, law(X, *truth))
    assert (fit.a, fit.b, fit.c) == pytest.approx(truth, rel=1e-4)
    assert fit.residual < 1e-6 and fit.leaves_at is None


def test_parameters_agree_with_scipy_on_noisy_data():
    x = X[X >= 10]
    y = law(x, 4, -0.3, 2) + np.random.default_rng(0).normal(0, 0.02, len(x))
    best, _ = curve_fit(law, x, y, (4, -0.3, 2))
    fit = fit_curve(x, y)
    assert (fit.a, fit.b, fit.c) == pytest.approx(best, rel=1e-3)
    assert fit_many(x, y[None])[0] == pytest.approx(best, rel=0.02)
    assert fit.residual == pytest.approx(np.sqrt(np.mean((y - law(x, *best)) ** 2)))


@pytest.mark.parametrize(("change", "side"), [(2, "above"), (0.3, "above"), (-1, "below")])
def test_a_change_in_loss_is_marked_and_does_not_bend_the_fit(change, side):
    fit = fit_curve(X, law(X, 4, -0.3, 2) + change * np.maximum(0, X - 4000) / X)
    assert (fit.leaves_at, fit.side) == (5012, side)
    assert (fit.a, fit.b, fit.c) == pytest.approx((4, -0.3, 2), rel=1e-4)


def test_the_noise_of_tokens_is_seldom_taken_for_a_departure():
    means = law(np.arange(1, X[-1] + 1), 3, -0.3, 2)
    curves = (running_mean(np.random.default_rng(seed).exponential(means)) for seed in range(30))
    assert sum(fit_curve(X, curve).leaves_at is not None for curve in curves) <= 1


def test_degenerate_curves_are_said_to_be_so():
    assert "too few points" in fit_curve([], []) and "too few points" in fit_curve(
        X[:12], law(X[:12], 4, -1, 2)
    )
    assert "flat" in fit_curve(X, X * 0.0) and "flat" in fit_curve(X, X * 0 + 2.5)
    assert not find_law(X, np.tile(9 - 0.1 * np.log(X), (20, 1))).determined


def test_no_law_is_claimed_from_too_few_documents_or_from_a_hard_opening():
    curves = np.tile(law(X, 4, -0.3, 2), (20, 1))
    assert find_law(X, curves).determined
    assert find_law(X, curves[1:]) == "too few documents (19; a law needs 20)"
    # Only the first token is harder, and yet the running mean is exactly a power law.
    assert "do not clearly fall" in find_law(X, np.tile(law(X, 9, -1, 2), (20, 1)))


@pytest.mark.parametrize(("gain", "claimed"), [(0.0, False), (0.1, True)])
def test_text_that_gets_easier_is_no_law_if_context_is_worth_nothing(gain, claimed):
    measured = {"tokens": 64, "contexts": [16, 436], "losses": [3 + gain, 3]}
    verdicts = [{"length": 500, "nll": law(range(1, 500), 4, -0.3, 2), "context_worth": measured}] * 20
    assert isinstance(law_of(verdicts, context_worth(verdicts)), Law) == claimed


@pytest.mark.parametrize("mixed", [False, True])
def test_the_page_and_figures_show_every_models_curve(cli, tmp_path, mixed):
    (tmp_path / "hay.txt").write_text(prose(600))
    recipe = write_recipe(tmp_path, "hay.txt", [300], None, {"task": "nll", "trials": 20})
    recipe.write_text(
        recipe.read_text() + '[[grid]]\ntask = "needle"\nlengths = [300]\ndepths = [50]\n' * mixed
    )
    built = build(recipe)
    x = np.arange(1, 3001)
    losses = np.diff(x * law(x, 4, -0.3, 2), prepend=0) + 2 * (x > 1000)
    worth = {"tokens": 256, "contexts": [64, 128, 2744], "losses": [4, 3.25, 3]}
    models = {
        "breaks": {"nll": [None, *losses], "bytes": 9000, "context_worth": worth},
        "zero": {"nll": [None] + [0] * 99, "status": "truncated"},
        "failed": {"status": "error"},
    }
    for name, row in models.items():
        rows = [{"id": case.id} | (row if case.task == "nll" else {"output": "x"}) for case in built.cases()]
        write_jsonl(tmp_path / f"{name}.jsonl", rows)

    def report(*arguments):
        assert cli("report", built.path, *arguments, "--out", tmp_path / "r.html").status == 0
        return " ".join(re.sub("<[^>]*>", " ", (tmp_path / "r.html").read_text()).split())

    flags = [] if mixed else ["--figures", tmp_path / "f"]
    words = report(*(tmp_path / f"{name}.jsonl" for name in models), *flags)
    assert re.search(r"breaks 4 \[.*?\] -0.300 \[.*?\] 2.000 \[.*? leaves above the fit at 1,259", words)
    assert "128 3.2500 [3.2500, 3.2500] 0.7500 [0.7500, 0.7500] 0.2500 [0.2500, 0.2500]" in words
    assert "zero: not measured" in words
    assert "zero 20 of 20 20 99 0.0000 [0.0000, 0.0000] 20 unknown" in words
    assert "zero no law: the curve is flat" in words
    assert "failed 0 of 20 0 none scored" in words and ("Task: needle" in words) == mixed
    if not mixed:
        assert {path.name for path in tmp_path.glob("f/*")} == {"nll-by-context.png", "nll-by-position.png"}
        assert "The fit" not in report(tmp_path / "failed.jsonl")
        one = report(tmp_path / "breaks.jsonl", "--case", next(built.cases()).id)
        assert "no law: too few documents (1; a law needs 20)" in one
