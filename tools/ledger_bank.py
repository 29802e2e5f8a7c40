"""Where a ledger's words and their clips are, for the tools that make and check them."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "src" / "hayrick"
NEEDLE_CLIPS, LEDGER_CLIPS = (PACKAGE / "media" / "audio" / name for name in ("bank", "ledger"))
VERB = "pays"


def code_points() -> dict[str, str]:
    """Each word, with the code point of its Twemoji picture."""
    lines = (PACKAGE / "tasks" / "ledger_words.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines)


def clip_file(voice: str, word: str) -> Path:
    """A word that needles use too is not recorded twice."""
    shared = NEEDLE_CLIPS / voice / f"{word}.flac"
    return shared if shared.exists() else LEDGER_CLIPS / voice / shared.name
