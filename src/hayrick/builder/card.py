"""The data set card of a set, and of a suite."""

import json
from collections.abc import Mapping, Sequence

from hayrick.builder import card_credits, card_example, card_reference, card_usage, describe
from hayrick.builder.card_credits import CANARY as CANARY
from hayrick.builder.card_subject import CardSubject
from hayrick.builder.card_text import bullets, link, paragraphs, plain, table
from hayrick.media import scale_of

_NEEDLES = "A case hides short statements, the needles, in a long haystack, and asks a model about them."
_SCENES = (
    "A **scene** is a list of short, look-alike statements for several tasks at once. A **context** is one scene "
    "scattered through a long stretch of real material, the haystack. A **case** is one question about a context."
)


def card(subject: CardSubject) -> str:
    manifest = subject.manifest
    withdrawn = manifest["recipe"].get("withdrawn", {})
    sections = [
        _metadata(subject.title, [subject], subject.configs),
        _about(subject),
        "## Example",
        card_example.example(subject),
        card_example.sample(subject, ""),
        "## Tasks and baselines",
        card_example.tasks(subject),
        card_reference.metric([subject]),
        card_usage.ready_prompts(subject),
        card_usage.scoring(subject),
        card_usage.with_hayrick(subject, card_credits.shared_homepage([subject])),
        card_usage.tables(subject),
        "## Columns",
        card_reference.columns(subject),
        "## Withdrawn cases" if withdrawn else None,
        bullets(f"`{case}`: {plain(why)}" for case, why in withdrawn.items()),
        "## Licences and credits",
        card_credits.source_terms(subject),
        card_credits.films(subject),
        card_credits.own_terms([subject]),
        card_credits.citation(
            manifest["name"], manifest["version"], f"Digest {manifest['digest']}", [subject]
        ),
    ]
    return paragraphs(*sections) + "\n"


def suite_card(name: str, version: str, description: str | None, subjects: Sequence[CardSubject]) -> str:
    """It explains one set in full, and links to the others' cards."""
    first = max(subjects, key=_ease_of_use)
    homepage = card_credits.shared_homepage(subjects)
    configs = {
        subject.config_prefix + config: [subject.folder + path for path in paths]
        for subject in sorted(subjects, key=lambda subject: subject is not first)
        for config, paths in subject.configs.items()
    }
    sections = [
        _metadata(f"{name} {version}", subjects, configs),
        f"# {plain(name)} {version}",
        description and plain(description),
        "A suite of benchmarks for long-context models, built with Hayrick. "
        + (_SCENES if first.has_scenes else _NEEDLES),
        _sets_table(subjects),
        homepage and f"Homepage: {link(homepage)}",
        f"The example, tasks, code and columns below are those of `{first.manifest['name']}`. "
        "Each set's own card is linked above.",
        "## Example",
        card_example.example(first),
        *(
            f"From `{subject.manifest['name']}`. {card_example.sample(subject, subject.folder)}"
            for subject in _one_for_each_medium(subjects)
        ),
        "## Tasks and baselines",
        card_example.tasks(first),
        card_reference.metric(subjects),
        card_usage.ready_prompts(first),
        card_usage.scoring(first),
        card_usage.with_hayrick(first, homepage),
        card_usage.tables(first),
        "## Columns",
        card_reference.columns(first),
        "## Licences and credits",
        bullets(
            f"`{subject.manifest['name']}`. {card_credits.source_terms(subject)}" for subject in subjects
        ),
        card_credits.own_terms(subjects),
        card_credits.citation(name, version, "Sets: " + ", ".join(each.title for each in subjects), subjects),
    ]
    return paragraphs(*sections) + "\n"


def _ease_of_use(subject: CardSubject) -> tuple[bool, bool, bool, bool, int]:
    all_ready = subject.ready_lengths == describe.lengths(subject.manifest)
    return (
        subject.asks_questions,
        bool(subject.prompt_files),
        subject.has_scenes,
        all_ready,
        subject.manifest["cases"],
    )


def _one_for_each_medium(subjects: Sequence[CardSubject]) -> list[CardSubject]:
    chosen: dict[str, CardSubject] = {}
    for subject in subjects:
        if subject.sample:
            chosen.setdefault(subject.sample.media_type, subject)
    return list(chosen.values())


def _sets_table(subjects: Sequence[CardSubject]) -> str:
    def row(subject: CardSubject) -> list[str]:
        manifest = subject.manifest
        scale, lengths = scale_of(manifest), describe.lengths(manifest)
        span = " to ".join(dict.fromkeys(map(scale.label, (lengths[0], lengths[-1]))))
        return [
            f"[{plain(subject.title)}]({subject.folder}README.md)",
            plain(manifest["recipe"].get("description", "")),
            describe.cases(manifest),
            scale.with_unit(span),
            describe.size(manifest) + ("" if subject.has_haystack else ", haystack withheld"),
        ]

    return table(["set", "about", "cases", "lengths", "size"], map(row, subjects))


def _metadata(title: str, subjects: Sequence[CardSubject], configs: Mapping[str, list[str]]) -> str:
    """The first config is the default."""
    modalities = dict.fromkeys(subject.manifest["modality"] for subject in subjects)
    keys = {
        "pretty_name": title,
        **card_credits.license_keys(subjects),
        "task_categories": ["question-answering"],
        "tags": ["hayrick", "needle-in-a-haystack", "long-context", *modalities],
    }
    lines = [f"{key}: {json.dumps(value)}" for key, value in keys.items()] + ["configs:"]
    for number, (config, paths) in enumerate(configs.items()):
        lines.append(f"- config_name: {json.dumps(config)}")
        if number == 0:
            lines.append("  default: true")
        lines += ["  data_files:", "  - split: test", f"    path: {json.dumps(paths)}"]
    return "\n".join(["---", *lines, "---"])


def _about(subject: CardSubject) -> str:
    manifest, recipe = subject.manifest, subject.manifest["recipe"]
    kind = _SCENES if subject.has_scenes and "rows" not in recipe["grid"][0] else _NEEDLES
    facts = [f"{describe.repetition(manifest).capitalize()}."]
    if tokenizer := manifest["tokenizer"]:
        facts.append(f"Lengths count the whole prompt under {plain(describe.tokenizer(tokenizer))}.")
    if "answer_mark" in recipe:
        facts.append(f'A reply may mark its answer with "{plain(recipe["answer_mark"])}".')
    if "authors" in recipe:
        facts.append(f"By {plain('; '.join(recipe['authors']))}")
    if "homepage" in recipe:
        facts.append(f"Homepage: {link(recipe['homepage'])}")
    if subject.address and subject.in_suite:
        facts.append(f"Part of the suite {link(subject.address.url)}, {subject.address.tag}.")
    return paragraphs(
        f"# {plain(subject.title)}",
        plain(recipe.get("description", "")),
        f"A benchmark for long-context models, of {describe.cases(manifest)}, built with Hayrick."
        + (f" {kind}" if subject.asks_questions else ""),
        bullets([*facts, f"Digest: `{manifest['digest']}`"]),
    )
