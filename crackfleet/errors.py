"""Errors whose message is written for the user and printed without a traceback."""

EXIT_FAILED, EXIT_USAGE, EXIT_FAULTS = 1, 2, 3


class CrackfleetError(Exception):
    """The job cannot go on. The message names the cause and what to do."""


class UsageError(CrackfleetError):
    """The options or settings are wrong."""


class TransientError(CrackfleetError):
    """Nothing is wrong with the job, so it may succeed if it is simply run again."""


class StorageError(CrackfleetError):
    """A disk or an object store refused a request, or did not answer."""


class UnavailableError(StorageError, TransientError):
    """The store is busy, or did not answer."""


class MissingError(StorageError):
    """There is no file or folder at the location."""


class ColdStorageError(StorageError):
    """The object is listed, but must be restored before it can be read."""


class BadFileError(CrackfleetError):
    """The content of a file is at fault, so reading it again would not help."""


class ConflictError(StorageError, TransientError):
    """Another writer holds the lock, or changed the file first."""


class DamagedError(CrackfleetError):
    """A file that crackfleet wrote can no longer be read."""


class ConsentError(UsageError):
    """The job would remove much, and the user has not agreed to that."""

    def __init__(self, loss: str) -> None:
        super().__init__(loss)
        self.loss = loss

    def __str__(self) -> str:
        return f"{self.loss}; check that the whole archive is mounted, and then add --yes"
