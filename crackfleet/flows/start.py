"""This module starts the nightly flow, either now or on its schedule."""

import logging
from typing import cast

from crackfleet.errors import ConflictError
from crackfleet.flows.night_settings import FIRST_WEBHOOK_VARIABLE, Night
from crackfleet.flows.server import prefect_api
from crackfleet.host import environment
from crackfleet.scoring.run import check_places
from crackfleet.tables.folder import safe_name
from crackfleet.tables.schema import RunRow

log = logging.getLogger(__name__)


def run_once(night: Night) -> RunRow:
    """Runs the nightly flow now, and returns the run's row."""
    with prefect_api(scheduling=False):
        from crackfleet.flows.nightly import nightly

        state = nightly(**night.parameters, return_state=True)
        if state.is_cancelled():
            raise ConflictError(state.message)
        return cast(RunRow, state.result())


def serve(night: Night) -> None:
    """Runs the nightly flow on its schedule until this process is stopped.

    Runs that fall due while it is stopped stay on the server, and one of them is caught up at the
    next start.
    """
    check_places(night.archive, night.tables)
    settings = night.settings.nightly
    webhook = settings.webhook.get_secret_value() if settings.webhook else ""
    with environment(**{FIRST_WEBHOOK_VARIABLE: webhook}), prefect_api(scheduling=True):
        from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
        from prefect.schedules import Cron
        from prefect.types.entrypoint import EntrypointType

        from crackfleet.flows.nightly import nightly

        log.info("Serving the schedule '%s' (%s).", settings.cron, settings.timezone)
        nightly.serve(
            safe_name(night.tables.root.url),
            schedule=Cron(settings.cron, timezone=settings.timezone),
            parameters=night.parameters,
            global_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
            pause_on_shutdown=False,
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
