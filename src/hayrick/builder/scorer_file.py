"""A set's score.py: the definitions of `hayrick_scoring` that its rules need, in one file."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import hayrick_scoring
from hayrick_scoring.rules import FIGURES, RULES

_MODULES = (  # in the order in which a reader meets them, and each after those that it imports
    *("records", "files", "predictions", "reply", "answer", "numbers"),
    *("values", "absence", "final_answer", "needle_rules", "exact", "ledger", "own_questions"),
    *("intervals", "capacity", "totals", "headline", "nll", "command"),
)
_HEADER = '''"""Score a model's outputs on this Hayrick set. It needs Python 3.9 or later and nothing else.

    python score.py answers.jsonl predictions.jsonl [--json]

A prediction is a line such as {"id": "needle-1000-050-3f9a1c07be", "output": "It is 4821937."}; JSON, CSV and
TSV are read too. `hayrick score` gives the same scores, with warnings and more detail. Licence: Apache-2.0.
"""
'''


class _Definition(NamedTuple):
    name: str
    source: str
    """With the comments and blank lines above it."""
    uses: set[str]


class _Module(NamedTuple):
    title: str
    imports: dict[str, str | None]
    """Each name from the standard library, and the module that it is taken from, if it is not one itself."""
    definitions: list[_Definition]


def scorer_source(rules: Collection[str]) -> str:
    ending = _ending(sorted(rules))
    modules = [_read_module(name) for name in _MODULES]
    definitions = {each.name: each for module in modules for each in module.definitions}
    needed: set[str] = set()
    waiting = {"score_haystack", *_names_used(ast.parse(ending))}
    while waiting:
        needed |= waiting
        waiting = {used for name in waiting & definitions.keys() for used in definitions[name].uses} - needed
    sections = []
    for module in modules:
        if kept := "".join(each.source for each in module.definitions if each.name in needed):
            sections.append(f"# ---- {module.title}\n\n" + kept.lstrip("\n"))
    imports = {
        name: origin for module in modules for name, origin in module.imports.items() if name in needed
    }
    return "\n".join([_HEADER, _import_lines(imports), "\n\n".join([*sections, ending])])


def _ending(rules: list[str]) -> str:
    judges = ", ".join(f'"{rule}": {RULES[rule].__name__}' for rule in rules)
    figures = ", ".join(f'"{rule}": {FIGURES[rule].__name__}' for rule in rules if rule in FIGURES)
    read_row = "prediction_or_losses" if "nll" in rules else "prediction_of"
    return f'if __name__ == "__main__":\n    main({{{judges}}}, {read_row}, {{{figures}}})\n'


def _import_lines(imports: dict[str, str | None]) -> str:
    lines = ["from __future__ import annotations\n"]
    by_origin = defaultdict(list)
    for name, origin in sorted(imports.items()):
        if origin:
            by_origin[origin].append(name)
        else:
            lines.append(f"import {name}")
    lines += [f"from {origin} import {', '.join(names)}" for origin, names in sorted(by_origin.items())]
    return "\n".join(lines) + "\n"


@cache
def _read_module(name: str) -> _Module:
    source = Path(hayrick_scoring.__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
    tree, lines = ast.parse(source), source.splitlines(keepends=True)
    module = _Module(ast.get_docstring(tree) or "", {}, [])
    start = 0
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = node.module if isinstance(node, ast.ImportFrom) else None
            if not (origin or "").startswith(hayrick_scoring.__name__):
                module.imports.update(dict.fromkeys((alias.name for alias in node.names), origin))
        elif not isinstance(node, ast.Expr):
            text = "".join(lines[start : node.end_lineno])
            module.definitions.append(_Definition(_name_defined(node), text, set(_names_used(node))))
        start = node.end_lineno or start
    return module


def _name_defined(node: ast.stmt) -> str:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    return next(each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def _names_used(node: ast.AST) -> Iterator[str]:
    """Those that it reads and does not bind itself, as an argument or a variable."""
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    bound = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    bound |= {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    return (each.id for each in names if each.id not in bound)
