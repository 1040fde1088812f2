import numpy as np
import pytest

from monitor.counting.entries import ROW, Entries
from monitor.counting.index import PAGE_ROWS, Index


class Book:
    def __init__(self, pages):
        self.rows, self.pages_read = np.zeros(pages * PAGE_ROWS, ROW), 0
        self.index = Index(self.read)

    def read(self, pages):
        self.pages_read += len(pages)
        return self.rows.reshape(-1, PAGE_ROWS)[pages]

    def write(self, keys, version, mentions):
        cells = np.arange(mentions.sum())
        same = np.full(len(keys), version)
        rows = Entries(keys, same, same, mentions, cells).rows()
        self.rows[self.index.length :][: len(rows)] = rows
        self.index.add(rows["key"])
        return dict(zip(keys.tolist(), np.split(cells, np.cumsum(mentions)), strict=False))

    def find(self, keys):
        place, rows = self.index.find(keys, np.arange(len(keys)))
        entries = Entries.of_rows(rows)
        assert (keys[place] == entries.key).all()
        cells = np.split(entries.cell, np.cumsum(entries.mentions))
        found = zip(entries.key.tolist(), entries.version.tolist(), cells, strict=False)
        return {key: (version, cells.tolist()) for key, version, cells in found}


def random_keys(rng, count):
    return rng.integers(1, 2**64, count, np.uint64)


@pytest.mark.fuzz
@pytest.mark.parametrize("seed", range(4))
def test_the_latest_whole_entry_is_found_even_among_keys_that_look_alike(seed):
    rng, book, expected = np.random.default_rng(seed), Book(3000), {}
    # These differ only in bits that the index ignores. Their bucket is the last, and spills.
    alike = np.arange(1, 101, dtype=np.uint64) << np.uint64(17) | np.uint64(2**17 - 1)
    keys = np.concatenate([alike, random_keys(rng, 300)])
    for version in range(60):
        some = rng.choice(keys, rng.integers(1, 20), replace=False)
        mentions, start = rng.choice([0, 1, 1, 2, 200], len(some)), book.index.length
        for key, cells in book.write(some, version, mentions).items():
            expected[key] = start, (version, cells.tolist())
            start += max(1, len(cells))
        if version % 20 == 19:
            book.index.start_at(book.index.length // PAGE_ROWS // 2)
        first = book.index.first_page * PAGE_ROWS
        assert book.find(keys) == {key: e for key, (at, e) in expected.items() if at >= first}


def test_millions_of_posts_are_found_and_new_ones_read_hardly_a_page():
    rng, book = np.random.default_rng(0), Book(40_000)
    keys = random_keys(rng, 3_200_000)
    rows = Entries(keys, *np.ones((4, len(keys)), np.int64)).rows()
    book.rows[: len(rows)] = rows
    book.index.add(keys)
    assert book.find(random_keys(rng, 20_000)) == {}
    assert book.pages_read < 20
    assert book.find(keys[::500]).keys() == set(keys[::500].tolist())
    book.index.start_at(20_000)
    assert book.find(keys[::500]).keys() == set(keys[20_000 * PAGE_ROWS :: 500].tolist())
