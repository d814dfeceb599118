"""The scikit-learn estimators: they check the parameters, run a fit, and hold its record."""
