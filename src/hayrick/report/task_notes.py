"""What each task asks, and what guessing scores on it."""

from statistics import fmean

from hayrick.report.runs import Report
from hayrick.report.wording import percent
from hayrick.store.answers import AnswerLine
from hayrick.tasks import all_scene_tasks, all_tasks
from hayrick_scoring.exact import NONE

_QUESTION_CHARACTERS = 160


def what_it_asks(report: Report, task: str | None) -> str:
    """A task that does not say is shown by one of its questions."""
    if task is None:
        return f"The share right over the {len(report.tasks)} tasks."
    known = all_scene_tasks().get(task) or all_tasks().get(task)
    if known and known.asks:
        return known.asks
    question = report.runs[0].judged(task)[0][0]["question"]
    return f"For example: “{question[:_QUESTION_CHARACTERS]}{'…' * (len(question) > _QUESTION_CHARACTERS)}”"


def chance_rates(report: Report, task: str | None) -> list[float]:
    """Lowest first: the grids of one task may differ. Empty if the set does not say."""
    run = report.runs[0]
    cases = [case for case, _ in run.judged(task)]
    if all(
        case.get("chance") for case in cases
    ):  # a user's own questions have 0, for a rate that is not known
        return [fmean(case["chance"] for case in cases)]
    manifest, lengths = run.scored.manifest, {case["length"] for case in cases}
    if not manifest.get("chance"):
        return []
    grids = zip(manifest["recipe"]["grid"], manifest["chance"], strict=True)
    rates = {rate for grid, rate in grids if grid["task"] == task and lengths & set(grid["lengths"])}
    return sorted(rate for rate in rates if rate is not None)


def chance_text(report: Report, task: str | None) -> str:
    rates = chance_rates(report, task)
    if not rates:
        return "The set gives no chance rate."
    if all(expects_no_answer(case) for case, _ in report.runs[0].judged(task)):
        return "Always declining scores 100%, so read it beside the other tasks."
    return f"Chance:\N{NO-BREAK SPACE}{' to '.join(dict.fromkeys(map(percent, (rates[0], rates[-1]))))}."


def expects_no_answer(case: AnswerLine) -> bool:
    return case["rule"] == "declines" or case["answers"] == [NONE]
