"""Batches of rows, and the affine map that takes each onto the others. See docs/batches.md."""
