"""The counts: all brands side by side, and a few through time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Response

from monitor.compiled import Floats, Ints
from monitor.reports.comparison import latecomers, with_previous
from monitor.reports.figures import Figures, report_lines, share_of_voice
from monitor.reports.intervals import SECONDS, Interval
from monitor.reports.periods import Period
from monitor.reports.spreadsheet import lines_as_csv
from monitor.sentiment import NEGATIVE, POSITIVE, UNDETERMINED, net_sentiment
from monitor.store.counters import finest_step
from workers.web.api import Bounds, Brands, During, Limit, Offset, Running
from workers.web.api.expected import Expected, expected_counts
from workers.web.downloads import csv_download

router = APIRouter(tags=["counts"])

Order = Literal["mentions", "negative", "positive", "change", "name"]

_VOICES = 6
_MOST_BARS = 2500
_TREND_BARS = 48
_MANY_BRANDS = 250  # from here on, a week of quarter-hours takes too long to read
_DAY = SECONDS["1d"]


@dataclass
class Standing:
    brand: str
    total: Figures
    previous: Figures | None
    share_of_voice: float | None
    trend: list[list[int]]


@dataclass
class Voice:
    brand: str
    share_of_voice: float | None


@dataclass
class Overview:
    period: Bounds
    previous_period: Bounds
    total: Figures
    previous: Figures | None
    loudest: list[Voice]
    count: int
    items: list[Standing]


@dataclass
class BrandSeries:
    brand: str
    total: Figures
    previous: Figures | None
    negative: list[int]
    neutral: list[int]
    positive: list[int]
    undetermined: list[int]
    net_sentiment: list[float | None]


@dataclass
class Series:
    period: Bounds
    previous_period: Bounds
    interval: Interval
    intervals: list[Interval]
    edges: list[datetime]
    items: list[BrandSeries]
    expected: Expected | None


@router.get("/overview")
def overview(
    runtime: Running,
    roster: Brands,
    period: During,
    order: Order = "mentions",
    search: Annotated[str, Query(description="A part of a brand's name.")] = "",
    limit: Limit = 24,
    offset: Offset = 0,
) -> Overview:
    """Each brand's figures beside the previous period's.

    `previous` is null where counting began after that period did. `trend` is for a small chart:
    the four counts in each of up to 50 steps.
    """
    store, brands = runtime.store, roster.alphabetical
    counts, before = with_previous(store, brands, period)
    mentions, everyones = counts.sum(axis=1), int(counts.sum())
    ranked = np.argsort(_sort_key(order, counts, before), kind="stable").tolist()
    found = [row for row in ranked if search.casefold() in brands[row].name.casefold()]
    page = found[offset : offset + limit]
    edges = _trend_edges(period, coarse=len(brands) > _MANY_BRANDS)
    trends = store.counters.series([brands[row].id for row in page], edges, period.now)
    late = latecomers(store, [brands[row] for row in page], period)
    loudest = [row for row in np.argsort(-mentions, kind="stable")[:_VOICES] if mentions[row]]
    return Overview(
        Bounds.of(period),
        Bounds.of(period.previous()),
        _figures(counts),
        None if before is None else _figures(before),
        [Voice(brands[r].name, share_of_voice(int(mentions[r]), everyones)) for r in loudest],
        len(found),
        [
            Standing(
                brands[row].name,
                _figures(counts[row]),
                None if before is None or brands[row].id in late else _figures(before[row]),
                share_of_voice(int(mentions[row]), everyones),
                trend,
            )
            for row, trend in zip(page, trends.tolist(), strict=True)
        ],
    )


@router.get("/series")
def series(
    runtime: Running,
    brands: Brands,
    period: During,
    brand: Annotated[list[str], Query(max_length=8, description="A name; may repeat.")],
    interval: Interval | None = None,
) -> Series:
    """Counts between each two of `edges`. With no interval, one that suits a chart.

    `expected` is about the first brand.
    """
    chosen, interval = brands.pick(brand), interval or period.chart_interval()
    ids, edges = [each.id for each in chosen], period.edges(interval)
    counts = runtime.store.counters.series(ids, edges, period.now)
    _, before = with_previous(runtime.store, chosen, period)
    late = latecomers(runtime.store, chosen, period)
    items = []
    for row, each in enumerate(chosen):
        previous = None if before is None or each.id in late else _figures(before[row])
        negative, neutral, positive, undetermined = counts[row].T.tolist()
        net = list(map(net_sentiment, negative, neutral, positive))
        columns = negative, neutral, positive, undetermined, net
        items.append(BrandSeries(each.name, _figures(counts[row]), previous, *columns))
    return Series(
        Bounds.of(period),
        Bounds.of(period.previous()),
        interval,
        period.intervals(_MOST_BARS),
        [period.local(edge) for edge in edges],
        items,
        expected_counts(runtime.store, ids[0], edges, SECONDS[interval], period.now),
    )


@router.get("/series.csv", response_class=Response)
def series_csv(
    runtime: Running,
    brands: Brands,
    period: During,
    brand: Annotated[list[str] | None, Query(description="May repeat; none means all.")] = None,
    interval: Interval | None = None,
) -> Response:
    """What `monitor report --csv` prints: a row for each interval and brand, or for each brand."""
    edges = period.edges(interval) if interval else period.span
    lines = report_lines(runtime.store, brands, brands.pick(brand), period, edges)
    return csv_download(lines_as_csv(lines), f"{brand[0]} counts" if brand else "counts", period)


def _figures(counts: Ints) -> Figures:
    return Figures.of(counts.reshape(-1, 4).sum(axis=0).tolist())


def _sort_key(order: Order, counts: Ints, before: Ints | None) -> Floats:
    mentions = counts.sum(axis=1)
    with np.errstate(invalid="ignore"):
        net = (counts[:, POSITIVE] - counts[:, NEGATIVE]) / (mentions - counts[:, UNDETERMINED])
    growth = mentions - (0 if before is None else before.sum(axis=1))
    keys = {"mentions": -mentions, "negative": net, "positive": -net, "change": -abs(growth)}
    return np.asarray(keys.get(order, np.zeros(len(counts))), float)


def _trend_edges(period: Period, *, coarse: bool) -> list[int]:
    """Steps of one length in UTC, which take far fewer reads than a zone's own days."""
    length = period.until - period.since
    least = max(finest_step(period.since, period.now), length / _TREND_BARS)
    if coarse and length > 3 * _DAY:
        least = max(least, _DAY)
    steps = (5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 14_400, 21_600)
    step = next((s for s in steps if s >= least), -(-length // (_TREND_BARS * _DAY)) * _DAY)
    # A sliver at the start would look like a dip, so it is left out.
    start = period.since + -period.since % step
    first = [period.since] if 4 * (start - period.since) > step else []
    return [*first, *range(start, period.until, step), period.until]
