"""Measures Hayrick against its targets, and prints a Markdown table. docs/performance.md has the method."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cache_rows
import capacity_rows
import core_rows
import document_rows
import media_rows
import report_rows
import text_rows
from measure import Figure
from workspace import Workspace, probe

ROWS: dict[str, Callable[[Workspace], Iterator[Figure]]] = {
    row.__name__.replace("_", "-"): row
    for row in (
        core_rows.core,
        core_rows.gate,
        core_rows.statement,
        capacity_rows.capacity,
        capacity_rows.first_request,
        capacity_rows.capacity_media,
        capacity_rows.million,
        cache_rows.cache,
        report_rows.report,
        text_rows.prompts,
        text_rows.cases,
        text_rows.marginal,
        text_rows.thousand,
        text_rows.export,
        media_rows.film,
        media_rows.speech,
        media_rows.audio_build,
        media_rows.stream_video,
        media_rows.stream_audio,
        text_rows.more_text,
        document_rows.more_pages,
        media_rows.more_speech,
        text_rows.start,
    )
}
VERDICTS = {True: "met", False: "**missed**", None: ""}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: all of {', '.join(ROWS)}")
    parser.add_argument("--work", type=Path, default=Path("out/.bench"), help="where inputs are kept")
    parser.add_argument(
        "--rival-python", help="Python 3.12 or later, for needlehaystack (default: from PATH)"
    )
    parser.add_argument("--reuse-rival", action="store_true", help="take needlehaystack's last figures")
    parser.add_argument("--llama-server", type=Path, help="llama.cpp's server, for the row `cache`")
    parser.add_argument("--gguf", type=Path, help="a model for it, with a window of 8,192 tokens or more")
    arguments = parser.parse_args()
    llama = [path and path.expanduser().absolute() for path in (arguments.llama_server, arguments.gguf)]
    if any(llama) and not all(path and path.is_file() for path in llama):
        parser.error("--llama-server and --gguf go together, and each is the path of a file")
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)!r}: choose from {', '.join(ROWS)}")
    if arguments.rival_python and not suits_rival(arguments.rival_python):
        parser.error(f"{arguments.rival_python} is not Python 3.12 or later")
    python = arguments.rival_python or next(
        filter(suits_rival, ["python3.12", "python3", sys.executable]), None
    )
    work = arguments.work.expanduser().absolute()
    work.mkdir(parents=True, exist_ok=True)
    # Some installations keep no bytecode, and would have every row time Python's compiler.
    os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(work / "bytecode"))
    probe("warm")
    print("| work | measured | target | |\n| --- | --- | --- | --- |", flush=True)
    missed = False
    for name in arguments.rows or ROWS:
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            for figure in ROWS[name](Workspace(work, Path(scratch), python, arguments.reuse_rival, *llama)):
                print(f"| {' | '.join([*figure[:3], VERDICTS[figure.met]])} |", flush=True)
                missed |= figure.met is False
    return int(missed)


def suits_rival(python: str) -> bool:
    check = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
    return bool(shutil.which(python)) and not subprocess.run(check, capture_output=True).returncode


if __name__ == "__main__":
    sys.exit(main())
