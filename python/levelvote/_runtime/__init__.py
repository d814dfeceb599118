"""How many threads a call gets, and how NumPy's passes are shared among them."""
