"""Models as files that hold no code: a zip of arrays, and a JSON manifest that joins them."""
