"""What has been read of each bridge, under TABLES/_store. The public tables derive from it.

Workers add files to a bridge's journal. The run that holds the lock moves them into the bridge's
results and state. Each step can be repeated, so a kill between any two loses nothing.
"""

import datetime
import json
import uuid
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pydantic import TypeAdapter

from crackfleet.errors import CrackfleetError
from crackfleet.records import (
    Correction,
    Kind,
    PackedCrop,
    PhotoExtract,
    PhotoKey,
    PhotoMatch,
    Result,
    Status,
    SurfaceDescriptor,
    Viewpoint,
)
from crackfleet.storage import Location
from crackfleet.tables.folder import Tables, bridge_key
from crackfleet.tables.parquet import (
    FORMAT_VERSION,
    encode,
    read_records,
    require_format,
    to_table,
)

type ResultKey = tuple[str | None, str, float | None]  # content hash, model version and given scale


@dataclass(frozen=True)
class Attempt:
    """What one run made of one path."""

    path: str
    kind: Kind
    size: int
    stamp: str
    run_id: str
    model_version: str
    status: Status
    reason: str | None = None
    content_hash: str | None = None  # set once the content was read and judged
    given_mm_per_px: float | None = None  # for a clip without depth
    day: datetime.date | None = None  # of its folder, by the layout of that run

    @property
    def key(self) -> ResultKey:
        return self.content_hash, self.model_version, self.given_mm_per_px


@dataclass(frozen=True)
class JournalEntry:
    """A line of the journal. It has no result when the store holds that already."""

    attempt: Attempt
    result: Result | None = None


@dataclass(frozen=True)
class FileHistory:
    latest: Attempt
    good: Attempt | None  # the last that was scored; an unreadable file does not replace it


def record_attempt(files: dict[str, FileHistory], attempt: Attempt) -> None:
    earlier = files.get(attempt.path)
    if earlier and earlier.latest.run_id > attempt.run_id and earlier.latest.stamp != attempt.stamp:
        return  # from a worker that outlived its run
    good = earlier.good if earlier else None
    if attempt.status is Status.SCORED:
        good = attempt
    elif attempt.status is Status.SKIPPED and attempt.content_hash:
        good = None  # replaced by a sound file that is not for scoring
    files[attempt.path] = FileHistory(attempt, good)


class Document[Value]:
    """A JSON file in the store, with its format version."""

    def __init__(self, tables: Tables, file: Location, adapter: TypeAdapter[Value]) -> None:
        self._tables, self._file, self._adapter = tables, file, adapter

    def load(self) -> Value:
        data = self._file.read_if_present()
        try:
            content = json.loads(data) if data is not None else {"format": FORMAT_VERSION}
            require_format(self._file, content["format"])
            return self._adapter.validate_python(content.get("value", {}))
        except ValueError, KeyError:
            raise CrackfleetError(f"{self._file}: damaged; restore it from a backup") from None

    def save(self, value: Value) -> None:
        self._tables.write(*self.encoded(value))

    def encoded(self, value: Value) -> tuple[Location, bytes]:
        body = self._adapter.dump_json(value)
        return self._file, b'{"format":%d,"value":%b}' % (FORMAT_VERSION, body)


@dataclass(frozen=True)
class _StoredDescriptor:
    key: str
    look: SurfaceDescriptor


@dataclass(frozen=True)
class _StoredCrop:
    key: str
    crop: PackedCrop


class BridgeStore:
    def __init__(self, tables: Tables, bridge_id: str) -> None:
        self._tables = tables
        self.folder = tables.store / "bridges" / bridge_key(bridge_id)
        self._journal = self.folder / "journal"

    def append(self, notes: Sequence[JournalEntry]) -> None:
        """Safe without the lock: each call makes a file of its own."""
        file = self._journal / f"{uuid.uuid4().hex}.parquet"
        file.write(encode(to_table(JournalEntry, notes)))

    def read_journal(self) -> tuple[list[str], list[JournalEntry]]:
        """Its file names, and its notes from the oldest run on."""
        names = self._journal.names()
        files = [self._journal / name for name in names if name.endswith(".parquet")]
        with ThreadPoolExecutor(8) as pool:
            parts = list(pool.map(lambda file: read_records(JournalEntry, file), files))
        notes = [note for part in parts for note in part]
        # Within a run, a file that was read counts for more than a crash that was blamed on it.
        notes.sort(key=lambda note: (note.attempt.run_id, note.attempt.content_hash is not None))
        return names, notes

    def clear_journal(self, names: Sequence[str]) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: (self._journal / name).delete(), names))

    def read_results(self) -> dict[ResultKey, Result]:
        results = read_records(Result, self.folder / "results.parquet")
        return {(r.content_hash, r.model_version, r.given_mm_per_px): r for r in results}

    def results_file(self, results: dict[ResultKey, Result]) -> tuple[Location, bytes]:
        return self.folder / "results.parquet", encode(to_table(Result, list(results.values())))

    def read_matches(self) -> list[PhotoMatch]:
        return read_records(PhotoMatch, self.folder / "matches.parquet")

    def matches_file(self, matches: Sequence[PhotoMatch]) -> tuple[Location, bytes]:
        return self.folder / "matches.parquet", encode(to_table(PhotoMatch, matches))

    def read_viewpoints(self) -> list[Viewpoint]:
        return read_records(Viewpoint, self.folder / "places.parquet")

    def viewpoints_file(self, places: Sequence[Viewpoint]) -> tuple[Location, bytes]:
        return self.folder / "places.parquet", encode(to_table(Viewpoint, places))

    def read_corrections(self) -> list[Correction]:
        return read_records(Correction, self.folder / "corrections.parquet")

    def corrections_file(self, corrections: Sequence[Correction]) -> tuple[Location, bytes]:
        return self.folder / "corrections.parquet", encode(to_table(Correction, corrections))

    def keep(self, name: str, extracts: Mapping[PhotoKey, PhotoExtract]) -> None:
        """Safe without the lock, like `append`, and comes before it. The files never change."""
        looks = [_StoredDescriptor(str(key), kept.surface) for key, kept in extracts.items()]
        crops = [_StoredCrop(str(key), kept.crop) for key, kept in extracts.items() if kept.crop]
        if looks:
            (self.folder / f"looks/{name}.parquet").write(
                encode(to_table(_StoredDescriptor, looks))
            )
        if crops:
            (self.folder / f"crops/{name}.parquet").write(encode(to_table(_StoredCrop, crops)))

    def read_descriptors(self, names: Collection[str]) -> dict[PhotoKey, SurfaceDescriptor]:
        with ThreadPoolExecutor(8) as pool:
            parts = pool.map(
                lambda name: self._kept(_StoredDescriptor, "looks", name), filter(None, names)
            )
            return {PhotoKey.parse(kept.key): kept.look for part in parts for kept in part}

    def read_crops(self, name: str) -> dict[PhotoKey, PackedCrop]:
        return {
            PhotoKey.parse(kept.key): kept.crop for kept in self._kept(_StoredCrop, "crops", name)
        }

    def _kept[Value](self, record: type[Value], folder: str, name: str) -> list[Value]:
        file = self.folder / f"{folder}/{name}.parquet"
        if not (records := read_records(record, file)):
            raise CrackfleetError(f"{file}: it is missing; restore it from a backup")
        return records
