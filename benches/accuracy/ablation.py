"""What each expert and correction of the spreading is worth: the accuracy lost without it."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import levelvote as lv
from benches.accuracy.mixed import REGIMES_OF, sets
from benches.accuracy.report import Results
from benches.tasks import REGIMES, accuracy, draw_labels
from levelvote._spreading import ensemble, settings
from levelvote._spreading.experts import EXPERTS

CORRECTIONS: dict[str, Callable[[], Any]] = {
    "share shift": lambda: patch.object(settings, "SHIFTS", (0, 0)),
    "ellipsoids": lambda: patch.object(ensemble, "ellipsoid_bonus", lambda _, __, s, ___: 0 * s),
    "rare classes": lambda: patch.object(settings, "MOST_RARITY", 0),
    "left-out loss": lambda: patch.object(settings, "LOSS_WEIGHT", 0),
    "cut ratio": lambda: patch.object(settings, "CUT_WEIGHTS", (0, 0)),
}


def remembering(expert: Any) -> SimpleNamespace:
    """The expert, scoring once for all the variants of one draw of labels."""
    found: list[Any] = []

    def score(*arguments: Any) -> Any:
        if not found:
            found.append(expert.score(*arguments))
        return found[0]

    return SimpleNamespace(name=expert.name, score=score)


def measure(data: Path, suite: str) -> Results:
    """Three draws of each regime, or one where there are 30 classes or more."""
    for name, X, truth, metric in sets(data, suite):
        model = lv.ClusterTreeClassifier(metric=metric).fit(X)
        for regime in REGIMES_OF.get(suite, REGIMES):
            for seed in range(3 if truth.max() < 30 else 1):
                y, experts = draw_labels(truth, regime, seed), list(map(remembering, EXPERTS))

                def score(kept: list[SimpleNamespace]) -> float:
                    with patch.object(ensemble, "EXPERTS", kept):
                        return accuracy(model.relabel(y).transduction_, truth, y)  # noqa: B023

                whole, lost = score(experts), {}
                for expert in experts[:-1]:  # the neighbours take part only with far more labels
                    lost[expert.name] = whole - score([it for it in experts if it is not expert])
                for correction, removed in CORRECTIONS.items():
                    with removed():
                        lost[correction] = whole - score(experts)
                yield name, lost
