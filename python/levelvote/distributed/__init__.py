"""Fit and classify Dask arrays and data frames. This needs the extra `distributed`.

`fit` draws a bounded `sample` and fits it in this process. `predict`, `predict_proba` and
`explain` are lazy, and answer each partition as the model itself would. `audit` certifies them.
"""

try:
    from levelvote.distributed._answers import explain, predict, predict_proba
    from levelvote.distributed._audit import TableAudit, audit
    from levelvote.distributed._sampling import WeightedSample, fit, sample
except ImportError as error:
    raise ImportError(
        f"levelvote.distributed needs Dask ({error}). In the folder of levelvote's source, run: "
        'pip install ".[distributed]"'
    ) from error

__all__ = [
    "TableAudit",
    "WeightedSample",
    "audit",
    "explain",
    "fit",
    "predict",
    "predict_proba",
    "sample",
]
