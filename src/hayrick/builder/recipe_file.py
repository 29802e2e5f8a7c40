"""Reading a recipe's TOML, and saying what is wrong with it.

pydantic would add 0.2 CPU-s to every command that reads a recipe, where a small text build takes about 1, and its
messages ("Extra inputs are not permitted") would each need rewriting to say what to do.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hayrick._util.strings import fields
from hayrick.errors import HayrickError, located, suggest
from hayrick.media import MEDIA
from hayrick.media.lengths import Scale, parse_depth
from hayrick.media.protocol import Medium
from hayrick.recipe import (
    COMMON_KEYS,
    LIST_KEYS,
    LOADS,
    MAX_SCENES_PER_LENGTH,
    QUESTIONS,
    SCENE,
    TEMPLATE_KEYS,
    Grid,
    Options,
    OwnQuestion,
    Reader,
    Recipe,
    integer_reader,
    parse_load,
    read_flag,
    read_list,
    read_text,
    seed_from_name,
)
from hayrick.sources.question_files import questions_of, read_questions
from hayrick.tasks import all_scene_tasks, all_tasks
from hayrick.tasks.ledger import LEDGER_TASKS
from hayrick.tasks.ledger_grid import choose_ledger_tasks
from hayrick.tasks.scene import choose_tasks
from hayrick.tasks.task import REQUIRED, Task

MAX_CASES = 100_000
MAX_TEMPLATE_CHARACTERS = 10_000
MAX_MARK_CHARACTERS = 100
MAX_LIST = 2_000
MAX_NESTING = 20
LEDGER_SCENES = 16

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{200}}", re.MULTILINE)
_INHERITED = ("secret", *TEMPLATE_KEYS, *LIST_KEYS)
"""Grid keys that may also stand at the top, for every grid."""


def load_recipe(path: Path) -> Recipe:
    with located(path):
        try:
            table = _table(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise HayrickError("a recipe must be UTF-8: save it again in that encoding") from None
        except ValueError as error:  # also for a number of thousands of digits
            raise HayrickError(f"not valid TOML: {error}") from None
        match table:  # here, and not in parsing, so that a manifest's recipe can read no file
            case {"grid": [{"file": written} as grid]}:
                table["grid"] = [
                    with_questions(grid, path.parent / Path(read_text(written, "file")).expanduser())
                ]
        return parse_recipe(table, path)


def _table(text: str) -> dict[str, Any]:
    too_deep = HayrickError(f"it is nested past the limit of {MAX_NESTING} levels: remove brackets or dots")
    if _DEEP_KEY.search(text):  # tomllib's time and memory grow with the square of a key's parts
        raise too_deep
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [table]
    for _ in range(MAX_NESTING):
        groups = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for group in groups for value in group if isinstance(value, dict | list)]
    if level:
        raise too_deep
    return table


def with_questions(grid: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """The grid as a manifest has it: with the file's rows, and only its name."""
    grid = dict(grid)
    encoding = read_text(grid.pop("encoding", "utf-8"), "encoding")
    rows = [question._asdict() for question in read_questions(file, encoding)]
    return {**grid, "file": file.name, "rows": rows}


def parse_recipe(written: Mapping[str, Any], path: Path) -> Recipe:
    table = _folded(written)
    of_any_medium = [key for medium in MEDIA.values() for key in medium.recipe_keys]
    _refuse_unknown(table, [*COMMON_KEYS, *of_any_medium, *_INHERITED, "grid"])
    _require(table, "name", "version", "modality")
    medium = MEDIA[_one_of(table["modality"], "modality", MEDIA)]
    inherited = {key: table.pop(key) for key in _INHERITED if key in table}
    grid_tables = table.pop("grid", None)
    options = _options({key: value for key, value in table.items() if key not in COMMON_KEYS}, medium)
    common = {key: _READERS.get(key, read_text)(table[key], key) for key in COMMON_KEYS if key in table}
    common["modality"] = medium.name
    common.setdefault("seed", seed_from_name(common["name"]))
    if not grid_tables or not isinstance(grid_tables, list):
        raise HayrickError("a recipe needs at least one [[grid]] section, with two brackets on each side")
    if len(grid_tables) > 1 and any(isinstance(g, dict) and g.get("task") == QUESTIONS for g in grid_tables):
        raise HayrickError("a grid of questions has contexts of its own: give it a recipe of its own")
    grids = []
    for number, grid in enumerate(grid_tables, 1):
        with located(f"grid {number}"):
            if not isinstance(grid, dict):
                raise HayrickError("write it as a [[grid]] section")
            parsed = _grid(inherited | _folded(grid), medium, options)
            # Another prompt gives other ids, and a recipe that states its seed keeps those that it has.
            grids.append(parsed if "seed" in table else _with_fitting_prompt(parsed, medium))
    path_keys = tuple(name for name, key in medium.recipe_keys.items() if key.is_path)
    if any(grid.loads for grid in grids):
        _refuse_with_ledgers(table)
        common["source"] = ""
    else:
        _require(table, "source")
    recipe = Recipe(path=path, grids=tuple(grids), options=options, path_keys=path_keys, **common)
    if recipe.has_scenes and len(grids) > 1:
        raise HayrickError("a grid of scenes has a headline of its own: give it a recipe of its own")
    _refuse_shared_documents(grids)
    if recipe.case_count > MAX_CASES:
        raise HayrickError(f"{recipe.case_count:,} cases are past the limit of {MAX_CASES:,} in one set")
    return recipe


def _refuse_with_ledgers(table: Mapping[str, Any]) -> None:
    for key in ("source", "include", "license", "credit"):
        if key in table:
            raise HayrickError(
                f"a grid with 'loads' has no haystack, so the recipe takes no {key!r}: remove it"
            )
    if "withdrawn" in table:
        raise HayrickError("a capacity needs every case of a load, so none can be withdrawn: change the seed")


def _with_fitting_prompt(grid: Grid, medium: Medium) -> Grid:
    if medium.own_needle_prompt and grid.has_own_needle_in_papers_prompt:
        return replace(grid, wording={**grid.wording, "prompt": medium.own_needle_prompt})
    return grid


def _refuse_shared_documents(grids: list[Grid]) -> None:
    """Intervals count each case as another document, so none may be used twice."""
    lengths = [
        length for grid in grids if "per_document" in all_tasks()[grid.task].keys for length in grid.lengths
    ]
    if len(lengths) > 1 and any(grid.per_document for grid in grids):
        raise HayrickError(
            "with 'per_document', a second NLL length or grid would use the same documents again: "
            "give each a recipe of its own"
        )


def _options(table: Mapping[str, Any], medium: Medium) -> Options:
    for name in table:
        if name not in medium.recipe_keys:
            raise HayrickError(f"{name!r} does not apply to {medium.name}: remove it")
    options = {}
    for name, key in medium.recipe_keys.items():
        if name not in table and key.if_missing:
            raise HayrickError(key.if_missing)
        options[name] = key.read(table[name], name) if name in table else key.default
    return options


def _grid(written: dict[str, Any], medium: Medium, options: Options) -> Grid:
    if (name := str(written.get("task")).strip().lower()) in (*all_scene_tasks(), *LEDGER_TASKS):
        raise HayrickError(f'{name!r} is one of the tasks that a scene asks together: write task = "{SCENE}"')
    task = all_tasks()[_one_of(written.get("task", "needle"), "task", all_tasks())]
    table = {key: default for key, default in task.keys.items() if default not in (None, REQUIRED)} | written
    medium.check_grid(table, task.name, options)
    if "loads" in table and "loads" in task.keys:
        return _ledger_grid({"tasks": list(LEDGER_TASKS), "scenes": LEDGER_SCENES} | written, task, medium)
    names = _task_names(table) if "tasks" in task.keys else []
    if of_ledgers := [name for name in names if name in LEDGER_TASKS]:
        raise HayrickError(f"{of_ledgers[0]!r} asks about a ledger: give 'loads' in place of 'lengths'")
    scene_tasks = choose_tasks(names)
    settings = dict(task.settings)
    for scene_task in scene_tasks.values():
        settings |= scene_task.settings
    _refuse_misplaced(written, task, ["task", "lengths", *task.keys, *settings], medium)
    table = {key: each.default for key, each in settings.items() if each.default is not None} | table
    _require(table, *(key for key, default in task.keys.items() if default is REQUIRED), "lengths", *settings)
    if "needle" in table and "question" not in table:
        raise HayrickError("with your own 'needle', give a 'question' that asks for it")
    if "needle" in table and "hops" in table and "link" not in table:
        raise HayrickError(
            "with your own 'needle', give a 'link' that points from {key} to the next key, {value}"
        )
    scale = medium.scale(options)
    lengths = _lengths(table["lengths"], "lengths", scale)
    repeats, most = ("scenes", MAX_SCENES_PER_LENGTH) if "scenes" in table else ("trials", MAX_CASES)
    return Grid(
        task=task.name,
        lengths=lengths,
        depths=_depths(table["depths"]) if "depths" in table else (None,),
        trials=integer_reader(range(1, most + 1))(table[repeats], repeats),
        settings={key: integer_reader(each.allowed)(table[key], key) for key, each in settings.items()},
        wording={key: _template(key, table[key], task) for key in TEMPLATE_KEYS if key in table},
        keys=_words("keys", table["keys"]) if "keys" in table else None,
        values=_words("values", table["values"]) if "values" in table else None,
        secret=read_text(table["secret"], "secret") if "secret" in table else None,
        tiers=_tiers(table.get("tiers", lengths[-1]), lengths, scale) if "tiers" in task.keys else (),
        tasks=tuple(scene_tasks),
        per_document=read_flag(table.get("per_document", False), "per_document"),
        front_matter=_front_matter(table, scale),
        rows=_rows(table["rows"]) if "rows" in table else (),
        rows_file=read_text(table["file"], "file") if "file" in table else None,
    )


def _task_names(table: Mapping[str, Any]) -> list[str]:
    return [read_text(name, "tasks").lower() for name in read_list(table["tasks"], "tasks")]


def _ledger_grid(table: Mapping[str, Any], task: Task, medium: Medium) -> Grid:
    for key in ("lengths", "tiers"):
        if key in table:
            raise HayrickError(
                f"with 'loads', lengths are measured, so the grid takes no {key!r}: remove one"
            )
    _refuse_misplaced(table, task, ["task", "max_load", *task.keys, *task.settings], medium)
    loads = _loads(table["loads"])
    read_max_load = integer_reader(range(loads[0], LOADS[-1] + 1))
    tasks = choose_ledger_tasks(_task_names(table))
    settings = {
        key: integer_reader(each.allowed)(table.get(key, each.default), key)
        for key, each in task.settings.items()
    }
    return Grid(
        task=task.name,
        lengths=(),
        depths=(None,),
        trials=integer_reader(range(1, MAX_SCENES_PER_LENGTH + 1))(table["scenes"], "scenes"),
        settings=settings,
        wording={"prompt": _template("prompt", table["prompt"], task)} if "prompt" in table else {},
        tasks=tasks,
        ledger_questions=sum(
            1 if LEDGER_TASKS[name].is_asked_once else settings["questions"] for name in tasks
        ),
        loads=loads,
        max_load=read_max_load(table["max_load"], "max_load") if "max_load" in table else None,
    )


def _loads(written: object) -> tuple[int, ...]:
    """A capacity adds up a score for each doubling, so none may be left out."""
    loads = sorted(set(map(parse_load, read_list(written, "loads"))))
    for load in loads:
        if load > LOADS[-1]:
            raise HayrickError(f"load {load:,} is past the limit of {LOADS[-1]:,} statements")
        if load not in LOADS:
            raise HayrickError(
                f"'loads' double from {LOADS[0]}, as in [16, 32, 64], so {load:,} cannot be one"
            )
        if load != loads[-1] and 2 * load not in loads:
            raise HayrickError(f"'loads' must double with no gap: add {2 * load:,}")
    return tuple(loads)


def _refuse_misplaced(table: Mapping[str, Any], task: Task, taken: list[str], medium: Medium) -> None:
    for key in (key for key in table if key not in taken):
        if key in COMMON_KEYS or key in medium.recipe_keys:
            raise HayrickError(f"{key!r} belongs to the whole recipe: move it above the first [[grid]]")
        if key == "depths":
            raise HayrickError(f"task {task.name!r} has no single target, so it takes no 'depths'")
        if key == "trials":
            raise HayrickError("a scene takes no 'trials': `scenes` says how many")
        if key in ("per_document", "front_matter"):
            raise HayrickError(f'{key!r} is only for task = "nll": remove it')
        if any(key in other.keys or key in other.settings for other in all_tasks().values()):
            raise HayrickError(f"task {task.name!r} takes no {key!r}: remove it, or choose another task")
        for name, other in all_scene_tasks().items():
            if key in other.settings:
                raise HayrickError(
                    f"{key!r} is only for scenes that have {name!r} among their 'tasks': remove it"
                )
    _refuse_unknown(table, taken)


def _lengths(written: object, key: str, scale: Scale) -> tuple[int, ...]:
    return tuple(sorted(set(map(scale.parse, read_list(written, key)))))


def _tiers(written: object, lengths: tuple[int, ...], scale: Scale) -> tuple[int, ...]:
    tiers = _lengths(written, "tiers", scale) if written else ()
    if strays := set(tiers) - set(lengths):
        raise HayrickError(f"the tier {scale.label(min(strays))} is not one of the 'lengths': make it one")
    return tiers


def _rows(written: Any) -> tuple[OwnQuestion, ...]:
    try:
        return questions_of((int(row["row"]), row) for row in written)
    except (TypeError, KeyError, ValueError):
        raise HayrickError("'rows' is for manifests: name the questions with `file`") from None


def _front_matter(table: Mapping[str, Any], scale: Scale) -> int:
    if table.get("front_matter", 0) in (0, "0"):
        return 0
    if not table.get("per_document"):
        raise HayrickError("'front_matter' is passed over in each document: add per_document = true")
    with located("'front_matter'"):
        return scale.parse(table["front_matter"])


def _depths(written: object) -> tuple[float, ...]:
    if not isinstance(written, list):
        if type(written) is not int or not 1 <= written <= MAX_CASES:
            raise HayrickError(
                f"'depths' is {written!r}: give a count from 1 to the limit of {MAX_CASES:,}, "
                "or a list of percents such as [0, 50, 100]"
            )
        return (50.0,) if written == 1 else tuple(round(100 * n / (written - 1), 4) for n in range(written))
    depths = sorted({parse_depth(depth) for depth in read_list(written, "depths")})
    if len(depths) > 1 and depths[-1] <= 1 and any(type(depth) is float for depth in written):
        raise HayrickError(
            f"depths {written} look like fractions, but depths are percents: write 50 for the middle, "
            'or "0.5%" if half a percent is meant'
        )
    return tuple(depths)


def _folded(table: Mapping[str, Any]) -> dict[str, Any]:
    folded: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_").replace("licence", "license")
        if name in folded:
            raise HayrickError(f"{name!r} is given twice: keep one")
        folded[name] = value
    return folded


def _refuse_unknown(table: Mapping[str, Any], known: list[str]) -> None:
    for key in table:
        if key not in known:
            raise HayrickError(f"unknown key {key!r}: {suggest(key, set(known))}")


def _require(table: Mapping[str, Any], *keys: str) -> None:
    for key in keys:
        if key not in table:
            raise HayrickError(f"the key {key!r} is missing: add it")


def _one_of(value: object, key: str, known: Iterable[str]) -> str:
    name = read_text(value, key).lower()
    if name not in known:
        raise HayrickError(f"unknown {key} {value!r}: {suggest(name, known)}")
    return name


def _matching(pattern: str, expected: str) -> Callable[[object, str], str]:
    def read(value: object, key: str) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value.strip(), re.ASCII):
            raise HayrickError(f"{key!r} must be {expected}, not {value!r}")
        return value.strip()

    return read


def _withdrawn(value: object, key: str) -> dict[str, str]:
    if not isinstance(value, dict) or not all(re.fullmatch("[a-z0-9-]{1,64}", case) for case in value):
        raise HayrickError('write a [withdrawn] section, with a line "CASE_ID" = "the reason" for each case')
    return {case: read_text(reason, case) for case, reason in value.items()}


def _answer_mark(value: object, key: str) -> str:
    mark = read_text(value, key)
    if len(mark) > MAX_MARK_CHARACTERS or len(mark.splitlines()) > 1 or not mark.strip(":\uff1a "):
        raise HayrickError(
            f'{key!r} must be what starts a reply\'s answer, such as "Antwort:", '
            f"on one line of up to {MAX_MARK_CHARACTERS} characters"
        )
    return mark


def _template(name: str, written: object, task: Task) -> str:
    if not isinstance(written, str) or not written.strip() or len(written) > MAX_TEMPLATE_CHARACTERS:
        raise HayrickError(f"{name!r} must be text in quotes, up to {MAX_TEMPLATE_CHARACTERS:,} characters")
    if odd := re.search(r"\{\w+[.\[!:][^{}]*\}|\{ +\w+ *\}", written):
        raise HayrickError(f"{name!r} has {odd[0]}: a field is only a name in braces, such as {{value}}")
    if name == "question":  # its fields are the task's, and are checked as it is asked
        return written.strip()
    allowed, required = {
        "needle": ({"key", "value"}, {"key", "value"} if task.keyed else {"value"}),
        "link": ({"key", "value"}, {"key", "value"}),
        "prompt": ({"context", "question"}, {"context", "question"}),
        "decline": (set(), set()),
    }[name]
    used = fields(written)
    if unknown := sorted(set(used) - allowed):
        offered = " and ".join(f"{{{field}}}" for field in sorted(allowed)) or "none"
        raise HayrickError(f"{name!r} has the field {{{unknown[0]}}}, but its fields are {offered}")
    for field in sorted(required):
        if field not in used or (used.count(field) > 1 and field in ("value", "context")):
            raise HayrickError(f"for task {task.name!r}, {name!r} needs the field {{{field}}}, once")
    return written if name == "prompt" else written.strip()


def _words(name: str, written: object) -> tuple[str, ...]:
    items = written if isinstance(written, list) else [written]
    if not 0 < len(items) <= MAX_LIST or not all(
        type(item) in (str, int) and str(item).strip() for item in items
    ):
        raise HayrickError(f"{name!r} must be a list of 1 to {MAX_LIST:,} words, phrases or whole numbers")
    words = tuple(dict.fromkeys(str(item).strip() for item in items))
    together = "\0".join(words).casefold()
    if inside := [word for word in words if together.count(word.casefold()) > 1]:
        raise HayrickError(
            f"in {name!r}, {inside[0]!r} is part of another, so a reply could not tell them apart"
        )
    return words


_READERS: dict[str, Reader] = {
    "name": _matching(r"[A-Za-z0-9][\w.-]{0,63}", "up to 64 letters, digits, dots and hyphens"),
    "version": _matching(r"\d{1,9}\.\d{1,9}\.\d{1,9}", 'three numbers in quotes, like "1.0.0"'),
    "seed": integer_reader(range(2**63 - 1)),
    "answer_mark": _answer_mark,
    "include": lambda value, key: tuple(read_text(pattern, key) for pattern in read_list(value, key)),
    "withdrawn": _withdrawn,
    "authors": lambda value, key: tuple(read_text(name, key) for name in read_list(value, key)),
    "homepage": _matching(r"https?://\S+", "an address that starts with https://"),
    "year": integer_reader(range(1000, 10_000)),
}
