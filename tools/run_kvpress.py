"""Run an export through kvpress with one press, at each compression ratio, and write a file of predictions for each.

kvpress's package has its pipeline and presses, but not its evaluation script. This asks and saves as that does.
"""

import argparse
from pathlib import Path
from typing import Any

import datasets
import kvpress
import torch
import transformers


def replies(pipeline: Any, table: Any, press: Any, max_new_tokens: int | None) -> dict[str, str]:
    """By the case's id."""
    found: dict[str, str] = {}
    for context, rows in table.groupby("context"):
        (answer_prefix,) = set(rows["answer_prefix"])
        output = pipeline(
            context,
            questions=list(rows["question"]),
            answer_prefix=answer_prefix,
            press=press,
            max_new_tokens=max_new_tokens or rows["max_new_tokens"].max(),
        )
        found.update(zip(rows["id"], output["answers"], strict=True))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", help="the folder that `hayrick export --format kvpress` wrote")
    parser.add_argument("--out", type=Path, required=True, help="a folder for ratio-RATIO.csv")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--press", default="KnormPress", help="a class of kvpress")
    parser.add_argument("--ratios", type=float, nargs="+", default=[0, 0.5], help="the shares to evict")
    parser.add_argument("--max-new-tokens", type=int, help="in place of the export's")
    parser.add_argument("--contexts", type=int, help="ask only this many, from the first")
    arguments = parser.parse_args()

    press_class = getattr(kvpress, arguments.press)
    table = datasets.load_dataset(arguments.export, split="test").to_pandas()
    table = table[table["context"].isin(table["context"].unique()[: arguments.contexts])]
    pipeline = transformers.pipeline("kv-press-text-generation", model=arguments.model, dtype="bfloat16")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for ratio in arguments.ratios:
        press = press_class(compression_ratio=ratio) if ratio else None
        with torch.inference_mode():
            found = replies(pipeline, table, press, arguments.max_new_tokens)
        results = table.assign(predicted_answer=table["id"].map(found), compression_ratio=ratio)
        path = arguments.out / f"ratio-{ratio:g}.csv"
        results.drop(columns="context").to_csv(path, index=False)
        print(path)


if __name__ == "__main__":
    main()
