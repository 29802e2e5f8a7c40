# mypy: allow-subclassing-any
"""The lm-evaluation-harness task `hayrick`, which `hayrick.yaml` names."""

from typing import Any

from datasets import Dataset
from lm_eval.api.metrics import mean
from lm_eval.api.task import ConfigurableTask

from hayrick.errors import HayrickError
from hayrick.harnesses.cases import Aggregations, Chosen, choose_by_options, metric_names, verdict_of
from hayrick.harnesses.lm_eval_window import fit_to_window, running_model
from hayrick.scores.replies import Record, Reply

_CAPACITY_KEYS = ("id", "task", "load", "scene", "status", "strict", "readable", "chance")


class HaystackTask(ConfigurableTask):
    def __init__(self, config: Record) -> None:
        self._chosen = _choose((config.get("metadata") or {}).get("hayrick"))
        self._capacities = self._chosen.capacity_aggregations()
        super().__init__(config=self._chosen.task_config(config))

    def download(self, *_: Any, **__: Any) -> None:
        keys = ("id", "task", "length", "depth", "load")
        docs = [
            {key: value for key, value in case.items() if key in keys}
            for case in self._chosen.answers.values()
        ]
        self.dataset = {"test": Dataset.from_list(docs)}

    def doc_to_text(self, doc: Record, *_: Any) -> str:
        return self._chosen.haystack.case(doc["id"]).prompt()

    def doc_to_target(self, doc: Record, *_: Any) -> str:
        return ", ".join(self._chosen.answers[doc["id"]]["answers"])

    def fewshot_context(
        self, doc: Record, system_instruction: str | None = None, chat_template: Any = None, **_: Any
    ) -> Any:
        """The prompt as it is, with none of the harness's examples or delimiters."""
        if not chat_template:
            if system_instruction:
                raise HayrickError("--system_instruction would change the prompt: add --apply_chat_template")
            return self.doc_to_text(doc)
        system = [{"role": "system", "content": system_instruction}] if system_instruction else []
        return chat_template([*system, {"role": "user", "content": self.doc_to_text(doc)}])

    def build_all_requests(self, **options: Any) -> None:
        # The harness caches requests under the task's name, so it would replay another set's prompts.
        super().build_all_requests(**options | {"cache_requests": False})
        is_chat = bool(options.get("apply_chat_template"))
        has_contexts = any("context" in case for case in self._chosen.answers.values())
        # A base model seldom stops by itself, so it keeps the harness's limit where a few words will do.
        fit_to_window(running_model(), self.instances, needs_room=is_chat or has_contexts)

    def process_results(self, doc: Record, results: list[str]) -> dict[str, Any]:
        verdict = verdict_of(self._chosen.answers[doc["id"]], Reply("ok", results[0]))
        score, strict = metric_names(doc["task"])
        figures = {score: verdict["score"], strict: verdict["strict"], "scored": 1, "coverage": 1}
        brief = {key: value for key, value in verdict.items() if key in _CAPACITY_KEYS}
        return figures | dict.fromkeys(self._capacities, brief)

    def aggregation(self) -> Aggregations:
        tasks = {case["task"] for case in self._chosen.answers.values()}
        scores: Aggregations = {name: mean for task in tasks for name in metric_names(task)}
        scores |= self._capacities
        return scores | {"scored": sum, "coverage": lambda ones: sum(ones) / len(self._chosen.haystack)}

    def higher_is_better(self) -> dict[str, bool]:
        return {name: not name.endswith("_is_bound") for name in self.aggregation()}


def _choose(options: Any) -> Chosen:
    """Options have a key of their own, as the model's `revision` and `max_length` are in the metadata too."""
    example = """--metadata '{"hayrick": {"set": "FOLDER or OWNER/NAME"}}'"""
    chosen = choose_by_options(options, example)
    if not chosen.has_plain_prompt:
        raise HayrickError(
            f"{chosen.haystack.name} is {chosen.haystack.modality}, and this task runs text: "
            "use Inspect or `hayrick run`"
        )
    return chosen
