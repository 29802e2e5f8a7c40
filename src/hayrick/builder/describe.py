"""A set or a case described, for the card, `hayrick info` and `hayrick show`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hayrick._util.strings import format_bytes, plural
from hayrick._util.workers import Workers
from hayrick.case import CaseRecord, Piece
from hayrick.media import medium_of, renderer_of, scale_of
from hayrick.media.lengths import Scale
from hayrick.recipe import LIST_KEYS, TEMPLATE_KEYS, loads_of
from hayrick.selection import Selection
from hayrick.store.manifest import Manifest, ScenesRecord, TokenizerRecord, read_answers, read_manifest

_PIECES_SHOWN = 5
_LINES_SHOWN = 8


@dataclass(frozen=True)
class SetInfo:
    manifest: Manifest
    lengths: list[int]
    tokens: dict[str, list[int]]
    """For each model family or tokenizer, its tokens at each length."""
    first_case: str
    window: int | None

    def to_json(self) -> dict[str, Any]:
        facts = {
            **self.manifest,
            "lengths": self.lengths,
            "tokens": self.tokens,
            "first_case": self.first_case,
        }
        if loads(self.manifest):
            facts["loads"] = loads(self.manifest)
        if self.window:
            facts["window"] = self.window
            facts["fits"] = {
                model: [
                    length for length, count in zip(self.lengths, counts, strict=True) if count <= self.window
                ]
                for model, counts in self.tokens.items()
            }
        return facts


@dataclass(frozen=True)
class CaseInfo:
    case: CaseRecord
    unit: str
    positions: list[str]
    """Of each needle, in words."""
    outline: str


def set_info(folder: Path, tokenizer: str | None, window: int | None, workers: Workers) -> SetInfo:
    manifest = read_manifest(folder)
    answers = read_answers(folder, manifest)
    # A whole length may be withdrawn.
    present = lengths(manifest) if loads(manifest) else sorted({line["length"] for line in answers})
    tokens = medium_of(manifest).token_counts(folder, manifest, present, tokenizer, workers)
    return SetInfo(manifest, present, tokens, answers[0]["id"], window)


def case_info(folder: Path, case_id: str) -> CaseInfo:
    from hayrick.store.reader import StoredSet  # `hayrick info` starts without pyarrow

    stored = StoredSet(folder)
    (case,) = Selection(ids=[case_id]).cases(stored)
    renderer = renderer_of(stored)
    positions = [renderer.describe_position(needle.position) for needle in case.needles]
    shown = _with_few_statements(
        case, None if medium_of(stored.manifest).has_plain_prompt else renderer.describe_position
    )
    return CaseInfo(case, stored.manifest["unit"], positions, renderer.outline(shown))


def _with_few_statements(case: CaseRecord, describe_position: Callable[[int], str] | None) -> CaseRecord:
    """A context of hundreds of statements is shown by its start and its end."""
    if case.ledger:
        lines = [
            f"[{describe_position(each.position)}: {each.text}]" if describe_position else each.text
            for each in case.ledger
        ]
        if (left_out := len(lines) - 2 * _LINES_SHOWN) > 0:
            lines[_LINES_SHOWN:-_LINES_SHOWN] = [f"[... {left_out:,} more statements ...]"]
        shown = Piece("text", text="\n".join(lines))
        return replace(case, pieces=tuple(shown if p.kind == "ledger" else p for p in case.pieces))
    if not case.in_scene or len(case.pieces) <= 2 * _PIECES_SHOWN:
        return case
    skipped = sum(piece.kind == "needle" for piece in case.pieces[_PIECES_SHOWN:-_PIECES_SHOWN])
    gap = Piece("text", text=f"\n[... {skipped:,} more statements, with the haystack between them ...]\n")
    return replace(case, pieces=(*case.pieces[:_PIECES_SHOWN], gap, *case.pieces[-_PIECES_SHOWN:]))


def lengths(manifest: Manifest) -> list[int]:
    """As the recipe gives them, or else that of the longest case of each load."""
    if loads(manifest):
        return manifest["scenes"]["longest"]
    return sorted({length for grid in manifest["recipe"]["grid"] for length in grid["lengths"]})


def loads(manifest: Manifest) -> list[int]:
    return loads_of(manifest["recipe"])


def load_span(manifest: Manifest) -> str:
    ends = dict.fromkeys((loads(manifest)[0], loads(manifest)[-1]))
    return " to ".join(f"{load:,}" for load in ends) + " statements"


def size(manifest: Manifest) -> str:
    return format_bytes(sum(file["size"] for file in manifest["files"].values()))


def cases(manifest: Manifest) -> str:
    return plural(manifest["cases"], f"{manifest['modality']} case")


def repetition(manifest: Manifest) -> str:
    if loads(manifest):
        longest = scale_of(manifest).in_words(lengths(manifest)[-1])
        return f"there is no haystack, and the longest case has {longest}"
    haystack = manifest["haystack"]
    source = f"the source ({haystack['source_length']:,.0f} {manifest['unit']})"
    if haystack["repeats"] <= 1:
        return f"no case repeats {source}"
    return f"the longest case repeats {source} {round(haystack['repeats'], 2):,g} times"


def terms(manifest: Manifest) -> str:
    source = manifest["source"]
    if source["substituted"]:
        return "substituted by other files, so restricted"
    if source["restricted"]:
        return f"restricted ({source['license'] or 'no open licence'})"
    return str(source["license"])


def tokenizer(record: TokenizerRecord) -> str:
    room = f", with {record['template_tokens']} tokens of chat template and {record['reserve']} in reserve"
    return f"{record['name']}{room if record['template_tokens'] or record['reserve'] else ''}"


def absence(manifest: Manifest) -> str:
    """A clause to end a sentence with, when part of the haystack is not here."""
    absent, shards = len(manifest.get("absent", {})), len(manifest["haystack"]["shards"])
    return f"; {absent} of the haystack's {shards} shards are withheld or not downloaded" if absent else ""


def grid_lines(manifest: Manifest) -> list[str]:
    grids = manifest["recipe"]["grid"]
    if "rows" in grids[0]:
        return [f"{_grid_line(grids[0], scale_of(manifest))} x {plural(len(grids[0]['rows']), 'question')}"]
    if loads(manifest):
        return _ledger_lines(manifest)
    if "scenes" in manifest:
        return _scene_lines(grids[0], manifest["scenes"], scale_of(manifest))
    return [
        _grid_line(grid, scale_of(manifest))
        + ("" if chance is None else f"; chance rate {_percent(chance)} (strict)")
        for grid, chance in zip(grids, manifest.get("chance") or [None] * len(grids), strict=True)
    ]


def _ledger_lines(manifest: Manifest) -> list[str]:
    scenes, record = manifest["recipe"]["grid"][0]["scenes"], manifest["scenes"]
    questions = sum(record["cases_per_load"].values()) // scenes
    rates = ", ".join(f"{task} {_percent(rate)}" for task, rate in record["chance"].items())
    return [
        f"{plural(len(loads(manifest)), 'load')} ({load_span(manifest)}) x {plural(scenes, 'scene')} "
        f"x {plural(questions, 'question')}",
        f"chance rates, on average: {rates}",
    ]


def _scene_lines(grid: dict[str, Any], scenes: ScenesRecord, scale: Scale) -> list[str]:
    questions = f"{grid['questions']} questions of each of {len(scenes['chance'])} tasks"
    return [
        f"{_lengths_phrase(grid, scale)} x {plural(grid['scenes'], 'scene')} x {questions}",
        f"{scenes['statements']:,} statements in a scene; tiers: {', '.join(scenes['tiers']) or 'none'}",
        "chance rates: " + ", ".join(f"{task} {_percent(rate)}" for task, rate in scenes["chance"].items()),
    ]


def _lengths_phrase(grid: dict[str, Any], scale: Scale) -> str:
    labels = [scale.label(length) for length in grid["lengths"]]
    span = labels[0] if len(labels) == 1 else f"{labels[0]} to {labels[-1]}"
    return f"{plural(len(labels), 'length')} ({scale.with_unit(span)})"


def _percent(share: float) -> str:
    return "under 0.001%" if share < 1e-5 else f"{100 * share:.3g}%"


def _grid_line(grid: dict[str, Any], scale: Scale) -> str:
    settings = [
        f"{key} = {value}"
        for key, value in grid.items()
        if key == "secret" or (type(value) is int and key != "trials")
    ]
    if any(key in grid for key in (*TEMPLATE_KEYS, *LIST_KEYS)):
        settings.append("own wording")
    axes = [_lengths_phrase(grid, scale)]
    if "depths" in grid:
        axes.append(plural(len(grid["depths"]), "depth"))
    axes.append(plural(grid["trials"], "trial"))
    return ", ".join([grid["task"], *settings]) + ": " + " x ".join(axes)
