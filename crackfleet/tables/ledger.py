"""Records which bridges are up to date, and what waits for a later run. It is written last."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pydantic import TypeAdapter

from crackfleet.records import RatePrior, RateSums
from crackfleet.tables.folder import Tables
from crackfleet.tables.store import Document

_UNFINISHED = ""  # stands in the place of a digest


@dataclass(frozen=True)
class BridgeGrowth:
    """What a bridge adds to the fleet's priors, and the priors that its own rows rest on."""

    tallies: dict[str, RateSums]  # the rate sums, by kind of rate
    priors: dict[str, RatePrior]
    valid_until: datetime.date | None = None  # then one of its limits comes near


class Backlog(NamedTuple):
    """A bridge's photos and clips that wait for a later run."""

    left: int = 0  # the run's time was up, or it has not reached them yet
    left_bytes: int = 0
    postponed: int = 0  # their inspection may still be uploading
    cold: int = 0


def whole_backlog(bridges: Mapping[str, Backlog]) -> Backlog:
    """Returns the sum of the bridges' backlogs."""
    return Backlog(*map(sum, zip(*bridges.values(), strict=True)))


@dataclass
class Ledger:
    """What is known of the fleet's progress. Change it only through its methods."""

    digests: dict[str, str] = field(default_factory=dict)  # of each bridge's inputs
    faulty: set[str] = field(default_factory=set)  # bridges with rows for `status` to show
    backlog: dict[str, Backlog] = field(default_factory=dict)  # of the bridges that have one
    settings: str = "{}"  # those that the rows were last made with, as JSON
    rescore_since: str | None = None  # the run that began a `--rescore` which has not ended
    growth: dict[str, BridgeGrowth] = field(default_factory=dict)  # of bridges with growing cracks
    # The sizes of each bridge's public files, by which one that was cut short is noticed.
    sizes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def bridge_ids(self) -> set[str]:
        return set(self.digests)

    def digest_of(self, bridge_id: str) -> str | None:
        """Returns the digest of the inputs of a finished bridge's rows, and None for any other."""
        return self.digests.get(bridge_id) or None

    def unfinished(self) -> list[str]:
        return sorted(name for name in self.digests if not self.digest_of(name))

    def mark_unfinished(self, bridge_ids: Iterable[str]) -> None:
        self.digests |= dict.fromkeys(bridge_ids, _UNFINISHED)

    def begin_run(self, backlog: Mapping[str, Backlog], settings: str, rescore: str | None) -> None:
        """Marks the bridges in `backlog` as unfinished, so that a killed run is taken up again."""
        self.mark_unfinished(backlog)
        self.note_backlog(backlog)
        self.settings, self.rescore_since = settings, rescore or self.rescore_since

    def note_backlog(self, backlog: Mapping[str, Backlog]) -> None:
        """Records these bridges' backlogs, and drops those that are empty."""
        self.backlog = {name: own for name, own in {**self.backlog, **backlog}.items() if any(own)}

    def note_published(
        self,
        name: str,
        digest: str | None,
        faulty: bool,
        growth: BridgeGrowth,
        sizes: Iterable[int],
    ) -> None:
        """Records a bridge's new rows. Without a digest, the bridge stays unfinished."""
        self.digests[name] = digest or _UNFINISHED
        self.sizes[name] = tuple(sizes)
        (self.faulty.add if faulty else self.faulty.discard)(name)
        self.growth[name] = growth
        if not growth.tallies:
            del self.growth[name]

    def stale_forecasts(self, priors: dict[str, RatePrior], today: datetime.date) -> set[str]:
        """Returns the bridges whose forecasts rest on other priors, or whose class time changes."""
        return {
            name
            for name, growth in self.growth.items()
            if growth.priors != priors or (growth.valid_until or datetime.date.max) <= today
        }

    def note_forecast(
        self, name: str, priors: dict[str, RatePrior], valid_until: datetime.date | None, size: int
    ) -> None:
        """Records that a bridge's file of `trends`, of this size, now rests on these priors."""
        self.growth[name] = replace(self.growth[name], priors=priors, valid_until=valid_until)
        self.sizes[name] = (*self.sizes.get(name, ())[:-1], size)

    def end_rescore(self) -> None:
        self.rescore_since = None


_LEDGER = TypeAdapter(Ledger)


def ledger_file(tables: Tables) -> Document[Ledger]:
    """Returns the JSON file that stores the ledger."""
    return Document(tables, tables.store / "ledger.json", _LEDGER)
