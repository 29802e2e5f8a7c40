"""Writing a planned set to its folder."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from hayrick._util.files import remove
from hayrick._util.workers import Workers
from hayrick.builder.card import CardSubject, card, choose_examples
from hayrick.builder.plan import Plan
from hayrick.builder.scorer_file import scorer_source
from hayrick.builder.verify import verify_cases, verify_files
from hayrick.media import medium_of
from hayrick.media.haystack import Prepared, write_shards
from hayrick.store.manifest import ANSWERS, MANIFEST, Manifest, answer_line, file_record, manifest_text
from hayrick.store.reader import StoredSet
from hayrick.store.tables import write_cases


def write_set(
    folder: Path,
    manifest: Manifest,
    haystack: Prepared,
    plan: Plan,
    attachments: Mapping[str, Path],
    workers: Workers,
) -> None:
    """Fill a folder beside `folder`, then rename it. A killed build leaves that folder, to go on from."""
    staging = folder.with_name(f".{folder.name}.partial")
    cases, storage = plan.cases, medium_of(manifest).storage
    try:
        files = write_shards(haystack, storage, staging, workers)
        _keep_only(staging, set(files))
        write_cases(staging, cases, plan.needles, storage.needle_group_rows)
        with (staging / ANSWERS).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(json.dumps(answer_line(case, manifest)) + "\n" for case in cases)
        (staging / "score.py").write_text(scorer_source({case.rule for case in cases}), "utf-8", newline="\n")
        for name, original in attachments.items():
            (staging / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(original, staging / name)
        readme = card(CardSubject(manifest, choose_examples(cases)))
        (staging / "README.md").write_text(readme, encoding="utf-8", newline="\n")
        names = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
        files = {name: files.get(name) or file_record(staging / name) for name in names if name[0] != "."}
        (staging / MANIFEST).write_text(manifest_text(manifest | {"files": files}), "utf-8", newline="\n")
        _verify(StoredSet(staging), workers)
        _keep_only(staging, {*files, MANIFEST}, marks=False)
        if folder.exists():  # a damaged copy of this very set: repair it, and leave the user's own files be
            for name in [*files, MANIFEST]:
                (folder / name).parent.mkdir(exist_ok=True)
                (staging / name).replace(folder / name)
            remove(staging)
        else:
            staging.rename(folder)
    except Exception:
        remove(staging)
        raise


def _verify(stored: StoredSet, workers: Workers) -> None:
    """Check every file, and measure afresh the shortest cases and a few longer ones."""
    verify_files(stored, workers)
    quick = medium_of(stored.manifest).quick_check_length
    affordable = [line for line in stored.answers if line["length"] <= quick]
    middles = [line for line in affordable if line["depth"] not in (0, 100)]
    sample = stored.answers[:1] if not affordable else affordable[:5] + middles[-1:]
    if sample[0]["length"] <= 10 * quick:
        verify_cases(stored, sample, workers)


def _keep_only(staging: Path, names: set[str], *, marks: bool = True) -> None:
    """Clear away what an earlier, killed build left."""
    for path in sorted(staging.rglob("*"), reverse=True):
        name = path.relative_to(staging).as_posix()
        if marks and name.startswith("."):
            continue
        if (path.is_file() and name not in names) or (path.is_dir() and not any(path.iterdir())):
            remove(path)
