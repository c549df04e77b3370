"""Reads CSV and XLSX files as people save them, with any usual separator and with title rows."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from crackfleet.errors import BadFileError

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ZIP_START = b"PK\x03\x04"  # an XLSX file is a ZIP archive
MAX_WORKBOOK_BYTES = 256 * 1024**2

type Sheet = Iterator[tuple[int, list[str]]]  # each row's number and cells


def key_of(text: str) -> str:
    """Returns a name in snake case, so that `Bridge ID`, `bridge-id` and `bridge_id` are equal."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", text).strip().lower())


def read_rows(
    data: bytes, required: Collection[str | tuple[str, ...]]
) -> list[tuple[int, dict[str, str]]]:
    """Returns the line number and trimmed cells of each row below the header.

    The header is the first row with all the `required` names. Of those in a tuple, one is enough.
    """
    choices = [(own,) if isinstance(own, str) else own for own in required]
    try:
        for sheet in _workbook(data) if data.startswith(ZIP_START) else _readings_as_csv(data):
            for _, cells in islice(sheet, MAX_TITLE_ROWS):
                header = [key_of(cell) for cell in cells]
                if all(set(own) & set(header) for own in choices):
                    rows = ((line, row) for line, row in sheet if "".join(row).strip())
                    return [(line, _named(header, row, line)) for line, row in rows]
    except UnicodeDecodeError:
        raise BadFileError("it is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise BadFileError(f"it is not CSV: {error}") from None
    raise BadFileError(f"it has no header row with {', '.join(own[0] for own in choices)}")


def _readings_as_csv(data: bytes) -> Iterator[Sheet]:
    """Yields the rows of a CSV file as each separator would split them."""
    text = data.decode("utf-8-sig")
    for separator in SEPARATORS:
        stream = io.StringIO(text, newline=None)
        yield _numbered(csv.reader(stream, delimiter=separator, skipinitialspace=True))


def _numbered(reader: Any) -> Sheet:
    return ((reader.line_num, row) for row in reader)


def _workbook(data: bytes) -> Iterator[Sheet]:
    """Yields the sheets of an XLSX file, with every cell as text."""
    import openpyxl  # it takes a tenth of a second

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            if sum(part.file_size for part in packed.infolist()) > MAX_WORKBOOK_BYTES:
                raise BadFileError(
                    f"unpacked, it is past the limit of {MAX_WORKBOOK_BYTES:,} bytes"
                )
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            rows = [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
            yield enumerate(rows, 1)
    except zipfile.BadZipFile, zlib.error, LookupError, OSError, SyntaxError, ValueError:
        raise BadFileError("it is not an XLSX workbook; save it as one, or as CSV UTF-8") from None


def _named(header: list[str], cells: list[str], line: int) -> dict[str, str]:
    if "".join(cells[len(header) :]).strip():
        raise BadFileError(f"line {line} has more cells than the header; quote its text")
    padded = cells + [""] * len(header)
    return {key: cell.strip() for key, cell in zip(header, padded, strict=False) if key}
