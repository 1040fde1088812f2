"""From labelled strings to a model, on one core: python -m benchmarks.training DATA

Each trains on the same rows, and is judged on the validation rows of their sets.
The times are CPU time.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.classifiers import PEERS, logistic
from benchmarks.datasets import read
from benchmarks.rig import print_row
from monitor.model.training import Plan, train

SETS = ("tweeteval", "goemotions", "tweet-sentiment-extraction", "financial-tweets")


def ours(plan: Plan):
    return lambda rows: train(rows, plan).model.predict


TRAINERS = {
    "`train`": ours(Plan()),
    "`train --no-characters`": ours(Plan(characters=False)),
    "`train --kind multinomial`": ours(Plan("multinomial")),
    "scikit-learn TF-IDF + logistic": lambda rows: logistic(rows, class_weight=None),
    "the same, with its `newton-cg` solver": lambda rows: logistic(
        rows, class_weight=None, solver="newton-cg"
    ),
    "fastText": PEERS["fastText"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rows = [row for name in SETS for row in read(data, f"{name}/train")]
    checked = [name for name in SETS if (data / name / "val.jsonl").exists()]
    held = [row for name in checked for row in read(data, f"{name}/val")]
    print_row(f"{len(rows):,} rows", "seconds", f"accuracy on {len(held):,} others", header=True)
    with threadpool_limits(1):
        for name, trainer in TRAINERS.items():
            trainer(rows[::200])  # which loads its code
            start = time.process_time()
            predict = trainer(rows)
            seconds = time.process_time() - start
            right = np.array(predict([row.text for row in held])) == [row.label for row in held]
            print_row(name, f"{seconds:.1f}", f"{right.mean() * 100:.1f}")


if __name__ == "__main__":
    main()
