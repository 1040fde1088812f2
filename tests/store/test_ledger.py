"""Several writers of one ledger, each with an index of its own."""

import numpy as np
import pytest

from monitor.config.servers import Limits
from monitor.counting.entries import Entries
from monitor.errors import UnavailableError
from monitor.store.ledger import Ledger
from tests.store.races import before_nth, snapshot


def keys(numbers):
    return (np.array(numbers, np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)


class Writer:
    def __init__(self, store):
        self.store, self.ledger = store, Ledger(store.redis)

    def write(self, numbers, *, meanwhile=lambda: None):
        """Writes those that are new, and returns how many were known at each attempt."""
        attempts = []

        def build(known):
            attempts.append(len(known.place))
            if len(attempts) == 1:
                meanwhile()
            new, transaction = np.delete(keys(numbers), known.place), self.store.transaction()
            entries = Entries(new, *np.ones((4, len(new)), np.int64))
            self.ledger.write(transaction, counted=entries, markers=Entries.none())
            return transaction

        self.ledger.settle(keys(numbers), build)
        return attempts

    def knows(self, numbers):
        return len(self.ledger.find(keys(numbers)).place)


@pytest.fixture
def writers(store):
    return Writer(store), Writer(store)


def test_writers_of_different_posts_never_make_each_other_try_again(writers):
    a, b = writers
    assert a.write(range(100), meanwhile=lambda: b.write(range(100, 400))) == [0]
    assert (a.knows(range(500)), b.knows(range(500))) == (400, 400)


@pytest.mark.parametrize("shared", [100, 159, 160, 161, 399])
def test_a_post_written_meanwhile_is_seen_wherever_it_lies(writers, shared):
    a, b = writers
    a.write([1000])
    assert a.write([1, shared], meanwhile=lambda: b.write(range(100, 400))) == [0, 1]


@pytest.mark.parametrize("during", [False, True])
def test_an_index_starts_over_when_redis_lost_writes_and_others_took_their_place(writers, during):
    a, b = writers
    a.write(range(10))
    restore = snapshot(a.store)
    a.write(range(10, 210))
    a.write([500])
    assert a.knows([500]) == 1

    def lose_and_write_in_another_order():
        restore()
        b.write([*range(110, 210), *range(10, 110)])
        b.write([500])

    if during:
        assert a.write([600], meanwhile=lose_and_write_in_another_order) == [0, 0]
    else:
        lose_and_write_in_another_order()
    assert a.knows(range(210)) == 210


def test_an_index_starts_over_when_redis_lost_a_trim(writers):
    a, b = writers
    a.write(range(1000))
    restore = snapshot(a.store)
    a.ledger.trim(Limits(ledger_mb=0.01))
    assert 0 < b.knows(range(1000)) < 400
    restore()
    assert b.knows(range(1000)) == 1000


@pytest.mark.parametrize("step", range(1, 4))
def test_a_trim_that_a_restore_interrupts_leaves_a_ledger_that_works(writers, monkeypatch, step):
    a, b = writers
    a.write(range(10))
    restore = snapshot(a.store)
    a.write(range(10, 1000))
    happened = before_nth(monkeypatch, a.store, step, restore)
    a.ledger.trim(Limits(ledger_mb=0.01))
    assert happened and b.write(range(20)) == [10]


def test_a_trim_while_a_worker_indexes_is_no_outage(writers, monkeypatch):
    a, b = writers
    a.write(range(1000))
    happened = before_nth(monkeypatch, a.store, 1, lambda: a.ledger.trim(Limits(ledger_mb=0.01)))
    assert b.knows([0, 999]) == 1 and happened


def test_a_ledger_with_a_page_missing_says_so(writers):
    a, b = writers
    a.write(range(1000))
    a.store.redis.call("HDEL", "monitor:ledger", 3)
    with pytest.raises(UnavailableError, match="lost pages"):
        b.write([2000])
