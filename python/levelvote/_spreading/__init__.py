"""The rules that have class probabilities for every row, inside a cluster or not.

In the spreading, several `experts` score the classes at the landmarks, the `ensemble` weighs them,
`calibration` turns the scores into probabilities, and `rule` interpolates those to any row.
"""
