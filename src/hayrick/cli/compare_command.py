"""`hayrick compare`: the regression gate."""

import json
from argparse import Namespace

from hayrick.cli import progress
from hayrick.cli.arguments import selection, suite
from hayrick.results.compare import compare as compare_runs
from hayrick.results.comparison import comparison_lines
from hayrick.results.scored import Options
from hayrick.suite.find import find_sets
from hayrick.suite.predictions import only_in_candidate, paired_runs

_STATUSES = {"pass": 0, "regression": 3, "inconclusive": 4}


def compare(arguments: Namespace) -> int:
    sets = suite(arguments)
    twins = find_sets(arguments.candidate_set, {}) if arguments.candidate_set else None
    options = Options(arguments.blank, arguments.skip_unknown, encoding=arguments.encoding)
    with progress.workers(arguments) as workers:
        runs = paired_runs(
            sets,
            arguments.baseline,
            arguments.candidate,
            twins,
            selection(arguments),
            options,
            workers,
        )
    comparison = compare_runs(runs, only_in_candidate(sets, arguments.baseline, arguments.candidate, twins))
    print(json.dumps(comparison, indent=2) if arguments.json else "\n".join(comparison_lines(comparison)))
    return _STATUSES[comparison["verdict"]] if arguments.fail_on_regression else 0
