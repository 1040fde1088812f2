"""An Excel workbook to records."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

from monitor.errors import InputError
from monitor.posts.batch import Texts
from monitor.posts.files.blocks import BLOCK_BYTES, MAX_ROW_BYTES
from monitor.posts.files.columns import HEADER_WITHIN, Header, Wanted
from monitor.posts.files.table import Records
from monitor.posts.times import shown

MAX_UNPACKED_BYTES = 1_000_000_000
_ROWS_AT_ONCE = 8192
_HOLDS_CELLS = re.compile("worksheets/|sharedStrings")
_ROW_OR_STRING_END = re.compile(rb"</(\w+:)?(row|si)>|<(\w+:)?row ")


def read_records(stream: IO[bytes], wanted: Wanted) -> Iterator[Records]:
    try:
        sheet, header = _choose_sheet(_open(stream), wanted)
        yield from _records(sheet, header)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever the zip and XML readers raise
        raise InputError(f"this is a zip file, but no readable .xlsx: {shown(error)}") from None


def _records(sheet: Any, header: Header) -> Iterator[Records]:
    """Only the wanted cells are kept: one stray cell makes a row thousands of columns wide."""
    rows = (
        (line, [cells[at] if at < len(cells) else "" for at in header.columns.values()])
        for line, cells in islice(_rows(sheet), header.line, None)
        if any(cells)
    )
    while part := list(islice(rows, _ROWS_AT_ONCE)):
        lines, kept = zip(*part, strict=True)
        columns = zip(header.columns, map(Texts.of, zip(*kept, strict=True)), strict=True)
        yield Records(dict(columns), np.array(lines), [])


def _open(stream: IO[bytes]) -> Any:
    from openpyxl import load_workbook

    _check_sizes(ZipFile(stream))
    # They are about styles and extensions, which we do not read.
    warnings.filterwarnings("ignore", module="openpyxl")
    return load_workbook(stream, read_only=True, data_only=True)


def _check_sizes(archive: ZipFile) -> None:
    """Before openpyxl, which would hold a row of any size."""
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"the workbook unpacks to over {MAX_UNPACKED_BYTES:,} bytes; save it as CSV"
        )
    for part in archive.infolist():
        if part.file_size > MAX_ROW_BYTES and _HOLDS_CELLS.search(part.filename):
            with archive.open(part) as xml:
                unfinished = 0
                while block := xml.read(BLOCK_BYTES):
                    unfinished = 0 if _ROW_OR_STRING_END.search(block) else unfinished + len(block)
                    if unfinished > MAX_ROW_BYTES:
                        raise InputError(f"a row of the workbook is over {MAX_ROW_BYTES:,} bytes")


def _choose_sheet(book: Any, wanted: Wanted) -> tuple[Any, Header]:
    name = wanted.options.sheet
    sheets = [sheet for sheet in book.worksheets if name in (None, sheet.title)]
    if not sheets:
        raise InputError(f"no sheet is called {name!r}; give --sheet one of {book.sheetnames}")
    heads = [[row for row in islice(_rows(s), HEADER_WITHIN) if any(row[1])] for s in sheets]
    headers = zip(sheets, map(wanted.find_header, heads), strict=True)
    found = [(sheet, header) for sheet, header in headers if header]
    # A sheet of notes may have a cell that says "Comment"; a sheet of posts names more.
    found = [(sheet, header) for sheet, header in found if len(header.columns) > 1] or found
    if len(found) > 1:
        titles = [sheet.title for sheet, _ in found]
        raise InputError(f"several sheets hold posts; give --sheet one of {titles}")
    first = Header(0, max((cells for _, cells in heads[0][:10]), key=len, default=[]), {})
    sheet, header = found[0] if found else (sheets[0], first)
    wanted.require(header.names, header.columns)
    return sheet, header


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some writers state a wrong size, which would cut the sheet short
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield line, [_spell(value) for value in values]


def _spell(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, float) and value.is_integer():
        return f"{value:.14E}" if value >= 1e15 else str(int(value))
    return "" if value is None else str(value).strip()
