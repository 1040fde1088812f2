"""How each command that reads a file grows with its input: python -m benchmarks.growth DATA

Each runs on a usual input, and with one side of it ten times as large, in every format. A run is a
fork of a process that has already run the command, so start-up hides nothing.
"""

import argparse
import csv
import gzip
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import openpyxl

from benchmarks.rig import print_row
from monitor.store import Store
from tests.servers.deployment import toml
from tests.servers.redis_server import RedisServer
from workers.cli import app

POSTS = ("score --json --file FILE", "replay FILE", "arc FILE", "send FILE")
LABELLED = (
    *("train FILE -o OUT", "train --adapt FILE -o OUT", "evaluate FILE"),
    *("compare FILE --max-rows 200", "labels send FILE"),
)
FORMATS = ("jsonl", "json", "csv", "tsv.gz", "xlsx", "txt")


class Size(NamedTuple):
    rows: int
    length: int = 1  # tweets in a row's text
    columns: int = 5
    brands: int = 20
    terms: int = 10  # in a query


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write_inputs(data: Path, size: Size, folder: Path, redis_url: str) -> None:
    lines = (data / "tweeteval/train.jsonl").read_bytes().splitlines()
    tweets = [json.loads(line) for line in lines]
    counts = Counter(word for each in tweets for word in re.findall("[a-z]{4,}", each["text"]))
    words = iter([word for word, _ in counts.most_common()[300:]])
    queries = (" OR ".join(islice(words, size.terms)) for _ in range(size.brands))
    brands = [{"name": f"brand {n}", "query": query} for n, query in enumerate(queries)]
    folder.mkdir()
    (folder / "monitor.toml").write_text(f"brands = {toml(brands)}\nredis.url = {toml(redis_url)}")

    names = ["id", "text", "created_at", "author", "label"]
    names += [f"extra {n}" for n in range(len(names), size.columns)]
    table, stream = [names], cycle(tweets)
    for n in range(size.rows):
        some = list(islice(stream, size.length))
        text = " ".join(" ".join(each["text"] for each in some).split()).lstrip("=")  # no formula
        cells = [str(n), text, 1_700_000_000 + 10 * n, f"user{n % 997}", some[0]["label"]]
        table.append(cells + ["filler"] * (size.columns - len(cells)))
    objects = [dict(zip(names, row, strict=True)) for row in table[1:]]
    (folder / "posts.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in objects))
    (folder / "posts.json").write_text(json.dumps(objects, indent=1))
    (folder / "posts.txt").write_text("".join(f"{each['text']}\n" for each in objects))
    with (folder / "posts.csv").open("w") as file:
        csv.writer(file).writerows(table)
    with gzip.open(folder / "posts.tsv.gz", "wt", compresslevel=1) as file:
        csv.writer(file, delimiter="\t").writerows(table)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in table:
        sheet.append(row)
    book.save(folder / "posts.xlsx")


def run(command: str, folder: Path, format: str) -> None:
    paths = {"FILE": folder / f"posts.{format}", "OUT": folder / "out.model"}
    words = [str(paths.get(word, word)) for word in command.split()]
    os.environ["MONITOR_CONFIG"] = str(folder / "monitor.toml")
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        app(words, standalone_mode=False)


def forked(job: Callable[..., None], *arguments: object) -> Cost:
    child = get_context("fork").Process(target=job, args=arguments)
    child.start()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def compare(command: str, folder: Path, sides: list[str], store: Store) -> list[str]:
    """For each side, the most that any format's time multiplies and its peak memory rises."""

    def cost(side: str, format: str) -> Cost:
        store.redis.call("FLUSHALL")
        return forked(run, command, folder / side, format)

    run(command, folder / "tiny", "xlsx")
    for format in FORMATS[:3]:
        run(command, folder / "tiny", format)
    formats = FORMATS if command in POSTS else FORMATS[:-1]  # plain text has no labels
    usual = {format: cost("usual", format) for format in formats}
    cells = [f"{usual['csv'].seconds:.2f} s"]
    for side in sides:
        # Brands and queries are in the config, which the format cannot affect.
        tried = ["csv"] if side in ("brands", "terms") else formats
        pairs = [(usual[format], cost(side, format)) for format in tried]
        times = max(large.seconds / small.seconds for small, large in pairs)
        rise = max(large.megabytes - small.megabytes for small, large in pairs)
        cells.append(f"{times:.1f}×, {rise:+z.0f} MB")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=2000, help="in the usual file")
    options = parser.parse_args()
    usual = Size(options.rows)
    larger = {side: usual._replace(**{side: 10 * n}) for side, n in usual._asdict().items()}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        redis = RedisServer(folder / "redis")
        try:
            for side, size in {"tiny": Size(200), "usual": usual, **larger}.items():
                forked(write_inputs, options.data, size, folder / side, redis.url)
            sides = "more rows", "longer rows", "more columns", "more brands", "longer queries"
            print_row("command", "usual CSV", *sides, header=True)
            for command in (*POSTS, *LABELLED):
                title = re.sub(r" (FILE|-o OUT|--json)", "", command)
                print_row(f"`{title}`", *compare(command, folder, list(larger), Store(redis.url)))
        finally:
            redis.kill()


if __name__ == "__main__":
    main()
