"""A worker's job: open files, find their cracks, and write what it found to the store."""

import hashlib
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import groupby

from crackfleet.actions.batches import Models, Report
from crackfleet.actions.plan import Job, Task
from crackfleet.archive.clips import open_clip
from crackfleet.archive.listing import COLD, Source
from crackfleet.archive.photos import decode_grey, open_photo
from crackfleet.archive.tags import read_tags
from crackfleet.errors import BadFileError, ColdStorageError, StorageError
from crackfleet.records import Result, Status
from crackfleet.tables.folder import Tables
from crackfleet.tables.store import Attempt, BridgeStore, Note
from crackfleet.vision.detector import Detector

READ_AHEAD = 8  # files; a batch is small in bytes, so this hides latency at little cost


class Observer:
    """Loads the models once, then takes batch after batch."""

    def __init__(self, job: Job, models: Models, gpu: str | None = None) -> None:
        self._job, self._gpu, self._name = job, gpu, uuid.uuid4().hex
        self._detector = Detector(models.segmenter, job.settings.detection, gpu=gpu is not None)
        self._readers = ThreadPoolExecutor(READ_AHEAD)
        if models.fusion:  # it needs PyTorch, which takes seconds to import
            from crackfleet.actions.observe_clip import ClipObserver

            self._clips = ClipObserver(self._detector, models.fusion, gpu is not None)

    def __call__(self, tasks: Sequence[Task]) -> Report:
        started, megapixels = time.monotonic(), 0.0
        tables = Tables(self._job.tables)
        for bridge_id, group in groupby(self._read_ahead(tasks), lambda pair: pair[0].bridge_id):
            notes = [self._observe(task, data) for task, data in group]
            BridgeStore(tables, bridge_id).append(notes)
            megapixels += sum(note.result.megapixels for note in notes if note.result)
        files = Counter(task.bridge_id for task in tasks)
        seconds = time.monotonic() - started
        return Report(
            files, megapixels, seconds, self._name, self._gpu, self._detector.runtime.name
        )

    def _read_ahead(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Future[bytes] | None]]:
        """A clip may be far larger than memory, so only photos are read ahead."""
        waiting: deque[tuple[Task, Future[bytes] | None]] = deque()
        for task in tasks:
            read = (self._job.archive / task.source.path).read
            waiting.append((task, None if task.source.files else self._readers.submit(read)))
            if len(waiting) > READ_AHEAD:
                yield waiting.popleft()
        yield from waiting

    def _observe(self, task: Task, reading: Future[bytes] | None) -> Note:
        attempt, content_hash = self._job.attempt, None
        try:
            with self._opened(task.source, reading) as (content_hash, examine):
                scored = attempt(task.source, Status.SCORED, None, content_hash)
                result = None if content_hash in task.known else examine(scored)
            if result and result.tags.thermal:
                return Note(attempt(task.source, Status.SKIPPED, "a thermal frame", content_hash))
            return Note(scored, result)
        except BadFileError as error:
            return Note(attempt(task.source, Status.REJECTED, str(error), content_hash))
        except ColdStorageError:
            return Note(attempt(task.source, Status.SKIPPED, COLD))
        except StorageError as error:
            return Note(attempt(task.source, Status.FAILED, str(error)))
        except Exception as error:  # a fault of ours must not cost the other files their rows
            return Note(attempt(task.source, Status.FAILED, f"internal error: {error!r}"))

    @contextmanager
    def _opened(
        self, source: Source, reading: Future[bytes] | None
    ) -> Iterator[tuple[str, Callable[[Attempt], Result]]]:
        """The content's hash, and the function that finds its cracks."""
        if reading is None:
            with open_clip(self._job.archive, source.files) as clip:
                yield clip.content_hash, partial(self._clips, clip)
            return
        data = reading.result()
        if len(data) != source.size:
            raise StorageError("it changed while the run was under way")
        yield hashlib.sha256(data).hexdigest(), partial(self._photo, data)

    def _photo(self, data: bytes, attempt: Attempt) -> Result:
        assert attempt.content_hash
        tags = read_tags(open_photo(data))
        if tags.thermal:
            return Result(attempt.content_hash, attempt.model_version, 0, 0, tags, ())
        grey = decode_grey(data)
        height, width = grey.shape
        cracks = self._detector(grey)
        return Result(attempt.content_hash, attempt.model_version, width, height, tags, cracks)
