"""The public sets as labelled rows."""

from pathlib import Path

from monitor.posts.files import read_rows
from monitor.posts.post import Row


def read(data: Path, name: str) -> list[Row]:
    return [row for batch in read_rows(data / f"{name}.jsonl", labelled=True) for row in batch.rows]
