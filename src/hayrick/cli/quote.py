"""What a run will send and cost, in words."""

from collections.abc import Mapping

from hayrick._util.strings import format_bytes
from hayrick.cli.output import table
from hayrick.runner.agenda import Limits
from hayrick.runner.cost import Estimate, Price, Tokens
from hayrick.runner.preview import ClimbPreview, RunPreview
from hayrick.sets.named import NamedSets
from hayrick.sets.run import Preview, Unbuilt


class Quote:
    def __init__(self, sets: NamedSets, limits: Limits, price: Price | None, *, is_dry_run: bool) -> None:
        self._sets, self._limits, self._price, self._is_dry_run = sets, limits, price, is_dry_run

    def beforehand(self, previews: Mapping[str, Preview]) -> str:
        verb, lines = "would" if self._is_dry_run else "will", []
        for label, preview in previews.items():
            start = f"{label}: {verb} send" if self._sets.heading(label) else f"{verb} send"
            if isinstance(preview, Unbuilt):
                lines.append(f"{start} at most {preview.cases:,} cases, going by its recipe")
                lines += _estimate_lines(preview.usage, self._price)
            elif isinstance(preview, ClimbPreview):
                lines += self._climb_lines(start, preview)
            else:
                lines += self._preview_lines(start, preview)
        if len(previews) > 1:
            may_stop = any(isinstance(each, ClimbPreview) and each.stops_early for each in previews.values())
            without_limit = ", were there no limit" if self._limits.max_total_tokens else ""
            lines.append(f"in all{', at most' if may_stop else ''}{without_limit}:")
            lines += _estimate_lines(sum((each.usage for each in previews.values()), Estimate()), self._price)
        if self._limits.samples > 1:
            lines.append(f"These figures count each of a case's {self._limits.samples:,} samples as a case.")
        return "\n".join(lines)

    def restated(self, replies: int, estimate: Estimate) -> str:
        bound = "at most" if self._limits.find_length or self._limits.max_total_tokens else "about"
        start = f"going by {replies:,} replies, this set's run will come to {bound}:"
        return "\n".join([start, *_estimate_lines(estimate, self._price)])

    def spent(self, usage: Tokens) -> str:
        read = f"{usage.read:,} read ({_cached_share(usage)} cached)"
        line = f"{usage.sent:,} tokens sent, {read}, {usage.output:,} written"
        if (price := self._price) is None:
            return line
        parts = f"input {_money(price.of_input(usage))}, output {_money(price.of_output(usage))}"
        return f"{line}; cost {_money(price.of(usage))} ({parts})"

    def _climb_lines(self, start: str, preview: ClimbPreview) -> list[str]:
        cases = sum(quote.cases for quote in preview.loads)
        bound = "at most " if preview.stops_early and cases else ""
        lines = [f"{start} {bound}{cases:,} cases ({preview.done:,} are done already)"]
        if not cases:
            return lines
        lines[0] += ", one load at a time:"
        lines += [f"  {row}" for row in _load_table(preview, self._price).splitlines()]
        if preview.stops_early:
            lines.append("The run drops each task when the model fails at it, and stops when none is left.")
        if self._limits.max_total_tokens:
            lines.append(
                f"--max-total-tokens stops it before {self._limits.max_total_tokens:,} tokens are sent."
            )
        heading = "at most, if the model never fails:" if preview.stops_early else "all loads:"
        return [*lines, heading, *_estimate_lines(preview.usage, self._price)]

    def _preview_lines(self, start: str, preview: RunPreview) -> list[str]:
        lines = [
            f"{start} {'at most ' if preview.is_upper_bound else ''}{preview.pending:,} cases "
            f"({preview.done:,} are done already): "
            f"{preview.total_length:,} {preview.unit}, {format_bytes(preview.content_bytes)}"
        ]
        if preview.tokens and self._is_dry_run:
            rows = [[f"  {family}", f"{tokens:,}"] for family, tokens in preview.tokens.items()]
            lines.append(table([["estimated tokens", ""], *rows]))
        if preview.pending:
            lines += _estimate_lines(preview.usage, self._price)
        if preview.pending and preview.plain_usage:
            lines.append("If the server cannot start replies, the model writes them whole:")
            lines += _estimate_lines(preview.plain_usage, self._price)[1:]
        if self._limits.cases and preview.highest_load:
            lines.append(
                f"With --limit there is no capacity. The largest ledger has {preview.highest_load:,} statements: "
                "--max-load sets how far to look."
            )
        if self._limits.max_total_tokens:
            allowed = f"{preview.allowed:,}: {preview.allowed_tokens:,} tokens"
            lines.append(f"  --max-total-tokens would allow the first {allowed}")
        if preview.too_long:
            lines.append(
                f"{preview.too_long:,} cases were too long, and the shortest are tried again. "
                "If the server takes them all, they add:"
            )
            lines += _estimate_lines(preview.too_long_usage, self._price)
        return lines


def _load_table(preview: ClimbPreview, price: Price | None) -> str:
    heading = ["load", "cases", "tokens sent", "read, if cached"]
    rows, so_far = [[*heading, "cost", "cost up to here"] if price else heading], Estimate()
    for load, cases, usage in preview.loads:
        so_far += usage
        costs = [_cost(usage, price), _cost(so_far, price)] if price else []
        rows.append([*(f"{count:,}" for count in (load, cases, usage.least.sent, usage.least.read)), *costs])
    return table(rows)


def _cost(estimate: Estimate, price: Price) -> str:
    least, most = sorted([price.of_input(estimate.least), price.of_input(estimate.most)])
    return _between(
        _money(least + price.of_output(estimate.least)), _money(most + price.of_output(estimate.most))
    )


def _estimate_lines(estimate: Estimate, price: Price | None) -> list[str]:
    least, most = estimate.least, estimate.most
    read = _between(f"{least.read:,}", f"{most.read:,}")
    if least.read == most.read:
        cached = f"{_cached_share(least)} cached"
    else:
        cached = f"up to {_cached_share(least)} cached, if the server's cache serves them"
    prompts = f"  input: {least.sent:,} tokens sent, {read} read ({cached})"
    replies = f"  output: {_between(f'{least.output:,}', f'{most.output:,}')} tokens, with any reasoning"
    if price is None:
        return [prompts, replies]
    inputs = sorted([price.of_input(least), price.of_input(most)])
    outputs = [price.of_output(least), price.of_output(most)]
    return [
        f"{prompts}; cost {_between(*map(_money, inputs))}",
        f"{replies}; cost {_between(*map(_money, outputs))}",
        f"  total cost: {_cost(estimate, price)}",
    ]


def _cached_share(usage: Tokens) -> str:
    return f"{usage.cached / usage.sent if usage.sent else 0:.1%}"


def _between(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def _money(cost: float) -> str:
    return f"{cost:,.{2 if cost >= 1 else 4}f}"
