import time

import numpy as np
import pytest

from monitor.store.counters import ALL_BRANDS, Counters, snap

DAY = 86_400


def add(store, times, cells, amount=1):
    transaction, times = store.transaction(), np.array(times, np.int64)
    amounts = np.full_like(times, amount)
    store.counters.add(transaction, times, np.array(cells), amounts, time.time())
    transaction.commit()


@pytest.mark.parametrize("batches", [1, 60, 75], ids=["pending", "partly folded", "folded"])
def test_any_span_equals_a_recount_of_its_mentions(store, batches):
    rng, now = np.random.default_rng(0), time.time()
    ages = np.concatenate([rng.uniform(0, most, 3000) for most in (7000, 2 * DAY, 9 * DAY)])
    times, brands = (now - ages).astype(np.int64), rng.choice([1, 31, 32, 70], len(ages))
    cells = brands * 4 + rng.integers(0, 4, len(ages))
    for batch in np.array_split(rng.permutation(len(times)), batches):
        add(store, times[batch], cells[batch], 2)
        add(store, times[batch], cells[batch], -1)
        store.counters.fold(now)
    assert store.redis.call("HLEN", "monitor:counts:pending") == 2 * batches % 50

    bounds = now - rng.uniform(-0.1, 1.1, (600, 2)) * rng.choice(
        [7200, 2 * DAY, 10 * DAY], (600, 2)
    )
    spans = [(0, now + 2 * DAY), (times.min(), times.max()), (times.min(), now + 5)]
    spans += bounds.tolist()
    asked = [70, 1, 32, 5, 1, ALL_BRANDS]
    counts = store.counters.between(asked, spans, now)
    for column, (since, until) in enumerate(spans):
        inside = (snap(since, now) <= times) & (times < snap(until, now))
        recount = np.bincount(cells[inside], minlength=71 * 4).reshape(-1, 4)
        recount[ALL_BRANDS] = recount.sum(axis=0)
        assert counts[:, column].tolist() == recount[asked].tolist()


def test_an_empty_store_and_no_brands_read_as_nothing(store):
    assert store.counters.between([1], [(0, 2e9)], time.time()).tolist() == [[[0, 0, 0, 0]]]
    assert store.counters.between([], [(0, 2e9)], time.time()).shape == (0, 1, 4)


def fold_with(store, monkeypatch, meanwhile):
    """Something happens after a fold has read all that it needs, and before it writes."""
    script = store.redis.script

    def interrupted(*arguments):
        monkeypatch.undo()
        meanwhile()
        return script(*arguments)

    monkeypatch.setattr(store.redis, "script", interrupted)
    store.counters.fold(time.time())


def test_two_workers_that_fold_at_once_count_nothing_twice(store, monkeypatch):
    def add_batches():
        for _ in range(50):
            add(store, [time.time()], [4])

    add_batches()
    fold_with(store, monkeypatch, lambda: (add_batches(), Counters(store.redis).fold(time.time())))
    assert store.counters.totals([1]).tolist() == [[100, 0, 0, 0]]


def test_a_fold_does_not_bring_back_a_batch_that_redis_lost(store, monkeypatch):
    for _ in range(50):
        add(store, [time.time()], [4])
    lose = "DEL", "monitor:counts:pending", "monitor:counts:pending:sizes"
    fold_with(store, monkeypatch, lambda: store.redis.call(*lose))
    assert store.counters.totals([1]).tolist() == [[0, 0, 0, 0]]


def test_short_buckets_expire_and_long_ones_never_do(store):
    for _ in range(50):
        add(store, [time.time()], [4])
    store.counters.fold(time.time())
    keys = store.redis.call("KEYS", "monitor:counts:[0-9]*")
    life = {int(key.split(b":")[2]): store.redis.call("TTL", key) for key in keys}
    assert 2 * 3600 < life.pop(5) < 2.5 * 3600 and 2 * DAY < life.pop(60) < 2.2 * DAY
    assert life == {900: -1, DAY: -1, 2**32: -1}
