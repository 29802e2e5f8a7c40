"""Every command's arguments. This module imports nothing heavy, so that `--help` is instant."""

import argparse
import contextlib
import json
import math
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from os.path import expanduser
from pathlib import Path
from typing import Any

from hayrick.export import FORMATS
from hayrick.scores import DEFAULT_THRESHOLD, DEFAULT_TOLERANCE
from hayrick.version import VERSION
from hayrick_scoring.command import add_reading_options

_QUIET_SECONDS = 0.5  # before a command that is usually quick shows a progress bar


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="hayrick",
        description="Needle-in-a-haystack benchmarks for long-context models, in text, video and audio. "
        "A set is a list of cases, and each case is one question about a long input.",
        epilog="Start with: hayrick run capacity/text --model NAME --base-url URL --out NAME.jsonl",
    )
    parser.add_argument("--version", action="version", version=f"hayrick {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(module: str, name: str, purpose: str) -> ArgumentParser:
        description = purpose[0].upper() + purpose[1:] + "."
        sub = commands.add_parser(name, help=purpose, description=description, allow_abbrev=False)
        sub.set_defaults(handler=f"hayrick.cli.{module}_commands:{name}")
        return sub

    _run(command("run", "run", "ask a model a set's cases, save its replies, and score them"))
    _nll(command("run", "nll", "measure how well a model predicts each token of long documents"))
    _score(command("score", "score", "score a model's saved replies, which are called predictions"))
    _compare(command("score", "compare", "say whether a candidate model is worse than a baseline"))
    _report(command("score", "report", "write a page that ranks models, with curves and heat maps"))
    _info(command("describe", "info", "describe a set, and what its cases cost in tokens"))
    _show(command("describe", "show", "show one case, and why a model's reply to it is wrong"))
    _init(command("set", "init", "write a recipe for a set made of your own documents, film or speech"))
    _build(command("set", "build", "build sets from recipes, and verify them"))
    _verify(command("set", "verify", "check that a set's files are intact"))
    _export(command("set", "export", "write a set's cases in a format that other tools read"))
    _publish(command("set", "publish", "upload sets to the Hugging Face Hub, under the tag v<version>"))
    _download(command("set", "download", "fetch sets from the Hugging Face Hub, and verify them"))
    return parser


def _run(parser: ArgumentParser) -> None:
    _add_sets(parser)
    _add_predictions_out(parser, "PREDICTIONS")
    add = parser.add_argument_group("where the model is").add_argument
    add(
        "--api",
        type=str.lower,
        choices=("chat", "completions", "responses", "anthropic", "gemini", "transformers"),
        default="chat",
        help="the first three are for OpenAI-compatible servers, and the last loads the model (default: chat)",
    )
    add("--base-url", metavar="URL", help="such as http://localhost:8000/v1 (default: $OPENAI_BASE_URL)")
    add("--concurrency", type=_positive, default=4, metavar="N", help="requests at once (default: 4)")
    add(
        "--video-as",
        choices=("frames", "file"),
        help="send images, or one MP4 (default: file for Gemini and for audiovisual sets, else frames)",
    )
    _add_model_options(add, default_dtype=None)
    _add_generation(parser, "how the model replies", required=True)
    add = parser.add_argument_group("how much to ask").add_argument
    add("--dry-run", action="store_true", help="say what would be sent, and stop")
    add("--price", metavar="IN,CACHED,OUT", help="the prices of a million tokens, to quote the cost in money")
    add("--max-total-tokens", metavar="N", help="stop before sending more than this, such as 5M")
    add("--limit", type=_positive, metavar="N", help="ask only about N cases of each set, for a quick look")
    add("--samples", type=_positive, default=1, metavar="N", help="ask each case N times (default: 1)")
    add("--find-length", action="store_true", help="ask only enough to find the longest length that passes")
    add("--all-loads", action="store_true", help="go on to larger ledgers even after the model fails")
    _add_selection(parser)


def _nll(parser: ArgumentParser) -> None:
    _add_sets(parser)
    _add_predictions_out(parser, "FILE")
    add = parser.add_argument
    add("--model", required=True, metavar="NAME", help="a Hub id or a folder, or its name on the server")
    add("--base-url", metavar="URL", help="ask this vLLM server, in place of loading the model here")
    _add_model_options(add, default_dtype="float32")
    add("--chunk-tokens", type=_positive, default=256, metavar="N", help="tokens read at once (default: 256)")
    add("--window", metavar="N", help="stop at this many tokens (default: the model's window)")
    add(
        "--context-worth",
        action=argparse.BooleanOptionalAction,
        help="also measure how much a longer context helps with the last tokens, which reads 2 to 3 times "
        "as much (default: only if the set's recipe has per_document)",
    )
    _add_selection(parser)


def _score(parser: ArgumentParser) -> None:
    _add_sets(parser)
    add = parser.add_argument
    add("predictions", type=_path, metavar="PREDICTIONS", help="a file, or a folder for several sets")
    add("--json", action="store_true", help="print one JSON object")
    add("--disagreements", action="store_true", help="list the cases that strict scoring judges differently")
    _add_scoring(parser)


def _compare(parser: ArgumentParser) -> None:
    _add_sets(parser)
    add = parser.add_argument
    add("baseline", type=_path, metavar="BASELINE", help="the predictions of the model that you trust")
    add("candidate", type=_path, metavar="CANDIDATE", help="the predictions of the model to judge")
    add("--candidate-set", metavar="SETS", help="the candidate's sets, if built with another --tokenizer")
    add("--json", action="store_true", help="print one JSON object")
    add("--fail-on-regression", action="store_true", help="exit with 3 if it is worse, or 4 if inconclusive")
    add(
        "--tolerance",
        type=_nats,
        default=DEFAULT_TOLERANCE,
        metavar="NATS",
        help="the loss of log-probability that still passes (default: %(default)s)",
    )
    add_reading_options(parser)
    _add_selection(parser)


def _report(parser: ArgumentParser) -> None:
    _add_sets(parser)
    add = parser.add_argument
    add("predictions", nargs="+", metavar="PREDICTIONS", help="for each model, a PATH or MODEL=PATH")
    add(
        "--out",
        required=True,
        type=_path,
        metavar="FILE",
        help="FILE.html for a page, FILE.md for a model card, or FILE.yaml for results on the Hub",
    )
    add("--figures", type=_path, metavar="DIR", help="also write each figure to this folder")
    add("--figure-format", type=str.lower, choices=("png", "svg", "pdf"), default="png", help="default: png")
    add("--strict", action="store_true", help="score by careful matching, not by the published metric")
    _add_scoring(parser)


def _info(parser: ArgumentParser) -> None:
    _add_sets(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--tokenizer", metavar="NAME", help="for text, also count the cases' tokens with this tokenizer")
    add("--window", metavar="N", help="say which lengths fit in a window of this many tokens")


def _show(parser: ArgumentParser) -> None:
    _add_sets(parser)
    add = parser.add_argument
    add("case", metavar="CASE_ID", help="an id from your predictions, or from the set's answers.jsonl")
    add("--predictions", type=_path, metavar="FILE", help="also show and judge this file's reply to the case")


def _init(parser: ArgumentParser) -> None:
    parser.set_defaults(quiet_seconds=_QUIET_SECONDS)
    add = parser.add_argument
    add("source", type=_path, metavar="SOURCE", help="a file or a folder of your material")
    add("--out", required=True, type=_path, metavar="RECIPE.toml", help="the recipe, which must be new")
    add(
        "--needles", type=_path, metavar="FILE", help="for text, your questions: CSV, TSV, xlsx or JSON Lines"
    )
    add("--needles-encoding", metavar="NAME", help="that file's encoding, such as cp1252 (default: UTF-8)")
    add(
        "--lengths",
        type=_comma_separated,
        default=[],
        metavar="A,B",
        help="the cases' lengths, such as 8K,1M or 12min (default: those that the source can fill)",
    )
    add("--name", metavar="NAME", help="the set's name (default: that of the recipe's file)")
    add("--modality", type=str.lower, metavar="M", help="such as text or video (default: that of most files)")
    add("--tokenizer", metavar="NAME", help="for text, count lengths with this tokenizer (default: GPT-2's)")


def _build(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "recipes",
        nargs="+",
        metavar="RECIPE_OR_SUITE",
        help="a recipe, a folder of recipes, or a bundled suite or set, such as starter or core/text",
    )
    add("--out", type=_path, default=Path("out"), metavar="DIR", help="where the sets go (default: out)")
    _add_source(parser)
    _add_workers(parser)
    add("--seed", type=_seed, metavar="S", help="draw other cases, for a private twin of the set")
    add("--tokenizer", metavar="NAME", help="for text, make the lengths exact under this tokenizer")
    add("--max-length", metavar="N", help="build only the cases up to this length, such as 128K or 1h")
    add("--max-load", metavar="N", help="build only the ledgers of up to this many statements")
    add("--dry-run", action="store_true", help="say what would be built, and stop")


def _verify(parser: ArgumentParser) -> None:
    _add_sets(parser)
    parser.add_argument("--deep", action="store_true", help="also render each case, and measure it again")
    _add_workers(parser)
    _add_selection(parser)


def _export(parser: ArgumentParser) -> None:
    parser.set_defaults(quiet_seconds=_QUIET_SECONDS)
    _add_sets(parser)
    add = parser.add_argument
    add(
        "--format", required=True, type=str.lower, choices=list(FORMATS), metavar="FORMAT", help="%(choices)s"
    )
    add(
        "--out",
        required=True,
        type=_path,
        metavar="PATH",
        help="a file or a folder, or - for standard output",
    )
    _add_generation(parser, "how the model replies, for the batch formats", required=False)
    _add_workers(parser)
    _add_selection(parser)


def _publish(parser: ArgumentParser) -> None:
    _add_sets(parser)
    add = parser.add_argument
    add("--repo", required=True, metavar="OWNER/NAME", help="the repository to publish to")
    add("--suite-version", metavar="X.Y.Z", help="for several sets (default: the suite's, or the sets' own)")
    add("--private", action="store_true", help="publish to a private repository")
    add("--dry-run", action="store_true", help="list what would be uploaded, and stop")
    add(
        "--include-restricted", action="store_true", help="upload the haystack even if it has no open licence"
    )
    add("--reveal-answers", action="store_true", help="make a private twin, or your own questions, public")


def _download(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("repo", metavar="OWNER/NAME[@TAG]", help="the repository to fetch from")
    add("--out", required=True, type=_path, metavar="DIR", help="the folder for the set, or for the sets")
    add("--revision", metavar="TAG", help="the release to fetch (default: the newest)")
    add("--no-haystack", action="store_true", help="fetch only what scoring needs")
    _add_modality(parser)
    _add_source(parser)
    _add_selection(parser)


def _add_sets(parser: ArgumentParser) -> None:
    parser.add_argument(
        "set",
        metavar="SETS",
        help="a bundled suite or set, such as capacity or core/text; the path of a set, a folder of sets "
        "or a recipe; or OWNER/NAME[@TAG] on the Hub",
    )
    _add_modality(parser)
    _add_source(parser)


def _add_modality(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--modality", type=str.lower, metavar="M", help="take only the text, video, audio or audiovisual sets"
    )


def _add_source(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--source",
        action="append",
        type=_named_path,
        default=[],
        metavar="NAME=PATH",
        help="use your own copy of the books, film or speech that a recipe calls NAME",
    )


def _add_predictions_out(parser: ArgumentParser, metavar: str) -> None:
    parser.add_argument(
        "--out",
        required=True,
        type=expanduser,  # not a Path, which would drop a final slash
        metavar=metavar,
        help="a .jsonl file, or a folder for several sets; if it exists, the run goes on from it",
    )


def _add_model_options(add: Callable[..., object], default_dtype: str | None) -> None:
    add("--timeout", type=_positive, default=3600, metavar="SECONDS", help="for one request (default: 3600)")
    add("--device", help="for a model loaded here, such as cpu or cuda (default: the fastest there is)")
    add(
        "--dtype",
        choices=("float32", "bfloat16", "float16"),
        default=default_dtype,
        help="for a model loaded here (default: float32)",
    )


def _add_generation(parser: ArgumentParser, title: str, *, required: bool) -> None:
    add = parser.add_argument_group(title).add_argument
    add("--model", required=required, metavar="NAME", help="the model's name, as the service knows it")
    add("--max-output-tokens", type=_positive, metavar="N", help="the most tokens that a reply may have")
    add("--system", type=_path, metavar="FILE", help="a file that holds a system prompt")
    add("--temperature", type=_temperature, metavar="T", help="default: the service's own")
    add("--extra-body", type=_json_object, default={}, metavar="JSON", help="more fields for every request")


def _add_workers(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=_positive, metavar="N", help="jobs at once (default: one for each core)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask scheduler")


def _add_scoring(parser: ArgumentParser) -> None:
    add_reading_options(parser)
    parser.add_argument(
        "--threshold",
        type=_share,
        default=DEFAULT_THRESHOLD,
        metavar="SCORE",
        help="the score that a length needs to count towards the effective length (default: 85%%)",
    )
    _add_selection(parser)


def _add_selection(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("which cases to take (default: all)").add_argument
    listed: dict[str, Any] = {"action": "extend", "type": _comma_separated, "default": [], "metavar": "A,B"}
    add("--case", action="append", default=[], metavar="ID", help="the case with this id; may be repeated")
    add("--task", metavar="T", help="those of this task; `hayrick info` lists a set's tasks")
    add("--lengths", help="those of these lengths, such as 8K,1M or 12min", **listed)
    add("--depths", help="those whose needle lies this far in, in percent, such as 0,50", **listed)
    add("--max-length", metavar="N", help="those up to this length, such as 128K or 1h")
    add("--max-load", metavar="N", help="in capacity, those whose ledger has up to this many statements")


def _share(written: str) -> float:
    """Reads 0.9, 90 or 90% as 0.9."""
    with contextlib.suppress(ValueError):
        value = float(written.rstrip("%"))
        if written.endswith("%") or value > 1:
            value /= 100
        if 0 < value <= 1:
            return value
    raise ArgumentTypeError(f"give a score above 0 and up to 100%, such as 0.9 or 90%, not {written!r}")


def _nats(written: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (nats := float(written)) < math.inf:
            return nats
    raise ArgumentTypeError(f"{written!r} is not a number of nats, 0 or more, such as 0.1")


def _path(written: str) -> Path:
    return Path(written).expanduser()


def _named_path(written: str) -> tuple[str, Path]:
    name, _, path = written.partition("=")
    if not name or not path:
        raise ArgumentTypeError(f"write it as NAME=PATH, not {written!r}")
    return name, _path(path)


def _positive(written: str) -> int:
    if not written.isdecimal() or not int(written):
        raise ArgumentTypeError(f"give a whole number from 1, not {written!r}")
    return int(written)


def _seed(written: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", written):
        raise ArgumentTypeError(f"give a whole number of up to 18 digits, not {written!r}")
    return int(written)


def _temperature(written: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", written):
        raise ArgumentTypeError(f"give a number from 0, such as 0.7, not {written!r}")
    return float(written)


def _json_object(written: str) -> dict[str, Any]:
    try:
        return {**json.loads(written)}
    except (ValueError, TypeError):
        raise ArgumentTypeError("""give a JSON object, such as '{"seed": 1}'""") from None


def _comma_separated(written: str) -> list[str]:
    return [item.strip() for item in written.split(",") if item.strip()]
