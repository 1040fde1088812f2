"""Words whose latest labels contradict the model. For such a word, the older labels are let go.

A half-life alone would need about as many new labels as there are old ones.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from monitor.compiled import Flags, Floats, Ints, kernel
from monitor.learning.matrix import LessonMatrix
from monitor.model.calibration import log_softmax
from monitor.model.weights import rows_at
from monitor.text.emit import Keys, Values

_MOST_WORDS = 12
_LEAST_SIGHTINGS = 8
_LEAST_EVIDENCE = 20.0  # chi-squared
_LEAST_GAP = 0.3  # between a label's share of the sightings and its mean probability
_SPREAD = 3.0


class Change(NamedTuple):
    column: int
    shift: Floats  # what to add to its weights
    outdated: Ints  # the rows that have the word in its old meaning


def changed_meanings(matrix: LessonMatrix, logits: Floats, used: Flags) -> Iterator[Change]:
    """Each row's logits must come from a model that had not learnt it."""
    label, p = matrix.labels, np.exp(log_softmax(logits))
    for selected in (False, True):
        among = used & (matrix.selected == selected)
        candidates = _candidates(matrix, p, among) if among.sum() >= _LEAST_SIGHTINGS else []
        holders = [matrix.having(column) for column, _ in candidates]
        for (column, since), having in zip(candidates, holders, strict=True):
            rows = since + np.flatnonzero((having & among)[since:])
            gaps = (matrix.truth[rows] - p[rows]).mean(0)
            if selected:
                stands_out = _runs_through(label, rows, among)
            else:
                others = np.flatnonzero(among & ~np.any(holders, axis=0))
                others = others[(rows[len(rows) // 3] < others) & (others < rows[-1])]
                stands_out = len(others) < len(rows) / 8 or _are_usual(
                    matrix.truth[others], p[others], int(gaps.argmin())
                )
            # A likelier word may have explained the same rows by now.
            if stands_out and gaps.max() > _LEAST_GAP:
                shift = _shift(matrix.truth[rows], logits[rows], matrix.scale[rows, None])
                logits = logits + np.outer(having * matrix.scale, shift)
                p = np.exp(log_softmax(logits))
                yield Change(column, shift, np.flatnonzero(having[:since]))


def _candidates(matrix: LessonMatrix, p: Floats, among: Flags) -> list[tuple[int, int]]:
    """Words with the row at which each seems to change, likeliest first."""
    words = np.flatnonzero(matrix.topical)
    place = np.where(matrix.topical, np.cumsum(matrix.topical) - 1, -1)
    sums, evidence = np.zeros((len(words), 7)), np.zeros(len(words))
    since = np.zeros(len(words), np.int64)
    newest_first = np.flatnonzero(among)[::-1].copy()
    errors = matrix.truth - p, p * (1 - p)
    _scan(*matrix.parts, place, newest_first, *errors, sums, evidence, since)
    found = np.flatnonzero(evidence > _LEAST_EVIDENCE)
    # Of words that come together, blame one that is unknown or had a sentiment.
    base, keys = matrix.base.weights, matrix.keys[words[found]]
    pushes = np.ptp(rows_at(base.keys, base.values, keys), axis=1)
    blame = np.where(pushes, pushes, 1)
    best = found[np.argsort(-evidence[found] * (1 + 0.05 * blame), kind="stable")[:_MOST_WORDS]]
    return list(zip(words[best].tolist(), since[best].tolist(), strict=True))


def _are_usual(truth: Floats, p: Floats, old: int) -> bool:
    """Of the rows between a word's sightings, which must still get the word's old label.

    Else every word would seem to change in a sorted file, or under labels that are all wrong.
    """
    predictable = abs((truth - p).mean(0)).max() < _LEAST_GAP / 2
    return bool(predictable and truth[:, old].sum() > 0.4 * p[:, old].sum() - 0.3)


def _runs_through(label: Ints, rows: Ints, corrections: Flags) -> bool:
    """Any common word is in many mistakes. This one must be in most, and with one label."""
    new = np.bincount(label[rows]).argmax()
    alike = (corrections & (label == new))[rows[0] : rows[-1] + 1].sum()
    return bool((label[rows] == new).mean() >= 0.9 and len(rows) >= 0.7 * alike)


def _shift(truth: Floats, logits: Floats, scale: Floats) -> Floats:
    shift = np.zeros(3)
    for _ in range(20):
        p = np.exp(log_softmax(logits + scale * shift))
        slope = (scale * (truth - p)).sum(0) - shift / _SPREAD**2
        shift += slope / ((scale**2).sum() / 2 + 1 / _SPREAD**2)
    return shift


@kernel
def _scan(
    first: Ints, columns: Keys, values: Values, place: Ints, newest_first: Ints, errors: Floats,
    variances: Floats, sums: Floats, evidence: Floats, since: Ints,
) -> None:  # fmt: skip
    """For each word, the run of its latest sightings whose errors add up most surprisingly."""
    for row in newest_first:
        for i in range(first[row], first[row + 1]):
            word = place[columns[i]]
            if word >= 0 and values[i] > 0:
                sums[word, 6] += 1
                surprise = gap = 0.0
                for label in range(3):
                    sums[word, label] += errors[row, label]
                    sums[word, 3 + label] += variances[row, label]
                    surprise += sums[word, label] ** 2 / (sums[word, 3 + label] + 1)
                    gap = max(gap, sums[word, label] / sums[word, 6])
                enough = sums[word, 6] >= _LEAST_SIGHTINGS and gap > _LEAST_GAP
                if enough and surprise > evidence[word]:
                    evidence[word], since[word] = surprise, row
