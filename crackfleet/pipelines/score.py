"""This module holds `score`, which every run goes through."""

from collections.abc import Sequence
from typing import Any

from crackfleet.archive.listing import Listing
from crackfleet.pipelines.ray_engine import RayEngine
from crackfleet.scoring.engine import OnProgress
from crackfleet.scoring.run import Request, run
from crackfleet.settings import Settings, load_settings
from crackfleet.storage import Where


def score(
    archive: Where,
    out: Where,
    settings: Settings | None = None,
    *,
    bridge: str | Sequence[str] = (),
    dry_run: bool = False,
    rescore: bool = False,
    prune: bool = False,
    yes: bool = False,
    max_hours: float | None = None,
    settle_minutes: float = 0,
    address: str | None = None,
    config: Where | None = None,
    on_progress: OnProgress | None = None,
    listing: Listing | None = None,
) -> Any:
    """Scores what is new in `archive`, and brings the tables at `out` up to date.

    Returns the run's `RunRow`, or with `dry_run` a `BridgePreview` for each bridge with work.
    Ray starts only if there is work for it. A `listing` made just now saves making another.
    """
    settings = load_settings(settings or config, cluster={"address": address})
    bridges = [bridge] if isinstance(bridge, str) else bridge
    request = Request(
        archive, out, settings, bridges, rescore, prune, max_hours, settle_minutes, yes
    )
    if dry_run:
        from crackfleet.scoring.dry_run import preview_bridges  # it imports OpenCV

        return preview_bridges(request)
    with RayEngine(settings.cluster) as engine:
        return run(request, engine, on_progress, listing)
