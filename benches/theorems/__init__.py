"""Simulations of the theorems of Rigollet (2007). docs/method.md shows their results."""
