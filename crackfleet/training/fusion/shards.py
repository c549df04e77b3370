"""Training shards: Parquet files of windows with their graphs, and a manifest written last."""

import re
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from crackfleet.errors import BadFileError, MissingError, UsageError
from crackfleet.fusion.patches import FEATURES
from crackfleet.fusion.settings import FRAMES, Framing
from crackfleet.fusion.windows import Window
from crackfleet.sections import explain
from crackfleet.states import State, WidthLimits
from crackfleet.storage import Location
from crackfleet.tables.parquet import encode, read_records, to_table
from crackfleet.training.fusion.splits import SHARES

MANIFEST = "shards.json"
SHARD_BYTES = 32 * 1024**2


class Sample(NamedTuple):
    clip: int  # its place in the manifest's clips
    window: Window


@dataclass(frozen=True)
class _WindowRow:
    clip: int
    rgb: bytes
    relief: bytes
    nodes: bytes


class Shard(BaseModel):
    name: str
    split: str
    clips: list[int]  # of each window
    node_means: list[float]
    node_squares: list[float]  # the means of the squares


class PreparedClip(BaseModel):
    name: str
    group: str
    split: str
    state: State
    measured: State | None = None  # by the plain width measurement, to compare with
    windows: int = 0
    fault: str | None = None  # why it was left out


class Manifest(BaseModel):
    framing: Framing
    limits: WidthLimits  # that the labels stand for
    clips: list[PreparedClip]
    shards: list[Shard]

    def of(self, split: str) -> list[Shard]:
        return [shard for shard in self.shards if shard.split == split]

    def windows_in(self, shard: Shard) -> int:
        return sum(not self.clips[clip].fault for clip in shard.clips)

    def node_statistics(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and deviation of each node feature over the training windows."""
        shards = self.of("train")
        moments = [(shard.node_means, shard.node_squares) for shard in shards]
        mean, square = np.average(moments, axis=0, weights=[len(shard.clips) for shard in shards])
        return mean, np.sqrt(np.maximum(square - mean**2, 1e-6))

    def save(self, folder: Location) -> None:
        """Also removes the shards of an earlier or a killed run."""
        (folder / MANIFEST).write(self.model_dump_json().encode())
        listed = {shard.name for shard in self.shards}
        for name in (f"{split}/{name}" for split in SHARES for name in (folder / split).names()):
            if re.fullmatch(r"\w+/shard-[0-9a-f]{32}\.parquet", name) and name not in listed:
                (folder / name).delete()


def read_manifest(folder: Location) -> Manifest:
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read())
    except MissingError:
        raise UsageError(
            f"{folder}: it has no {MANIFEST}; make it with `crackfleet prepare`"
        ) from None
    except ValidationError as error:
        raise BadFileError(f"{folder / MANIFEST}: {explain(error)}") from None


def write_shards(folder: Location, split: str, samples: Iterable[Sample]) -> Iterator[Shard]:
    waiting: list[Sample] = []
    for sample in samples:
        waiting.append(sample)
        if len(waiting) * sample.window.rgb.nbytes >= SHARD_BYTES:
            yield _write(folder, split, waiting)
            waiting = []
    if waiting:
        yield _write(folder, split, waiting)


def read_shard(folder: Location, manifest: Manifest, shard: Shard) -> list[Sample]:
    """Without the windows of a clip that turned out to be bad further on."""
    rows = read_records(_WindowRow, folder / shard.name)
    if not rows:
        raise MissingError(f"{folder / shard.name}: it is gone; run `crackfleet prepare` again")
    framing = manifest.framing
    side, patches = framing.side_px, framing.side_px // framing.patch_px
    return [
        Sample(
            row.clip,
            Window(
                np.frombuffer(row.rgb, np.uint8).reshape(FRAMES, side, side, 3),
                np.frombuffer(row.relief, np.int8).reshape(FRAMES, framing.depth_side_px, -1),
                np.frombuffer(row.nodes, "<f4").reshape(FRAMES, patches, patches, -1),
            ),
        )
        for row in rows
        if not manifest.clips[row.clip].fault
    ]


def _write(folder: Location, split: str, samples: list[Sample]) -> Shard:
    name = f"{split}/shard-{uuid.uuid4().hex}.parquet"
    rows = [_WindowRow(clip, *(part.tobytes() for part in window)) for clip, window in samples]
    (folder / name).write(encode(to_table(_WindowRow, rows)))
    nodes = (
        np.stack([window.nodes for _, window in samples]).reshape(-1, len(FEATURES)).astype(float)
    )
    clips = [row.clip for row in rows]
    means, squares = nodes.mean(axis=0).tolist(), (nodes**2).mean(axis=0).tolist()
    return Shard(name=name, split=split, clips=clips, node_means=means, node_squares=squares)
