"""Has a worker compare the stored pixels of a bridge's cracks, and remembers the outcomes."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from crackfleet.matching.comparison import CrackPair, compare_pair
from crackfleet.matching.crops import OpenCrop
from crackfleet.records import CrackChange, PhotoKey
from crackfleet.storage import Location
from crackfleet.tables.folder import Tables
from crackfleet.tables.store import BridgeStore

OPEN_FILES, OPEN_CROPS = 8, 8


class Comparisons:
    """These are the changes that a bridge's last assessment asked for. Each is measured once."""

    def __init__(
        self,
        tables: Location,
        bridge_id: str,
        known: Iterable[CrackChange],
        call: Callable[..., Any],
    ) -> None:
        self._measure = functools.partial(call, _measure, tables, bridge_id)
        self.changes = {change.fingerprint: change for change in known}

    def __call__(self, pairs: list[CrackPair]) -> dict[str, CrackChange]:
        wanted = {pair.fingerprint(): pair for pair in pairs}
        if new := [pair for name, pair in wanted.items() if name not in self.changes]:
            self.changes |= {change.fingerprint: change for change in self._measure(new)}
        self.changes = {name: self.changes[name] for name in wanted}
        return self.changes


def _measure(tables: Location, bridge_id: str, pairs: Sequence[CrackPair]) -> list[CrackChange]:
    read = functools.lru_cache(OPEN_FILES)(BridgeStore(Tables(tables), bridge_id).read_crops)

    @functools.lru_cache(OPEN_CROPS)
    def opened(kept_in: str, key: PhotoKey) -> OpenCrop:
        return OpenCrop(read(kept_in)[key])

    in_order = sorted(pairs, key=lambda p: (p.later.kept_in, str(p.later.key), str(p.earlier.key)))
    return [compare_pair(p, opened(*p.earlier[:2]), opened(*p.later[:2])) for p in in_order]
