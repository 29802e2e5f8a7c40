"""Damage real engines, see what the gate says of each, and exit with 1 unless every verdict is the expected one.

Runs are kept in --work, and a second call goes on from them. To repeat them, remove that folder.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gate_proof import llama_server

import hayrick
from hayrick.scores.comparison_sentences import nats_text

SEEDS = ("own", "404", "505")
"""The recipe's, and two more, chosen before any was run. After a change to the questions, take three new ones."""
MOST_TOKENS_READ = 30_000
IN_PROCESS_SCENES = 8


class Run(NamedTuple):
    engine: str
    seed: str
    change: str
    expected: str | None
    """The verdict. A baseline has none."""
    lengths: tuple[int, ...] = (1000,)
    model_changes: dict[str, Any] | None = None

    def predictions(self, work: Path) -> Path:
        return work / self.engine / f"seed-{self.seed}" / f"{self.change}.jsonl"


def runs() -> Iterator[Run]:
    for seed in SEEDS:
        for change in llama_server.FLAGS:
            expected = "regression" if change in llama_server.HARMFUL else "pass"
            yield Run("llama.cpp", seed, change, None if change == "baseline" else expected)
    rope = {"rope_parameters": {"rope_type": "default", "rope_theta": 1000}}
    yield Run("transformers", SEEDS[0], "baseline", None, (1000, 2000))
    yield Run("transformers", SEEDS[0], "float32", "pass", model_changes={"dtype": "float32"})
    yield Run("transformers", SEEDS[0], "rope-base-1000", "regression", model_changes=rope)
    yield Run("transformers", SEEDS[0], "window-1200", "regression", (1000, 2000), {"sliding_window": 1200})


def command(*arguments: object) -> str:
    words = [sys.executable, "-m", "hayrick", *map(str, arguments)]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def set_for(run: Run, work: Path) -> Path:
    longest = "1K" if run.engine == "llama.cpp" else "2K"
    flags, twin = ([], "") if run.seed == "own" else (["--seed", run.seed], f"-seed-{run.seed}")
    folder = work / "sets" / f"gate-text-1.0.0{twin}-max-{longest}"
    if not folder.exists():
        command("build", "gate/text", *flags, "--max-length", longest, "--out", folder.parent)
    return folder


def case_ids(run: Run, built: Path) -> list[str]:
    cases = list(hayrick.open(built).cases(lengths=run.lengths))
    scenes = None if run.engine == "llama.cpp" else IN_PROCESS_SCENES
    asked = {
        scene
        for length in run.lengths
        for scene in sorted({case.scene for case in cases if case.length == length})[:scenes]
    }
    return [case.id for case in cases if case.scene in asked]


def answered(run: Run, work: Path) -> list[dict[str, Any]]:
    path = run.predictions(work)
    lines = map(json.loads, path.read_bytes().splitlines()) if path.exists() else ()
    return [line for line in lines if line["status"] == "ok"]


def is_done(run: Run, work: Path) -> bool:
    return {line["id"] for line in answered(run, work)} >= set(case_ids(run, set_for(run, work)))


def perform(run: Run, work: Path, program: str, threads: int) -> None:
    built, out = set_for(run, work), run.predictions(work)
    out.parent.mkdir(parents=True, exist_ok=True)
    if run.engine == "transformers":
        from gate_proof import in_process

        in_process.torch.set_num_threads(threads)
        in_process.run(in_process.load(**run.model_changes or {}), built, case_ids(run, built), out)
        return
    if not (weights := work / "granite-4.0-350m-bf16.gguf").exists():
        from write_gguf import write_gguf

        write_gguf(llama_server.MODEL, weights, "bf16")
    llama_server.run(program, weights, threads, run.change, built, out)


def judge(run: Run, work: Path) -> tuple[bool, list[str]]:
    """Whether all is as expected, and the run's figures."""
    baseline = run._replace(change="baseline")
    if not (is_done(run, work) and is_done(baseline, work)):
        return False, ["not run", "", "", "", ""]
    files = baseline.predictions(work), run.predictions(work)
    result = json.loads(
        command("compare", set_for(run, work), *files, "--max-length", run.lengths[-1], "--json")
    )
    (compared,) = result["sets"].values()
    logprob, verdict = compared["logprob"], result["verdict"]
    read = sum(line["prompt_tokens"] - line.get("cached_tokens", 0) for line in answered(run, work))
    is_met = verdict == run.expected
    if len(run.lengths) == 1:
        is_met &= read <= MOST_TOKENS_READ
    else:  # the fault shows only at the longest
        start = logprob["worse"][0]["from_length"] if logprob["worse"] else None
        is_met &= start == run.lengths[-1]
        verdict += f", from {start:,} tokens" if start else ""
    return is_met, [
        verdict if is_met else f"**{verdict}: missed**",
        nats_text(logprob),
        nats_text(logprob["within_reach"] or logprob),
        f"{compared['baseline']:.0%} to {compared['candidate']:.0%}",
        f"{read:,}",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/gate-proof"))
    parser.add_argument("--llama-server", default="llama-server", metavar="PROGRAM")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--engine", choices=["llama.cpp", "transformers"], help="default: both")
    parser.add_argument(
        "--table-only", action="store_true", help="judge the runs that are done, and make none"
    )
    arguments = parser.parse_args()
    work, chosen = arguments.work, [run for run in runs() if arguments.engine in (None, run.engine)]
    pending = [] if arguments.table_only else [run for run in chosen if not is_done(run, work)]
    if any(run.engine == "llama.cpp" for run in pending) and not shutil.which(arguments.llama_server):
        parser.error(f"there is no {arguments.llama_server}: install llama.cpp, or give --llama-server")
    for run in pending:
        print(f"{run.engine}, seed {run.seed}: {run.change}", file=sys.stderr)
        perform(run, work, arguments.llama_server, arguments.threads)
    print(
        "| engine | seed | change | expected | verdict | nats, over all | where either is right | right | tokens read |"
    )
    print("| --- " * 9 + "|")
    misses = 0
    for run in (run for run in chosen if run.expected):
        is_met, figures = judge(run, work)
        misses += not is_met
        print("|", " | ".join([run.engine, run.seed, run.change, str(run.expected), *figures]), "|")
    return int(misses > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError, hayrick.HayrickError) as error:
        sys.exit(f"error: {error}")
