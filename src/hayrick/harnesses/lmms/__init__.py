"""The task for lmms-eval, which finds it through `--include_path`."""
