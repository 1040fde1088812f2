"""Making things happen to a real Redis at chosen moments."""

import itertools


def before_nth(monkeypatch, store, number, meanwhile):
    """Makes something happen before one of the next round trips. Returns a list that notes it."""
    turns, happened = itertools.count(), []

    def interrupting(method):
        def call(*arguments, **options):
            if next(turns) == number:
                happened.append(meanwhile())
            return method(*arguments, **options)

        return call

    for name in ("call", "pipeline", "script"):
        monkeypatch.setattr(store.redis, name, interrupting(getattr(store.redis, name)))
    return happened


def snapshot(store):
    """Returns a function that puts the store back as it is now."""
    redis = store.redis
    dumps = {key: redis.call("DUMP", key) for key in redis.call("KEYS", "*")}
    restores = [("RESTORE", key, 0, dump) for key, dump in dumps.items()]
    return lambda: redis.pipeline([("FLUSHDB",), *restores])
