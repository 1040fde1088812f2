"""Posts kept for reading, within a memory budget."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from monitor.compiled import Hashes
from monitor.counting.entries import Entries
from monitor.counting.sampling import equal_share
from monitor.store.connection import Connection, key
from monitor.store.transaction import Transaction, key_bytes

ALL_POSTS = 0  # in place of a brand's id: a small sample of recent posts, matched or not
ALL_POSTS_KEPT = 5000

_POSTS = key("texts")
_INDEX_BYTES = 130  # for a post's place in one brand's index


class KeptPost(msgspec.Struct, array_like=True, gc=False):
    key: int
    version: int
    time: int  # event time, in seconds
    cells: list[int]  # its mentions: brand id * 4 + sentiment
    text: str
    id: str  # a post that came without one is named after its position
    source: str  # these four are empty where the post gives none
    author: str
    lang: str
    url: str

    def sentiment(self, brand_id: int) -> int | None:
        return next((cell % 4 for cell in self.cells if cell // 4 == brand_id), None)


class Page(NamedTuple):
    posts: list[KeptPost]
    total: int  # kept in the whole range


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(KeptPost).decode


def _index(brand_id: int) -> str:
    return key("texts", brand_id)


class Texts:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis

    def get(self, keys: Sequence[int]) -> list[KeptPost]:
        """Those of the posts that are still kept, in the same order."""
        return self._load([key_bytes(each) for each in keys])

    def between(
        self,
        brand_id: int,
        since: float,
        until: float,
        *,
        limit: int,
        skip: int = 0,
        newest_first: bool = False,
    ) -> Page:
        """A brand's posts with event times in [since, until)."""
        index, low, high = _index(brand_id), since, f"({until}"
        bounds = (high, low, "BYSCORE", "REV") if newest_first else (low, high, "BYSCORE")
        keys, total = self._redis.pipeline(
            [("ZRANGE", index, *bounds, "LIMIT", skip, limit), ("ZCOUNT", index, low, high)]
        )
        return Page(self._load(keys), total)

    def sample(self, brand_id: int, since: float, until: float, *, limit: int) -> Page:
        """Like `between`, but spread evenly through the range."""
        index = _index(brand_id)
        first, end = self._redis.pipeline(
            ("ZCOUNT", index, "-inf", f"({t}") for t in (since, until)
        )
        if end - first <= limit:
            return self.between(brand_id, since, until, limit=limit)
        run = max(1, limit // 200)
        starts = np.linspace(first, end - run, limit // run).astype(int).tolist()
        runs = self._redis.pipeline(("ZRANGE", index, at, at + run - 1) for at in starts)
        return Page(self._load([each for keys in runs for each in keys]), end - first)

    def keep(self, transaction: Transaction, posts: Sequence[KeptPost]) -> None:
        values: list[bytes] = []
        indexes: dict[int, list[bytes]] = {}
        for post in posts:
            name = key_bytes(post.key)
            values += name, _encode(post)
            for cell in post.cells:
                indexes.setdefault(cell // 4, []).extend((b"%d" % post.time, name))
        transaction.add_many(("HSET", _POSTS), values)
        transaction.add_each([(("ZADD", _index(id)), members) for id, members in indexes.items()])

    def list_among_all(self, transaction: Transaction, posts: Sequence[KeptPost]) -> None:
        """Put posts that the transaction keeps in the sample of all posts too."""
        members = [part for post in posts for part in (b"%d" % post.time, key_bytes(post.key))]
        transaction.add_many(("ZADD", _index(ALL_POSTS)), members)

    def forget(self, transaction: Transaction, keys: Hashes, counted: Entries) -> None:
        """`counted` says under which brands the posts stood."""
        transaction.add_keys(("HDEL", _POSTS), keys)
        transaction.add_keys(("ZREM", _index(ALL_POSTS)), keys)
        post, brand = np.repeat(counted.key, counted.mentions), counted.cell // 4
        for brand_id in np.unique(brand).tolist():
            transaction.add_keys(("ZREM", _index(brand_id)), post[brand == brand_id])

    def trim(self, megabytes: float, brand_ids: Sequence[int]) -> None:
        """Over budget, the brands with most posts lose some at random; quiet ones lose none."""
        oldest = self._redis.call("ZRANGE", _index(ALL_POSTS), 0, -ALL_POSTS_KEPT - 1)
        unmatched = [key_bytes(post.key) for post in self._load(oldest) if not post.cells]
        transaction = Transaction(self._redis, even_if_full=True)
        transaction.add_many(("ZREM", _index(ALL_POSTS)), oldest)
        transaction.add_many(("HDEL", _POSTS), unmatched)
        size, count = self._redis.pipeline(
            [("MEMORY USAGE", _POSTS, "SAMPLES", 500), ("HLEN", _POSTS)]
        )
        size = (size or 0) + count * _INDEX_BYTES
        if size > megabytes * 2**20:
            self._evict(transaction, int(count * (1 - megabytes * 2**20 / size)) + 1, brand_ids)
        transaction.commit()

    def _evict(self, transaction: Transaction, excess: int, brand_ids: Sequence[int]) -> None:
        sizes = np.array(self._redis.pipeline(("ZCARD", _index(each)) for each in brand_ids), int)
        cap = equal_share(sizes, max(0, sizes.sum() - min(excess, 50_000))) if sizes.any() else 0
        for brand_id, size in zip(brand_ids, sizes.tolist(), strict=True):
            if size > cap:
                keys = self._redis.call("ZRANDMEMBER", _index(brand_id), size - int(cap))
                indexes = {cell // 4 for post in self._load(keys) for cell in post.cells}
                for each in {ALL_POSTS, brand_id, *indexes}:
                    transaction.add_many(("ZREM", _index(each)), keys)
                transaction.add_many(("HDEL", _POSTS), keys)

    def _load(self, keys: list[bytes]) -> list[KeptPost]:
        values = self._redis.call("HMGET", _POSTS, *keys) if keys else ()
        return [_decode(value) for value in values if value]
