"""The `detect` command prints the cracks in a few photos and writes their overlays."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import crackfleet
from crackfleet.cli import output
from crackfleet.cli.output import Config, Json, number, say
from crackfleet.errors import EXIT_FAILED, EXIT_FAULTS
from crackfleet.words import count

if TYPE_CHECKING:
    from crackfleet.reporting.findings import Findings


def detect(
    photos: Annotated[
        list[str], typer.Argument(metavar="PHOTO...", help="Photos or folders; may be s3:// URLs.")
    ],
    mm_per_px: Annotated[
        float | None, typer.Option(help="The scale. Without it, the camera's tags are tried.")
    ] = None,
    material: Annotated[
        str, typer.Option(help="reinforced, prestressed, steel or timber.")
    ] = "reinforced",
    out: Annotated[str, typer.Option(metavar="DIR", help="Where the overlays go.")] = "overlays",
    config: Config = None,
    json: Json = False,
) -> None:
    """Find the cracks in a few photos and draw them, without Ray."""
    options: dict[str, Any] = {"config": config} | ({} if json else {"on_photo": _show})
    found = crackfleet.detect(photos, out, mm_per_px=mm_per_px, material=material, **options)
    for error in found.errors:
        output.complain(f"error: {error}")
    if json:
        output.say_json([_as_json(findings) for findings in found])
    if found.errors:
        raise typer.Exit(EXIT_FAULTS if found else EXIT_FAILED)


def _as_json(findings: Findings) -> dict[str, Any]:
    return {
        "path": findings.path,
        "state": findings.state,
        "mm_per_px": findings.scale and findings.scale.mm_per_px,
        "scale_source": findings.scale and findings.scale.source,
        "quality": findings.quality.flaw,
        "finest_px": findings.quality.finest_px,
        "overlay": findings.overlay,
        "cracks": findings.records(),
        "rejected_lines": findings.rejected_counts(),
    }


def _show(findings: Findings) -> None:
    scale = findings.scale
    basis = f"{scale.mm_per_px:.3g} mm per pixel" if scale else "no scale (give --mm-per-px)"
    say(f"{findings.path}: {findings.state}, {count(len(findings.cracks), 'crack')}, {basis}")
    if (quality := findings.quality).flaw != "good":
        say(f"It is {quality.flaw}, so it may hide cracks up to {quality.finest_px:.0f} px wide.")
    unit, factor = ("mm", scale.mm_per_px) if scale else ("px", 1)
    rows = []
    for index, (crack, rating) in enumerate(findings.cracks, 1):
        widest = number(crack.max_width_px * factor, 2)
        error = number(rating.width_error_mm or crack.width_error_px, 2)
        median, length = number(crack.width_px * factor, 2), number(crack.length_px * factor, 0)
        confidence = number(crack.confidence, 2)
        rows.append((index, rating.state, widest, error, median, length, confidence))
    if rows:
        sizes = [f"{name} {unit}" for name in ("widest", "error", "median", "length")]
        output.say_table(["crack", "state", *sizes, "confidence"], rows)
    if counts := findings.rejected_counts():
        kinds = (f"{kind.replace('_', ' ')} {lines}" for kind, lines in counts.items())
        say(f"Lines that are no cracks: {', '.join(kinds)}")
    say(f"Overlay: {findings.overlay}")
