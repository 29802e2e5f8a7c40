"""The data set card of a set, and of a suite. Its words are in `card.md.jinja`."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from hayrick._util.markdown import fenced, link, plain, safe_url
from hayrick._util.strings import format_bytes
from hayrick.builder import describe
from hayrick.builder.citation import citation
from hayrick.case import CaseRecord
from hayrick.media import medium_of, scale_of
from hayrick.store.manifest import Manifest

if TYPE_CHECKING:
    from jinja2 import Template

PROMPTS = "prompts"

_FIRST_NEEDLES_SHOWN = 3
_TARGETS_SHOWN = 4
_CELL_CHARACTERS = 300
_HUB_LICENSES = re.compile(
    r"cc0-1\.0|cc-by-(2\.0|2\.5|3\.0|4\.0)|cc-by-sa-[34]\.0|mit|isc|apache-2\.0|bsd(-[23]-clause)?|mpl-2\.0"
    r"|unlicense|pddl|odc-by|odbl|gfdl|gpl-[23]\.0|agpl-3\.0|lgpl-(2\.1|3\.0)"
)


@dataclass(frozen=True)
class Address:
    """A release on the Hub."""

    repo: str
    tag: str
    url: str
    year: int
    is_suite: bool


@dataclass(frozen=True)
class Sample:
    """A frame or a clip round a needle, as a file of the set."""

    name: str
    media_type: str


@dataclass(frozen=True)
class CardSubject:
    manifest: Manifest
    examples: list[CaseRecord]
    """One for each task."""
    address: Address | None = None
    sample: Sample | None = None
    """Of the first example."""

    @property
    def title(self) -> str:
        return f"{self.manifest['name']} {self.manifest['version']}"

    @property
    def in_suite(self) -> bool:
        return bool(self.address and self.address.is_suite)

    @property
    def folder(self) -> str:
        """What starts the name of each of its files in the repository."""
        return f"{self.manifest['name']}-{self.manifest['version']}/" if self.in_suite else ""

    @property
    def config_prefix(self) -> str:
        return f"{self.manifest['name']}-" if self.in_suite else ""

    @property
    def has_scenes(self) -> bool:
        return "scenes" in self.manifest

    @property
    def has_ledgers(self) -> bool:
        return bool(describe.loads(self.manifest))

    @property
    def has_own_questions(self) -> bool:
        return any(case.rule == "any" for case in self.examples)

    @property
    def asks_questions(self) -> bool:
        """A set for NLL alone does not."""
        return any(case.question for case in self.examples)

    @property
    def has_haystack(self) -> bool:
        return not ("release" in self.manifest and self.manifest["release"]["withheld"])

    @property
    def prompt_files(self) -> list[str]:
        return list(self.manifest["release"]["prompts"]) if "release" in self.manifest else []

    @property
    def ready_lengths(self) -> list[int]:
        longest = self.manifest["recipe"]["ready_prompts"] if self.prompt_files else 0
        return [length for length in describe.lengths(self.manifest) if length <= longest]

    @property
    def tables(self) -> list[str]:
        published = {
            "cases": True,
            "contexts": self.has_scenes,
            "ledgers": self.has_ledgers,
            # A statement in plain text stands in its context, and has no row of its own.
            "needles": not (self.has_scenes and medium_of(self.manifest).has_plain_prompt),
            "haystack": self.has_haystack and not self.has_ledgers,
            PROMPTS: bool(self.prompt_files),
        }
        return [table for table, is_published in published.items() if is_published]

    @property
    def tier_configs(self) -> dict[str, list[str]]:
        """For each tier whose prompts are all ready, the name of its config and its files."""
        tiers = self.manifest["scenes"]["tiers"] if self.has_scenes else {}
        configs = {}
        for label, tier in tiers.items():
            stems = tuple(prompt_stem(length) for length in self.ready_lengths if length <= tier["length"])
            files = [name for name in self.prompt_files if name.startswith(stems)]
            if files and tier["length"] in self.ready_lengths:
                configs[f"{PROMPTS}-{label}"] = files
        return configs

    @property
    def configs(self) -> dict[str, list[str]]:
        return {name: [f"{name}/*.parquet"] for name in self.tables} | self.tier_configs

    @property
    def span(self) -> str:
        """Its shortest and longest lengths, in words."""
        if self.has_ledgers:
            return describe.load_span(self.manifest)
        scale, lengths = scale_of(self.manifest), describe.lengths(self.manifest)
        return scale.with_unit(" to ".join(dict.fromkeys(map(scale.label, (lengths[0], lengths[-1])))))

    @property
    def first_length(self) -> int:
        """Where a first run might stop: at the first tier, or else the shortest case."""
        tiers = self.manifest["scenes"]["tiers"].values() if self.has_scenes else []
        return next((tier["length"] for tier in tiers), describe.lengths(self.manifest)[0])

    @property
    def license(self) -> str:
        """Of what is published."""
        source = self.manifest["source"]
        if not self.has_haystack and not self.has_own_questions:
            return "apache-2.0"
        return "restricted" if source["restricted"] else str(source["license"])


def prompt_stem(length: int) -> str:
    """Starts the names of the files of ready contexts of one length. They sort by it."""
    return f"{PROMPTS}/length-{length:010}-"


def load_stem(load: int) -> str:
    """As `prompt_stem`, for the ledgers of one load."""
    return f"{PROMPTS}/load-{load:07}-"


def choose_examples(cases: Iterable[CaseRecord]) -> list[CaseRecord]:
    """Each task's shortest case, with its needle nearest to the middle. Scenes give those of one context."""

    def rank(case: CaseRecord) -> tuple[int, float]:
        return case.length, abs((case.depth or 0) - 50)

    chosen: dict[str, CaseRecord] = {}
    for case in cases:
        if chosen and case.context_id != next(iter(chosen.values())).context_id:
            break
        chosen[case.task] = min(chosen.get(case.task, case), case, key=rank)
    # The first is shown in full, so it should have something to find.
    return sorted(chosen.values(), key=lambda case: all(needle.role != "target" for needle in case.needles))


def card(subject: CardSubject) -> str:
    manifest = subject.manifest
    return _template().render(
        is_suite=False,
        name=manifest["name"],
        version=manifest["version"],
        description=manifest["recipe"].get("description"),
        subject=subject,
        subjects=[subject],
        configs=subject.configs,
    )


def suite_card(name: str, version: str, description: str | None, subjects: Sequence[CardSubject]) -> str:
    """It explains one set in full, and links to the others' cards."""
    first = max(subjects, key=_ease_of_use)
    configs = {
        subject.config_prefix + config: [subject.folder + path for path in paths]
        for subject in sorted(subjects, key=lambda subject: subject is not first)
        for config, paths in subject.configs.items()
    }
    return _template().render(
        is_suite=True,
        name=name,
        version=version,
        description=description,
        subject=first,
        subjects=subjects,
        configs=configs,
    )


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # only commands that write a card need it

    environment = Environment(
        loader=PackageLoader("hayrick.builder", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        citation=citation, describe=describe, fenced=fenced, medium_of=medium_of, scale_of=scale_of
    )
    environment.filters.update(bytes=format_bytes, cell=_cell, json=json.dumps, shell=shlex.join)
    environment.filters.update(link=link, plain=plain, safe_url=safe_url)
    environment.filters.update(outline=_outline, short_question=_short_question, targets=_targets)
    environment.tests.update(known_to_hub=_HUB_LICENSES.fullmatch)
    return environment.get_template("card.md.jinja")


def _ease_of_use(subject: CardSubject) -> tuple[bool, bool, bool, bool, int]:
    all_ready = subject.ready_lengths == describe.lengths(subject.manifest)
    return (
        subject.asks_questions,
        bool(subject.prompt_files),
        subject.has_scenes,
        all_ready,
        subject.manifest["cases"],
    )


def _outline(case: CaseRecord, is_plain: bool) -> str:
    """The case with its first needles and targets. It reads nothing of the source, which may be withheld."""
    needles = sorted(case.all_needles(), key=lambda needle: needle.position)
    targets = [needle for needle in needles if needle.role == "target"]
    shown = {*needles[:_FIRST_NEEDLES_SHOWN], *targets[:_TARGETS_SHOWN]}
    lines, depth, skipped = [case.before.strip()], 0.0, 0
    for needle in needles:
        if needle in shown:
            lines += [
                _gap(skipped, needle.depth > depth, not case.ledger),
                needle.text if is_plain else f"[{'statement' if case.ledger else 'needle'}: {needle.text}]",
            ]
            depth, skipped = needle.depth, 0
        else:
            skipped += 1
    return "\n".join(filter(None, [*lines, _gap(skipped, depth < 100, not case.ledger), case.after.strip()]))


def _gap(needles: int, has_haystack: bool, in_haystack: bool) -> str:
    if needles:
        return f"[{'haystack, with ' if in_haystack else ''}{needles:,} more like these]"
    return "[haystack]" if has_haystack and in_haystack else ""


def _short_question(case: CaseRecord) -> str:
    """Without a scene's closing sentence on how to reply, which the example shows."""
    *sentences, last = re.split(r"(?<=[.?]) ", case.question)
    return " ".join(sentences) if sentences and "Answer:" in last else case.question


def _targets(case: CaseRecord) -> str:
    texts = [needle.text for needle in case.needles if needle.role == "target"]
    more = f" (and {len(texts) - _TARGETS_SHOWN:,} more)" if len(texts) > _TARGETS_SHOWN else ""
    return _cell(" / ".join(texts[:_TARGETS_SHOWN])) + more if texts else "that there is no such needle"


def _cell(text: str) -> str:
    return plain(text if len(text) <= _CELL_CHARACTERS else text[:_CELL_CHARACTERS] + "…")
