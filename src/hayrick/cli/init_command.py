"""`hayrick init`: a first recipe for the user's own material."""

from argparse import Namespace

from hayrick._util.strings import plural
from hayrick.builder.new_recipe import RecipeRequest, write_recipe
from hayrick.cli import progress
from hayrick.cli.output import command_line
from hayrick.media import MEDIA


def init(arguments: Namespace) -> None:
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
