"""The commands that measure losses and judge replies. Each imports its part of the library only when it runs."""

from __future__ import annotations

import json
from argparse import Namespace

from hayrick.cli import progress
from hayrick.cli.arguments import selection, suite, token_count
from hayrick.cli.output import (
    Results,
    command_line,
    print_media_differences,
    print_scores,
)
from hayrick.scores.scored import Options
from hayrick.sets.find import find_sets
from hayrick.sets.predictions import compare_runs, report_on, score_runs, scores_json

_STATUSES = {"pass": 0, "regression": 3, "inconclusive": 4}


def nll(arguments: Namespace) -> int:
    from hayrick.runner.nll import ModelOptions
    from hayrick.sets.run import measure_sets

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
    named = suite(arguments)
    with progress.workers(arguments) as workers:
        results = Results(measure_sets(named, selection(arguments), arguments.out, model, workers))
        for _, (path, measured) in results:
            counts = [f"{measured.documents:,} documents"]
            if measured.already_there:
                counts.append(f"{measured.already_there:,} of them there already")
            if measured.truncated:
                counts.append(f"{measured.truncated:,} truncated at the window")
            print(f"{path}: {', '.join(counts)}")
    if not results.status:
        print(f"Next: {command_line('score', arguments.set, arguments.out)}")
    return results.status


def score(arguments: Namespace) -> None:
    named = suite(arguments)
    with progress.workers(arguments) as workers:
        (by_set,) = score_runs(
            named, [arguments.predictions], selection(arguments), _options(arguments), workers
        )
    if arguments.json:
        print(json.dumps(scores_json(named, by_set), indent=2))
        return
    for label, scored in by_set.items():
        print_scores(named.heading(label), scored, disagreements=arguments.disagreements)
    print_media_differences(by_set)


def report(arguments: Namespace) -> None:
    from hayrick.report.write import Outputs

    outputs = Outputs(arguments.out, arguments.figures, arguments.figure_format, arguments.strict)
    with progress.workers(arguments) as workers:
        written = report_on(
            suite(arguments),
            arguments.predictions,
            selection(arguments),
            _options(arguments),
            outputs,
            workers,
        )
    for path in written:
        print(path)


def compare(arguments: Namespace) -> int:
    from hayrick.scores.comparison_text import comparison_lines

    named = suite(arguments)
    twins = find_sets(arguments.candidate_set, {}) if arguments.candidate_set else None
    options = Options(arguments.blank, arguments.skip_unknown, encoding=arguments.encoding)
    with progress.workers(arguments) as workers:
        comparison = compare_runs(
            named,
            arguments.baseline,
            arguments.candidate,
            twins,
            selection(arguments),
            options,
            workers,
            arguments.tolerance,
        )
    print(json.dumps(comparison, indent=2) if arguments.json else "\n".join(comparison_lines(comparison)))
    return _STATUSES[comparison["verdict"]] if arguments.fail_on_regression else 0


def _options(arguments: Namespace) -> Options:
    return Options(arguments.blank, arguments.skip_unknown, arguments.threshold, arguments.encoding)
