"""The commands that describe a set or a case: `info` and `show`."""

import json
import re
from argparse import Namespace
from typing import TYPE_CHECKING

from hayrick._util.workers import Workers
from hayrick.builder import describe
from hayrick.cli.options import named_sets, source_words, token_count
from hayrick.cli.output import Results, command_line, table
from hayrick.media import medium_of, scale_of
from hayrick.sets import actions

if TYPE_CHECKING:
    from hayrick.sets.predictions import ShownReply


def info(arguments: Namespace, workers: Workers) -> int:
    sets, window = named_sets(arguments), token_count(arguments.window)
    results = Results(actions.describe_sets(sets, arguments.tokenizer, window, workers))
    by_set = dict(results)
    if arguments.json:
        print(json.dumps(sets.as_json({label: facts.to_json() for label, facts in by_set.items()}), indent=2))
    else:
        print("\n\n".join(_info_text(facts, bool(arguments.tokenizer)) for facts in by_set.values()))
    return results.status


def _info_text(facts: describe.SetInfo, has_tokenizer: bool) -> str:
    has_estimates = medium_of(facts.manifest).token_rates(facts.manifest["recipe"])
    if has_estimates or describe.loads(facts.manifest) or has_tokenizer or facts.window:
        return f"{_description(facts)}\n\n{_token_table(facts)}"
    return _description(facts)


def _description(facts: describe.SetInfo) -> str:
    manifest = facts.manifest
    rows = [
        ("digest", manifest["digest"]),
        ("source", f"{manifest['source']['name']}: {describe.terms(manifest)}"),
        ("length" if describe.loads(manifest) else "repeats", describe.repetition(manifest)),
        *([("tokenizer", describe.tokenizer(manifest["tokenizer"]))] if manifest["tokenizer"] else []),
        *medium_of(manifest).facts(manifest),
        *(("grid", line) for line in describe.grid_lines(manifest)),
        ("first case", facts.first_case),
    ]
    title = f"{manifest['name']} {manifest['version']}: {describe.cases(manifest)}, {describe.size(manifest)}"
    return "\n".join(
        [title + describe.absence(manifest), *(f"  {label:<11}{value}" for label, value in rows)]
    )


def _token_table(facts: describe.SetInfo) -> str:
    def cell(count: int) -> str:
        if not facts.window:
            return f"{count:,}"
        return f"{count:,} {'fits' if count <= facts.window else 'too long':<8}"

    medium, scale = medium_of(facts.manifest), scale_of(facts.manifest)
    title = medium.token_counts_title
    if facts.window:
        title += f", against a window of {facts.window:,} (leave room for the chat template and the reply)"
    heading, labels = medium.length_heading, list(map(scale.label, facts.lengths))
    if loads := describe.loads(facts.manifest):
        title, heading, labels = title.replace("each length", "each load"), "load", [f"{n:,}" for n in loads]
    rows = [
        [label, *(cell(counts[row]) for counts in facts.tokens.values())] for row, label in enumerate(labels)
    ]
    return f"{title}:\n{table([[heading, *facts.tokens], *rows])}"


def show(arguments: Namespace, workers: Workers) -> None:
    sets = named_sets(arguments)
    facts = actions.describe_case(sets, arguments.case, workers)
    replies = []
    if arguments.predictions:
        from hayrick.sets.predictions import replies_to

        replies = replies_to(sets, facts.case.id, arguments.predictions, workers)
    case = facts.case
    depth = "" if case.depth is None else f", depth {case.depth:g}"
    lines = [f"{case.id}: {case.task}, {case.length:,} {facts.unit}{depth}"]
    lines += [f"question: {case.question}", f"answers:  {', '.join(case.answers)}"]
    if case.in_scene:
        context = case.in_scene.context
        lines.append(f"context:  {context.id}, scene {context.scene}, {len(context.statements):,} statements")
    for needle, position in zip(case.needles, facts.positions, strict=True):
        lines.append(f"{needle.role + ':':<10}{needle.text} ({position}, depth {needle.depth:g})")
    export = ["export", arguments.set, *source_words(arguments), "--format", "files", "--case", case.id]
    lines += ["", facts.outline, "", f"To save it as a file: {command_line(*export, '--out', 'cases')}"]
    for reply in replies:
        lines += ["", *_reply_lines(reply)]
    # A source's or a model's control characters must not drive the terminal.
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", "\n".join(lines)))


def _reply_lines(reply: "ShownReply") -> list[str]:
    from hayrick.scores.verdicts import reason_of, reasoning_of

    prediction, verdict, diagnosis = reply
    rows = [("reasoning", reasoning_of(prediction))]
    if "strict" in verdict:
        outcome = {0.0: "wrong", 1.0: "right"}.get(verdict["strict"], f"{verdict['strict']:.0%} right")
        if verdict["score"] != verdict["strict"]:
            outcome += f" when read strictly, and {verdict['score']:.0%} otherwise"
        stopped = ", stopped at the output limit" if verdict["status"] == "truncated" else ""
        rows += [("reply", prediction.output.strip() or "(empty)"), ("verdict", outcome + stopped)]
    else:
        rows += [("verdict", f"not scored ({verdict['status']})"), ("reason", reason_of(prediction))]
    rows += [("warning", warning) for warning in verdict.get("warnings", [])]
    for place, cause in enumerate(diagnosis.causes if diagnosis else ()):
        lines = [f"{cause.kind.value}. {cause.sentence}"]
        lines += [f"  {each.text} (depth {each.depth:.0f}%)" for each in cause.statements]
        lines += [f"  and {cause.more_statements:,} more"] if cause.more_statements else []
        rows.append(("also fits" if place else "cause", "\n".join(lines)))
    rows.append(("chance", diagnosis.chance_sentence if diagnosis else ""))
    return [f"{label + ':':<11}" + f"\n{'':<11}".join(text.splitlines()) for label, text in rows if text]
