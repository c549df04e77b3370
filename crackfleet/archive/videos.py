"""Reads the frames of an MP4 or MOV file."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from crackfleet.archive.decoders import silent_opencv
from crackfleet.errors import BadFileError
from crackfleet.host import environment

# Whatever its name, FFmpeg would follow a playlist to other files and hosts. Its own messages
# would repeat ours.
_FFMPEG = {
    "OPENCV_FFMPEG_CAPTURE_OPTIONS": "format_whitelist;mov|protocol_whitelist;file",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
}
_BOXES = {b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"uuid", b"sidx"}
MAX_FAILED_READS = 300  # in a row; past the longest usual run of frames that depend on a lost one
MAX_BOXES = 1_000_000


class Video:
    """An open video, with its count of frames and the count of pixels in each."""

    def __init__(self, file: Path) -> None:
        with environment(**_FFMPEG), silent_opencv():
            self._capture = cv2.VideoCapture(str(file), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        if not self._capture.isOpened():
            raise BadFileError("it is not a readable MP4 or MOV video; it may be truncated")
        if _is_cut_short(file):
            raise BadFileError("the video is truncated")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.count = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        width = self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)
        self.pixels = int(width * self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT))

    def frames(self) -> Iterator[np.ndarray | None]:
        """Yields each frame as upright RGB, or None if the header lists it but it is unreadable."""
        given = failed = 0
        try:
            while failed < MAX_FAILED_READS:
                with silent_opencv():
                    read, bgr = self._capture.read()
                if read:
                    yield from [None] * failed
                    yield cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
                    given, failed = given + failed + 1, 0
                else:
                    failed += 1
        finally:
            self._capture.release()
        for _ in range(given, self.count):
            yield None


def _is_cut_short(file: Path) -> bool:
    """Returns whether a top-level box runs past the end, where FFmpeg would stop silently."""
    size, at = file.stat().st_size, 0
    with file.open("rb") as stream:
        for _ in range(MAX_BOXES):
            stream.seek(at)
            head = stream.read(16)
            length = int.from_bytes(head[:4])
            length = int.from_bytes(head[8:]) if length == 1 else length
            if length < 8 or head[4:8] not in _BOXES:
                return False  # the end, or a maker's own trailer
            if (at := at + length) > size:
                return True
    return False
