"""`python -m hayrick.harnesses` prints the folder to give lm-evaluation-harness or lmms-eval as `--include_path`."""

import sys
from pathlib import Path

sys.stdout.write(f"{Path(__file__).parent}\n")
