"""Records which bridges are up to date, and what waits for a later run. It is written last."""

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
        self, name: str, digest: str | None, faulty: bool, growth: BridgeGrowth
    ) -> None:
        """Records a bridge's new rows. Without a digest, the bridge stays unfinished."""
        self.digests[name] = digest or _UNFINISHED
        (self.faulty.add if faulty else self.faulty.discard)(name)
        self.growth[name] = growth
        if not growth.tallies:
            del self.growth[name]

    def stale_forecasts(self, priors: dict[str, RatePrior]) -> set[str]:
        """Returns the bridges whose forecasts rest on other priors than these."""
        return {name for name, growth in self.growth.items() if growth.priors != priors}

    def note_forecast(self, name: str, priors: dict[str, RatePrior]) -> None:
        """Records that a bridge's forecasts now rest on these priors."""
        self.growth[name] = replace(self.growth[name], priors=priors)

    def end_rescore(self) -> None:
        self.rescore_since = None


_LEDGER = TypeAdapter(Ledger)


def ledger_file(tables: Tables) -> Document[Ledger]:
    """Returns the JSON file that stores the ledger."""
    return Document(tables, tables.store / "ledger.json", _LEDGER)
