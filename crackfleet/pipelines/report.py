"""This module builds the report, and uses Ray when many bridges have changed."""

from crackfleet.pipelines.parallel_map import RayMap
from crackfleet.reporting.build import BuiltReport, build_report
from crackfleet.settings import Settings, load_settings
from crackfleet.storage import Where


def report(
    tables: Where,
    out: Where,
    settings: Settings | None = None,
    *,
    address: str | None = None,
    config: Where | None = None,
) -> BuiltReport:
    """Builds the static site at `out`. Only the pages of bridges that changed are built again."""
    settings = load_settings(settings or config, cluster={"address": address})
    with RayMap(settings.cluster) as parallel_map:
        return build_report(tables, out, settings.report, parallel_map)
