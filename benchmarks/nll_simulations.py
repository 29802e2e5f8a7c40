"""How often the NLL figures hold the truth, on simulated models. docs/nll.md has the results.

python benchmarks/nll_simulations.py [--runs N] [--documents N ...]
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hayrick.report.power_law import FIRST_POSITION, Floats, Law, find_law, least_squares
from hayrick.runner.context_worth import cut_contexts, target_size
from hayrick.scores.nll_scores import ContextWorth, context_worth, interval_over_documents
from hayrick_scoring.nll import log_spaced_positions

PASSAGE = 256
"""Tokens that are hard or easy together."""
LEAST_PRINTED = 100
"""An interval that is printed in fewer runs than this has no coverage worth stating."""


@dataclass(frozen=True)
class Model:
    """Its running mean is a * x^b + c, up to its window. From there on, its loss stays as it is."""

    a: float = 6
    b: float = -0.4
    c: float = 3
    length: int = 32_000
    window: int = 10**9
    breaks_at: int = 10**9
    """Past this, each token costs a nat more."""
    opening: float = 0
    """What each of the first three tokens costs more, whatever the model."""

    def from_context(self, contexts: Floats) -> Floats:
        """The part of a token's loss that context takes away."""
        seen = np.minimum(contexts, self.window)
        return self.a * (seen ** (1 + self.b) - (seen - 1) ** (1 + self.b))

    @cached_property
    def positions(self) -> Floats:
        return np.array(log_spaced_positions(self.length), float)

    @cached_property
    def sums(self) -> tuple[Floats, Floats]:
        """Expected running sums at `positions`: the part that context changes, and the rest."""
        tokens, ends = np.arange(1.0, self.length + 1), self.positions.astype(int) - 1
        rest = self.c + self.opening * (tokens <= 3) + (tokens > self.breaks_at)
        return np.cumsum(self.from_context(tokens))[ends], np.cumsum(rest)[ends]

    @property
    def curve(self) -> Floats:
        return (self.sums[0] + self.sums[1]) / self.positions


USING_CONTEXT = {
    "power law": Model(),
    "power law, 1K": Model(length=1000),
    "steep law": Model(a=20, b=-0.6),
    "slow law": Model(a=4, b=-0.15, c=2),
    "sees 512": Model(window=512),
    "breaks at 4K": Model(breaks_at=4000),
}
IGNORING_CONTEXT = {"ignores context": Model(a=0), "ignores it, hard opening": Model(a=0, opening=6)}


def factors(rng: np.random.Generator, spread: float, *shape: int) -> Floats:
    """Skewed, with a mean of 1."""
    return rng.lognormal(-(spread**2) / 2, spread, shape)


def draw_curves(model: Model, documents: int, rng: np.random.Generator) -> Floats:
    """Books differ in difficulty and in use for context, passages in difficulty, and tokens most of all."""
    sizes = np.diff(model.positions, prepend=0)
    from_context, rest = (np.diff(sums, prepend=0) for sums in model.sums)
    expected = from_context * factors(rng, 0.4, documents, 1) + rest * factors(rng, 0.12, documents, 1)
    edges = np.arange(0, model.length + PASSAGE, PASSAGE)
    passages = np.cumsum(PASSAGE * factors(rng, 0.1, documents, len(edges) - 1), axis=1)
    hardness = np.diff([np.interp(model.positions, edges, [0, *row]) for row in passages], prepend=0) / sizes
    # A token's loss is exponential, so the sum between two positions is one draw from a gamma.
    return np.cumsum(rng.gamma(sizes, expected * hardness / sizes), axis=1) / model.positions


def draw_worth(model: Model, documents: int, rng: np.random.Generator) -> tuple[ContextWorth, Floats]:
    """The scorer's figures, and the true losses. Gains are very skewed: a few passages repeat earlier ones."""
    target = target_size(model.length)
    contexts = [*cut_contexts(model.length, target), model.length - target]
    truth = model.c + np.array([model.from_context(np.arange(target) + each).mean() for each in contexts])
    gains = -np.diff(truth)
    drawn = gains * factors(rng, 0.7, documents, 1) * factors(rng, 0.7, documents, len(gains))
    drawn += rng.normal(0, 0.003, drawn.shape) * (gains > 0)
    beyond = np.cumsum(np.pad(drawn, ((0, 0), (0, 1)))[:, ::-1], axis=1)[:, ::-1]
    verdicts = [
        {"length": model.length, "context_worth": {"tokens": target, "contexts": contexts, "losses": losses}}
        for losses in (truth[-1] * factors(rng, 0.15, documents, 1) + beyond).tolist()
    ]
    return context_worth(verdicts), truth


@dataclass
class Intervals:
    """One printed interval, over many runs."""

    errors: list[float] = field(default_factory=list)
    widths: list[float] = field(default_factory=list)
    held: list[bool] = field(default_factory=list)

    def add(self, estimate: float, interval: list[float] | tuple[float, float], truth: float) -> None:
        self.errors.append(estimate - truth)
        self.widths.append(interval[1] - interval[0])
        self.held.append(interval[0] <= truth <= interval[1])

    @property
    def coverage(self) -> float:
        return float(np.mean(self.held))

    @property
    def width(self) -> float:
        """The median width, over that of the range which holds the middle 95% of the estimate's errors."""
        needed = np.ptp(np.quantile(self.errors, [0.025, 0.975]))
        return float(np.median(self.widths) / needed) if needed else 1.0


@dataclass
class Results:
    intervals: dict[str, dict[int, Intervals]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Intervals))
    )
    """By figure, and then by its position or context."""
    claims: Counter[str] = field(default_factory=Counter)


def check_curve(results: Results, model: Model, curves: Floats) -> None:
    for position, means, truth in zip(model.positions, curves.T, model.curve, strict=True):
        interval = interval_over_documents(means.tolist())
        results.intervals["curve"][position].add(means.mean(), interval, truth)


def check_law(results: Results, model: Model, curves: Floats) -> None:
    law = find_law(model.positions, curves)
    if not isinstance(law, Law):
        return
    results.claims.update(fitted=1, determined=law.determined, leaves=bool(law.fit.leaves_at))
    # Where the model follows no law, the truth is the fit to its true curve.
    fitted = (model.positions >= FIRST_POSITION) & (model.positions <= law.fit.last)
    truth = least_squares(model.positions[fitted], model.curve[fitted])
    for name in "abc":
        results.intervals[name][0].add(getattr(law.fit, name), getattr(law, name), getattr(truth, name))


def check_worth(results: Results, worth: ContextWorth, truth: Floats) -> None:
    for number, point in enumerate(worth["points"]):
        results.intervals["loss"][number].add(point["mean"], point["interval"], truth[number])
        if number:
            gain = truth[number - 1] - truth[number]
            results.intervals["gain"][number].add(point["gain"], point["gain_interval"], gain)
        beyond = point["gain_beyond"], point["gain_beyond_interval"], truth[number] - truth[-1]
        results.intervals["gain_beyond"][number].add(*beyond)


def simulate(model: Model, documents: int, runs: int) -> Results:
    rng, results = np.random.default_rng(documents), Results()
    for _ in range(runs):
        curves = draw_curves(model, documents, rng)
        check_curve(results, model, curves)
        check_law(results, model, curves)
        check_worth(results, *draw_worth(model, documents, rng))
    return results


def figure_text(figure: str, places: list[Intervals]) -> str:
    if len(places[0].held) < LEAST_PRINTED:
        return f"{figure} in {len(places[0].held)} runs"
    return f"{figure} {min(each.coverage for each in places):.1%} x{max(each.width for each in places):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--documents", type=int, nargs="+", default=[31, 20])
    arguments = parser.parse_args()
    print("For each figure: its least coverage and greatest width, over all its positions or contexts.")
    for documents in arguments.documents:
        for name, model in (USING_CONTEXT | IGNORING_CONTEXT).items():
            results = simulate(model, documents, arguments.runs)
            claims = [f"{claim} {results.claims[claim]}" for claim in ("fitted", "determined", "leaves")]
            print(f"{name}, {documents} documents: of {arguments.runs} runs, {', '.join(claims)}")
            figures = [figure_text(key, list(places.values())) for key, places in results.intervals.items()]
            print("    " + "; ".join(sorted(figures)), flush=True)


if __name__ == "__main__":
    main()
