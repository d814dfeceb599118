"""The rules that have class probabilities for every row, inside a cluster or not.

In the spreading, several `experts` score the classes at the landmarks, the `ensemble` weighs them,
`calibration` turns the scores into probabilities, and `interpolation` takes those to any row. With
very many classes, `prototypes` stand in for all four. `rule` puts it together, and `settings` holds
the constants. docs/spreading.md describes the method.
"""
