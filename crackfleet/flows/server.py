"""This module connects to the user's Prefect server, or else starts one inside this process."""

import contextvars
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from crackfleet.errors import CrackfleetError

STOPPING_S = 10
_QUIET = {  # Prefect reads these as it is imported
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "crackfleet",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
}


@contextmanager
def prefect_api(scheduling: bool) -> Iterator[None]:
    """Makes a Prefect server available inside the block.

    Prefect's own temporary server is not used: it cannot keep a schedule, and it outlives a killed
    parent.
    """
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _QUIET))
        stack.enter_context(patch.object(logging.getLogger("crackfleet"), "handlers", []))
        from prefect.settings import get_current_settings  # it adds its own handlers to that log

        if url := get_current_settings().api.url:
            _require_answer(url)
        else:
            stack.enter_context(_embedded(scheduling))
        yield


def _require_answer(url: str) -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise CrackfleetError(f"{url}: the Prefect server does not answer ({error})")


@contextmanager
def _embedded(scheduling: bool) -> Iterator[None]:
    """Runs a Prefect server in a thread, on loopback and with a password.

    Both are needed because whoever can reach a Prefect server can have it run code.
    """
    import uvicorn
    from prefect import settings
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.server.api.server import create_app

    listener, password = socket.create_server(("127.0.0.1", 0)), secrets.token_hex()
    overrides: dict[Any, object] = {
        settings.PREFECT_API_URL: f"http://127.0.0.1:{listener.getsockname()[1]}/api",
        settings.PREFECT_API_AUTH_STRING: f"crackfleet:{password}",
        settings.PREFECT_SERVER_API_AUTH_STRING: f"crackfleet:{password}",
        settings.PREFECT_UI_ENABLED: False,
        settings.PREFECT_API_BLOCKS_REGISTER_ON_START: False,
    }
    with listener, settings.temporary_settings(overrides):
        app = create_app(ephemeral=not scheduling)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
        thread = threading.Thread(
            target=contextvars.copy_context().run, args=(server.run, [listener]), daemon=True
        )
        thread.start()
        while not server.started:
            if not thread.is_alive():
                raise CrackfleetError("Prefect's server did not start; check PREFECT_HOME")
            time.sleep(0.05)
        try:
            yield
        finally:
            APILogWorker.drain_all(STOPPING_S)
            EventsWorker.drain_all(STOPPING_S)
            server.should_exit = True
            thread.join(STOPPING_S)
