"""The `hayrick` command. It runs one subcommand, and turns errors into messages and exit statuses."""

import gc
import logging
import os
import sys
import threading
from collections.abc import Sequence
from pkgutil import resolve_name

from hayrick.cli.arguments import make_parser
from hayrick.cli.output import print_error
from hayrick.errors import HayrickError

_INTERRUPTED = 130


def console() -> int:
    """`main` as a process of its own."""
    # Collecting garbage during the imports, and again at the exit, would cost about 0.2 seconds.
    gc.set_threshold(100_000)
    status = main()
    if status == _INTERRUPTED and sum(not thread.daemon for thread in threading.enumerate()) > 1:
        # Python would wait for those threads. Their work is safe to kill, and a rerun goes on with it.
        try:
            sys.stdout.flush()
        finally:
            os._exit(status)
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    from hayrick.cli import progress  # `--help` does without it

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Nothing here multiplies matrices, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not sys.stderr.isatty():  # the Hub client and transformers draw their bars even into a file
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    log = logging.getLogger("hayrick")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        with progress.workers(arguments) as workers:
            status: int | None = resolve_name(arguments.handler)(arguments, workers)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (HayrickError, OSError) as error:
        print_error(error)
        return 1
    except KeyboardInterrupt:
        print("hayrick: interrupted", file=sys.stderr)
        return _INTERRUPTED
