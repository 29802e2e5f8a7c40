"""Every command's arguments. This module imports nothing heavy, so that `--help` is instant."""

import argparse
import contextlib
import json
import math
import re
from os.path import expanduser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hayrick.export import FORMATS
from hayrick.scores import DEFAULT_THRESHOLD, DEFAULT_TOLERANCE
from hayrick.version import VERSION
from hayrick_scoring.command import add_reading_options

if TYPE_CHECKING:
    from hayrick.export.services import Generation
    from hayrick.selection import Selection
    from hayrick.sets.find import Suite

_MODEL_COMMANDS = ("nll", "score", "report", "compare")
_SETS_HELP = (
    "a set, a folder of sets or a recipe; a bundled suite or set, such as core/text; or OWNER/NAME[@TAG]"
)

_DTYPES = ("float32", "bfloat16", "float16")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hayrick",
        description="Needle-in-a-haystack benchmarks for long-context models, in text, video and audio.",
        epilog="Start with: hayrick run capacity/text --model NAME --base-url URL --out NAME.jsonl",
    )
    parser.add_argument("--version", action="version", version=f"hayrick {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *, on_set: bool = True) -> argparse.ArgumentParser:
        description = purpose[0].upper() + purpose[1:] + "."
        sub = commands.add_parser(name, help=purpose, description=description, allow_abbrev=False)
        module = "model_commands" if name in _MODEL_COMMANDS else "set_commands"
        sub.set_defaults(handler=f"hayrick.cli.{module}:{name}")
        if on_set:
            sub.add_argument("set", metavar="SETS", help=_SETS_HELP)
            sub.add_argument("--modality", type=str.lower, metavar="M", help="only the sets of this medium")
            _add_source(sub)
        return sub

    init = command("init", "write a recipe for your own documents, film or speech", on_set=False)
    init.add_argument("source", type=_path, metavar="SOURCE", help="a folder or a file")
    init.add_argument("--out", required=True, type=_path, metavar="RECIPE.toml", help="never overwritten")
    init.add_argument(
        "--needles", type=_path, metavar="FILE", help="text: your questions, in CSV, TSV, xlsx or JSON Lines"
    )
    init.add_argument(
        "--needles-encoding", metavar="NAME", help="of that file, such as cp1252 (default: UTF-8)"
    )
    init.add_argument(
        "--lengths", type=_comma_separated, default=[], metavar="A,B", help="default: what the source fills"
    )
    init.add_argument("--name", metavar="NAME", help="of the set (default: the recipe's own)")
    init.add_argument("--modality", type=str.lower, metavar="M", help="default: that of most of the files")
    init.add_argument("--tokenizer", metavar="T", help="text: count lengths with this one (default: GPT-2's)")

    build = command("build", "build sets from recipes, and verify them", on_set=False)
    build.add_argument("recipes", nargs="+", metavar="RECIPE_OR_SUITE", help="a recipe, a folder, or a suite")
    build.add_argument("--out", type=_path, default=Path("out"), metavar="DIR", help="default: out")
    _add_source(build)
    _add_workers(build)
    build.add_argument("--seed", type=_seed, metavar="S", help="draw a private twin with this seed")
    build.add_argument("--tokenizer", metavar="T", help="text: make the lengths exact under this tokenizer")
    build.add_argument("--max-length", metavar="N", help="build only the cases up to this length")
    build.add_argument("--max-load", metavar="N", help="build only the ledgers of up to this many statements")
    build.add_argument("--dry-run", action="store_true", help="say what would be built, and stop")

    verify = command("verify", "check a set's checksums")
    verify.add_argument("--deep", action="store_true", help="also render each case and measure it afresh")
    _add_workers(verify)
    _add_selection(verify)

    info = command("info", "describe a set, and what its cases cost in tokens")
    info.add_argument("--json", action="store_true", help="print one JSON object")
    info.add_argument("--tokenizer", metavar="NAME", help="text: give the lengths under this tokenizer too")
    info.add_argument("--window", metavar="N", help="say which lengths fit in this many tokens")

    show = command("show", "show one case")
    show.add_argument("case", metavar="CASE_ID", help="an id from answers.jsonl")
    show.add_argument(
        "--predictions", type=_path, metavar="FILE", help="also show its reply there, and why that is wrong"
    )

    export = command("export", "write ready cases for other tools")
    export.add_argument("--format", required=True, type=str.lower, choices=list(FORMATS))
    export.add_argument("--out", required=True, type=_path, metavar="PATH", help="- is standard output")
    _add_generation(export, required=False)
    _add_workers(export)
    _add_selection(export)

    run = command("run", "put a set's cases to a model")
    run.set_defaults(handler="hayrick.cli.run_command:run")
    run.add_argument(
        "--api",
        type=str.lower,
        choices=("chat", "completions", "responses", "anthropic", "gemini", "transformers"),
        default="chat",
        help="the first three are an OpenAI-compatible server's; the last loads the model here (default: chat)",
    )
    run.add_argument("--base-url", metavar="URL", help="such as http://localhost:8000/v1; or OPENAI_BASE_URL")
    run.add_argument(
        "--video-as",
        choices=("frames", "file"),
        help="send images, or one MP4 (default: file for Gemini and for audiovisual sets, else frames)",
    )
    run.add_argument("--device", metavar="DEVICE", help="for transformers (default: the fastest there is)")
    run.add_argument("--dtype", choices=_DTYPES, help="for transformers (default: float32)")
    run.add_argument(
        "--out", required=True, type=expanduser, metavar="PREDICTIONS", help="added to, if it exists"
    )
    run.add_argument(
        "--concurrency", type=_positive, default=4, metavar="N", help="requests at once (default: 4)"
    )
    run.add_argument("--timeout", type=_positive, default=3600, metavar="SECONDS", help="for one request")
    run.add_argument("--max-total-tokens", metavar="N", help="stop before sending more than this, such as 5M")
    run.add_argument("--limit", type=_positive, metavar="N", help="a quick look: about N cases of each set")
    run.add_argument("--samples", type=_positive, default=1, metavar="N", help="ask each case N times")
    run.add_argument("--find-length", action="store_true", help="ask only what settles the effective length")
    run.add_argument("--all-loads", action="store_true", help="ask every ledger, even after the model fails")
    run.add_argument(
        "--price", metavar="IN,CACHED,OUT", help="of a million tokens, to give the cost in money"
    )
    run.add_argument("--dry-run", action="store_true", help="say what would be sent, and stop")
    _add_generation(run, required=True)
    _add_selection(run)

    nll = command("nll", "measure a model's loss on each token of a set's NLL documents")
    nll.add_argument(
        "--model", required=True, metavar="NAME", help="a Hub id or folder, or its name on the server"
    )
    nll.add_argument("--out", required=True, type=expanduser, metavar="FILE", help="added to, if it exists")
    nll.add_argument(
        "--base-url", metavar="URL", help="ask this vLLM server, in place of loading the model here"
    )
    nll.add_argument("--device", metavar="DEVICE", help="such as cpu or cuda (default: the fastest there is)")
    nll.add_argument("--dtype", default="float32", choices=_DTYPES)
    nll.add_argument(
        "--chunk-tokens", type=_positive, default=256, metavar="N", help="fed at once (default: 256)"
    )
    nll.add_argument("--window", metavar="N", help="stop at this many tokens (default: the model's window)")
    nll.add_argument("--timeout", type=_positive, default=3600, metavar="SECONDS", help="for one request")
    nll.add_argument(
        "--context-worth",
        action=argparse.BooleanOptionalAction,
        help="also score the last tokens under growing context, which reads 2 to 3 times the tokens "
        "(default: only in a set built with per_document)",
    )
    _add_selection(nll)

    score = command("score", "score a model's predictions")
    score.add_argument("predictions", type=_path, metavar="PREDICTIONS")
    score.add_argument("--json", action="store_true", help="print one JSON object")
    score.add_argument("--disagreements", action="store_true", help="list where strict scoring differs")
    _add_scoring(score)
    _add_selection(score)

    compare = command("compare", "say whether a candidate is worse than a baseline, case by case")
    compare.add_argument("baseline", type=_path, metavar="BASELINE", help="the predictions to match")
    compare.add_argument("candidate", type=_path, metavar="CANDIDATE", help="the predictions to judge")
    compare.add_argument(
        "--candidate-set",
        metavar="SETS",
        help="the candidate's twin, built with another --tokenizer",
    )
    compare.add_argument("--json", action="store_true", help="print one JSON object")
    compare.add_argument(
        "--fail-on-regression", action="store_true", help="exit with 3 on a regression, and 4 if inconclusive"
    )
    compare.add_argument(
        "--tolerance",
        type=_nats,
        default=DEFAULT_TOLERANCE,
        metavar="NATS",
        help="the loss of log-probability that still passes (default: %(default)s)",
    )
    add_reading_options(compare)
    _add_selection(compare)

    report = command("report", "say which model is better, with curves and heat maps, in one HTML file")
    report.add_argument("predictions", nargs="+", metavar="PREDICTIONS", help="a path, or MODEL=PATH")
    report.add_argument(
        "--out",
        required=True,
        type=_path,
        metavar="FILE.html",
        help="or FILE.md for a model card, or FILE.yaml for the Hub",
    )
    report.add_argument("--figures", type=_path, metavar="DIR", help="also write each figure there")
    report.add_argument("--figure-format", type=str.lower, choices=("png", "svg", "pdf"), default="png")
    report.add_argument("--strict", action="store_true", help="draw strict scores in place of published ones")
    _add_scoring(report)
    _add_selection(report)

    publish = command("publish", "publish a set or a suite to the Hugging Face Hub, under the tag v<version>")
    publish.add_argument("--suite-version", metavar="X.Y.Z", help="default: the suite's own, or its sets'")
    publish.add_argument("--repo", required=True, metavar="OWNER/NAME")
    publish.add_argument("--private", action="store_true", help="make a new repository private")
    publish.add_argument("--dry-run", action="store_true", help="list what would go, and stop")
    publish.add_argument(
        "--include-restricted", action="store_true", help="upload a source that has no open licence too"
    )
    publish.add_argument(
        "--reveal-answers",
        action="store_true",
        help="make a private twin's seed, or your own questions, public with their answers",
    )

    download = command("download", "fetch a published set or suite, and verify it", on_set=False)
    download.add_argument("repo", metavar="OWNER/NAME[@TAG]")
    download.add_argument("--modality", type=str.lower, metavar="M", help="only the sets of this medium")
    download.add_argument("--revision", metavar="TAG", help="default: the newest tag")
    download.add_argument("--out", required=True, type=_path, metavar="DIR")
    _add_source(download)
    download.add_argument("--no-haystack", action="store_true", help="fetch only what scoring needs")
    _add_selection(download)
    return parser


def suite(arguments: argparse.Namespace) -> "Suite":
    from hayrick.sets.find import find_sets

    return find_sets(arguments.set, dict(arguments.source)).of_medium(arguments.modality)


def selection(arguments: argparse.Namespace) -> "Selection":
    from hayrick.media.lengths import parse_depth
    from hayrick.selection import Selection

    depths = [parse_depth(depth) for depth in arguments.depths]
    return Selection(
        arguments.case, arguments.task, arguments.lengths, depths, arguments.max_length, arguments.max_load
    )


def generation(arguments: argparse.Namespace) -> "Generation":
    from hayrick.export.services import Generation, read_system

    return Generation(
        arguments.model,
        arguments.max_output_tokens,
        arguments.temperature,
        arguments.extra_body,
        read_system(arguments.system) if arguments.system else None,
    )


def token_count(written: str | None) -> int | None:
    from hayrick.media.text import TOKENS

    return None if written is None else TOKENS.parse(written)


def _add_generation(parser: argparse.ArgumentParser, *, required: bool) -> None:
    group = parser.add_argument_group("generation" if required else "generation, for the batch formats")
    group.add_argument("--model", required=required, metavar="NAME", help="as the service names it")
    group.add_argument("--max-output-tokens", type=_positive, metavar="N", help="the longest reply")
    group.add_argument("--system", type=_path, metavar="FILE", help="a system prompt")
    group.add_argument("--temperature", type=_temperature, metavar="T", help="default: the service's own")
    group.add_argument(
        "--extra-body", type=_json_object, default={}, metavar="JSON", help="merged into every request"
    )


def _add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        action="append",
        type=_named_path,
        default=[],
        metavar="NAME=PATH",
        help="use your own file or folder for a source",
    )


def _add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=_positive, metavar="N", help="jobs at once (default: one a core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask scheduler")


def _add_scoring(parser: argparse.ArgumentParser) -> None:
    add_reading_options(parser)
    parser.add_argument(
        "--threshold", type=share, default=DEFAULT_THRESHOLD, help="for the effective length (default: 85%%)"
    )


def share(written: str) -> float:
    """Reads 0.9, 90 or 90% as 0.9. argparse shows this function's name when it refuses a value."""
    value = float(written.rstrip("%"))
    if written.endswith("%") or value > 1:
        value /= 100
    if not 0 < value <= 1:
        raise ValueError(f"{written} is not a share")
    return value


def _add_selection(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("selection")
    listed: dict[str, Any] = {"action": "extend", "type": _comma_separated, "default": [], "metavar": "A,B"}
    group.add_argument("--case", action="append", default=[], metavar="ID", help="this case; may be repeated")
    group.add_argument("--task", metavar="T", help="cases of this task")
    group.add_argument("--lengths", help="cases of these lengths, such as 8K,1M or 12min", **listed)
    group.add_argument("--depths", help="cases at these depths, in percent", **listed)
    group.add_argument("--max-length", metavar="N", help="cases up to this length")
    group.add_argument("--max-load", metavar="N", help="ledgers of up to this many statements")


def _nats(written: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (nats := float(written)) < math.inf:
            return nats
    raise argparse.ArgumentTypeError(f"{written!r} is not a number of nats, 0 or more, such as 0.1")


def _path(written: str) -> Path:
    return Path(written).expanduser()


def _named_path(written: str) -> tuple[str, Path]:
    name, _, path = written.partition("=")
    if not name or not path:
        raise argparse.ArgumentTypeError(f"write it as NAME=PATH, not {written!r}")
    return name, _path(path)


def _positive(written: str) -> int:
    if not written.isdecimal() or not int(written):
        raise argparse.ArgumentTypeError(f"give a whole number from 1, not {written!r}")
    return int(written)


def _seed(written: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", written):
        raise argparse.ArgumentTypeError(f"give a whole number of up to 18 digits, not {written!r}")
    return int(written)


def _temperature(written: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", written):
        raise argparse.ArgumentTypeError(f"give a number from 0, such as 0.7, not {written!r}")
    return float(written)


def _json_object(written: str) -> dict[str, Any]:
    try:
        return {**json.loads(written)}
    except (ValueError, TypeError):
        raise argparse.ArgumentTypeError("""give a JSON object, such as '{"seed": 1}'""") from None


def _comma_separated(written: str) -> list[str]:
    return [item.strip() for item in written.split(",") if item.strip()]
