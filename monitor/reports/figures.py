"""The figures of each brand in a period, whole or interval by interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

from monitor.reports.periods import Period
from monitor.reports.roster import Roster
from monitor.sentiment import net_sentiment
from monitor.store import Store
from monitor.store.brands import StoredBrand

_INTERVALS_AT_ONCE = 50


@dataclass(frozen=True, slots=True)
class Figures:
    negative: int
    neutral: int
    positive: int
    undetermined: int
    mentions: int
    net_sentiment: float | None

    @classmethod
    def of(cls, counts: Sequence[int]) -> Self:
        negative, neutral, positive, undetermined = counts
        net = net_sentiment(negative, neutral, positive)
        return cls(negative, neutral, positive, undetermined, sum(counts), net)


class Line(NamedTuple):
    brand: str
    since: str  # RFC 3339, on the period's clock
    until: str
    figures: Figures
    share_of_voice: float | None


def share_of_voice(mentions: int, everyones: int) -> float | None:
    return mentions / everyones if everyones else None


def report_lines(
    store: Store,
    roster: Roster,
    chosen: Sequence[StoredBrand],
    period: Period,
    edges: Sequence[int],
) -> Iterator[Line]:
    """A line for each interval and chosen brand. Share of voice is among the whole roster."""
    ids = list(roster.by_id)
    row_of = {id: row for row, id in enumerate(ids)}
    rows = [row_of[brand.id] for brand in chosen]
    spans = list(pairwise(edges))
    for start in range(0, len(spans), _INTERVALS_AT_ONCE):
        some = spans[start : start + _INTERVALS_AT_ONCE]
        table = store.counters.between(ids, some, period.now).swapaxes(0, 1)
        for span, counts in zip(some, table, strict=True):
            since, until = (period.local(edge).isoformat() for edge in span)
            everyones = int(counts.sum())
            for brand, own in zip(chosen, counts[rows].tolist(), strict=True):
                share = share_of_voice(sum(own), everyones)
                yield Line(brand.name, since, until, Figures.of(own), share)
