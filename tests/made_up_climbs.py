"""The lines that `hayrick run` would write for a simulated model on a set of ledgers."""

import math
import random

from hayrick_scoring.totals import finished_climbs

EASE = {"find": 4, "rank": 1, "total": 1, "mutual": 0.5, "balance": 0.5}


def climb(cases, capacity, *, window=math.inf, reply_limit=None, tokens=20, seed=0):
    """It knows half the answers at `capacity` times a task's ease, and otherwise names a wrong one."""
    rng, rows, verdicts = random.Random(seed), [], []
    for load in cases[0]["loads"]:
        ended = finished_climbs(cases[0], verdicts) if verdicts else {}
        for case in cases:
            if case["load"] != load or case["task"] in ended:
                continue
            if case["length"] > window:
                rows.append({"id": case["id"], "status": "too_long"})
                verdicts.append(case | {"status": "too_long"})
                continue
            knows = 1 / (1 + (load / capacity / EASE[case["task"]]) ** 3)
            right = rng.random() < knows + (1 - knows) * case["chance"]
            wrong = "99999" if case["answers"][0].isdecimal() else "zebra zebra"
            rows.append(
                {
                    "id": case["id"],
                    "output": f"Answer: {', '.join(case['answers']) if right else wrong}",
                    "prompt_tokens": case["length"] + 9,
                    "output_tokens": tokens,
                    "settings": {"model": "simulated", "max_output_tokens": reply_limit},
                }
            )
            verdicts.append(case | {"status": "ok", "strict": right, "readable": True})
    return rows
