"""A worker's job: open files, find their cracks, and write what it found to the store."""

import hashlib
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby

from crackfleet.actions.batches import Report
from crackfleet.actions.plan import Job, Task
from crackfleet.archive.listing import COLD
from crackfleet.archive.photos import decode_grey, open_photo
from crackfleet.archive.tags import read_tags
from crackfleet.bundles import Bundle
from crackfleet.errors import BadFileError, ColdStorageError, StorageError
from crackfleet.records import Result, Status
from crackfleet.tables.folder import Tables
from crackfleet.tables.store import BridgeStore, Note
from crackfleet.vision.detector import Detector

READ_AHEAD = 8  # files; a batch is small in bytes, so this hides latency at little cost


class Observer:
    """Loads the model once, then takes batch after batch."""

    def __init__(self, job: Job, bundle: Bundle, gpu: str | None = None) -> None:
        self._job, self._gpu, self._name = job, gpu, uuid.uuid4().hex
        self._detector = Detector(bundle, job.settings.detection, gpu=gpu is not None)
        self._readers = ThreadPoolExecutor(READ_AHEAD)

    def __call__(self, tasks: Sequence[Task]) -> Report:
        started, megapixels = time.monotonic(), 0.0
        tables = Tables(self._job.tables)
        for bridge_id, group in groupby(self._read_ahead(tasks), lambda pair: pair[0].bridge_id):
            notes = [self._observe(task, data) for task, data in group]
            BridgeStore(tables, bridge_id).append(notes)
            results = [note.result for note in notes if note.result]
            megapixels += sum(result.width_px * result.height_px for result in results) / 1e6
        files = Counter(task.bridge_id for task in tasks)
        seconds = time.monotonic() - started
        return Report(
            files, megapixels, seconds, self._name, self._gpu, self._detector.runtime.name
        )

    def _read_ahead(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Future[bytes]]]:
        waiting: deque[tuple[Task, Future[bytes]]] = deque()
        for task in tasks:
            waiting.append(
                (task, self._readers.submit((self._job.archive / task.source.path).read))
            )
            if len(waiting) > READ_AHEAD:
                yield waiting.popleft()
        yield from waiting

    def _observe(self, task: Task, reading: Future[bytes]) -> Note:
        attempt, content_hash = self._job.attempt, None
        try:
            data = reading.result()
            if len(data) != task.source.size:
                raise StorageError("it changed while the run was under way")
            content_hash = hashlib.sha256(data).hexdigest()
            scored = attempt(task.source, Status.SCORED, None, content_hash)
            if content_hash in task.known:
                return Note(scored)
            tags = read_tags(open_photo(data))
            if tags.thermal:
                return Note(attempt(task.source, Status.SKIPPED, "a thermal frame", content_hash))
            grey = decode_grey(data)
            height, width = grey.shape
            cracks = self._detector(grey)
            return Note(
                scored, Result(content_hash, scored.model_version, width, height, tags, cracks)
            )
        except BadFileError as error:
            return Note(attempt(task.source, Status.REJECTED, str(error), content_hash))
        except ColdStorageError:
            return Note(attempt(task.source, Status.SKIPPED, COLD))
        except StorageError as error:
            return Note(attempt(task.source, Status.FAILED, str(error)))
        except Exception as error:  # a fault of ours must not cost the other files their rows
            return Note(attempt(task.source, Status.FAILED, f"internal error: {error!r}"))
