"""A lock for object stores, which cannot tell when its holder has died.

The holder rewrites an object every few seconds. A newcomer watches it: if it changes the holder is
alive, and if it stands still for `EXPIRY_S` the holder is dead. No clocks are compared.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from crackfleet.errors import ConflictError, MissingError, StorageError

RENEW_S = 3.0
EXPIRY_S = 30.0

log = logging.getLogger(__name__)


class Versioned(Protocol):
    """A file that can be replaced on the condition that nobody else has changed it."""

    def read(self) -> bytes: ...
    def version(self) -> str | None: ...
    def swap(self, data: bytes, version: str | None) -> str: ...
    def delete(self) -> None: ...


@contextmanager
def hold_lease(file: Versioned) -> Iterator[Callable[[], None]]:
    """Holds `file` as a lock during the block, and yields a check that raises if it is lost."""
    lease = _Lease(file)
    stop = threading.Event()

    def keep_alive() -> None:
        while not stop.wait(RENEW_S):
            with suppress(StorageError):  # `check` raises it where it matters
                lease.renew()

    heart = threading.Thread(target=keep_alive, daemon=True)
    heart.start()
    try:
        yield lease.check
    finally:
        stop.set()
        heart.join()
        with suppress(StorageError):  # it then expires by itself
            lease.check()
            file.delete()


class _Lease:
    def __init__(self, file: Versioned) -> None:
        self._file, self._holder = file, uuid.uuid4().hex.encode()
        self._guard = threading.Lock()
        self._renewed_at = float("-inf")
        self._version = _wait_until_free(file)
        self.renew()

    def renew(self) -> None:
        with self._guard:
            started = time.monotonic()
            try:
                beat = self._holder + uuid.uuid4().hex.encode()
                self._version = self._file.swap(beat, self._version)
            except ConflictError, MissingError:
                # A write whose answer was lost conflicts with its own retry.
                version = self._file.version()
                if version is None or not self._file.read().startswith(self._holder):
                    raise _busy(self._file) from None
                self._version = version
            else:
                self._renewed_at = started

    def check(self) -> None:
        """Makes sure that nobody can take over the lease for some seconds to come."""
        if time.monotonic() - self._renewed_at > EXPIRY_S / 3:
            self.renew()


def _wait_until_free(file: Versioned) -> str | None:
    """Waits, then returns the version of a dead holder's lease, or None if there is no lease."""
    first = file.version()
    if first is not None:
        log.info("The tables are locked. Waiting up to %.0f s for a sign of life.", EXPIRY_S)
    current, watched_s = first, 0.0
    while current is not None and watched_s < EXPIRY_S:
        time.sleep(RENEW_S / 3)
        watched_s += RENEW_S / 3  # not the clock: while the store is away, no holder can write
        current = file.version()
        if current not in (first, None):
            raise _busy(file)
    return current


def _busy(file: Versioned) -> ConflictError:
    return ConflictError(f"{file}: another run is writing here; wait for it to end")
