"""Holds one bridge's stored state, and updates it from the journal and the archive's listing."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from pydantic import TypeAdapter

from crackfleet.archive.layout import Layout
from crackfleet.archive.names import folders_above
from crackfleet.archive.stated_facts import Facts, merge
from crackfleet.records import Kind, Status, TrackAnchor
from crackfleet.tables.folder import Tables
from crackfleet.tables.store import BridgeStore, Document, FileHistory, JournalEntry, record_attempt


class OwnerFacts(NamedTuple):
    """What the archive's inventory and sidecars state about one bridge today."""

    inventory: Facts | None
    sidecars: Mapping[str, Facts]  # by folder
    without_sidecar: set[str]  # folders that still hold files, but no sidecar


@dataclass
class BridgeState:
    """What the store remembers of a bridge between runs: its files, facts and track ids."""

    files: dict[str, FileHistory] = field(default_factory=dict)
    sidecars: dict[str, Facts] = field(default_factory=dict)  # by folder
    inventory: Facts | None = None
    marks: list[TrackAnchor] = field(default_factory=list)  # these anchors keep each track's id
    # The fusion model's predictions for tracks, by the `fingerprint` of their yearly views.
    opinions: dict[str, tuple[float, ...]] = field(default_factory=dict)

    def replay(self, entries: Iterable[JournalEntry]) -> None:
        """Adds the attempts of these journal entries to the files' histories."""
        for entry in entries:
            record_attempt(self.files, entry.attempt)

    def adopt(self, stated: OwnerFacts) -> None:
        """Takes in what the owner states now, on top of what was stated before.

        Call it before `replay`: where files were scored before, a faulty source changes no fact.
        """
        scored = {folder for path in self.files for folder in folders_above(path)}
        for folder, facts in stated.sidecars.items():
            nothing = Facts() if folder in scored else None
            self.sidecars[folder] = facts.after(self.sidecars.get(folder, nothing))
        for folder in stated.without_sidecar & self.sidecars.keys():
            self.sidecars[folder] = self.sidecars[folder].without_faults()
        earlier = self.inventory or (Facts() if self.files else None)
        row = stated.inventory or Facts()
        if earlier and earlier.material and not (row.material or row.unknown or row == Facts()):
            row = replace(row, unknown=("material",))  # an empty cell states nothing new
        self.inventory = None if (now := row.after(earlier)) == Facts() else now

    def scored_clips(self) -> set[str]:
        return {path for path, h in self.files.items() if h.good and h.good.kind is Kind.CLIP}

    def layers_for(self, path: str, layout: Layout) -> list[Facts]:
        """Returns what each source states about a path, the strongest last.

        The order is: the sidecars above the bridge, the inventory, the sidecars down to the path,
        and the settings.
        """
        sidecars = [self.sidecars.get(folder) for folder in folders_above(path)]
        sidecars.insert(layout.bridge_depth, self.inventory)
        return [*filter(None, sidecars), *layout.facts(path)]

    def facts_for(self, path: str, layout: Layout) -> Facts:
        return merge(self.layers_for(path, layout))

    def facts_of_bridge(self, any_path: str, layout: Layout) -> Facts:
        """Returns the facts that hold for the whole bridge that `any_path` lies in."""
        return self.facts_for("/".join(any_path.split("/")[: layout.bridge_depth]), layout)

    def follow_moves(self, present: Collection[str]) -> None:
        """Forgets the old paths of content that is now elsewhere in the archive."""
        here = [history.latest for path, history in self.files.items() if path in present]
        sound = {attempt.content_hash for attempt in here if attempt.status is Status.SCORED}
        # A file that was never scored may have no hash, so it is known by its name and size.
        named = {(PurePosixPath(attempt.path).name, attempt.size) for attempt in here}
        for path, history in list(self.files.items()):
            latest, good = history.latest, history.good
            if good:
                moved = good.content_hash in sound
            else:  # without a stamp it was a folder or link that could not be opened
                moved = (PurePosixPath(path).name, latest.size) in named or not latest.stamp
            if moved and path not in present:
                del self.files[path]
            elif moved and latest.status is Status.REJECTED:
                self.files[path] = FileHistory(latest, None)

    def prune(self, present: Collection[str]) -> int:
        """Forgets the paths that are gone, and returns how many there were.

        Paths in a folder that could not be listed are kept.
        """
        closed = {p for p, own in self.files.items() if p in present and not own.latest.stamp}
        gone = [p for p in self.files if p not in present and closed.isdisjoint(folders_above(p))]
        for path in gone:
            del self.files[path]
        return len(gone)


_STATE = TypeAdapter(BridgeState)


def state_file(tables: Tables, store: BridgeStore) -> Document[BridgeState]:
    """Returns the JSON file that stores a bridge's state."""
    return Document(tables, store.folder / "state.json", _STATE)
