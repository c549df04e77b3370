"""What every kind of storage offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from crackfleet.errors import MissingError

type Ignore = Callable[[str], bool]
type Check = Callable[[], None]  # raises once a lock is lost


def ignore_nothing(name: str) -> bool:
    return False


def check_nothing() -> None:
    return None


class Entry(NamedTuple):
    """One line of a listing. `path` is relative to the listed folder."""

    path: str
    size: int
    stamp: str  # changes when the file is written: modification time, and the ETag on S3
    cold: bool = False
    problem: str | None = None  # why this file or folder cannot be opened
    modified_s: float = 0.0  # since 1970


@dataclass(frozen=True)
class Location(ABC):
    """A file or folder. Every failure is a `StorageError` that names it."""

    url: str

    def __truediv__(self, relative: str) -> Self:
        return type(self)(f"{self.url.rstrip('/')}/{relative}")

    def __str__(self) -> str:
        return self.url

    @property
    def parent(self) -> Self:
        return type(self)(self.url.rpartition("/")[0] or "/")

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def contains(self, other: Location) -> bool:
        return f"{other.url}/".startswith(f"{self.url.rstrip('/')}/")

    def read_if_present(self) -> bytes | None:
        try:
            return self.read()
        except MissingError:
            return None

    def names(self) -> list[str]:
        """The files directly in this folder, if it is there."""
        try:
            return [entry.path for entry in self.walk(deep=False)]
        except MissingError:
            return []

    def delete_folder(self) -> None:
        for entry in self.walk():
            (self / entry.path).delete()

    def is_cold(self) -> bool:
        """Whether a read would be refused for now. Not every cold tier shows in a listing."""
        return False

    def for_fsspec(self) -> Any:
        """An fsspec file system for `url`, or None for the local one."""
        return None

    def for_arrow(self) -> tuple[Any, str]:
        """A `pyarrow.fs` file system, or None for the local one, and this location's path in it."""
        return None, self.url

    @abstractmethod
    def read(self) -> bytes:
        """The whole file."""

    @abstractmethod
    def read_start(self, size: int) -> bytes:
        """At most `size` bytes."""

    @abstractmethod
    def on_disk(self, spare: Path) -> Path:
        """A path on this machine that holds the file: its own, or else `spare`, as a copy."""

    @abstractmethod
    def write(
        self, data: bytes, staging: Location | None = None, check: Check = check_nothing
    ) -> None:
        """Replace the file in one step. A disk prepares it in `staging`, or else beside it.

        `check` is called before each try.
        """

    @abstractmethod
    def delete(self) -> None:
        """Remove the file, if it is there."""

    @abstractmethod
    def walk(self, ignore: Ignore = ignore_nothing, deep: bool = True) -> Iterator[Entry]:
        """Every file below this folder, but for those with an ignored name in their path.

        Without `deep`, only the files directly in it. A disk raises `MissingError` for a folder
        that is not there; on S3 such a folder is just empty.
        """

    @abstractmethod
    def lock(self) -> AbstractContextManager[Check]:
        """Hold this file as a lock."""
