"""The main job."""

from collections.abc import Sequence

from crackfleet.pipelines.engine import RayEngine
from crackfleet.scoring.run import OnProgress, Request, run
from crackfleet.settings import Settings
from crackfleet.storage import Where
from crackfleet.tables.schema import RunRow


def score(
    archive: Where,
    out: Where,
    settings: Settings | None = None,
    *,
    bridges: Sequence[str] = (),
    rescore: bool = False,
    prune: bool = False,
    max_hours: float | None = None,
    on_progress: OnProgress | None = None,
) -> RunRow:
    """Score what is new in `archive`, bring the tables at `out` up to date, and return the run.

    Ray is started only when there is work for it.
    """
    request = Request(archive, out, settings or Settings(), bridges, rescore, prune, max_hours)
    with RayEngine(request.settings.cluster) as engine:
        return run(request, engine, on_progress)
