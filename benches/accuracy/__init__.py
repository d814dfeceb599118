"""How right the answers are, on public data sets and beside the peers."""
