"""A recipe, checked and with every default filled in, and the readers of its values."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from hayrick._util.hashing import hash_data
from hayrick.errors import HayrickError, suggest

COMMON_KEYS = (
    *("name", "version", "modality", "source", "seed", "answer_mark"),
    *("description", "license", "credit", "include", "withdrawn"),
    *("authors", "homepage", "year"),
)
TEMPLATE_KEYS = ("needle", "link", "question", "prompt", "decline")
LIST_KEYS = ("keys", "values")
HUB_PREFIX = "hf:"
SCENE = "scene"
QUESTIONS = "questions"
CORE_TASKS = ("lookup", "indirect", "nth", "swap", "walk", "tally")
MAX_SCENES_PER_LENGTH = 1000
LEDGER = "ledger"
LOADS = tuple(2**power for power in range(4, 21))
"""Those that a ledger may have."""

Options = Mapping[str, Any]
"""The values of a medium's own keys. The recipe inside a manifest serves as one too."""

Reader = Callable[[object, str], Any]
"""Checks what is written for the named key, and gives its value."""


class OwnQuestion(NamedTuple):
    """A row of the user's file of questions."""

    row: int
    needle: str
    question: str
    answer: str
    aliases: tuple[str, ...] = ()
    decoys: tuple[str, ...] = ()

    @property
    def right_answers(self) -> tuple[str, ...]:
        return self.answer, *self.aliases


@dataclass(frozen=True)
class Grid:
    task: str
    lengths: tuple[int, ...]
    depths: tuple[float | None, ...]
    trials: int
    settings: Mapping[str, int]
    wording: Mapping[str, str]
    """The recipe's own templates, by key."""
    secret: str | None = None
    keys: tuple[str, ...] | None = None
    values: tuple[str, ...] | None = None
    tiers: tuple[int, ...] = ()
    """For scenes: the lengths up to which a headline is taken."""
    tasks: tuple[str, ...] = ()
    """For scenes: those that each scene asks."""
    per_document: bool = False
    """For NLL: each trial lies within a file or row of its own."""
    front_matter: int = 0
    """How much of each such file or row to pass over."""
    rows: tuple[OwnQuestion, ...] = ()
    rows_file: str | None = None
    """The name of the file that they came from."""
    loads: tuple[int, ...] = ()
    """For scenes that are ledgers, in place of `lengths`."""
    max_load: int | None = None
    """No higher load is built, though the set's answers still name them all."""
    questions: int = 1
    """How many are asked at each length or load, depth and trial."""

    @property
    def built_loads(self) -> tuple[int, ...]:
        return tuple(load for load in self.loads if load <= (self.max_load or load))

    @property
    def context_kind(self) -> str:
        """Names its prompt among a medium's."""
        return LEDGER if self.loads else self.task

    @property
    def case_count(self) -> int:
        return len(self.lengths or self.built_loads) * len(self.depths) * self.trials * self.questions

    @property
    def has_own_words(self) -> bool:
        return bool(self.wording or self.keys or self.values)

    @property
    def has_own_needle_in_papers_prompt(self) -> bool:
        return self.task == "needle" and "needle" in self.wording and "prompt" not in self.wording

    def resolved(self) -> dict[str, Any]:
        depths = None if self.depths == (None,) else self.depths
        keys: dict[str, Any] = {
            "task": self.task,
            "lengths": self.lengths,
            "depths": depths,
            "trials": self.trials,
        }
        if self.loads:
            keys = {"task": self.task, "loads": self.loads, "max_load": self.max_load}
            keys |= {"scenes": self.trials, "tasks": self.tasks}
        elif self.task == SCENE:
            keys = {"task": self.task, "lengths": self.lengths, "scenes": self.trials, "tiers": self.tiers}
            keys["tasks"] = None if self.tasks == CORE_TASKS else self.tasks
        if self.per_document:
            keys |= {"per_document": True, "front_matter": self.front_matter or None}
        if self.rows:  # in full, so that a manifest is enough to build the set again
            keys |= {"file": self.rows_file, "rows": [_as_json(row._asdict()) for row in self.rows]}
        words = {"keys": self.keys, "values": self.values, "secret": self.secret}
        return _as_json({**keys, **self.settings, **self.wording, **words})


@dataclass(frozen=True)
class Recipe:
    path: Path
    name: str
    version: str
    modality: str
    source: str
    """Empty for ledgers, which have no haystack."""
    grids: tuple[Grid, ...]
    options: Options
    seed: int
    path_keys: tuple[str, ...] = ()
    """The options that may name a file."""
    answer_mark: str | None = None
    """What starts a reply's answer, for the scorer. No prompt depends on it."""
    description: str | None = None
    authors: tuple[str, ...] | None = None
    homepage: str | None = None
    year: int | None = None
    license: str | None = None
    credit: str | None = None
    include: tuple[str, ...] | None = None
    withdrawn: Mapping[str, str] | None = None
    variant: str = ""
    """Ends the folder's name, when flags have changed the recipe."""
    is_twin: bool = False
    """Whether the seed came with `--seed`, and so is meant to stay secret."""
    untrusted: bool = False
    """Set for a recipe that came with a set: its paths are only names."""

    @property
    def folder_name(self) -> str:
        return f"{self.name}-{self.version}{self.variant}"

    @property
    def case_count(self) -> int:
        return sum(grid.case_count for grid in self.grids)

    @property
    def has_scenes(self) -> bool:
        return any(grid.task == SCENE for grid in self.grids)

    @property
    def loads(self) -> tuple[int, ...]:
        """Those that it builds, if its scenes are ledgers."""
        return self.grids[0].built_loads

    @property
    def is_pictured(self) -> bool:
        """Whether its statements are shown as pictures over footage."""
        return self.options.get("show_as") == "pictures"

    @property
    def has_questions(self) -> bool:
        return any(grid.task == QUESTIONS for grid in self.grids)

    @property
    def longest(self) -> int:
        """0 for ledgers, whose lengths are known only once they are built."""
        return max((length for grid in self.grids for length in grid.lengths), default=0)

    def locate(self, written: str) -> Path:
        """A path as the recipe gives it, which is relative to the recipe's own file."""
        leads_outside = Path(written).anchor or written.startswith("~") or ".." in Path(written).parts
        if self.untrusted and leads_outside:
            raise HayrickError(f"{self.path} names {written!r}, a path outside its folder: do not use it")
        return self.path.absolute().parent / Path(written).expanduser()

    def resolved(self) -> dict[str, Any]:
        """The recipe as a manifest records it. Paths are cut to their last part, since sets get published."""
        keys = {key: getattr(self, key) for key in COMMON_KEYS} | dict(self.options)
        for key in ("source", *self.path_keys):
            if keys[key] and self.locate(keys[key]).exists():
                keys[key] = self.locate(keys[key]).resolve().name
        if not keys["source"].startswith(HUB_PREFIX):  # `--source` may stand in for a path that is not there
            keys["source"] = Path(keys["source"]).name or keys["source"] or None
        return _as_json(keys) | {"grid": [grid.resolved() for grid in self.grids]}


def tasks_of(resolved_grid: Mapping[str, Any]) -> tuple[str, ...]:
    """Those that its cases have."""
    task = resolved_grid["task"]
    return tuple(resolved_grid.get("tasks", CORE_TASKS)) if task == SCENE else (task,)


def loads_of(resolved: Mapping[str, Any]) -> list[int]:
    """Those that a set has, if its scenes are ledgers."""
    grid = resolved["grid"][0]
    return [load for load in grid.get("loads", ()) if load <= grid.get("max_load", load)]


def parse_load(written: object) -> int:
    """As `--max-load` gives it."""
    match = re.fullmatch(r"(\d{1,9})(k|ki|m|mi|)", re.sub(r"[,_\s]", "", str(written).lower()), re.ASCII)
    if not match or not int(match[1]):
        raise HayrickError(f"{written!r} is not a load: give a number of statements, such as 256")
    return int(match[1]) * {"": 1, "k": 10**3, "ki": 2**10, "m": 10**6, "mi": 2**20}[match[2]]


def seed_from_name(name: str) -> int:
    """The seed of a recipe that states none. It has 48 bits, so that any reader of JSON keeps it exact."""
    return int(hash_data("seed", name)[:12], 16)


def seed_advice(resolved: Mapping[str, Any]) -> str:
    """Ends a message about ids or a digest that a recipe does not give. It is empty if the recipe has its own seed."""
    if resolved["seed"] != seed_from_name(resolved["name"]):
        return ""
    return (
        "\nThe recipe states no seed, so its seed follows from its name. "
        "To get the cases that an earlier Hayrick made of it, add `seed = 0` above its first [[grid]]"
    )


def _as_json(keys: dict[str, Any]) -> dict[str, Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, Fraction):
            return int(value) if value.denominator == 1 else str(value)
        return list(value) if isinstance(value, tuple) else value

    return {key: converted(value) for key, value in keys.items() if value is not None}


def fold_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """With each key in its one spelling."""
    folded: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_").replace("licence", "license")
        if name in folded:
            raise HayrickError(f"{name!r} is given twice: keep one")
        folded[name] = value
    return folded


def require_keys(table: Mapping[str, Any], *keys: str) -> None:
    for key in keys:
        if key not in table:
            raise HayrickError(f"the key {key!r} is missing: add it")


def read_name(value: object, key: str, known: Collection[str]) -> str:
    name = read_text(value, key).lower()
    if name not in known:
        raise HayrickError(f"unknown {key} {value!r}: {suggest(name, known)}")
    return name


def read_text(value: object, key: str) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise HayrickError(f"{key!r} must be text in quotes, not {value!r}")
    return value.strip()


def read_list(value: object, key: str) -> list[object]:
    if value == []:
        raise HayrickError(f"{key!r} is empty: give at least one")
    return value if isinstance(value, list) else [value]


def read_flag(value: object, key: str) -> bool:
    if not isinstance(value, bool):
        raise HayrickError(f"{key!r} must be true or false, without quotes, not {value!r}")
    return value


def choice_reader(*choices: str) -> Callable[[object, str], str]:
    def read(value: object, key: str) -> str:
        if (choice := read_text(value, key).lower()) not in choices:
            listed = " or ".join(f'"{each}"' for each in choices)
            raise HayrickError(f"{key!r} must be {listed}, not {value!r}")
        return choice

    return read


def integer_reader(allowed: range) -> Callable[[object, str], int]:
    def read(value: object, key: str) -> int:
        if type(value) is not int or value not in allowed:
            limits = f"from {allowed[0]:,} to the limit of {allowed[-1]:,}"
            raise HayrickError(f"{key!r} must be a whole number {limits}, not {value!r}")
        return value

    return read


@dataclass(frozen=True)
class RecipeKey:
    """A key that one medium's recipes take."""

    read: Reader = read_text
    default: object = None
    is_path: bool = False
    if_missing: str | None = None
    """For a key that is required: the error."""
