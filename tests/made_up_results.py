"""Answer lines without a built set, and results on them that the real scorer has judged."""

import json
from functools import cache

from helpers import said

from hayrick.media import MEDIA
from hayrick.scores.scored import Scored
from hayrick.scores.summary import summarise
from hayrick.scores.verdicts import judge


def _line(name, **fields):
    common = {"set": name, "version": "1.0.0", "digest": "ab" * 32, "set_cases": 1, "unit": "tokens"}
    return common | {"depth": None, "trial": 0, "question": "?", "answers": ["fig"], "needles": []} | fields


def paper_cases(lengths, depths):
    """On one haystack, from 1,000 tokens, doubling."""
    return [
        _line("hay", id=f"{step}-{n}", task="needle", rule="contains", length=1000 * 2**step, depth=10 * n)
        for step in range(lengths)
        for n in range(depths)
    ]


CORE = [
    _line("core", id=f"{rank}-{trial}-{task}-{n}", task=task, rule="exact", length=length, trial=trial)
    | {"scene": 1000 * rank + trial, "question": f"Question {n}?"}
    for rank, length in enumerate([2000, 4000, 8000])
    for trial in range(30)
    for task in ("lookup", "walk")
    for n in range(2)
]


@cache
def _verdict(line, reply, status):
    """Tests judge the same few replies again and again, and judging is most of their time."""
    return judge(json.loads(line), said(reply, status))


def scored(cases, outcome, **manifest):
    """`outcome` gives for a case whether it is right, or a status."""
    found, verdicts = {}, []
    for case in cases:
        result = outcome(case)
        reply = "Answer: " + (", ".join(case["answers"]) if result else "wrong")
        status = result if isinstance(result, str) else "ok"
        found[case["id"]] = said(reply, status)
        verdicts.append(dict(_verdict(json.dumps(case), reply, status)))
    first = cases[0]
    manifest = {
        "name": first["set"],
        "modality": "text",
        "unit": first["unit"],
        "recipe": {"seed": 1},
    } | manifest
    manifest["digest"] = manifest["name"]
    return Scored(cases, found, verdicts, summarise(cases, verdicts), MEDIA["text"].scale({}), manifest)
