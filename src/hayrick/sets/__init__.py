"""The sets that a command names, wherever they are, and doing one thing to each of them."""
