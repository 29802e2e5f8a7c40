"""The command line of a set's score.py."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Optional

from hayrick_scoring.files import read_rows
from hayrick_scoring.intervals import haystack_of
from hayrick_scoring.predictions import check_cases, join, reply_limit
from hayrick_scoring.records import SCORED, Case, Figure, Prediction, Record, Rule, ScoringError, Verdict
from hayrick_scoring.totals import averaged, totals_of

RowReader = Callable[[str, Record, Optional[str]], Prediction]


def verdict_of(case: Case, prediction: Prediction | None, rule: Rule) -> Verdict:
    prediction = prediction or Prediction(case["id"], "missing")
    if prediction.repeats:
        samples = [prediction._replace(repeats=()), *prediction.repeats]
        return averaged([verdict_of(case, each, rule) for each in samples])
    verdict = dict(case, haystack=haystack_of(case), status=prediction.status, fields=prediction.fields)
    verdict.update(reply_limit=reply_limit(prediction), output_tokens=prediction.fields.get("output_tokens"))
    if prediction.status in SCORED and (judgement := rule(case, prediction)):
        verdict.update(score=judgement.score, strict=judgement.strict, readable=judgement.readable)
    return verdict


def totals_text(scores: Record, figure_lines: list[str]) -> str:
    lines = []
    for task, row in scores["by_task"].items():
        name = "recall" if task == "needle" else task
        if row["score"] is not None:
            lines.append(f"{name:<14}{row['score']:6.1%}, strictly {row['strict_score']:.1%}")
    counts = ", ".join(f"{count} {name}" for name, count in scores["counts"].items())
    return "\n".join([*lines, *figure_lines, counts, scores["signature"]])


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--blank",
        choices=("empty", "missing"),
        help="whether a blank output with no status is an empty reply or a missing one",
    )
    parser.add_argument("--skip-unknown", action="store_true", help="skip ids that the set does not have")
    parser.add_argument("--encoding", help="the predictions' encoding, if not UTF-8 or UTF-16")


def main(rules: Mapping[str, Rule], read_row: RowReader, figures: Mapping[str, Figure]) -> None:
    parser = argparse.ArgumentParser(description="Score a model's outputs on a Hayrick set.")
    parser.add_argument("answers", type=Path)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_reading_options(parser)
    options = parser.parse_args()
    try:
        cases = check_cases(read_rows(options.answers), rules)
        case_ids = {case["id"] for case in cases}
        rows = read_rows(options.predictions, options.encoding, case_ids)
        found = join((read_row(*row, options.blank) for row in rows), case_ids, options.skip_unknown)
        verdicts = [verdict_of(case, found.get(case["id"]), rules[case["rule"]]) for case in cases]
        if all(verdict["status"] == "missing" for verdict in verdicts):
            raise ScoringError(f"{options.predictions}: line 1: no usable row")
    except (ScoringError, OSError) as error:
        sys.exit(f"score.py: {error}")
    scores = totals_of(verdicts)
    used = {case["rule"] for case in cases}
    lines = [line for rule, figure in figures.items() if rule in used for line in figure(scores, verdicts)]
    print(json.dumps(scores, indent=2) if options.json else totals_text(scores, lines))
