"""Trains and evaluates the models, with a package for each over one shared loop."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from crackfleet.bundles import Bundle

if TYPE_CHECKING:
    from crackfleet.training.loop import OnCheckpoint
    from crackfleet.training.worker import Worker

# The path is a checkpoint to resume from. The first worker returns the bundle.
type Trainer = Callable[[Worker, OnCheckpoint, Path | None], Bundle | None]
