"""The user's own thresholds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from monitor.alerts.spikes import STEP
from monitor.compiled import Ints
from monitor.config.alerts import Rule
from monitor.sentiment import SENTIMENTS


class Breach(NamedTuple):
    """A run of steps at whose start the rule was met, with no break of `hold` steps or more."""

    first: int
    last: int
    observed: int  # at the first


def steps_in(minutes: float) -> int:
    return round(minutes * 60 / STEP)


def is_within_reach(rule: Rule, tally: Ints) -> bool:
    """Whether the whole tally has enough mentions for it. Far quicker than `breaches`."""
    return int(_wanted(rule, tally[:, 1:]).sum()) >= rule.at_least


def breaches(rule: Rule, tally: Ints, since: int, until: int, hold: int) -> Iterator[Breach]:
    """In (since, until]. `tally` has rows of a step and its four sentiments, in order of step."""
    window, steps = steps_in(rule.minutes), tally[:, 0]
    # The outcome can change only as a mention enters the window or leaves it.
    ends = np.unique(np.concatenate([*(steps + at for at in (0, 1, window, window + 1)), [until]]))
    ends = ends[(ends > since) & (ends <= until)]
    totals = np.vstack([np.zeros(4, np.int64), np.cumsum(tally[:, 1:], axis=0)])
    counts = totals[steps.searchsorted(ends)] - totals[steps.searchsorted(ends - window)]
    everything, wanted = counts.sum(axis=1), _wanted(rule, counts)
    met = np.flatnonzero((wanted >= rule.at_least) & (wanted >= rule.share * everything))
    breaks = (np.diff(met) > 1) & (np.diff(ends[met]) > hold)
    for run in np.split(met, np.flatnonzero(breaks) + 1) if len(met) else ():
        yield Breach(int(ends[run[0]]), int(ends[run[-1]]), int(wanted[run[0]]))


def _wanted(rule: Rule, counts: Ints) -> Ints:
    everything = rule.sentiment == "all"
    return counts.sum(axis=1) if everything else counts[:, SENTIMENTS.index(rule.sentiment)]
