"""The large sources in their real layouts, for the stand-in Hub."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from loopback_hub import Repo

from hayrick._util.cache import cache_folder
from hayrick._util.workers import Workers
from hayrick.builder.suites import find_recipes
from hayrick.media import MEDIA
from hayrick.sources.catalog import find_pin
from hayrick.sources.source import find_source

BUCKET = "stand-in/films"
PUBLIC_DOMAIN = "http://creativecommons.org/licenses/publicdomain/"
GROUP_ROWS = 1000

_AUDIO = pa.struct({"bytes": pa.binary(), "path": pa.string()})
VOXPOPULI = pa.schema(
    {"audio_id": pa.string(), "language": pa.int64(), "audio": _AUDIO, "raw_text": pa.string()}
)


def source_of(path, supplied=None):
    """A recipe's source, fetched but not decoded."""
    (recipe,) = find_recipes([str(path)])
    return find_source(recipe, MEDIA[recipe.modality].source_kind, supplied, cache_folder(), Workers())


def contents(source):
    return [file.read_bytes() for file in source.files]


def serve_repo(hub, name, files, commit=None):
    hub.repos[name] = repo = Repo()
    repo.commit(files)
    repo.commits[commit] = files
    return f"{hub.url}/datasets/{name}/resolve/main/"


def serve_pinned(hub, source, files):
    pin = find_pin(source)
    serve_repo(hub, pin.dataset, files, pin.revision)


def parquet(rows, **options):
    pq.write_table(pa.Table.from_pylist(rows), table := io.BytesIO(), **options)
    return table.getvalue()


def film_row(identifier, **columns):
    return {
        "identifier": identifier,
        "title": f"The story of {identifier}",
        "date": "1951-01-01T00:00:00Z",
        "licenseurl": PUBLIC_DOMAIN,
        "ia_url": f"https://archive.org/details/{identifier}",
        # Hayrick sends what is addressed to the Hub to HF_ENDPOINT.
        "video_url": f"https://huggingface.co/buckets/{BUCKET}/resolve/{identifier}.mp4",
    } | columns


def serve_catalogue(hub, films, minutes=lambda film: 2):
    """A row for each minute of each film, beside a table of embeddings with other columns."""
    rows = [
        film | {"chunk_start": 60.0 * minute, "chunk_end": 60.0 * (minute + 1), "caption": "A street."}
        for film in films
        for minute in range(minutes(film))
    ]
    embeddings = parquet([{"id": "a@0", "emb_caption": [0.5]}])
    tables = {"data/train-00000-of-00001.parquet": parquet(rows), "embeddings/train.parquet": embeddings}
    serve_pinned(hub, "prelinger", tables)


def film_trailer(label):
    """A box that players skip, which makes an MP4 another file with the same pictures."""
    return (8 + len(label.encode())).to_bytes(4) + b"free" + label.encode()


def float_wav(sound):
    soundfile.write(wav := io.BytesIO(), sound / np.float32(32768), 16_000, "FLOAT", format="WAV")
    return wav.getvalue()


def voxpopuli_rows(recordings):
    rows = [
        {"audio_id": str(number), "language": 0, "audio": {"bytes": wav, "path": "a.wav"}, "raw_text": "Yes."}
        for number, wav in enumerate(recordings)
    ]
    return pa.Table.from_pylist(rows, VOXPOPULI)


def voxpopuli_shard(clips, group_rows=GROUP_ROWS):
    """From 16-bit samples."""
    pq.write_table(voxpopuli_rows(map(float_wav, clips)), table := io.BytesIO(), row_group_size=group_rows)
    return table.getvalue()
