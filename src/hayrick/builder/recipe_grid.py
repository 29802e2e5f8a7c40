"""Reading one `[[grid]]` of a recipe, and saying what is wrong with it."""

import re
from collections.abc import Mapping
from typing import Any

from hayrick._util.strings import fields
from hayrick.errors import HayrickError, located, suggest
from hayrick.media.lengths import Scale, parse_depth
from hayrick.media.protocol import Medium
from hayrick.recipe import (
    COMMON_KEYS,
    LOADS,
    MAX_SCENES_PER_LENGTH,
    SCENE,
    TEMPLATE_KEYS,
    Grid,
    Options,
    OwnQuestion,
    integer_reader,
    parse_load,
    read_flag,
    read_list,
    read_name,
    read_text,
    require_keys,
)
from hayrick.sources.question_files import questions_of
from hayrick.tasks import all_scene_tasks, all_tasks
from hayrick.tasks.ledger_tasks import LEDGER_TASKS
from hayrick.tasks.scene import choose_tasks
from hayrick.tasks.task import REQUIRED, Setting, Task

MAX_CASES = 100_000
MAX_TEMPLATE_CHARACTERS = 10_000
MAX_LIST = 2_000
LEDGER_SCENES = 16


def parse_grid(written: dict[str, Any], medium: Medium, options: Options) -> Grid:
    if (name := str(written.get("task")).strip().lower()) in (*all_scene_tasks(), *LEDGER_TASKS):
        raise HayrickError(f'{name!r} is one of the tasks that a scene asks together: write task = "{SCENE}"')
    task = all_tasks()[read_name(written.get("task", "needle"), "task", all_tasks())]
    table = {key: default for key, default in task.keys.items() if default not in (None, REQUIRED)} | written
    medium.check_grid(table, task.name, options)
    if "loads" in table and "loads" in task.keys:
        return _ledger_grid({"tasks": list(LEDGER_TASKS), "scenes": LEDGER_SCENES} | written, task, medium)
    names = _task_names(table) if "tasks" in task.keys else []
    if of_ledgers := [name for name in names if name in LEDGER_TASKS]:
        raise HayrickError(f"{of_ledgers[0]!r} asks about a ledger: give 'loads' in place of 'lengths'")
    scene_tasks = choose_tasks(names)
    offered = dict(task.settings)
    for scene_task in scene_tasks.values():
        offered |= scene_task.settings
    _refuse_misplaced(written, task, ["task", "lengths", *task.keys, *offered], medium)
    require_keys(table, *(key for key, default in task.keys.items() if default is REQUIRED), "lengths")
    settings = _settings(table, offered)
    if "needle" in table and "question" not in table:
        raise HayrickError("with your own 'needle', give a 'question' that asks for it")
    if "needle" in table and "hops" in table and "link" not in table:
        raise HayrickError(
            "with your own 'needle', give a 'link' that points from {key} to the next key, {value}"
        )
    scale = medium.scale(options)
    lengths = _lengths(table["lengths"], "lengths", scale)
    rows = _rows(table["rows"]) if "rows" in table else ()
    return Grid(
        task=task.name,
        lengths=lengths,
        depths=_depths(table["depths"]) if "depths" in table else (None,),
        trials=_trials(table),
        settings=settings,
        wording=_wording(table, task),
        keys=_words("keys", table["keys"]) if "keys" in table else None,
        values=_words("values", table["values"]) if "values" in table else None,
        secret=read_text(table["secret"], "secret") if "secret" in table else None,
        tiers=_tiers(table.get("tiers", lengths[-1]), lengths, scale) if "tiers" in task.keys else (),
        tasks=tuple(scene_tasks),
        questions=len(scene_tasks) * settings["questions"] if scene_tasks else len(rows) or 1,
        per_document=read_flag(table.get("per_document", False), "per_document"),
        front_matter=_front_matter(table, scale),
        rows=rows,
        rows_file=read_text(table["file"], "file") if "file" in table else None,
    )


def _ledger_grid(table: Mapping[str, Any], task: Task, medium: Medium) -> Grid:
    for key in ("lengths", "tiers"):
        if key in table:
            raise HayrickError(
                f"with 'loads', lengths are measured, so the grid takes no {key!r}: remove one"
            )
    _refuse_misplaced(table, task, ["task", "max_load", *task.keys, *task.settings], medium)
    loads, names, settings = _loads(table["loads"]), _task_names(table), _settings(table, task.settings)
    for name in names:
        if name not in LEDGER_TASKS:
            raise HayrickError(f"a ledger has no task {name!r} for 'tasks': {suggest(name, LEDGER_TASKS)}")
    read_max_load = integer_reader(range(loads[0], LOADS[-1] + 1))
    tasks = tuple(name for name in LEDGER_TASKS if name in names)  # so the recipe's order changes nothing
    return Grid(
        task=task.name,
        lengths=(),
        depths=(None,),
        trials=_trials(table),
        settings=settings,
        wording=_wording(table, task),
        tasks=tasks,
        questions=sum(LEDGER_TASKS[name].question_count(settings["questions"]) for name in tasks),
        loads=loads,
        max_load=read_max_load(table["max_load"], "max_load") if "max_load" in table else None,
    )


def _task_names(table: Mapping[str, Any]) -> list[str]:
    return [read_text(name, "tasks").lower() for name in read_list(table["tasks"], "tasks")]


def _settings(table: Mapping[str, Any], offered: Mapping[str, Setting]) -> dict[str, int]:
    require_keys(table, *(key for key, each in offered.items() if each.default is None))
    return {
        key: integer_reader(each.allowed)(table.get(key, each.default), key) for key, each in offered.items()
    }


def _trials(table: Mapping[str, Any]) -> int:
    key, most = ("scenes", MAX_SCENES_PER_LENGTH) if "scenes" in table else ("trials", MAX_CASES)
    return integer_reader(range(1, most + 1))(table[key], key)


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
        raise HayrickError(f"unknown key {key!r}: {suggest(key, set(taken))}")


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


def _wording(table: Mapping[str, Any], task: Task) -> dict[str, str]:
    return {key: _template(key, table[key], task) for key in TEMPLATE_KEYS if key in table}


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
