"""`hayrick run`: what it will send, the run, and the scores."""

import logging
import sys
from argparse import Namespace

from hayrick._util.strings import format_bytes
from hayrick.cli import progress
from hayrick.cli.arguments import generation, selection, suite, token_count
from hayrick.cli.output import Results, command_line, print_media_differences, print_scores, table
from hayrick.errors import HayrickError
from hayrick.runner.backends import Endpoint
from hayrick.runner.climb import ClimbPreview
from hayrick.runner.cost import Estimate, Price, Tokens
from hayrick.runner.run import Limits, RunPreview, RunResult
from hayrick.sets.find import Suite
from hayrick.sets.run import Plan, Unbuilt, Watcher, run_sets

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> int:
    endpoint = Endpoint(
        generation(arguments),
        arguments.base_url,
        arguments.timeout,
        arguments.api,
        arguments.device,
        arguments.dtype,
        arguments.video_as,
    )
    limits = Limits(
        arguments.concurrency,
        _token_limit(arguments.max_total_tokens),
        arguments.find_length,
        arguments.all_loads,
        arguments.limit,
        arguments.samples,
    )
    named, chosen = suite(arguments), selection(arguments)
    printer = _Printer(arguments, limits, named)
    watcher = Watcher(printer.plan, progress.run_bar, printer.restated, printer.result)
    with progress.workers(arguments) as workers:
        results = run_sets(
            named, chosen, arguments.out, endpoint, limits, workers, watcher, is_dry_run=arguments.dry_run
        )
    if not arguments.dry_run:
        print_media_differences({label: result.scored for label, result in results.items()})
        print(f"next: {_report_command(arguments)}", file=sys.stderr)
    if failed := sum(result.failed for result in results.values()):
        print(f"hayrick: {failed:,} cases failed: run again to ask them again", file=sys.stderr)
    return 1 if failed else printer.status


def _token_limit(written: str | None) -> int | None:
    try:
        return token_count(written)
    except HayrickError:
        raise HayrickError(f"--max-total-tokens takes 1 to 1G, such as 5M, not {written!r}") from None


def _report_command(arguments: Namespace) -> str:
    words = ["report", arguments.set, arguments.out]
    if arguments.max_length:
        words += ["--max-length", arguments.max_length]
    if arguments.max_load:
        words += ["--max-load", arguments.max_load]
    for name, path in arguments.source:
        words += ["--source", f"{name}={path}"]
    return command_line(*words, "--out", "report.html")


class _Printer:
    def __init__(self, arguments: Namespace, limits: Limits, named: Suite) -> None:
        self.status = 0
        self._price = None if arguments.price is None else Price.parse(arguments.price)
        self._limits, self._is_dry_run, self._suite = limits, arguments.dry_run, named

    def plan(self, plan: Plan) -> None:
        """It is a dry run's result, and otherwise only progress."""
        verb = "would" if self._is_dry_run else "will"
        previews, lines = Results(plan.previews.items()), []
        for label, preview in previews:
            start = f"{label}: {verb} send" if self._suite.heading(label) else f"{verb} send"
            if isinstance(preview, Unbuilt):
                lines.append(f"{start} at most {preview.cases:,} cases, going by its recipe")
                lines += _estimate_lines(preview.usage, self._price)
            elif isinstance(preview, ClimbPreview):
                lines += self._climb_lines(start, preview)
            else:
                lines += self._preview_lines(start, preview)
        if len(plan.previews) > 1:
            without_limit = ", were there no limit" if self._limits.max_total_tokens else ""
            climbs = any(
                isinstance(each, ClimbPreview) and each.stops_early for each in plan.previews.values()
            )
            lines += [
                f"in all{', at most' if climbs else ''}{without_limit}:",
                *_estimate_lines(plan.usage, self._price),
            ]
        if self._limits.samples > 1:
            lines.append(f"These figures count each of a case's {self._limits.samples:,} samples as a case.")
        self.status = previews.status
        print("\n".join(lines), file=sys.stdout if self._is_dry_run else sys.stderr, flush=True)

    def restated(self, replies: int, estimate: Estimate) -> None:
        bound = "at most" if self._limits.find_length or self._limits.max_total_tokens else "about"
        start = f"going by {replies:,} replies, this set's run will come to {bound}:"
        log.info("\n".join([start, *_estimate_lines(estimate, self._price)]))  # a log goes above the bar

    def result(self, label: str, result: RunResult) -> None:
        if result.usage.sent:
            print(f"this run: {_usage_line(result.usage, self._price)}", file=sys.stderr)
        if result.unasked:
            left = f"{result.unasked:,} cases unasked, after {result.tokens_spent:,} tokens"
            print(f"--max-total-tokens left {left}: run again to go on", file=sys.stderr)
        print_scores(self._suite.heading(label), result.scored)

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


def _usage_line(usage: Tokens, price: Price | None) -> str:
    line = f"{usage.sent:,} tokens sent, {usage.read:,} read ({_cached_share(usage)} cached), {usage.output:,} written"
    if price is None:
        return line
    parts = f"input {_money(price.of_input(usage))}, output {_money(price.of_output(usage))}"
    return f"{line}; cost {_money(price.of(usage))} ({parts})"


def _cached_share(usage: Tokens) -> str:
    return f"{usage.cached / usage.sent if usage.sent else 0:.1%}"


def _between(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def _money(cost: float) -> str:
    return f"{cost:,.{2 if cost >= 1 else 4}f}"
