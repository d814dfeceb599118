"""How work runs: on how many threads, in how much memory, and when."""
