"""The commands that ask a model: `run` and `nll`."""

import logging
import sys
from argparse import Namespace
from pathlib import Path

from hayrick._util.workers import Workers
from hayrick.cli import progress
from hayrick.cli.options import generation, named_sets, selection, source_words, token_count
from hayrick.cli.output import Results, command_line, print_media_differences, print_scores
from hayrick.cli.quote import Quote
from hayrick.errors import HayrickError
from hayrick.runner.agenda import Limits
from hayrick.runner.backends import Endpoint
from hayrick.runner.cost import Estimate, Price
from hayrick.runner.run import RunResult, run_set
from hayrick.selection import Selection
from hayrick.sets.run import ModelRun, measure_sets
from hayrick.store.reader import StoredSet

log = logging.getLogger(__name__)


def run(arguments: Namespace, workers: Workers) -> int:
    endpoint, limits, sets = _endpoint(arguments), _limits(arguments), named_sets(arguments)
    price = None if arguments.price is None else Price.parse(arguments.price)
    quote = Quote(sets, limits, price, is_dry_run=arguments.dry_run)
    extras = [] if arguments.dry_run else [endpoint.extra]
    model_run = ModelRun(sets, selection(arguments), arguments.out, limits, workers, extras)

    previews = Results(model_run.preview(endpoint, is_dry_run=arguments.dry_run))
    # The quote is a dry run's result, and otherwise only progress.
    print(quote.beforehand(dict(previews)), file=sys.stdout if arguments.dry_run else sys.stderr, flush=True)
    if arguments.dry_run:
        return previews.status

    def restate(replies: int, estimate: Estimate) -> None:
        log.info(quote.restated(replies, estimate))  # a log goes above the bar

    def run_one(stored: StoredSet, chosen: Selection, out: Path, left: Limits) -> RunResult:
        with progress.run_bar() as bar:
            return run_set(stored, chosen, out, endpoint, left, bar, restate)

    by_set, failed = {}, 0
    for label, result in model_run.run(run_one):
        if result.usage.sent:
            print(f"this run: {quote.spent(result.usage)}", file=sys.stderr)
        if result.unasked:
            unasked = f"{result.unasked:,} cases unasked, after {result.tokens_spent:,} tokens"
            print(f"--max-total-tokens left {unasked}: run again to go on", file=sys.stderr)
        print_scores(sets.heading(label), result.scored)
        by_set[label] = result.scored
        failed += result.failed
    print_media_differences(by_set)
    missed = [each["id"] for scored in by_set.values() for each in scored.verdicts if each.get("strict") == 0]
    if missed and not sets.is_several:
        words = ["show", arguments.set, missed[0], *source_words(arguments), "--predictions", arguments.out]
        print(f"to see a miss: {command_line(*words)}", file=sys.stderr)
    print(f"next: {_report_command(arguments)}", file=sys.stderr)
    if failed:
        print(f"hayrick: {failed:,} cases failed: run again to ask them again", file=sys.stderr)
    return 1 if failed else previews.status


def _endpoint(arguments: Namespace) -> Endpoint:
    return Endpoint(
        generation(arguments),
        arguments.base_url,
        arguments.timeout,
        arguments.api,
        arguments.device,
        arguments.dtype,
        arguments.video_as,
    )


def _limits(arguments: Namespace) -> Limits:
    written = arguments.max_total_tokens
    try:
        tokens = token_count(written)
    except HayrickError:
        raise HayrickError(f"--max-total-tokens takes 1 to 1G, such as 5M, not {written!r}") from None
    return Limits(
        arguments.concurrency,
        tokens,
        arguments.find_length,
        arguments.all_loads,
        arguments.limit,
        arguments.samples,
    )


def _report_command(arguments: Namespace) -> str:
    words = ["report", arguments.set, arguments.out]
    if arguments.max_length:
        words += ["--max-length", arguments.max_length]
    if arguments.max_load:
        words += ["--max-load", arguments.max_load]
    return command_line(*words, *source_words(arguments), "--out", "report.html")


def nll(arguments: Namespace, workers: Workers) -> int:
    from hayrick.runner.nll import ModelOptions

    model = ModelOptions(
        name=arguments.model,
        base_url=arguments.base_url,
        window=token_count(arguments.window),
        device=arguments.device,
        dtype=arguments.dtype,
        chunk_tokens=arguments.chunk_tokens,
        timeout=arguments.timeout,
        context_worth=arguments.context_worth,
    )
    results = Results(
        measure_sets(named_sets(arguments), selection(arguments), arguments.out, model, workers)
    )
    for _, (path, measured) in results:
        counts = [f"{measured.documents:,} documents"]
        if measured.already_there:
            counts.append(f"{measured.already_there:,} of them there already")
        if measured.truncated:
            counts.append(f"{measured.truncated:,} truncated at the window")
        print(f"{path}: {', '.join(counts)}")
    if not results.status:
        print(f"Next: {command_line('score', arguments.set, arguments.out, *source_words(arguments))}")
    return results.status
