"""`report` and `export`."""

from typing import Annotated, Literal

import typer

import crackfleet
from crackfleet.cli.output import Address, Config, TablesPath, say
from crackfleet.words import count


def report(
    tables: TablesPath,
    out: Annotated[str, typer.Option(metavar="DIR", help="A folder or s3:// URL for the site.")],
    address: Address = None,
    config: Config = None,
) -> None:
    """Build a static site with the ranked bridges, and the pictures behind each number."""
    built = crackfleet.report(tables, out, address=address, config=config)
    say(
        f"Built {built.rebuilt:,} of {count(built.bridges, 'bridge page')}. Open {built.front_page}"
    )


def export(
    tables: TablesPath,
    out: Annotated[
        str, typer.Option(metavar="FILE", help="A .geojson, .xlsx or (for COCO) .json file.")
    ],
    form: Annotated[
        Literal["geojson", "xlsx", "coco", "labels"] | None,
        typer.Option(
            "--format", help="`labels` writes reviewed cracks into a folder, to train on."
        ),
    ] = None,
    bridge: Annotated[str | None, typer.Option(metavar="ID", help="Only this bridge.")] = None,
) -> None:
    """Write GeoJSON for a map, crack lengths for a spreadsheet, or labels for training."""
    say(f"Wrote {crackfleet.export(tables, out, format=form, bridge=bridge)} to {out}")
