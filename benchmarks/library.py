"""Every documented Python entry point, on few and many texts: python -m benchmarks.library DATA

Each cell is the best CPU time of one call. A long post is 100 tweets joined, about 10 KB.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.datasets import read
from benchmarks.rig import print_row
from monitor.brands import Matcher
from monitor.mentions import find_mentions
from monitor.model import DEFAULT_MODEL, NaiveBayes, load_model, save_model
from monitor.model.explanation import explain
from monitor.model.training import Plan, train
from monitor.posts.batch import Posts
from monitor.posts.post import Post, Row
from monitor.text.tokens import tokenise

SETS = ("tweeteval", "goemotions", "tweet-sentiment-extraction")
BRANDS = ["Apple", "Amazon", "Google", "Netflix", "Twitter", "today", "love", "game"]
ENOUGH_SECONDS = 0.3


def calls(rows: list[Row], file: Path) -> dict[str, Callable[[], object]]:
    model, matcher = load_model(), Matcher(BRANDS)
    texts, labels = [row.text for row in rows], [row.label for row in rows]
    posts = Posts.of([Post(text) for text in texts])
    learnt = NaiveBayes()
    learnt.learn(texts, labels)
    snapshot = learnt.model()
    save_model(snapshot, file)

    def learn_and_unlearn() -> None:
        learnt.learn(texts, labels)
        learnt.unlearn(texts, labels)

    return {
        "`Model.predict`": lambda: model.predict(texts),
        "`Model.verdicts`": lambda: model.verdicts(texts),
        "`Posts.of`": lambda: Posts.of([Post(text) for text in texts]),
        "`tokenise`, `Matcher.match`": lambda: matcher.match(posts, tokenise(posts.text)),
        "`find_mentions`": lambda: find_mentions(posts, matcher, model),
        "`explain`": lambda: explain(model, rows),
        "`NaiveBayes.learn`": lambda: NaiveBayes().learn(texts, labels),
        "`.learn`, `.unlearn`": learn_and_unlearn,
        "`.model`, having learnt them": learnt.model,
        "`.likelihoods` of one of them": lambda: learnt.likelihoods(texts[0]),
        "`.resume` of that model": lambda: NaiveBayes.resume(snapshot),
        "`save_model` of it": lambda: save_model(snapshot, file),
        "`load_model` of it, and a first `predict`": lambda: load_model(file).predict(["a"]),
        "`train`": lambda: train(rows),
        '`train`, `Plan("multinomial")`': lambda: train(rows, Plan("multinomial")),
    }


def milliseconds(call: Callable[[], object]) -> str:
    times: list[float] = []
    while sum(times) < ENOUGH_SECONDS:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    best = float(f"{min(times) * 1000:.2g}")
    return f"{best:,.0f}" if best >= 10 else f"{best:g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rows = [row for name in SETS for row in read(data, f"{name}/train")]
    tweets = random.Random(0).sample(rows, 100_000)
    long = [
        Row(" ".join(row.text for row in tweets[at : at + 100]), label=tweets[at].label)
        for at in range(0, len(tweets), 100)
    ]
    inputs = {"1 tweet": tweets[:1], "100": tweets[:100], "100,000": tweets}
    inputs |= {"1 long post": long[:1], "100 long": long[:100], "1,000 long": long}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for call in calls(tweets[:500], Path(folder) / "warm").values():
            call()
        columns = [calls(some, Path(folder) / name) for name, some in inputs.items()]
        print_row("milliseconds", *inputs, header=True)
        for name in columns[0]:
            print_row(name, *(milliseconds(column[name]) for column in columns))
        default = milliseconds(lambda: load_model(DEFAULT_MODEL).predict(["a"]))
        print(f"\nLoading the default model and a first `predict`: {default} ms")


if __name__ == "__main__":
    main()
