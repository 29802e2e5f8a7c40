"""VoxPopuli's layouts: Parquet shards on the Hub, and folders of recordings."""

import re
from collections.abc import Sequence
from pathlib import Path

LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro sk sl sv"
BYTES_PER_SECOND = 64_000  # 32-bit samples at 16 kHz
ROW_GROUP_SECONDS = 10_000  # 1,000 rows of about 10 s

SHARD = re.compile(r"(\w+)-\d+-of-\d+\.parquet")


def is_wanted(path: Path, root: Path, languages: Sequence[str] | None, split: str | None) -> bool:
    """False for a local file that its folder or name marks as another language's, or another split's."""
    marks = {*path.relative_to(root).parts[:-1], path.stem.rpartition("_")[2]} & set(LANGUAGES.split())
    shard = SHARD.fullmatch(path.name)
    return not (languages and marks and marks.isdisjoint(languages)) and not (
        split and shard and shard[1] != split
    )
