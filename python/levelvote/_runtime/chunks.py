"""Bounds on the memory of a pass over many rows."""


def chunks(n_rows: int, n_columns: int) -> list[slice]:
    """Slices of rows that keep a table of this width, and its temporaries, to some megabytes."""
    size = 2**21 // max(n_columns, 16) + 1
    return [slice(start, start + size) for start in range(0, n_rows, size)]
