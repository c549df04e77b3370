from typing import TYPE_CHECKING, Annotated, Any

import typer

from crackfleet.cli import output
from crackfleet.cli.output import Config, Json, number, say
from crackfleet.errors import EXIT_FAILED, EXIT_FAULTS, BadFileError, StorageError, UsageError
from crackfleet.words import count

if TYPE_CHECKING:
    from crackfleet.actions.detect import Findings


def detect(
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...", help="Paths or s3:// URLs.")],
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
    from crackfleet.actions.detect import PhotoDetector
    from crackfleet.archive.facts import parse_material
    from crackfleet.settings import load_settings

    try:
        chosen = parse_material(material)
    except BadFileError as error:
        raise UsageError(str(error)) from None
    detector = PhotoDetector(load_settings(config), mm_per_px, chosen, out)
    answers = []
    for photo in photos:
        try:
            findings = detector(photo)
        except (BadFileError, StorageError) as error:
            output.complain(f"error: {error}")
            continue
        answers.append(_as_json(photo, findings))
        if not json:
            _show(photo, findings)
    if json:
        output.say_json(answers)
    if len(answers) < len(photos):
        raise typer.Exit(EXIT_FAULTS if answers else EXIT_FAILED)


def _as_json(photo: str, findings: Findings) -> dict[str, Any]:
    in_pixels = ("length_px", "width_px", "max_width_px", "confidence", "texture_probability")
    return {
        "path": photo,
        "state": findings.state,
        "mm_per_px": findings.scale and findings.scale.mm_per_px,
        "scale_source": findings.scale and findings.scale.source,
        "quality": findings.quality.flaw,
        "finest_px": findings.quality.finest_px,
        "overlay": findings.overlay,
        "cracks": [
            {name: getattr(crack, name) for name in in_pixels} | rating._asdict()
            for crack, rating in findings.cracks
        ],
    }


def _show(photo: str, findings: Findings) -> None:
    scale = findings.scale
    basis = f"{scale.mm_per_px:.3g} mm per pixel" if scale else "no scale (give --mm-per-px)"
    say(f"{photo}: {findings.state}, {count(len(findings.cracks), 'crack')}, {basis}")
    if (quality := findings.quality).flaw != "good":
        say(f"It is {quality.flaw}, so it may hide cracks up to {quality.finest_px:.0f} px wide.")
    unit, factor = ("mm", scale.mm_per_px) if scale else ("px", 1)
    rows = [
        (
            index,
            rating.state,
            number(crack.max_width_px * factor, 2),
            number(rating.width_error_mm or crack.width_error_px, 2),
            number(crack.width_px * factor, 2),
            number(crack.length_px * factor, 0),
            number(crack.confidence, 2),
        )
        for index, (crack, rating) in enumerate(findings.cracks, 1)
    ]
    if rows:
        sizes = [f"{name} {unit}" for name in ("widest", "error", "median", "length")]
        output.say_table(["crack", "state", *sizes, "confidence"], rows)
    say(f"Overlay: {findings.overlay}")
