"""The engines that `prove_gate.py` damages."""
