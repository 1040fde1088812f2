"""Each word's part in a score. The parts and the bias add up to the logits that were served."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.brands import Matcher
from monitor.compiled import Floats
from monitor.model.evaluation import judge
from monitor.model.model import Model
from monitor.model.rows import Subjects, subjects_of
from monitor.model.verdicts import REASONS
from monitor.model.weights import centred, damped, rows_at
from monitor.posts.post import Row
from monitor.sentiment import NEGATIVE, POSITIVE, SENTIMENTS
from monitor.text.emit import PAIR, WORD
from monitor.text.features import trace
from monitor.text.tokens import original_spans


class Word(NamedTuple):
    start: int  # in characters of the text as it was written
    end: int
    logits: Floats  # what it adds for negative, neutral and positive

    @property
    def push(self) -> float:
        """What it adds to the log odds of positive against negative."""
        return float(self.logits[POSITIVE] - self.logits[NEGATIVE])


class Explanation(NamedTuple):
    sentiment: str
    reason: str | None  # why it is undetermined
    probabilities: Floats
    bias: Floats  # the logits that the text starts from
    words: list[Word]  # every token, in order


def explain(
    model: Model,
    rows: Sequence[Row],
    matcher: Matcher | None = None,
    names: Sequence[str] = (),
    *,
    whole: bool = False,
) -> list[Explanation]:
    """For each row, why it has its sentiment about its `brand`. See `subjects_of`.

    >>> from monitor.model import load_model
    >>> [why] = explain(load_model(), [Row("Acme is awful", brand="Acme")])
    >>> why.sentiment, min(why.words, key=lambda word: word.push)[:2]
    ('negative', (8, 13))
    """
    subjects = subjects_of(rows, matcher, names, whole=whole)
    bias, explanations = centred(model.weights.bias), []
    for i, verdict in enumerate(zip(*judge(model, subjects), strict=True)):
        sentiment, probabilities, reason = verdict
        spans = original_spans(rows[i].text or "")
        *shares, opening = _shares(model, subjects, i, len(spans))
        words = [Word(*span, logits) for span, logits in zip(spans, shares, strict=True)]
        explanations.append(
            Explanation(
                SENTIMENTS[sentiment], REASONS[reason], probabilities, bias + opening, words
            )
        )
    return explanations


def _shares(model: Model, subjects: Subjects, row: int, tokens: int) -> Floats:
    """A row for each token, and a last one for opening with something that is not a word."""
    options, weights = model.settings.features, model.weights
    (_, keys, values), token = trace(
        subjects.tokens, subjects.targets, options, int(subjects.chosen[row])
    )
    scaled = values * damped(values.sum(dtype=np.float64, keepdims=True), model.settings.damping)
    pushes = centred(rows_at(weights.keys, weights.values, keys) * scaled[:, None])

    # A pair's two tokens share its push, unless just one is a word: then that one has it all.
    heard = np.unique(token)
    before = heard[np.maximum(np.searchsorted(heard, token) - 1, 0)]
    is_word = np.zeros(tokens)
    is_word[token[keys & 3 == WORD]] = 1
    back = (keys & 3 == PAIR) * (1 + is_word[before] - is_word[token]) / 2
    opening = (keys & 3 == PAIR) & (before == token) & (is_word[token] == 0)
    token, before = (np.where(opening, tokens, owner) for owner in (token, before))
    shares = np.zeros((tokens + 1, 3))
    np.add.at(shares, token, pushes * (1 - back[:, None]))
    np.add.at(shares, before, pushes * back[:, None])
    return shares
