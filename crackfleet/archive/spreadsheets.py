"""Reads CSV files as people save them, with any usual separator and with title rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection

from crackfleet.errors import BadFileError

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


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
        text = data.decode("utf-8-sig")
        for separator in SEPARATORS:
            stream = io.StringIO(text, newline=None)
            reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
            for _, cells in zip(range(MAX_TITLE_ROWS), reader, strict=False):
                header = [key_of(cell) for cell in cells]
                if all(set(own) & set(header) for own in choices):
                    rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
                    return [(line, _named(header, row, line)) for line, row in rows]
    except UnicodeDecodeError:
        raise BadFileError("it is not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise BadFileError(f"it is not CSV: {error}") from None
    raise BadFileError(f"it has no header row with {', '.join(own[0] for own in choices)}")


def _named(header: list[str], cells: list[str], line: int) -> dict[str, str]:
    if "".join(cells[len(header) :]).strip():
        raise BadFileError(f"line {line} has more cells than the header; quote its text")
    padded = cells + [""] * len(header)
    return {key: cell.strip() for key, cell in zip(header, padded, strict=False) if key}
