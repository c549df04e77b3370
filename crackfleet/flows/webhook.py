"""This module posts alerts as JSON. The URL is a secret, so no message or log names it."""

import html
import logging
from dataclasses import asdict
from unittest.mock import patch

import httpx
from pydantic import HttpUrl, ValidationError

from crackfleet.actions.alerts import Alert
from crackfleet.errors import TransientError, UsageError

TIMEOUT_S = 20


class Webhook:
    """A webhook posts each alert that it is called with, or raises `TransientError`."""

    def __init__(self, url: str) -> None:
        try:
            self._url = str(HttpUrl(url))
        except ValidationError:
            raise UsageError("nightly.webhook: give a whole https:// or http:// URL") from None

    def __call__(self, alert: Alert) -> None:
        # Chat services read <...> in `text` as a link or a mention, and undo these three escapes.
        body = asdict(alert) | {"text": html.escape(alert.text, quote=False)}
        headers = {"Idempotency-Key": alert.id}
        try:
            with patch.object(logging.getLogger("httpx"), "disabled", True):  # it logs each URL
                answer = httpx.post(self._url, json=body, headers=headers, timeout=TIMEOUT_S)
        except httpx.HTTPError as error:
            raise TransientError(f"the webhook did not answer ({type(error).__name__})") from None
        if not answer.is_success:
            raise TransientError(f"the webhook answered {answer.status_code}")
