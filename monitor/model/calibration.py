"""Calibration: making "80% sure" right 80% of the time."""

from bisect import bisect_left
from itertools import combinations

import numpy as np

from monitor.compiled import Floats, Ints

_BINS = 15
_DIGITS = 10  # later ones depend on the order of the rows
_NEWTON_STEPS = 30
_FACTORS = np.geomspace(0.02, 3, 60).tolist()


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - np.maximum(np.maximum(logits[:, 0], logits[:, 1]), logits[:, 2])[:, None]
    return np.asarray(shifted - np.log(np.exp(shifted) @ np.ones((3, 1))))


def absent(labels: Ints) -> Floats:
    """What to add to logits so that a label that never occurs has no probability."""
    return np.where(np.bincount(labels, minlength=3) > 0, 0, -np.inf)


def fit_mix(
    scores: Floats, labels: Ints, weights: Floats, prior: Floats, strength: Floats | float
) -> Floats:
    """A small multinomial regression: the matrix M for which softmax(scores @ M) fits best.

    The scores must come from models that had not learnt these rows. Give them a column of ones
    for a bias. M is pulled toward `prior`, with one `strength` or one for each of its rows.
    """
    truth, size, barred = np.eye(3)[labels], scores.shape[1], absent(labels)
    pull = np.broadcast_to(np.reshape(strength, (-1, 1)), (size, 3))

    def judged(matrix: Floats) -> tuple[float, Floats]:
        logs = log_softmax(scores @ matrix + barred)
        fit = -logs[np.arange(len(labels)), labels] @ weights
        return float(fit + (pull * (matrix - prior) ** 2).sum() / 2), logs

    matrix = prior.astype(np.float64)
    loss, logs = judged(matrix)
    for _ in range(_NEWTON_STEPS):
        p = np.exp(logs)
        gradient = scores.T @ ((p - truth) * weights[:, None]) + pull * (matrix - prior)
        # The rows of a softmax's curvature sum to 0, so three products give all nine blocks.
        hessian = np.diag(pull.ravel())
        for a, b in combinations(range(3), 2):
            contrast = np.eye(3)[a] - np.eye(3)[b]
            block = scores.T * (weights * p[:, a] * p[:, b]) @ scores
            hessian += np.kron(block, np.outer(contrast, contrast))
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(size, 3)
        while (tried := judged(matrix - step))[0] > loss and np.abs(step).max() > 1e-6:
            step /= 2
        matrix, (loss, logs) = matrix - step, tried
        if np.abs(step).max() < 1e-4:
            break
    return matrix


def fit_temperature(logits: Floats, labels: Ints, weights: Floats) -> tuple[float, float]:
    """The factor for the logits that fits best, and the mean log loss with it."""
    logits, rows = logits + absent(labels), np.arange(len(labels))

    def loss(place: int) -> float:
        return float(-log_softmax(logits * _FACTORS[place])[rows, labels] @ weights)

    # The loss is convex, so the best factor is the first from which it rises.
    best = bisect_left(range(len(_FACTORS) - 1), True, key=lambda at: loss(at + 1) >= loss(at))
    return _FACTORS[best], loss(best) / float(weights.sum())


def calibration_error(probabilities: Floats, labels: Ints) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in 15 bins.

    >>> calibration_error(np.array([[0.75, 0.25, 0]] * 2), np.array([0, 1]))
    0.25
    """
    confidence = probabilities.max(1)
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(np.int64)
    gaps = np.bincount(bins, (probabilities.argmax(1) == labels) - confidence)
    return round(float(np.abs(gaps).sum() / len(labels)), _DIGITS)


def reliability(probabilities: Floats, labels: Ints) -> list[dict[str, float]]:
    """For each tenth of confidence that occurs: its rows, their confidence and their accuracy."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == labels
    tenths = np.minimum(confidence * 10, 9).astype(np.int64)
    return [
        {
            "from": tenth / 10,
            "to": (tenth + 1) / 10,
            "rows": int((tenths == tenth).sum()),
            "confidence": round(float(confidence[tenths == tenth].mean()), _DIGITS),
            "accuracy": float(right[tenths == tenth].mean()),
        }
        for tenth in np.unique(tenths).tolist()
    ]
