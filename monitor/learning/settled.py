"""The whole fit of a set of labels: what the gate rules, and the model that the rest give."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.compiled import Flags, Floats
from monitor.config.learning import Learning
from monitor.learning import forgetting
from monitor.learning.fitting import Fit, fit
from monitor.learning.gate import Gate, Hold, Ruling
from monitor.learning.layers import About, Layer, stack
from monitor.learning.lessons import Lessons, Reading, ranks
from monitor.learning.matrix import LessonMatrix
from monitor.model import Model
from monitor.model.model import ALL_LABELS
from monitor.model.verdicts import is_language
from monitor.model.weights import rows_at
from monitor.text.emit import Keys

_LEAST_FOR_LANGUAGE = 100


@dataclass(frozen=True)
class Outcome:
    model: Model
    layers: list[Layer]  # which make the model from the base model
    labels: int  # that it rests on
    holds: list[Hold]


class Settled:
    def __init__(
        self, lessons: Lessons, accepted: Flags, reading: Reading, options: Learning
    ) -> None:
        self.count, self._accepted = lessons.count, accepted
        self._lessons, self._base, self._options = lessons, reading.base, options

    @cached_property
    def ruling(self) -> Ruling:
        if not self._options.gate:
            none = np.zeros(self.count, np.bool_)
            return Ruling(none, none, [])
        weights = forgetting.weights(self._lessons, self._accepted, self._options.half_life)
        return Gate(self._matrix, self._accepted, weights, self._learn).ruling()

    @cached_property
    def outcome(self) -> Outcome:
        lessons, used = self._lessons, ~self.ruling.held
        if not used.any():
            return Outcome(self._base, [], 0, self.ruling.holds)
        done = self._learn(used)
        usual = (c for c, n in Counter(lessons.lang[used]).items() if n >= _LEAST_FOR_LANGUAGE)
        about = About(
            done.mix.tolist(),
            tuple(ALL_LABELS[label] for label in np.unique(lessons.label[used])),
            tuple(sorted(filter(is_language, usual))),
        )
        layers = [Layer.of(about, self._matrix.keys, done.values, self._uses)]
        labels = int((ranks(lessons.mention[used]) == 0).sum())
        return Outcome(stack(self._base, layers), layers, labels, self.ruling.holds)

    def uses(self, keys: Keys) -> Floats:
        return rows_at(*self._uses_by_key, keys)

    @cached_property
    def _uses_by_key(self) -> tuple[Keys, Floats]:
        order = self._matrix.keys.argsort()
        return self._matrix.keys[order], self._uses[order]

    @cached_property
    def _uses(self) -> Floats:
        return self._matrix.uses(np.isfinite(forgetting.ages(self._lessons, ~self.ruling.held)))

    @cached_property
    def _matrix(self) -> LessonMatrix:
        return LessonMatrix(self._lessons, self._base)

    def _learn(self, used: Flags) -> Fit:
        half_life = self._options.half_life
        weights = forgetting.weights(self._lessons, used, half_life)
        return fit(self._matrix, weights, forgets=half_life > 0)
