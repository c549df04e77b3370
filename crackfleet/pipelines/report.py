"""The report, by Ray when many bridges have changed."""

from crackfleet.pipelines.parallel_map import RaySpread
from crackfleet.reporting.build import Built, build_report
from crackfleet.settings import Settings
from crackfleet.storage import Where


def report(tables: Where, out: Where, settings: Settings | None = None) -> Built:
    settings = settings or Settings()
    with RaySpread(settings.cluster) as spread:
        return build_report(tables, out, settings.report, spread)
