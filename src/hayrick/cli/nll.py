"""`hayrick nll`"""

import shlex
import sys
from argparse import Namespace
from contextlib import closing

from hayrick.cli.common import program, selection
from hayrick.cli.progress import Bars
from hayrick.errors import HayrickError, located
from hayrick.model.bundled import scorer
from hayrick.model.units import parse_length
from hayrick.nll.local import LocalModel
from hayrick.nll.measure import measure
from hayrick.nll.model import Model
from hayrick.nll.server import ServedModel
from hayrick.results.journal import Journal
from hayrick.store import text
from hayrick.store.reader import StoredSet


def run(arguments: Namespace) -> None:
    stored = StoredSet(arguments.set)
    ids = [line["id"] for line in stored.select(selection(arguments)) if line["rule"] == "nll"]
    if not ids:
        raise HayrickError('no NLL document is selected: they come from a grid with task = "nll"')
    if arguments.base_url and (arguments.device or arguments.dtype != "float32"):
        raise HayrickError(
            "--device and --dtype are for a model loaded here: with --base-url, leave them out"
        )
    window = None if arguments.window is None else parse_length(arguments.window, "text")
    dtype = "the server's" if arguments.base_url else arguments.dtype
    settings = {"model": arguments.model, "dtype": dtype, "window": window}
    with Journal(arguments.out, stored.manifest, settings) as journal, closing(Bars()) as bars:
        statuses = {key: journal.done[key] for key in ids if journal.done.get(key) in scorer().SCORED}
        kept = len(statuses)
        if left := [key for key in ids if key not in statuses]:
            model = _model(arguments, window)
            for case in stored.cases(left):
                with located(case.id):
                    row = measure(model, case.id, text.prompt(stored, case), bars)
                journal.append(row)
                statuses[case.id] = row["status"]
                if row["status"] == "truncated":
                    print(f"{case.id}: stopped at the window of {model.window:,} tokens", file=sys.stderr)
                if "bytes" not in row:
                    print(f"{case.id}: no `bytes`, as the tokens do not spell the text", file=sys.stderr)
    stopped = list(statuses.values()).count("truncated")
    counts = [f"{len(ids):,} documents", f"{kept:,} of them there already" * bool(kept)]
    counts += [f"{stopped:,} truncated at the window" * bool(stopped)]
    print(f"{arguments.out}: {', '.join(filter(None, counts))}")
    print(f"Next: {program()} score {shlex.join([str(arguments.set), str(arguments.out)])}")


def _model(arguments: Namespace, window: int | None) -> Model:
    if arguments.base_url:
        return ServedModel(arguments.model, arguments.base_url, window=window)
    return LocalModel(
        arguments.model,
        window=window,
        device=arguments.device,
        dtype=arguments.dtype,
        chunk_tokens=arguments.chunk_tokens,
    )
