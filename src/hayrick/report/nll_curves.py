"""The figures of NLL: each model's running mean with its fit, and what context is worth to it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from hayrick.media.text import TOKENS
from hayrick.report.drawing import drawable, label_x, legend_below, line_chart, look, provenance
from hayrick.report.power_law import FIRST_POSITION, Fit, Law, law_of
from hayrick.report.runs import Report
from hayrick.scores.nll_scores import FEWEST_DOCUMENTS, NllPoint

_BAND = "Shaded: the 95% interval over documents."
_NO_BAND = f"No interval: that needs {FEWEST_DOCUMENTS} documents of one length."
_KEY = "Dashed: the fit a * x^b + c. Dotted: the fit carried on. A ring: where the curve leaves it."
_FEWER = "A vertical bar: fewer documents reach this position, which alone can move the mean."
_WORTH_KEY = "The loss on each document's last tokens, less their loss with all the context. So it ends at 0."


def laws_of(report: Report) -> list[Law | str]:
    return [law_of(run.verdicts("nll"), run.summary["context_worth"]) for run in report.runs]


def nll_figures(report: Report, laws: Sequence[Law | str]) -> dict[str, Figure]:
    """Those that some run has the numbers for, by file name."""
    figures = {}
    if any(run.summary["cumulative_nll"] for run in report.runs):
        figures["nll-by-position"] = _running_mean_figure(report, laws)
    if any(run.summary["context_worth"] for run in report.runs):
        figures["nll-by-context"] = _worth_figure(report)
    return figures


def _running_mean_figure(report: Report, laws: Sequence[Law | str]) -> Figure:
    curves = [run.summary["cumulative_nll"] for run in report.runs]
    drops = [[b for a, b in pairwise(curve) if b["documents"] < a["documents"]] for curve in curves]
    caption = [_BAND] if any(at["interval"] for curve in curves for at in curve) else [_NO_BAND]
    caption += [_KEY] if any(isinstance(law, Law) for law in laws) else []
    caption += [_FEWER] if any(drops) else []
    caption += [line for run in report.runs for line in provenance(run, "nll")]
    title = f"Cumulative NLL on {report.set_name}"
    figure, axes = line_chart(title, caption, height=2.8, below=0.31 * len(report.runs))
    _log_axes(axes, [at for curve in curves for at in curve])
    lines = []
    for run, curve, fewer, law in zip(report.runs, curves, drops, laws, strict=True):
        (colour, marker), label = look(run.number), f"{drawable(run.name)}\n{_in_words(law)}"
        means = {at["position"]: at["mean"] or np.nan for at in curve}  # 0 has no place on a log axis
        lines += axes.plot(
            list(means), list(means.values()), marker=marker, c=colour, ms=3, lw=1, label=label
        )
        axes.plot([at["position"] for at in fewer], [at["mean"] for at in fewer], "|", color=colour, ms=14)
        _shade(axes, {at["position"]: at["interval"] for at in curve}, colour)
        if isinstance(law, Law):
            _draw_fit(axes, law.fit, means, colour)
    legend_below(axes, lines)
    return figure


def _shade(axes: Axes, intervals: Mapping[int, list[float] | None], colour: str) -> None:
    lows, highs = np.array([interval or [np.nan, np.nan] for interval in intervals.values()]).reshape(-1, 2).T
    axes.fill_between(list(intervals), lows, highs, color=colour, alpha=0.18, lw=0)


def _log_axes(axes: Axes, points: list[NllPoint]) -> None:
    """The curves alone set the limits: a fit carried on may run anywhere."""
    means = [at["mean"] for at in points if at["mean"]] or [1.0]
    low, high = min(means) / 1.1, max(means) * 1.1
    axes.set(xlim=(0.85, max(at["position"] for at in points) * 1.3), ylim=(low, high))
    axes.set(xscale="log", yscale="log")
    axes.set(xlabel="Position (the model's tokens), log scale", ylabel="Mean NLL so far (nats), log scale")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: TOKENS.label(round(x))))
    axes.xaxis.set_major_locator(LogLocator(numticks=12))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5)) if high > 8 * low else MaxNLocator(9, steps=[1, 2, 5, 10])
    )
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid(color="0.92")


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


def _worth_figure(report: Report) -> Figure:
    measured = [(run, worth) for run in report.runs if (worth := run.summary["context_worth"])]
    points = [at for _, worth in measured for at in worth["points"]]
    caption = [_WORTH_KEY, _BAND if any(at["interval"] for at in points) else _NO_BAND]
    caption += [line for run, _ in measured for line in provenance(run, "nll")]
    title = f"What context is worth on {report.set_name}"
    figure, axes = line_chart(title, caption, height=2.4, below=0.18 * len(measured))
    lines = []
    for run, worth in measured:
        colour, marker = look(run.number)
        label = f"{drawable(run.name)} (last {worth['tokens']:,} tokens, documents: {worth['documents']:,})"
        gains = {at["context"]: at["gain_beyond"] for at in worth["points"]}
        lines += axes.plot(
            list(gains), list(gains.values()), marker=marker, c=colour, ms=3, lw=1, label=label
        )
        _shade(axes, {at["context"]: at["gain_beyond_interval"] for at in worth["points"]}, colour)
    axes.axhline(0, color="0.4", lw=0.7)
    axes.set(xscale="log", ylabel="Gain from the rest (nats a token)")
    axes.set_xlabel("Context before the scored tokens (the model's tokens), log scale")
    contexts = sorted({at["context"] for at in points})
    axes.set_xlim(contexts[0] / 1.2, contexts[-1] * 1.2)
    label_x(axes, contexts, [f"{context:,}" for context in contexts])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(color="0.92")
    legend_below(axes, lines)
    return figure
