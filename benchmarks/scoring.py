"""From Python strings to labels, on one core: python -m benchmarks.scoring DATA

Each classifier scores the same tweets, none of which it was trained on. The rounds are interleaved,
and each keeps its best CPU time.
"""

import argparse
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.classifiers import PEERS
from benchmarks.datasets import read
from benchmarks.rig import print_row
from monitor.model import load_model

ROUNDS = 5
SLOW_PEERS = ("VADER", "river MultinomialNB")  # which get a fifth of the tweets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    training = read(data, "tweeteval/train")
    texts = [row.text for name in ("tweeteval/test", "airline/all") for row in read(data, name)]
    classifiers = {"Sentiment Monitor": load_model().predict}
    classifiers |= {name: make(training) for name, make in PEERS.items()}
    rates = dict.fromkeys(classifiers, 0.0)
    with threadpool_limits(1):
        for _ in range(ROUNDS):
            for name, predict in classifiers.items():
                given = texts[::5] if name in SLOW_PEERS else texts
                start = time.process_time()
                labels = predict(given)
                rates[name] = max(rates[name], len(labels) / (time.process_time() - start))
    size = sum(len(text.encode()) for text in texts) / len(texts)
    print_row(
        f"{len(texts):,} tweets of {size:.0f} bytes", "posts/s", "ours is faster by", header=True
    )
    for name, rate in sorted(rates.items(), key=lambda item: -item[1]):
        print_row(name, f"{round(rate, -2):,.0f}", f"{rates['Sentiment Monitor'] / rate:.1f}×")


if __name__ == "__main__":
    main()
