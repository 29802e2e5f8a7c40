"""Prints the CPU-seconds of reading a document, without the imports: FILE."""

import sys
import time
from importlib import import_module
from pathlib import Path

from hayrick.sources.extraction import extract

if __name__ == "__main__":
    for reader in ("docx_files", "pdf_files", "web_pages"):
        import_module(f"hayrick.sources.{reader}")
    start = time.process_time()
    extract(Path(sys.argv[1]), "utf-8")
    print(time.process_time() - start)
