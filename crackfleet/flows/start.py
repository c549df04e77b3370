"""Running the nightly flow now, or on its schedule."""

import logging
from typing import cast

from crackfleet.errors import ConflictError
from crackfleet.flows.night import FIRST_WEBHOOK_VARIABLE, Night
from crackfleet.flows.server import prefect_api
from crackfleet.host import environment
from crackfleet.scoring.run import check_places
from crackfleet.tables.folder import safe_name
from crackfleet.tables.schema import RunRow

log = logging.getLogger(__name__)


def run_once(night: Night) -> RunRow:
    with prefect_api(scheduling=False):
        from crackfleet.flows.nightly import nightly

        state = nightly(**night.parameters, return_state=True)
        if state.is_cancelled():
            raise ConflictError(state.message)
        return cast(RunRow, state.result())


def serve(night: Night) -> None:
    """Until it is stopped. Runs that fell due meanwhile stay on the server, and one of them
    is caught up at the next start."""
    check_places(night.archive, night.tables)
    own = night.settings.nightly
    webhook = own.webhook.get_secret_value() if own.webhook else ""
    with environment(**{FIRST_WEBHOOK_VARIABLE: webhook}), prefect_api(scheduling=True):
        from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
        from prefect.schedules import Cron
        from prefect.types.entrypoint import EntrypointType

        from crackfleet.flows.nightly import nightly

        log.info("Serving the schedule '%s' (%s).", own.cron, own.timezone)
        nightly.serve(
            safe_name(night.tables.root.url),
            schedule=Cron(own.cron, timezone=own.timezone),
            parameters=night.parameters,
            global_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
            pause_on_shutdown=False,
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
