"""What a build would take, worked out with no download and no decoding."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hayrick.errors import HayrickError
from hayrick.media.ffmpeg_run import Ffmpeg, media_input, stated_seconds
from hayrick.model.cache import cache_folder
from hayrick.model.recipe import Recipe
from hayrick.sources import voxpopuli
from hayrick.sources.listing import is_archive, is_table
from hayrick.sources.source import local_files, local_path, named_pin

_JPEG_BYTES_A_PIXEL = 0.18
_FLAC_BYTES_A_SECOND = 20_000
_COMPRESSED_BYTES_A_SECOND = {"video": 200_000, "audio": 6_000}
_CASE_BYTES = {"text": 1_000, "video": 3_000, "audio": 20_000}
_FILES_TIMED = 8


@dataclass(frozen=True)
class Estimate:
    download_bytes: int | None
    """None when it cannot be known beforehand."""
    disk_bytes: int | None
    """For the download, the cache and the set together."""


def estimate(recipe: Recipe, supplied: Path | None) -> Estimate:
    """Raises if the source is missing."""
    pin, root = named_pin(recipe), local_path(recipe, supplied)
    download = unpacked = 0
    if root:
        files = local_files(root, recipe)
        source_bytes = sum(path.stat().st_size for path in files)
        unpacked = sum(path.stat().st_size for path in files if is_archive(path))
        seconds = 0 if recipe.modality == "text" else source_bytes / _bytes_a_second(files, recipe.modality)
    elif pin is None:
        return Estimate(None, None)
    elif pin.dataset:
        seconds = math.ceil(recipe.longest / voxpopuli.SHARD_SECONDS) * voxpopuli.SHARD_SECONDS
        download = source_bytes = seconds * voxpopuli.BYTES_A_SECOND
    else:
        seconds, source_bytes = pin.seconds, pin.source_bytes
        fetched = pin.downloads and all(file.path(cache_folder()).exists() for file in pin.remote_files)
        download = 0 if fetched else pin.download_bytes
    if pin and pin.dataset:
        seconds = min(seconds, recipe.longest)
    haystack = {
        "text": source_bytes,
        "video": seconds * float(recipe.fps) * math.prod(recipe.frame_size) * _JPEG_BYTES_A_PIXEL,
        "audio": seconds * _FLAC_BYTES_A_SECOND,
    }[recipe.modality]
    cases = recipe.case_count * _CASE_BYTES[recipe.modality]
    return Estimate(download, round(download + unpacked + 2 * haystack + cases))


def _bytes_a_second(files: list[Path], modality: str) -> float:
    size = seconds = 0.0
    for path in files[:: math.ceil(len(files) / _FILES_TIMED)]:
        if is_table(path):
            return voxpopuli.BYTES_A_SECOND
        with suppress(HayrickError):  # the build will say what is wrong with it
            log = Ffmpeg(media_input(path).output("-", f="null", t=0)).run()
            if stated := stated_seconds(log):
                seconds += stated
                size += path.stat().st_size
    return size / seconds if seconds else _COMPRESSED_BYTES_A_SECOND[modality]
