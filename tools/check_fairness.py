"""Measure whether the tasks are fair, and exit with 1 if a target is missed.

    python tools/check_fairness.py tasks [--medium audio] [--source audio=PATH] [--work DIR] [--no-model]
    python tools/check_fairness.py tasks --core-only [--seed N] [--work DIR]
    python tools/check_fairness.py capacity [--seed N] [--work DIR]
    python tools/check_fairness.py media [SET --predictions FILE] [--shortcuts SPEECH] [--work DIR]
    python tools/check_fairness.py ceilings [--scenes N] [--max-load N] [--work DIR]
    python tools/check_fairness.py halves [--seed N] [--work DIR]

Without --core-only, video needs tesseract, and audio and the real model need torch and transformers.
So do the ceilings.
"""

import argparse
import secrets
import sys
import tempfile
from pathlib import Path

from fairness import capacity, capacity_media, core, core_media, paper

import hayrick


def check_tasks(options: argparse.Namespace, work: Path) -> list[str]:
    if options.core_only and (options.medium or options.source):
        raise hayrick.HayrickError(
            "--medium and --source are for the starter's tasks, which --core-only leaves out"
        )
    seed = seed_of(options)
    media, misses = options.medium or list(paper.RECIPES), []
    if "text" in media:
        misses += core.check(work, seed)
    if "text" in media and not options.core_only:
        misses += capacity.check(work, seed)
    if not options.core_only:
        misses += paper.check(media, dict(options.source or []), work, not options.no_model)
    return misses


def check_capacity(options: argparse.Namespace, work: Path) -> list[str]:
    return capacity.check(work, seed_of(options))


def check_media(options: argparse.Namespace, work: Path) -> list[str]:
    if bool(options.set) != bool(options.predictions) or not (options.set or options.shortcuts):
        raise hayrick.HayrickError("give a set with --predictions, or --shortcuts, or both")
    misses = []
    if options.set:
        built = hayrick.open(options.set)
        misses += core_media.check(built, options.predictions, work, options.max_length, options.whole_frames)
        if built.modality == "video" and options.scenes:
            misses += core_media.check_video_shortcuts(options.scenes)
    if options.shortcuts:
        misses += core_media.check_audio_shortcuts(work, options.shortcuts, options.scenes)
    return misses


def check_ceilings(options: argparse.Namespace, work: Path) -> list[str]:
    return capacity_media.check_ceilings(work, options.scenes, options.max_load)


def check_halves(options: argparse.Namespace, work: Path) -> list[str]:
    return capacity_media.check_halves(work, seed_of(options))


def seed_of(options: argparse.Namespace) -> int:
    return secrets.randbelow(10**12) if options.seed is None else int(options.seed)


def source_of(text: str) -> tuple[str, Path]:
    medium, _, path = text.partition("=")
    if medium not in paper.RECIPES or not path:
        raise argparse.ArgumentTypeError("give text=PATH, video=PATH or audio=PATH")
    return medium, Path(path).expanduser().absolute()


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True, dest="command")

    tasks = commands.add_parser(
        "tasks", help="try solvers and shortcuts on core's text, ledgers and the starter's tasks"
    )
    tasks.set_defaults(check=check_tasks)
    tasks.add_argument("--medium", action="append", choices=list(paper.RECIPES), help="default: all three")
    tasks.add_argument(
        "--source", action="append", type=source_of, metavar="MEDIUM=PATH", help="default: the starter's"
    )
    tasks.add_argument("--no-model", action="store_true", help="leave out the real model")
    tasks.add_argument("--core-only", action="store_true", help="measure only core-text and core-hard")

    ledgers = commands.add_parser("capacity", help="try only the solver and the shortcuts for ledgers")
    ledgers.set_defaults(check=check_capacity)

    ceilings = commands.add_parser(
        "ceilings", help="read whole ledgers in four media, and give the capacities"
    )
    ceilings.set_defaults(check=check_ceilings)
    ceilings.add_argument(
        "--scenes", type=int, default=2, metavar="N", help="of each load; two have both voices"
    )
    ceilings.add_argument("--max-load", type=int, metavar="N", help="default: every load of each set")

    halves = commands.add_parser(
        "halves", help="try audiovisual ledgers with only the picture, or only the sound"
    )
    halves.set_defaults(check=check_halves)

    for command in (tasks, ledgers, halves):
        command.add_argument("--seed", type=int, metavar="N", help="of the scenes; default: a fresh one")

    media = commands.add_parser("media", help="read or hear a set of scenes, and try the medium's shortcuts")
    media.set_defaults(check=check_media)
    media.add_argument("set", type=Path, nargs="?", help="a built video or audio set of scenes")
    media.add_argument("--predictions", type=Path, help="the file for the solver's replies")
    media.add_argument("--max-length", help="take only the cases up to this length")
    media.add_argument("--whole-frames", action="store_true", help="read not only where subtitles go; slower")
    media.add_argument("--shortcuts", type=Path, metavar="SPEECH", help="try audio's on these recordings")
    media.add_argument(
        "--scenes",
        type=int,
        default=core.SCENES_PER_SEED,
        help="for the shortcuts, of each of two seeds; 0 leaves out video's",
    )

    for command in (tasks, ledgers, media, ceilings, halves):
        command.add_argument(
            "--work", type=Path, metavar="DIR", help="keep sets and readings here, to use again"
        )
    return parser


def main(arguments: list[str]) -> int:
    parser = make_parser()
    options = parser.parse_args(arguments)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            misses = options.check(options, options.work or Path(scratch))
    except (hayrick.HayrickError, OSError) as error:
        parser.error(str(error))
    for miss in misses:
        print(f"Missed: {miss}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
