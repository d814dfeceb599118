"""The two methods, each from checked parameters and rows to a fitted record."""
