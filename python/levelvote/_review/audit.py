"""A random audit of a model's answers, and the report on it."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from levelvote._data.checks import check_number
from levelvote._data.labels import Classes, find_unlabeled
from levelvote._model import FittedModel
from levelvote._review import certificate
from levelvote._review.bounds import Counts
from levelvote._review.certificate import OTHER, UNKNOWN, Draws, Population, ranks_of
from levelvote._typing import Floats, Ids
from levelvote._vote.clusters import records

_MAX_UNITS = 2**44


@dataclass(frozen=True, eq=False, repr=False)
class AuditReport:
    """What an audit shows. Each statement, taken alone, fails in at most 1 - `level` of all audits.

    It speaks of the answers in `label`, and of no later model. Print it for a summary.

    Attributes
    ----------
    accuracy, low, high : float
        The share of the unlabeled rows that are answered rightly, and its interval.
    accepted : ndarray of bool, of shape (n_rows,)
        Rows whose answers are, as a whole, at least `at_least` right. No labeled row is among them.
    coverage : float
        Their share of the unlabeled rows.
    threshold : float
        The lowest confidence that is accepted on a row that was not audited; infinity if none is.
    shares : structured ndarray of shape (n_classes,)
        Fields `class`, `share`, `low` and `high`: of all fitted rows, corrected by the audit.
    label : ndarray of shape (n_rows,)
        The model's `transduction_` when the audit was drawn.
    n_needed : int or None
        If nothing is accepted, about how many rows a fresh audit needs. None if something is, or
        if even the surest answers look too often wrong.
    n_audited, n_unknown : int
        How many rows were drawn, and how many of them you could not label.
    new_classes : list
        The answers that name no class of the model.
    at_least, level : float
    """

    accuracy: float
    low: float
    high: float
    accepted: Any
    coverage: float
    threshold: float
    shares: NDArray[np.void]
    label: Any
    n_needed: int | None
    n_audited: int
    n_unknown: int
    new_classes: list[Any]
    at_least: float
    level: float

    def __repr__(self) -> str:
        target, level = f"{100 * self.at_least:g}% right", f"{100 * self.level:g}%"
        lines = [
            f"Audit of {self.n_audited:,} rows, at a confidence level of {level}.",
            f"Accuracy: {self.accuracy:.1%}, from {self.low:.1%} to {self.high:.1%}.",
        ]
        if self.coverage:
            lines.append(f"Accepted: {self.coverage:.1%} of the unlabeled rows, at least {target}.")
        elif self.n_needed:
            lines.append(f"No rows are certified {target}: this audit is too small.")
            lines.append(f"Draw a fresh audit of about {self.n_needed:,} rows.")
        else:
            lines.append(
                f"No rows are certified {target}, and even the surest look worse than that. "
                "Label more rows and draw a fresh audit, or lower the target."
            )
        if self.n_unknown:
            lines.append(f"Counted as wrong: {self.n_unknown:,} that you did not label.")
        if self.new_classes:
            lines.append(f"Not classes of the model: {', '.join(map(repr, self.new_classes))}.")
        return "\n".join(lines)


class FrozenAnswers(NamedTuple):
    """Each row's `label` and `confidence`, and whether it is `open` to being accepted.

    They are arrays, or lazy Dask collections. `labeled` holds the units of each class's labels.
    """

    classes: Classes
    label: Any
    confidence: Any
    open: Any
    labeled: Floats


@dataclass(frozen=True, eq=False)
class Audit:
    """Rows drawn at random, with the answers that the model gave at that time. See `model.audit`.

    Attributes
    ----------
    rows : ndarray of shape (n,)
        The positions of the rows to label, in random order.
    fingerprint : str
        Stands for the model's labels and answers. With the same `n` and `random_state`, a model
        with the same fingerprint draws the same audit, also in another process.
    """

    rows: NDArray[np.intp] = field(repr=False)
    fingerprint: str
    _answers: FrozenAnswers = field(repr=False)
    _population: Population = field(repr=False)
    _draws: Draws = field(repr=False)

    def score(self, answers: ArrayLike, at_least: float = 0.95, level: float = 0.95) -> AuditReport:
        """Compare the frozen answers with the truth.

        Parameters
        ----------
        answers : array-like of shape (n,)
            The true class of each of `rows`. Where it is missing, the row counts as wrong.
        at_least : float, default=0.95
            The share of the accepted rows that must be right. The guarantee holds for all values
            at once, so you may try several.
        level : float, default=0.95
            The confidence level. Choose it before you see a report.

        Returns
        -------
        AuditReport
        """
        check_number("at_least", at_least, 0, 1, above=True)
        check_number("level", level, 0.5, 0.999999)
        frozen, population, draws, risk = self._answers, self._population, self._draws, 1 - level
        truth, new_classes = _read_answers(answers, self.rows, frozen.classes)
        right = truth == draws.codes
        evidence = population, draws, right, at_least, risk
        threshold, units = certificate.certify(*evidence)
        accepted = frozen.open & (frozen.confidence >= threshold)
        if units and draws.settled.any():
            accepted[self.rows] = right
        totals = certificate.class_totals(population, draws, truth, risk) + frozen.labeled
        share, low, high = totals / (population.size + frozen.labeled.sum())
        return AuditReport(
            *certificate.accuracy(population.size, draws, right, risk),
            accepted=accepted,
            coverage=units / population.size,
            threshold=threshold,
            shares=records(
                {"class": frozen.classes.names, "share": share, "low": low, "high": high}
            ),
            label=frozen.label.copy(),
            n_needed=None if units else certificate.rows_needed(*evidence),
            n_audited=len(self.rows),
            n_unknown=int(np.sum(truth == UNKNOWN)),
            new_classes=new_classes,
            at_least=at_least,
            level=level,
        )


def draw_audit(model: FittedModel, n: int, random_state: int) -> Audit:
    """A simple random sample of the unlabeled rows' units."""
    fingerprint, seed = identify(model, n, random_state)
    labels, codes, n_classes = model.labels, model.row_codes(), len(model.classes.names)
    units = _as_units(model.data.sample.row_weights, len(codes))
    labeled = np.bincount(labels.codes, units[labels.rows], n_classes).astype(np.float64)
    units[labels.rows] = 0
    ends = units.cumsum()
    if not ends[-1]:
        raise ValueError("Every row is labeled, so there is no answer to audit.")
    drawn = np.random.default_rng(seed).choice(ends[-1], min(n, ends[-1]), replace=False)
    rows, first, times = np.unique(
        np.searchsorted(ends, drawn, side="right"), return_index=True, return_counts=True
    )
    rows, times = rows[np.argsort(first)], times[np.argsort(first)]
    confidence = model.explain(None).confidence
    ranks = ranks_of(codes, confidence)
    return Audit(
        rows,
        fingerprint,
        FrozenAnswers(
            model.classes,
            model.classes.decode(codes),
            confidence,
            (codes >= 0) & (units > 0),
            labeled,
        ),
        Population.of(codes, ranks, units, n_classes),
        Draws(codes[rows], ranks[rows], times, units[rows]),
    )


def identify(model: FittedModel, n: int, random_state: int) -> tuple[str, list[int]]:
    """The fingerprint of the model's labels and answers, and the seed of its audit.

    The seed depends on them and on `n`. Otherwise a model that had learnt from one audit would be
    tested on those rows' neighbours in the table, and a larger audit would top up a smaller one.
    """
    check_number("n", n, 1, whole=True)
    check_number("random_state", random_state, 0, whole=True)
    if not len(model.classes.names):
        raise ValueError("There are no answers to audit yet. Give labels to relabel.")
    digest = hashlib.sha256(ascii(model.classes.names.tolist()).encode())
    for part in (model.labels.rows, model.row_codes()):
        digest.update(part.astype("<i4").tobytes())
    fingerprint = digest.hexdigest()[:16]
    return fingerprint, [int(fingerprint, 16), n, random_state]


def _as_units(weights: Floats | None, n_rows: int) -> Counts:
    """Whole weights are counts of rows. Others are cut into units too small to matter."""
    if weights is None:
        return np.ones(n_rows, dtype=np.int64)
    if (weights % 1).any() or weights.sum() > _MAX_UNITS:
        weights = np.ceil(weights / weights.sum() * _MAX_UNITS)
    return weights.astype(np.int64)


def _is_reordered(index: Any, rows: NDArray[np.intp]) -> bool:
    """The rows are in random order, so sorted keys are not theirs, unless they just count lines."""
    if index.dtype.kind == "i" and set(index) == set(rows):
        return bool((index != rows).any())
    counts_lines = index.dtype.kind == "i" and (np.diff(index) == 1).all()
    is_sorted = index.is_monotonic_increasing or index.is_monotonic_decreasing
    return len(rows) > 10 and is_sorted and index.is_unique and not counts_lines


def _read_answers(answers: Any, rows: NDArray[np.intp], classes: Classes) -> tuple[Ids, list[Any]]:
    """The code of each answer, and the names that are no class."""
    if np.shape(answers) != rows.shape:
        raise ValueError(
            f"answers has shape {np.shape(answers)}, but the audit has {len(rows)} rows. Give the "
            "class of each of audit.rows, in that order, and None where you cannot tell."
        )
    if hasattr(answers, "iloc") and _is_reordered(answers.index, rows):
        raise ValueError(
            "The index of answers shows that they are sorted, or in another order than audit.rows. "
            "Put them in that order, and pass answers.to_numpy()."
        )
    values, unknown = find_unlabeled(answers, len(rows), classes.marker, None)
    codes = {"": UNKNOWN} | {name: code for code, name in enumerate(classes.names.tolist())}
    given = values[~unknown].tolist()
    new_classes = [name for name in dict.fromkeys(given) if name not in codes]
    text = isinstance(classes.names[0], str)
    if unlike := [name for name in new_classes if isinstance(name, str) != text]:
        raise ValueError(
            f"answers holds {unlike[0]!r}, but the classes are {'text' if text else 'numbers'}, "
            f"such as {classes.names.tolist()[0]!r}. Convert the answers."
        )
    truth = np.full(len(rows), UNKNOWN, dtype=np.int32)
    truth[~unknown] = [codes.get(name, OTHER) for name in given]
    return truth, new_classes
