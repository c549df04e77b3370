"""Holds one bridge's stored state, and updates it from the journal and the archive's listing."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pydantic import TypeAdapter

from crackfleet.archive.layout import Layout
from crackfleet.archive.names import folders_above
from crackfleet.archive.stated_facts import Facts, merge
from crackfleet.records import Kind, Status, TrackAnchor
from crackfleet.tables.folder import Tables
from crackfleet.tables.store import BridgeStore, Document, FileHistory, JournalEntry, record_attempt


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

    def adopt(self, sidecars: Mapping[str, Facts], inventory: Facts | None) -> None:
        """Takes in newly read sidecars and inventory facts, on top of the stored ones."""
        for folder, facts in sidecars.items():
            self.sidecars[folder] = facts.after(self.sidecars.get(folder))
        if inventory:
            self.inventory = inventory.after(self.inventory)

    def scored_clips(self) -> set[str]:
        return {path for path, h in self.files.items() if h.good and h.good.kind is Kind.CLIP}

    def facts_for(self, path: str, layout: Layout) -> Facts:
        """Returns the facts that hold for a path, merged from every source.

        The order is: the sidecars above the bridge, the inventory, the sidecars down to the path,
        and the settings.
        """
        sidecars = [self.sidecars.get(folder) for folder in folders_above(path)]
        sidecars.insert(layout.bridge_depth, self.inventory)
        return merge([*filter(None, sidecars), *layout.facts(path)])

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
