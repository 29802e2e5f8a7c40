# mypy: allow-untyped-decorators
"""The Inspect task `hayrick/haystack` and its scorer. Inspect finds them through the package's entry point."""

import math
from typing import Any, Final

from anyio import to_thread
from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser, ContentAudio, ContentImage, ContentText, GenerateConfig
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from hayrick.export.cache_breakpoints import split_text, takes_openai_breakpoints
from hayrick.harnesses.cases import Chosen, capacity_metrics, choose, metric_names, verdict_of
from hayrick.media.text.render import prompt
from hayrick.scores.inspect_logs import sample_reply
from hayrick.scores.replies import Record
from hayrick.scores.summary import summarise
from hayrick.scores.verdicts import mean_verdict
from hayrick.store.reader import StoredSet
from hayrick_scoring.intervals import grouped

# Each case in flight is in memory several times over, and Inspect's own default climbs to 100.
CONNECTIONS = 4
_COUNTS: Final = ("scored", "truncated", "too_long", "error")


@task
def haystack(set: str, revision: str | None = None, source: str | None = None, **conditions: Any) -> Task:
    """Run a Hayrick set: a folder, or OWNER/NAME on the Hub. `conditions` select cases, as `max_length` does."""
    chosen = choose(str(set), revision and str(revision), source, **conditions)
    # The input is a stand-in until `render` replaces it, so the dataset holds no haystack.
    samples = [
        Sample(input=f"Case {case_id}", target=case["answers"], id=case_id, metadata={"case": case})
        for case_id, case in chosen.answers.items()
    ]
    return Task(
        dataset=MemoryDataset(samples, name=chosen.haystack.name),
        setup=_renderer(chosen),  # not the solver, which `--solver` would replace
        scorer=retrieval(),
        config=GenerateConfig(max_connections=CONNECTIONS),
        fail_on_error=False,
        score_on_error=True,  # so that failures are counted; the scorer keeps them out of the scores
        version=chosen.haystack.version,
        metadata={"set": chosen.identity},
    )


def _renderer(chosen: Chosen) -> Solver:
    stored = StoredSet(chosen.haystack.path)

    @solver
    def render() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            content = await to_thread.run_sync(_content, chosen, stored, state.sample_id, str(state.model))
            state.messages = [
                ChatMessageUser(content=content, source="input") if message.role == "user" else message
                for message in state.messages
            ]
            return state

        return solve

    return render()


def _content(chosen: Chosen, stored: StoredSet, case_id: str, model: str) -> str | list[Any]:
    """What a context's cases share is marked only for models that heed it, as others may put text between parts."""
    case = chosen.haystack.case(case_id)
    heeds_marks = (
        model.startswith("anthropic/") or "claude" in model.lower() or takes_openai_breakpoints(model)
    )
    is_marked = bool(case.context) and heeds_marks
    if chosen.has_plain_prompt:
        if not is_marked:
            return case.prompt()
        (record,) = stored.cases([case_id])
        shared, own = (prompt(stored, half) for half in split_text(stored, record))
        return [ContentText(text=shared, cache_breakpoint=True), ContentText(text=own)]
    (message,) = case.messages()
    parts = [_part(part) for part in message["content"]]
    if is_marked and isinstance(parts[-2], ContentImage):
        parts[-3].cache_breakpoint = True  # the last frame's time, since Inspect marks only text
    return parts


def _part(part: dict[str, Any]) -> Any:
    if part["type"] == "image_url":
        return ContentImage(image=part["image_url"]["url"])
    if part["type"] == "input_audio":
        data, container = part["input_audio"]["data"], part["input_audio"]["format"]
        return ContentAudio(audio=f"data:audio/{container};base64,{data}", format=container)
    return ContentText(text=part["text"])


@metric(scores="unreduced")  # a reducer would keep one epoch's verdict and drop the rest
def summary() -> Metric:
    """Each task's scores, any headlines or capacities, the counts, and the share of the set that was scored."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        if not scores:
            return {"scored": 0, "coverage": 0}
        cases = list({each.sample_id: each.sample_metadata["case"] for each in scores}.values())
        epochs = dict(grouped((each.score.metadata for each in scores), "id"))
        verdicts = [mean_verdict(epochs[case["id"]]) for case in cases]
        result = summarise(cases, verdicts)
        figures = {
            name: math.nan if value is None else value
            for task_name, row in result["by_task"].items()
            for name, value in zip(metric_names(task_name), (row["score"], row["strict_score"]), strict=True)
        }
        for tier, headline in (result["headline"] or {}).items():
            figures[f"headline_{tier}"] = math.nan if headline["score"] is None else headline["score"]
        figures |= capacity_metrics(cases, verdicts)
        counts = {key: result["counts"][key] for key in _COUNTS}
        covered = {verdict["id"] for verdict in verdicts if "score" in verdict}
        return figures | {"coverage": len(covered) / cases[0]["set_cases"]} | counts

    return compute


@scorer(metrics=[summary()])
def retrieval() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        reply = sample_reply(_as_logged(state))
        verdict = verdict_of(state.metadata["case"], reply)
        # A bare NaN, Inspect's mark of an unscored sample, would hide the sample from the counts.
        value = {"score": verdict.get("score", math.nan), "strict_score": verdict.get("strict", math.nan)}
        return Score(value=value, answer=reply.output, explanation=reply.status, metadata=verdict)

    return score


def _as_logged(state: TaskState) -> Record:
    """The sample as `hayrick score` will find it in the log, so that one function gives both its status."""
    sample = {"output": state.output.model_dump()}
    for event in transcript().events:
        if event.event == "error":
            sample["error"] = {"message": event.error.message}
        elif event.event == "sample_limit":
            sample["limit"] = {"type": event.type}
    return sample
