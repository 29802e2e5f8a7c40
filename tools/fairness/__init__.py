"""Checks that a suite's tasks can be solved from what a model is shown, and in no easier way.

Any suite may use `sets`, `measuring`, `bm25`, `ocr`, `whisper` and `wav2vec`. A suite's own checks are a module with
its name, whose `check` prints the figures and gives the targets that were missed. `check_fairness.py` calls them.
"""
