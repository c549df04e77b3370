"""This module sends the alert for a failed run.

An undelivered alert waits on this machine, since the tables may be what failed.
"""

from collections.abc import Callable

from prefect.settings import get_current_settings
from pydantic import TypeAdapter

from crackfleet.actions.alerts import Alert, make_alert
from crackfleet.errors import TransientError
from crackfleet.storage import Location, locate
from crackfleet.tables.folder import safe_name

_ALERT = TypeAdapter(Alert)


def report_failure(tables: str, run_name: str, cause: str, send: Callable[[Alert], None]) -> None:
    """Sends an alert that the run failed, or saves it for later if it cannot be delivered."""
    alert = make_alert("failure", f"The nightly run for {tables} failed: {cause}", tables, run_name)
    try:
        resend_failures(tables, send)
        send(alert)
    except TransientError:
        (_outbox(tables) / f"{alert.id}.json").write(_ALERT.dump_json(alert))


def resend_failures(tables: str, send: Callable[[Alert], None]) -> None:
    """Sends the saved alerts of earlier failed runs, and deletes each once it is delivered."""
    folder = _outbox(tables)
    for name in folder.names():
        if name.endswith(".json"):
            send(_ALERT.validate_json((folder / name).read()))
            (folder / name).delete()


def _outbox(tables: str) -> Location:
    return locate(get_current_settings().home) / "crackfleet-alerts" / safe_name(tables)
