"""Alerts as JSON posts. The URL is a secret, so no message or log names it."""

import html
import logging
from dataclasses import asdict

import httpx
from pydantic import HttpUrl, ValidationError

from crackfleet.actions.alerts import Alert
from crackfleet.errors import PassingError, UsageError

TIMEOUT_S = 20


class Webhook:
    def __init__(self, url: str) -> None:
        try:
            self._url = str(HttpUrl(url))
        except ValidationError:
            raise UsageError("nightly.webhook: give a whole https:// or http:// URL") from None

    def __call__(self, alert: Alert) -> None:
        logging.getLogger("httpx").setLevel(logging.WARNING)  # below that it logs each URL
        # Chat services read <...> in `text` as a link or a mention, and undo these three escapes.
        body = asdict(alert) | {"text": html.escape(alert.text, quote=False)}
        try:
            answer = httpx.post(
                self._url, json=body, headers={"Idempotency-Key": alert.id}, timeout=TIMEOUT_S
            )
        except httpx.HTTPError as error:
            raise PassingError(f"the webhook did not answer ({type(error).__name__})") from None
        if not answer.is_success:
            raise PassingError(f"the webhook answered {answer.status_code}")
