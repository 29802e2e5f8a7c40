"""The parts of a card that a reader runs: with `datasets` alone, to score, and with Hayrick."""

import json
import shlex

from hayrick._util.strings import format_bytes
from hayrick.builder import describe
from hayrick.builder.card_subject import PROMPTS, CardSubject
from hayrick.builder.card_text import fenced, link, paragraphs
from hayrick.media import medium_of, scale_of

_IMPORT = "from datasets import load_dataset\n"
_READY_CASES = """
for case in {load}:
    prompt = case["prompt"]  # keep the model's result under case["id"]
"""
_READY_CONTEXTS = """
for context in {load}:
    for case in context["cases"]:
        prompt = context["prefix"] + case["ending"]  # one user message; keep the reply under case["id"]
"""
_TABLES = """

def table(name):
    return {load}


cases = table("cases")
"""
_OPEN = """
import hayrick

for case in hayrick.open({location}).cases(max_length={shortest}):
    messages = case.messages()  # OpenAI-style messages: send them to your model
"""


def _load(subject: CardSubject, config: str) -> str:
    if not subject.address:  # `datasets` names its cache after the path's last part, so "." will not do
        return f'load_dataset(os.getcwd(), {config}, split="test")'
    repo, tag = json.dumps(subject.address.repo), json.dumps(subject.address.tag)
    return f'load_dataset({repo}, {config}, split="test", revision={tag})'


def ready_prompts(subject: CardSubject) -> str | None:
    if not subject.prompt_files:
        return None
    prefix, tiers = subject.config_prefix, list(subject.tier_configs)
    load = _load(subject, json.dumps(prefix + (tiers[0] if tiers else PROMPTS)))
    longest = subject.ready_lengths[-1]
    is_all = longest == describe.lengths(subject.manifest)[-1]
    reach = "every length" if is_all else f"the lengths up to {scale_of(subject.manifest).in_words(longest)}"
    records = subject.manifest["release"]["prompts"]
    sizes = {
        config: format_bytes(sum(records[name]["size"] for name in names))
        for config, names in (subject.tier_configs | {PROMPTS: subject.prompt_files}).items()
    }
    about = f"`{prefix}{PROMPTS}` has {reach} ({sizes[PROMPTS]})."
    if tiers:
        listed = ", ".join(f"`{prefix}{config}` ({sizes[config]})" for config in tiers)
        about = f"Each tier has a config: {listed}. {about}"
    if subject.has_scenes:
        about += (
            " A row is one context: ask its questions in a row, and a server's prefix cache reads it once."
        )
    return paragraphs(
        "## Get the prompts",
        "This needs only `pip install datasets`, and no Hayrick.",
        fenced(
            "python", _IMPORT + (_READY_CONTEXTS if subject.has_scenes else _READY_CASES).format(load=load)
        ),
        about,
    )


def tables(subject: CardSubject) -> str:
    config = f"{json.dumps(subject.config_prefix)} + name" if subject.in_suite else "name"
    imports = _IMPORT if subject.address else f"import os\n\n{_IMPORT}"
    return paragraphs(
        "## Read the tables",
        "The haystack is stored once, and each case is a list of pieces over it. This needs only "
        "`pip install datasets`, and no Hayrick.",
        fenced("python", imports + _TABLES.format(load=_load(subject, config))),
        *map(str.strip, medium_of(subject.manifest).card_usage(subject.manifest, subject.tables)),
    )


def scoring(subject: CardSubject) -> str:
    files = shlex.join([f"{subject.folder}score.py", f"{subject.folder}answers.jsonl"])
    commands = [f"python {files} predictions.jsonl"]
    if address := subject.address:
        place = f"--repo-type dataset --revision {address.tag} --local-dir ."
        commands.insert(0, f"hf download {address.repo} {files} {place}")
    result = '"output": ...' if subject.asks_questions else '"nll": [null, ...]'
    return paragraphs(
        "## Score",
        f'Write a line `{{"id": ..., {result}}}` for each case to `predictions.jsonl`, or '
        '`{"id": ..., "status": "too_long"}` if the model cannot take it. Scoring needs only Python and two files. '
        "Publish the signature that it prints beside any score.",
        fenced("sh", "\n".join(commands)),
    )


def with_hayrick(subject: CardSubject, homepage: str | None) -> str:
    manifest, address = subject.manifest, subject.address
    tiers = [tier["length"] for tier in manifest["scenes"]["tiers"].values()] if subject.has_scenes else []
    lengths = describe.lengths(manifest)
    location, opened, fetch = ".", '"."', None
    selection = f"--max-length {scale_of(manifest).label((tiers or lengths)[0])}"
    out = "predictions.jsonl"
    if address:
        location = f"{address.repo}@{address.tag}"
        opened = f"{json.dumps(address.repo)}, revision={json.dumps(address.tag)}"
        if address.is_suite:
            name = address.repo.partition("/")[2]
            folder = f"./{name}/{subject.folder}".rstrip("/")
            fetch, opened = f"hayrick download {location} --out {name}", json.dumps(folder)
            if subject.asks_questions:
                selection, out = f"--modality {manifest['modality']} {selection}", "predictions"
            else:
                location = folder
    if subject.asks_questions:  # each command has an extra of its name
        command, flags = "run", f"{selection} --model NAME --base-url http://localhost:8000/v1"
    else:
        command, flags = "nll", "--model NAME"
    commands = [
        None if subject.asks_questions else fetch,
        f"hayrick {command} {location} {flags} --out {out}",
    ]
    see = f" (see {link(homepage)})" if homepage else ""
    return paragraphs(
        "## Use it with Hayrick",
        f"Hayrick is not on PyPI, so install it in a copy of its source{see}. It renders the cases, asks a "
        "model, and scores the replies.",
        fenced("sh", f'pip install ".[{command}]"'),
        fenced("sh", "\n".join(filter(None, commands))),
        f"After `{fetch}`, each set is a folder:" if fetch and subject.asks_questions else None,
        fenced("python", _OPEN.format(location=opened, shortest=lengths[0])),
    )
