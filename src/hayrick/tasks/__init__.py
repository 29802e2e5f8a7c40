"""What to hide and what to ask. Each module here that has a `TASK` or a `SCENE_TASK` is a task."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from hayrick.tasks.scene_task import SceneTask
from hayrick.tasks.task import Task


@cache
def all_tasks() -> dict[str, Task]:
    """Those that a grid's `task` may name."""
    return _found("TASK")


@cache
def all_scene_tasks() -> dict[str, SceneTask]:
    """Those that a scene grid's `tasks` may name."""
    return _found("SCENE_TASK")


def _found(attribute: str) -> dict[str, Any]:
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    tasks = [getattr(module, attribute) for module in modules if hasattr(module, attribute)]
    return {task.name: task for task in tasks}
