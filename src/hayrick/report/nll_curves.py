"""The figures of NLL: each model's running mean with its fit, and what context is worth to it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from hayrick.media.text import TOKENS
from hayrick.report.drawing import coverage, drawable, framed, label_x, look
from hayrick.report.power_law import FIRST_POSITION, Fit, Law
from hayrick.report.runs import Report, Run
from hayrick.scores.nll_scores import FEWEST_DOCUMENTS, NllPoint

_HEIGHT = 2.8
BAND = "Shaded: the 95% interval over documents."
NO_BAND = f"No interval: that needs {FEWEST_DOCUMENTS} documents of one length."
_KEY = "Dashed: the fit a * x^b + c. Dotted: the fit carried on. A ring: where the curve leaves it."
_FEWER = "A vertical bar: fewer documents reach this position, which alone can move the mean."
_WORTH_HEIGHT = 2.4
_WORTH_KEY = "The loss on each document's last tokens, less their loss with all the context. So it ends at 0."


def nll_figure(report: Report, laws: Sequence[Law | str]) -> Figure:
    curves = [run.scored.summary["cumulative_nll"] for run in report.runs]
    drops = [[b for a, b in pairwise(curve) if b["documents"] < a["documents"]] for curve in curves]
    caption = [BAND] if any(at["interval"] for curve in curves for at in curve) else [NO_BAND]
    caption += [_KEY] if any(isinstance(law, Law) for law in laws) else []
    caption += [_FEWER] if any(drops) else []
    caption += [line for run in report.runs for line in provenance(run)]
    figure, axes = framed(
        f"Cumulative NLL on {report.set_name}",
        caption,
        size=(6.3, _HEIGHT),
        right=0.45,
        below=0.65 + 0.31 * len(report.runs),
    )
    lines = []
    for number, (curve, fewer) in enumerate(zip(curves, drops, strict=True)):
        colour, marker = look(number)
        means = [at["mean"] or np.nan for at in curve]  # 0 has no place on a log axis
        lines += axes.plot([at["position"] for at in curve], means, color=colour, marker=marker, ms=3, lw=1)
        axes.plot([at["position"] for at in fewer], [at["mean"] for at in fewer], "|", color=colour, ms=14)
        shade(axes, {at["position"]: at["interval"] for at in curve}, colour)
    _log_axes(axes, [at for curve in curves for at in curve])
    for number, (curve, law) in enumerate(zip(curves, laws, strict=True)):
        if isinstance(law, Law):
            _draw_fit(axes, law.fit, {at["position"]: at["mean"] for at in curve}, look(number)[0])
    labels = [f"{drawable(run.name)}\n{_in_words(law)}" for run, law in zip(report.runs, laws, strict=True)]
    _legend_below(axes, lines, labels, _HEIGHT)
    return figure


def _legend_below(axes: Axes, lines: list[Line2D], labels: list[str], height: float) -> None:
    corner = (0, -0.46 / height)
    axes.legend(
        lines, labels, loc="upper left", bbox_to_anchor=corner, frameon=False, fontsize=8, borderaxespad=0
    )


def provenance(run: Run) -> list[str]:
    stopped = sum(verdict["status"] == "truncated" for verdict in run.verdicts("nll"))
    note = f", {stopped:,} stopped at the window" if stopped else ""
    return [coverage(run, "nll") + note, run.scored.summary["signature"]]


def shade(axes: Axes, intervals: Mapping[int, list[float] | None], colour: str) -> None:
    lows, highs = np.array([interval or [np.nan, np.nan] for interval in intervals.values()]).reshape(-1, 2).T
    axes.fill_between(list(intervals), lows, highs, color=colour, alpha=0.18, lw=0)


def _log_axes(axes: Axes, points: list[NllPoint]) -> None:
    """The curves alone set the limits: a fit carried on may run anywhere."""
    means = [at["mean"] for at in points if at["mean"]] or [1.0]
    low, high = min(means) / 1.1, max(means) * 1.1
    axes.set(xlim=(0.85, max(at["position"] for at in points) * 1.3), ylim=(low, high))
    axes.set(xscale="log", yscale="log", axisbelow=True)
    axes.set(xlabel="Position (the model's tokens), log scale", ylabel="Mean NLL so far (nats), log scale")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: TOKENS.label(round(x))))
    axes.xaxis.set_major_locator(LogLocator(numticks=12))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5)) if high > 8 * low else MaxNLocator(9, steps=[1, 2, 5, 10])
    )
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.tick_params(labelsize=8)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_fit(axes: Axes, fit: Fit, means: dict[int, float], colour: str) -> None:
    fitted = np.geomspace(FIRST_POSITION, fit.last, 60)
    axes.plot(fitted, fit(fitted), "--", color=colour, lw=1.2)
    if fit.leaves_at:
        beyond = np.geomspace(fit.last, max(means), 60)
        axes.plot(beyond, fit(beyond), ":", color=colour, lw=1.2)
        axes.plot(fit.leaves_at, means[fit.leaves_at], "o", ms=12, mfc="none", mec=colour, mew=1.6)


def _in_words(law: Law | str) -> str:
    if isinstance(law, str):
        return f"no law: {law}"
    fit, exponent = law.fit, f"b from {law.b[0]:.2f} to {law.b[1]:.2f}"
    if law.determined:
        words = f"{fit.a:.3g} * x^{fit.b:.2f} {'-' if fit.c < 0 else '+'} {abs(fit.c):.3g}, with {exponent}"
    else:
        words = f"no law: poorly determined, with {exponent}"
    return words + (f"; leaves {fit.side} the fit at {fit.leaves_at:,}" if fit.leaves_at else "")


def worth_figure(report: Report) -> Figure:
    measured = [
        (number, run, worth)
        for number, run in enumerate(report.runs)
        if (worth := run.scored.summary["context_worth"])
    ]
    points = [at for _, _, worth in measured for at in worth["points"]]
    caption = [_WORTH_KEY, BAND if any(at["interval"] for at in points) else NO_BAND]
    caption += [line for _, run, _ in measured for line in provenance(run)]
    figure, axes = framed(
        f"What context is worth on {report.set_name}",
        caption,
        size=(6.3, _WORTH_HEIGHT),
        right=0.45,
        below=0.65 + 0.18 * len(measured),
    )
    lines, labels = [], []
    for number, run, worth in measured:
        colour, marker = look(number)
        gains = {at["context"]: at["gain_beyond"] for at in worth["points"]}
        lines += axes.plot(list(gains), list(gains.values()), color=colour, marker=marker, ms=3, lw=1)
        intervals = {at["context"]: at["gain_beyond_interval"] for at in worth["points"]}
        shade(axes, intervals, colour)
        counts = f"last {worth['tokens']:,} tokens, documents: {worth['documents']:,}"
        labels.append(f"{drawable(run.name)} ({counts})")
    axes.axhline(0, color="0.4", lw=0.7)
    axes.set(xscale="log", axisbelow=True, ylabel="Gain from the rest (nats a token)")
    axes.set_xlabel("Context before the scored tokens (the model's tokens), log scale")
    contexts = sorted({at["context"] for at in points})
    axes.set_xlim(contexts[0] / 1.2, contexts[-1] * 1.2)
    label_x(axes, contexts, [f"{context:,}" for context in contexts])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.tick_params(labelsize=8)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    _legend_below(axes, lines, labels, _WORTH_HEIGHT)
    return figure
