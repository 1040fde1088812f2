"""What to label next."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from monitor.brands import Matcher
from monitor.compiled import Flags, Floats
from monitor.learning.fitting import variance_after
from monitor.model import Model
from monitor.model.matrix import scale_of
from monitor.model.rows import subjects_of
from monitor.model.verdicts import OTHER_LANGUAGE, UNFAMILIAR
from monitor.model.weights import distinct
from monitor.posts.post import Row
from monitor.store import Store
from monitor.store.brands import StoredBrand
from monitor.store.labels import Labels
from monitor.store.texts import KeptPost
from monitor.text.emit import WORD
from monitor.text.features import Features

AUDIT_SHARE = 0.2
POOL = 2000  # mentions to choose from

_MOST_BRANDS = 12
_RECENT = 20_000  # of each brand
_NEAR_COPY = 0.7  # the cosine between two texts' words
_EAGERNESS = 2
_SHORTLIST = 10  # for each one asked for


class Offer(NamedTuple):
    post: KeptPost
    brand: StoredBrand
    origin: Literal["queue", "audit"]


def offers(
    store: Store,
    model: Model,
    count: int,
    *,
    brand: str | None = None,
    audit: float = AUDIT_SHARE,
) -> list[Offer]:
    """Unlabelled mentions, of which about the share `audit` are drawn at random. Order is mixed."""
    brands = store.brands.active()
    pool, labelled, sizes = _pool(store, [b for b in brands if brand in (None, b.name)])
    if not pool:
        return []
    draws = np.random.default_rng()
    how_many = min(len(pool), draws.binomial(count, audit))
    drawn = draws.choice(len(pool), how_many, replace=False, p=sizes / sizes.sum()).tolist()
    rows = [Row(post.text, lang=post.lang, brand=about.name) for post, about in pool + labelled]
    present = {cell // 4 for post, _ in pool + labelled for cell in post.cells}
    queries = {each.name: each.query for each in brands if each.id in present}
    names, matcher = list(queries), Matcher(list(queries.values()), list(queries))
    taken = [*drawn, *range(len(pool), len(rows))]
    chosen = most_telling(model, rows, count - how_many, taken=taken, matcher=matcher, names=names)
    found = [
        Offer(pool[row][0], pool[row][1], "audit" if row in drawn else "queue")
        for row in drawn + chosen
    ]
    random.shuffle(found)
    return found


def most_telling(
    model: Model,
    rows: Sequence[Row],
    count: int,
    *,
    taken: Sequence[int] = (),
    matcher: Matcher | None = None,
    names: Sequence[str] = (),
) -> list[int]:
    """The rows whose labels would teach most, none nearly a copy of another or of one `taken`.

    >>> from monitor.model import load_model
    >>> rows = [Row("I love it"), Row("well it landed late"), Row("Well, it landed late!")]
    >>> len(most_telling(load_model(), rows, 3))
    2
    """
    subjects = subjects_of(rows, matcher, names)
    features = subjects.features(model.settings.features)
    verdicts = model.decide(model.score(features), subjects.posts.lang)
    readable = ~np.isin(verdicts.reason, (OTHER_LANGUAGE, UNFAMILIAR))
    scale = scale_of(features, model.settings.damping)
    prospects = _Prospects(features, verdicts.probabilities, readable, scale)
    words, closed, chosen = _Words(features), np.zeros(len(rows), np.bool_), list[int]()
    closed[list(taken)] = True
    is_taken = closed.copy()
    prospects.label(is_taken)
    for _ in range(count * _SHORTLIST):
        if len(chosen) == count or closed.all():
            break
        row = int(np.where(closed, -1, prospects.worth).argmax())
        copies = words.cosines(row) > _NEAR_COPY
        copies[row] = True
        closed |= copies
        if not is_taken[copies].any():
            chosen.append(row)
            prospects.label(np.arange(len(rows)) == row)
    return chosen


class _Prospects:
    """How much a label for each row would settle the doubtful rows, by the features they share."""

    def __init__(self, features: Features, p: Floats, readable: Flags, scale: Floats) -> None:
        self._rows, self._owners = features.rows, features.owners()
        self._columns = distinct(features.keys)[1]
        self._squares = (features.values * scale[self._owners]) ** 2
        ranked = np.sort(p)
        self._doubt = (p * (1 - p)).sum(1) * np.where(readable, 1, 0.1)
        close = self._squares * ((1 - ranked[:, 2] + ranked[:, 1]) ** 2 * readable)[self._owners]
        self._reach = self._squares * (np.bincount(self._columns, close)[self._columns] - close)
        self._uses = np.zeros(self._columns.max(initial=0) + 1)
        self.worth = np.zeros(self._rows)

    def label(self, rows: Flags) -> None:
        """Suppose that these have labels, which makes rows like them worth less."""
        self._uses += np.bincount(self._columns, rows[self._owners], len(self._uses))
        variance = variance_after(self._uses * _EAGERNESS)[self._columns]
        settled = np.bincount(self._owners, self._reach * variance**2, self._rows)
        own = np.bincount(self._owners, self._squares * variance, self._rows)
        self.worth = self._doubt * settled.clip(1e-9) / (1 + self._doubt * own)


class _Words:
    """Each row's words, weighted by their rarity."""

    def __init__(self, features: Features) -> None:
        is_word = (features.keys & 3 == WORD) & (features.values > 0)
        self._rows, self._owners = features.rows, features.owners()[is_word]
        self._columns = distinct(features.keys[is_word])[1]
        self._uses = np.bincount(self._columns)
        rarity = np.log(2 + self._rows / self._uses)[self._columns]
        self._values = rarity / np.sqrt(self._sums(rarity**2))[self._owners]

    def cosines(self, row: int) -> Floats:
        own = slice(*np.searchsorted(self._owners, [row, row + 1]))
        vector = np.zeros(len(self._uses))
        vector[self._columns[own]] = self._values[own]
        return self._sums(vector[self._columns] * self._values)

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self._owners, values, self._rows).astype(np.float64)


_Mention = tuple[KeptPost, StoredBrand]


def _pool(store: Store, brands: list[StoredBrand]) -> tuple[list[_Mention], list[_Mention], Floats]:
    """Recent mentions without and with a label, and how many each of the former stands for."""
    pool, labelled, sizes = [], [], []
    shares = _shares(store, brands)
    for brand, share in shares:
        page = store.texts.between(brand.id, 0, np.inf, limit=1, skip=_RECENT, newest_first=True)
        since = page.posts[0].time if page.posts else 0
        page = store.texts.sample(brand.id, since, np.inf, limit=POOL // len(shares))
        entries = Labels(store.redis).get([post.key for post in page.posts])
        for post in page.posts:
            labels = entries[post.key].labels if post.key in entries else ()
            if any(label.about in ("", brand.name.casefold()) for label in labels):
                labelled.append((post, brand))
            elif post.sentiment(brand.id) is not None:
                pool.append((post, brand))
                sizes.append(share / len(page.posts))
    return pool, labelled, np.array(sizes)


def _shares(store: Store, brands: list[StoredBrand]) -> list[tuple[StoredBrand, int]]:
    """Brands with their shares of all mentions. Of many, a few are drawn to stand for the rest."""
    totals = store.counters.totals([brand.id for brand in brands]).sum(1)
    if np.count_nonzero(totals) > _MOST_BRANDS:
        totals = np.random.default_rng().multinomial(_MOST_BRANDS, totals / totals.sum())
    return [(brands[row], int(totals[row])) for row in np.flatnonzero(totals)]
