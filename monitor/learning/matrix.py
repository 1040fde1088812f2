"""Lessons as a sparse matrix."""

from functools import cache, cached_property

import numpy as np

from monitor.compiled import Flags
from monitor.learning.lessons import Lessons
from monitor.model import FeatureOptions, Model
from monitor.model.matrix import Matrix
from monitor.model.rows import subjects_of
from monitor.posts.post import Row
from monitor.text.emit import WORD, Keys
from monitor.text.roles import STOP_WORDS


class LessonMatrix(Matrix):
    def __init__(self, lessons: Lessons, base: Model) -> None:
        super().__init__(lessons.features, lessons.label, lessons.scale)
        self.lessons, self.base, self.selected = lessons, base, lessons.selected()

    @cached_property
    def topical(self) -> Flags:
        """Which columns are words that could change their meaning: any but the stop words."""
        topical: Flags = self.keys & 3 == WORD
        topical[topical] = ~np.isin(self.keys[topical], _stop_keys())
        return topical

    def having(self, column: int) -> Flags:
        """Which rows hold a feature."""
        at = np.flatnonzero(self.columns == column)
        found = np.zeros(self.lessons.count, np.bool_)
        found[np.searchsorted(self.first, at[self.values[at] > 0], side="right") - 1] = True
        return found


@cache
def _stop_keys() -> Keys:
    rows = [Row(STOP_WORDS), *(Row(f"not {word}") for word in STOP_WORDS.split())]
    return subjects_of(rows).features(FeatureOptions()).keys
