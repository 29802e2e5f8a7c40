"""The commands that make, check and move sets. Each imports its part of the library only when it runs."""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from hayrick._util.strings import format_bytes, plural
from hayrick._util.workers import Workers
from hayrick.builder import describe
from hayrick.cli import progress
from hayrick.cli.options import generation, named_sets, selection
from hayrick.cli.output import Results, command_line, print_error, table
from hayrick.errors import HayrickError
from hayrick.media import MEDIA
from hayrick.sets import actions
from hayrick.sets.find import find_on_hub

if TYPE_CHECKING:
    from hayrick.builder.build import Built
    from hayrick.builder.estimate import Estimate
    from hayrick.recipe import Recipe


def init(arguments: Namespace, workers: Workers) -> None:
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


def build(arguments: Namespace, workers: Workers) -> int:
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


def verify(arguments: Namespace, workers: Workers) -> int:
    results = Results(
        actions.verify_sets(named_sets(arguments), selection(arguments), workers, deep=arguments.deep)
    )
    for _, (folder, manifest, measured) in results:
        line = f"{folder}: ok, {len(manifest['files'])} files match their checksums"
        if arguments.deep:
            line += f"; {measured:,} of {manifest['cases']:,} cases rendered and measured"
        print(line + describe.absence(manifest), flush=True)
    return results.status


def export(arguments: Namespace, workers: Workers) -> int:
    out = sys.stdout.buffer if str(arguments.out) == "-" else arguments.out
    settings = generation(arguments)
    given = settings if settings.is_given else None
    results = Results(
        actions.export_sets(
            named_sets(arguments), selection(arguments), arguments.format, out, given, workers
        )
    )
    for _, (where, exported) in results:
        for case_id, reason in exported.refusals.items():
            print(f"left out {case_id}: {reason}", file=sys.stderr)
        if isinstance(where, Path):
            print(f"{where}: {plural(exported.cases, 'case')}")
        if exported.too_long_file:
            print(f"{exported.too_long_file}: {len(exported.refusals):,} left out, to score as too_long")
    return results.status


def publish(arguments: Namespace, workers: Workers) -> None:
    progress.hide_hub_bars()
    sets = named_sets(arguments)
    published = actions.publish_sets(
        sets,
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
        subject = f"{name}: the" if sets.heading(name) else "The"
        print(
            f"{subject} haystack is withheld, since its source has no open licence (see --include-restricted)."
        )


def download(arguments: Namespace, workers: Workers) -> int:
    progress.hide_hub_bars()
    sets = find_on_hub(arguments.repo, dict(arguments.source), arguments.revision)
    sets = sets.of_medium(arguments.modality)
    assert sets.published
    release = f"{arguments.repo.partition('@')[0]} {sets.published.revision}"
    results = Results(
        actions.download_sets(
            sets, selection(arguments), arguments.out, workers, with_haystack=not arguments.no_haystack
        )
    )
    for _, stored in results:
        manifest = stored.manifest
        print(
            f"{stored.folder}: {release}, verified, {describe.cases(manifest)}, "
            f"digest {manifest['digest'][:12]}{describe.absence(manifest)}"
        )
    return results.status
