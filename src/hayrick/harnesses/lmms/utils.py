# mypy: allow-subclassing-any
"""The lmms-eval task `hayrick_video`, which `hayrick_video.yaml` names."""

import io
import json
import math
import os
import tempfile
from copy import deepcopy
from fractions import Fraction
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from datasets import Dataset, DatasetDict
from lmms_eval.api.instance import Instance
from lmms_eval.api.model import lmms
from lmms_eval.api.task import ConfigurableMessagesTask
from PIL import Image

from hayrick.errors import HayrickError
from hayrick.harnesses.cases import (
    Aggregations,
    Chosen,
    choose_by_options,
    evaluators_model,
    metric_names,
    verdict_of,
)
from hayrick.media import renderer_of
from hayrick.media.rendering import TEXT, Part
from hayrick.scores.lmms_eval_logs import LOGGED_CASE, sample_reply
from hayrick.scores.replies import Record
from hayrick.store.reader import StoredSet

OPTIONS_VARIABLE = "HAYRICK_TASK"
_FRAME_LIMITS = ("max_num_frames", "max_frames_num", "max_frames", "num_frames", "num_frame", "nframes")
_FRAME_RATES = ("fps", "video_fps")


class VideoTask(ConfigurableMessagesTask):
    """A chat model gets each frame as an image, which no loader samples. Any other gets an MP4."""

    def __init__(self, config: Record) -> None:
        self._chosen = _choose()
        self._stored = StoredSet(self._chosen.haystack.path)
        self._renderer = renderer_of(self._stored)
        self._capacities = self._chosen.capacity_aggregations()
        self._films = tempfile.TemporaryDirectory(prefix="hayrick-")
        self._takes_files, self._most_frames = False, math.inf
        super().__init__(config=self._chosen.task_config(config))

    def download(self, *_: Any, **__: Any) -> None:
        docs = Dataset.from_list([{"id": case_id} for case_id in self._chosen.answers])
        self.dataset = self.dataset_no_image = DatasetDict(test=docs)

    def doc_to_text(self, doc: Record) -> str:
        (case,) = self._stored.cases([doc["id"]])
        return "\n".join(filter(None, [case.before, case.after]))

    def doc_to_target(self, doc: Record) -> str:
        return ", ".join(self._chosen.answers[doc["id"]]["answers"])

    def fewshot_context(self, doc: Record, *_: Any, **__: Any) -> str:
        return self.doc_to_text(doc)

    def doc_to_messages(self, doc: Record, **_: Any) -> list[Record]:
        (case,) = self._stored.cases([doc["id"]])
        return [{"role": "user", "content": [_content(part) for part in self._renderer.parts(case)]}]

    def doc_to_visual(self, doc: Record) -> list[str]:
        (case,) = self._stored.cases([doc["id"]])
        path = Path(self._films.name, case.context_id or case.id, self._renderer.file_name)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            self._renderer.write_file(case, path)
        return [str(path)]

    def build_all_requests(self, **options: Any) -> None:
        model = evaluators_model(lmms)
        self._takes_files = model.is_simple
        if self._takes_files:
            self._most_frames = _most_frames(model, Fraction(self._stored.manifest["recipe"]["fps"]))
        # The harness caches requests under the task's name, so it would replay another set's prompts.
        super().build_all_requests(**options | {"cache_requests": False})

    def construct_requests(self, doc_id: int, ctx: str, **fields: Any) -> Any:
        if not self._takes_files:
            return super().construct_requests(doc_id, ctx, **fields)
        task, settings = self.config.task, deepcopy(self.config.generation_kwargs)
        arguments = (ctx, settings, self.doc_to_visual, doc_id, task, self.config.test_split)
        return Instance(request_type=self.OUTPUT_TYPE, arguments=arguments, idx=0, **fields)

    def process_results(self, doc: Record, results: list[str], **_: Any) -> dict[str, Any]:
        case = self._chosen.answers[doc["id"]]
        logged: Record = {"id": case["id"], "video_as": "file" if self._takes_files else "frames"}
        if case["length"] > self._most_frames:
            logged["lost"] = f"the model's loader keeps {self._most_frames:,} of {case['length']:,} frames"
        verdict = verdict_of(case, sample_reply(logged, results[0]))
        brief = {key: value for key, value in verdict.items() if isinstance(value, str | int | float)}
        names = (*metric_names(case["task"]), *self._capacities, "scored", "coverage")
        return dict.fromkeys(names, brief) | {LOGGED_CASE: logged}

    def aggregation(self) -> Aggregations:
        figures: Aggregations = {LOGGED_CASE: len, "scored": _scored, **self._capacities}
        for task in {case["task"] for case in self._chosen.answers.values()}:
            score, strict = metric_names(task)
            figures |= {score: partial(_mean, "score"), strict: partial(_mean, "strict")}
        return figures | {"coverage": lambda verdicts: _scored(verdicts) / len(self._chosen.haystack)}

    def higher_is_better(self) -> dict[str, bool]:
        return {name: not name.endswith("_is_bound") for name in self.aggregation()}


def _choose() -> Chosen:
    written = os.environ.get(OPTIONS_VARIABLE, "").strip()
    try:
        options = json.loads(written) if written.startswith("{") else written or None
    except ValueError as error:
        raise HayrickError(f"{OPTIONS_VARIABLE} is not JSON: {error}") from None
    chosen = choose_by_options(options, f"""{OPTIONS_VARIABLE}='{{"set": "FOLDER"}}'""")
    if chosen.haystack.modality != "video":  # many of the harness's models drop sound without a word
        raise HayrickError(
            f"{chosen.haystack.name} is {chosen.haystack.modality}, and this task runs video: "
            "use Inspect or `hayrick run`"
        )
    return chosen


def _most_frames(model: Any, fps: Fraction) -> int:
    name = type(model).__name__
    for rate in _FRAME_RATES:
        if 0 < float(getattr(model, rate, None) or 0) < float(fps):
            raise HayrickError(f"{name} would skip frames: put {rate}={float(fps):g} in --model_args")
    limits = [value for key in _FRAME_LIMITS if isinstance(value := getattr(model, key, None), int)]
    if not (limits := [limit for limit in limits if limit > 0]):
        raise HayrickError(
            f"{name} does not say how many frames its loader keeps, so a lost statement would count as a miss: "
            "use one of the harness's chat models, or serve the model and use `hayrick run`"
        )
    return min(limits)


def _content(part: Part) -> Record:
    if part.media_type == TEXT:
        return {"type": "text", "text": part.as_string()}
    return {"type": "image", "url": Image.open(io.BytesIO(b"".join(part.chunks)))}


def _scored(verdicts: list[Record]) -> int:
    return sum("score" in verdict for verdict in verdicts)


def _mean(key: str, verdicts: list[Record]) -> float:
    return fmean([verdict[key] for verdict in verdicts if "score" in verdict] or [math.nan])
