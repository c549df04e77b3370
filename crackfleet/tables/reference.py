"""Prints the column reference: `python -m crackfleet.tables.reference > docs/columns.md`."""

from typing import get_type_hints

from crackfleet.tables.folder import TABLES
from crackfleet.tables.parquet import schema_of


def column_reference() -> str:
    """Returns a Markdown page that describes every column of every table."""
    lines = ["# Columns", "", "Written by `make docs` from the schemas in `crackfleet/tables/`."]
    for name, row in TABLES.items():
        hints = get_type_hints(row, include_extras=True)
        lines += ["", f"## `{name}`", "", str(row.__doc__), ""]
        lines += ["| Column | Type | Meaning |", "| --- | --- | --- |"]
        for field in schema_of(row):
            meaning = hints[field.name].__metadata__[0]
            lines.append(f"| `{field.name}` | `{field.type}` | {meaning} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(column_reference())
