"""Ready cases in other tools' formats. Each is one file with an `ExportFormat`, and one line in `FORMATS`."""

from typing import TYPE_CHECKING

from hayrick._util.registry import Registry

if TYPE_CHECKING:
    from hayrick.export.exporter import ExportFormat

FORMATS: "Registry[ExportFormat]" = Registry(
    {
        "jsonl": "hayrick.export.lines:JSONL",
        "files": "hayrick.export.files:FILES",
        "csv": "hayrick.export.lines:CSV",
        "mp4": "hayrick.export.files:MP4",
        "parquet": "hayrick.export.parquet:PARQUET",
        "webdataset": "hayrick.export.webdataset:WEBDATASET",
        "kvpress": "hayrick.export.kvpress:KVPRESS",
        "openai-batch": "hayrick.export.batches:OPENAI_BATCH",
        "anthropic-batch": "hayrick.export.batches:ANTHROPIC_BATCH",
        "gemini-batch": "hayrick.export.batches:GEMINI_BATCH",
    }
)
