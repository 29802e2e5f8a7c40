"""The commands that make, move and describe sets. Each imports its part of the library only when it runs."""

from __future__ import annotations

import json
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from hayrick._util.strings import format_bytes, plural
from hayrick.builder import describe
from hayrick.cli import progress
from hayrick.cli.arguments import generation, selection, suite, token_count
from hayrick.cli.output import Results, command_line, print_error, table
from hayrick.errors import HayrickError
from hayrick.media import MEDIA, medium_of, scale_of
from hayrick.sets import actions
from hayrick.sets.find import find_on_hub

if TYPE_CHECKING:
    from hayrick.builder.build import Built
    from hayrick.builder.estimate import Estimate
    from hayrick.recipe import Recipe
    from hayrick.sets.predictions import ShownReply


def init(arguments: Namespace) -> None:
    from hayrick.builder.new_recipe import RecipeRequest, write_recipe

    request = RecipeRequest(
        source=arguments.source,
        out=arguments.out,
        needles=arguments.needles,
        needles_encoding=arguments.needles_encoding,
        lengths=arguments.lengths,
        name=arguments.name,
        modality=arguments.modality,
        tokenizer=arguments.tokenizer,
    )
    with progress.workers(arguments, quiet_seconds=0.5) as workers:
        new = write_recipe(request, workers)
    recipe, (grid,) = new.recipe, new.recipe.grids
    scale = MEDIA[recipe.modality].scale(recipe.options)
    questions = f" of {plural(len(grid.rows), 'question')}" if grid.rows else ""
    total = sum(grid.lengths) * recipe.case_count // len(grid.lengths)
    predictions = request.out.with_name(f"{request.out.stem}-predictions.jsonl")
    print(
        f"{request.out}: {plural(recipe.case_count, recipe.modality + ' case')}{questions}, "
        f"at {scale.with_unit(', '.join(map(scale.label, grid.lengths)))}\n"
        f"  the source has {scale.in_words(new.source_length)}; all cases together have {scale.in_words(total)}\n"
        "\nTry next:\n  "
        + command_line("run", request.out, "--model", "MODEL", "--base-url", "URL", "--out", predictions)
    )


def build(arguments: Namespace) -> int:
    from hayrick.builder.suites import Variant

    sources = dict(arguments.source)
    variant = Variant(arguments.seed, arguments.tokenizer, arguments.max_length, arguments.max_load)
    if arguments.dry_run:
        from hayrick.builder.estimate import estimate_all

        for recipe, estimate in estimate_all(arguments.recipes, sources, variant):
            print(_estimate_line(arguments.out, recipe, estimate))
        return 0
    from hayrick.builder.build import Failed, build_all

    finished, failed = [], []
    with progress.workers(arguments) as workers:
        for result in build_all(arguments.recipes, sources, variant, arguments.out, workers):
            workers.progress("", 0, 0)  # ends a bar that a failure left open
            if isinstance(result, Failed):
                print_error(result.error)
                failed.append(result.name)
            else:
                print(_built_lines(result), flush=True)
                finished.append(result)
    if finished:
        print(_next_steps(finished))
    if failed and (total := len(finished) + len(failed)) > 1:
        print(f"\nBuilt {len(finished)} of {total} sets. Not built: {', '.join(failed)} (see above).")
    return 1 if failed else 0


def _estimate_line(out: Path, recipe: Recipe, estimate: Estimate | HayrickError) -> str:
    start = f"{out / recipe.folder_name}: {plural(recipe.case_count, recipe.modality + ' case')}"
    if isinstance(estimate, HayrickError):
        return f"{start}\n  cannot be built: {estimate}"
    if estimate.download_bytes is None or estimate.disk_bytes is None:
        return f"{start}, to download from the Hub; its size is not known beforehand"
    fetched = f"about {format_bytes(estimate.download_bytes)}" if estimate.download_bytes else "nothing"
    return f"{start}, {fetched} to download, about {format_bytes(estimate.disk_bytes)} of disk with the cache"


def _built_lines(built: Built) -> str:
    manifest = built.manifest
    state = "built and verified" if built.written else "up to date"
    substituted = "; the source is substituted" if manifest["source"]["substituted"] else ""
    return (
        f"{built.folder}: {state}, {describe.cases(manifest)}, {describe.size(manifest)}, "
        f"digest {manifest['digest'][:12]}\n  {describe.repetition(manifest)}{substituted}"
    )


def _next_steps(finished: list[Built]) -> str:
    asking = [
        built for built in finished if built.manifest["recipe"]["grid"][0]["task"] in ("scene", "needle")
    ]
    example = (asking or finished)[0]
    loads = describe.loads(example.manifest)
    limit = ("--max-load", loads[0]) if loads else ("--max-length", describe.lengths(example.manifest)[0])
    steps = [
        command_line("info", example.folder),
        command_line("export", example.folder, "--format", "files", *limit, "--out", "cases"),
        command_line("score", example.folder, "predictions.jsonl"),
    ]
    return "\n  ".join(["\nTry next:", *steps])


def verify(arguments: Namespace) -> int:
    with progress.workers(arguments) as workers:
        results = Results(
            actions.verify_sets(suite(arguments), selection(arguments), workers, deep=arguments.deep)
        )
        for _, (folder, manifest, measured) in results:
            line = f"{folder}: ok, {len(manifest['files'])} files match their checksums"
            if arguments.deep:
                line += f"; {measured:,} of {manifest['cases']:,} cases rendered and measured"
            print(line + describe.absence(manifest), flush=True)
    return results.status


def info(arguments: Namespace) -> int:
    named, window = suite(arguments), token_count(arguments.window)
    with progress.workers(arguments) as workers:
        results = Results(actions.describe_sets(named, arguments.tokenizer, window, workers))
        by_set = dict(results)
    if arguments.json:
        print(
            json.dumps(named.as_json({label: facts.to_json() for label, facts in by_set.items()}), indent=2)
        )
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


def show(arguments: Namespace) -> None:
    with progress.workers(arguments) as workers:
        named = suite(arguments)
        facts = actions.describe_case(named, arguments.case, workers)
        replies = []
        if arguments.predictions:
            from hayrick.sets.predictions import replies_to

            replies = replies_to(named, facts.case.id, arguments.predictions, workers)
    case = facts.case
    depth = "" if case.depth is None else f", depth {case.depth:g}"
    lines = [f"{case.id}: {case.task}, {case.length:,} {facts.unit}{depth}"]
    lines += [f"question: {case.question}", f"answers:  {', '.join(case.answers)}"]
    if case.in_scene:
        context = case.in_scene.context
        lines.append(f"context:  {context.id}, scene {context.scene}, {len(context.statements):,} statements")
    for needle, position in zip(case.needles, facts.positions, strict=True):
        lines.append(f"{needle.role + ':':<10}{needle.text} ({position}, depth {needle.depth:g})")
    command = command_line("export", arguments.set, "--format", "files", "--case", case.id, "--out", "cases")
    lines += ["", facts.outline, "", f"For all of it: {command}"]
    for reply in replies:
        lines += ["", *_reply_lines(reply)]
    # A source's or a model's control characters must not drive the terminal.
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", "\n".join(lines)))


def _reply_lines(reply: ShownReply) -> list[str]:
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


def export(arguments: Namespace) -> int:
    out = sys.stdout.buffer if str(arguments.out) == "-" else arguments.out
    settings = generation(arguments)
    given = settings if settings.is_given else None
    with progress.workers(arguments, quiet_seconds=0.5) as workers:
        results = Results(
            actions.export_sets(suite(arguments), selection(arguments), arguments.format, out, given, workers)
        )
        for _, (where, exported) in results:
            for case_id, reason in exported.refusals.items():
                print(f"left out {case_id}: {reason}", file=sys.stderr)
            if isinstance(where, Path):
                print(f"{where}: {plural(exported.cases, 'case')}")
            if exported.too_long_file:
                print(f"{exported.too_long_file}: {len(exported.refusals):,} left out, to score as too_long")
    return results.status


def publish(arguments: Namespace) -> None:
    progress.hide_hub_bars()
    named = suite(arguments)
    with progress.workers(arguments) as workers:
        published = actions.publish_sets(
            named,
            arguments.repo,
            workers,
            version=arguments.suite_version,
            private=arguments.private,
            include_restricted=arguments.include_restricted,
            reveal_answers=arguments.reveal_answers,
            dry_run=arguments.dry_run,
        )
    sizes = published.sizes
    what = f"{published.tag}, {len(sizes)} files, {format_bytes(sum(sizes.values()))}"
    if arguments.dry_run:
        print(table([(name, format_bytes(size)) for name, size in sizes.items()]))
        print(f"Would publish to {arguments.repo}: {what}")
    elif published.uploaded:
        print(f"Published {published.url}: {what}")
    else:
        print(f"{arguments.repo} already has {published.tag} with this content: nothing to do")
    for name in published.withheld:
        subject = f"{name}: the" if named.heading(name) else "The"
        print(
            f"{subject} haystack is withheld, since its source has no open licence (see --include-restricted)."
        )


def download(arguments: Namespace) -> int:
    progress.hide_hub_bars()
    named = find_on_hub(arguments.repo, dict(arguments.source), arguments.revision).of_medium(
        arguments.modality
    )
    assert named.published
    release = f"{arguments.repo.partition('@')[0]} {named.published.revision}"
    with progress.workers(arguments) as workers:
        results = Results(
            actions.download_sets(
                named, selection(arguments), arguments.out, workers, with_haystack=not arguments.no_haystack
            )
        )
        for _, stored in results:
            manifest = stored.manifest
            print(
                f"{stored.folder}: {release}, verified, {describe.cases(manifest)}, "
                f"digest {manifest['digest'][:12]}{describe.absence(manifest)}"
            )
    return results.status
