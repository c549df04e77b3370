"""The commands share these options and ways to print.

Results go to stdout. Progress and errors go to stderr.
"""

import datetime
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Annotated, Literal

import typer

from crackfleet.words import count

LOG_EVERY_S = 10

Config = Annotated[str | None, typer.Option(metavar="FILE", help="A YAML file of settings.")]
Address = Annotated[str | None, typer.Option(help="A Ray cluster. Without one, Ray runs embedded.")]
Preset = Annotated[
    Literal["compact", "paper"] | None, typer.Option(help="The fusion model's size.")
]
Archive = Annotated[str, typer.Argument(help="A folder or s3:// URL. It is only read.")]
Out = Annotated[str, typer.Option(metavar="TABLES", help="A folder or s3:// URL for the tables.")]
TablesPath = Annotated[str, typer.Argument(help="The folder or s3:// URL of the tables.")]
MaxHours = Annotated[
    float | None, typer.Option(min=0, help="Stop then, and leave the rest for the next run.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _printable(text: str) -> str:
    """Escapes control characters, so that a file's name cannot move the cursor or forge a line."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "") -> None:
    """Prints one line to stdout."""
    print(_printable(text))


def complain(text: str) -> None:
    """Prints one line to stderr."""
    print(_printable(text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints columns that never wrap or shorten, so that a path can be copied or searched."""
    lines = header, *rows
    cells = [["-" if cell is None else _printable(str(cell)) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def number(value: float | None, digits: int) -> str | None:
    """Formats a number with `digits` decimals, and leaves None as it is."""
    return None if value is None else f"{value:z.{digits}f}"


@contextmanager
def progress(noun: str = "file") -> Iterator[Callable[[int, int], None]]:
    """Yields a progress callback, which draws a bar on a terminal or else logs a line at times."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    console = Console(stderr=True)
    first: tuple[float, int] | None = None  # the rate is counted from here, past start-up
    logged_at = float("-inf")
    columns = BarColumn(), "{task.description}"
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Listing", total=None)

    def update(done: int, total: int) -> None:
        nonlocal first, logged_at
        now, text = time.monotonic(), f"{done:,} of {count(total, noun)}"
        if first and done > first[1]:
            left_s = (total - done) * (now - first[0]) / (done - first[1])
            text += f", {datetime.timedelta(seconds=round(left_s))} left"
        elif done:
            first = now, done
        bar.update(task, completed=done, total=total, description=text)
        if not console.is_terminal and (now - logged_at >= LOG_EVERY_S or done == total):
            logged_at = now
            complain(text)

    with bar if console.is_terminal else nullcontext():
        yield update
