"""What a nightly run works on, checked before anything starts."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from crackfleet.errors import CrackfleetError
from crackfleet.flows.webhook import Webhook
from crackfleet.pipelines.launcher import ClusterFile
from crackfleet.settings import load_settings
from crackfleet.storage import Where, locate
from crackfleet.tables.folder import Tables

WEBHOOK_VARIABLE = "CRACKFLEET_WEBHOOK"
FIRST_WEBHOOK_VARIABLE = "_CRACKFLEET_FIRST_WEBHOOK"  # as the settings gave it when serving began


class Night:
    def __init__(
        self,
        archive: Where,
        out: Where,
        config: Where | None = None,
        max_hours: float | None = None,
    ) -> None:
        self.archive, self.tables = locate(archive), Tables(locate(out))
        options = {"max_hours": max_hours, "webhook": os.environ.get(WEBHOOK_VARIABLE) or None}
        self.settings = load_settings(config, nightly=options)
        own, address = self.settings.nightly, self.settings.cluster.address or ""
        self.webhook = Webhook(own.webhook.get_secret_value()) if own.webhook else None
        self.cluster_file = ClusterFile(own.cluster_file) if own.cluster_file else None
        self.job_server = address if address.startswith(("http://", "https://")) else None
        self.parameters = {
            "archive": self.archive.url,
            "out": self.tables.root.url,
            "config": config and locate(config).url,
            "max_hours": max_hours,
        }

    def lock(self) -> AbstractContextManager[object]:
        """Held from before the cluster goes up until it is down. Scoring takes its own lock."""
        return (self.tables.store / "nightly-lock").lock()


def failure_webhook(parameters: Mapping[str, Any]) -> Webhook | None:
    """Also when the settings file is what has failed."""
    try:
        return Night(**parameters).webhook
    except CrackfleetError:
        url = os.environ.get(WEBHOOK_VARIABLE) or os.environ.get(FIRST_WEBHOOK_VARIABLE)
        return Webhook(url) if url else None
