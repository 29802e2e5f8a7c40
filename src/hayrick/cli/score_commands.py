"""The commands that judge predictions. Each imports its part of the library only when it runs."""

import json
from argparse import Namespace

from hayrick._util.workers import Workers
from hayrick.cli.options import named_sets, selection
from hayrick.cli.output import print_media_differences, print_scores
from hayrick.scores.scored import Options
from hayrick.sets.find import find_sets
from hayrick.sets.predictions import report_on, score_runs, scores_json

_STATUSES = {"pass": 0, "regression": 3, "inconclusive": 4}


def score(arguments: Namespace, workers: Workers) -> None:
    sets = named_sets(arguments)
    (by_set,) = score_runs(sets, [arguments.predictions], selection(arguments), _options(arguments), workers)
    if arguments.json:
        print(json.dumps(scores_json(sets, by_set), indent=2))
        return
    for label, scored in by_set.items():
        print_scores(sets.heading(label), scored, disagreements=arguments.disagreements)
    print_media_differences(by_set)


def report(arguments: Namespace, workers: Workers) -> None:
    from hayrick.report.write import Outputs

    outputs = Outputs(arguments.out, arguments.figures, arguments.figure_format, arguments.strict)
    written = report_on(
        named_sets(arguments),
        arguments.predictions,
        selection(arguments),
        _options(arguments),
        outputs,
        workers,
    )
    for path in written:
        print(path)


def compare(arguments: Namespace, workers: Workers) -> int:
    from hayrick.scores.comparison_text import comparison_lines
    from hayrick.sets.compare import compare_runs

    sets = named_sets(arguments)
    twins = find_sets(arguments.candidate_set, {}) if arguments.candidate_set else None
    options = Options(arguments.blank, arguments.skip_unknown, encoding=arguments.encoding)
    comparison = compare_runs(
        sets,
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
