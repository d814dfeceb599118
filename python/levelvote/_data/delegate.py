"""Records that hold a scikit-learn estimator of the user's."""

from abc import ABC, abstractmethod
from typing import Any

from levelvote._runtime.record import Record, cached


class Delegate(Record, ABC):
    """A record with an unfitted `estimator` of the user's, and the data to fit it to.

    A pickle keeps the fitted estimator. A saved file cannot, so it is fitted again after loading.
    """

    estimator: Any

    @cached
    def fitted(self) -> Any:
        """A fitted clone of the estimator."""
        from sklearn.base import clone

        estimator = clone(self.estimator, safe=False)
        self._fit(estimator)
        return estimator

    @abstractmethod
    def _fit(self, estimator: Any) -> None:
        """Fit `estimator` in place."""

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"fitted": self.fitted}


def seeded_clone(estimator: Any) -> Any:
    """A clone in which each unset `random_state` is 0, so that fitting it again changes nothing."""
    from sklearn.base import clone

    estimator = clone(estimator, safe=False)
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unset = [k for k, value in parameters.items() if k.endswith("random_state") and value is None]
    return estimator.set_params(**dict.fromkeys(unset, 0)) if unset else estimator
