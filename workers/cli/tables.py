"""Tables of any length. Rich's own takes minutes over the million lines that a report may have."""

from collections.abc import Sequence

from monitor.sentiment import SENTIMENTS, net_sentiment

COUNT_TITLES = ["brand", "mentions", *SENTIMENTS, "net sentiment"]


def print_table(rows: Sequence[Sequence[str]], *, names: int) -> None:
    """The first `names` columns are set left, and the figures after them right."""
    from rich.cells import cell_len

    columns = []
    for number, cells in enumerate(zip(*rows, strict=True)):
        lengths = list(map(cell_len if number < names else len, cells))
        width, pad = max(lengths), str.ljust if number < names else str.rjust
        pairs = zip(cells, lengths, strict=True)
        columns.append([pad(cell, width - length + len(cell)) for cell, length in pairs])
    print("\n".join(map("  ".join, zip(*columns, strict=True))))


def count_cells(brand: str, counts: Sequence[int]) -> list[str]:
    """The cells under COUNT_TITLES, from a brand's count of each sentiment."""
    net = net_sentiment(*counts[:3])
    return [
        brand if brand.isprintable() else repr(brand),
        *(f"{count:,}" for count in (sum(counts), *counts)),
        "-" if net is None else f"{net:+.2f}",
    ]
