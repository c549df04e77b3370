"""Stores an engineer's corrections, and brings the tables in line with them."""

import datetime
import getpass
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing

from crackfleet.assessment.correction_targets import applies_to
from crackfleet.assessment.corrections import by_content
from crackfleet.assessment.rated_cracks import crack_id
from crackfleet.bundles import load_card
from crackfleet.errors import UsageError
from crackfleet.fusion.version import fusion_version
from crackfleet.records import Correction
from crackfleet.scoring.correction_files import CorrectionEntry
from crackfleet.scoring.job import Job
from crackfleet.scoring.plan import BridgePlan
from crackfleet.scoring.publish import Publisher
from crackfleet.scoring.run_log import next_run_id
from crackfleet.scoring.update import call_here
from crackfleet.settings import Settings
from crackfleet.storage import Where
from crackfleet.tables.folder import Tables, open_tables
from crackfleet.tables.history_schema import TrendRow
from crackfleet.tables.ledger import ledger_file
from crackfleet.tables.migration import migrate
from crackfleet.tables.parquet import read_records
from crackfleet.tables.pending_corrections import add_corrections, finish_pending
from crackfleet.tables.query import connect
from crackfleet.tables.schema import CrackRow, ObservationRow
from crackfleet.tables.store import BridgeStore
from crackfleet.words import ids_meant


def store_corrections(
    where: Where, entries: Sequence[CorrectionEntry], by: str | None = None
) -> int:
    """Stores all the entries or none, and returns how many were new. It opens no photo."""
    tables, now = open_tables(where), datetime.datetime.now(datetime.UTC)
    with tables.writing():
        migrate(tables)
        finish_pending(tables)
        ledger, fresh = ledger_file(tables).load(), dict[str, list[Correction]]()
        for bridge_id, own in _by_bridge(tables, entries, ledger.bridge_ids).items():
            known = BridgeStore(tables, bridge_id).read_corrections()
            first = max([now, *(one.at + datetime.timedelta(microseconds=1) for one in known)])
            fresh[bridge_id] = _fresh(known, _anchored(tables, bridge_id, own, first, by))
        # A bridge is unfinished if an earlier try at these corrections was killed.
        stale = [name for name, own in fresh.items() if own or not ledger.digest_of(name)]
        plans = [BridgePlan(name, ledger.digest_of(name)) for name in stale]
        ledger.mark_unfinished(stale)  # if this is killed, `score` finishes it
        ledger_file(tables).save(ledger)
        add_corrections(tables, fresh)
        settings, run_id = Settings.model_validate_json(ledger.settings), next_run_id(tables.runs())
        fusion = fusion_version(load_card("fusion", settings.fusion.model))
        job = Job(tables.archive(), tables.root, settings, run_id, "", fusion)
        with closing(Publisher(job, tables, ledger, Counter(), call_here)) as publisher:
            for plan in plans:
                publisher.submit(plan)
    return sum(map(len, fresh.values()))


def _by_bridge(
    tables: Tables, entries: Sequence[CorrectionEntry], bridge_ids: set[str]
) -> dict[str, list[CorrectionEntry]]:
    """Groups the entries by bridge, and searches `cracks` for those that name no one bridge."""
    meant = {typed: ids_meant(typed, bridge_ids) for typed in {e.bridge_id for e in entries}}
    named = [meant[entry.bridge_id] if entry.bridge_id else [] for entry in entries]
    homes: dict[str, str] = {}
    if sought := [e.crack for e, own in zip(entries, named, strict=True) if len(own) != 1]:
        sql = "select crack_id, track_id, bridge_id from cracks "
        sql += "where crack_id in (select unnest($1)) or track_id in (select unnest($1))"
        for *ids, home in connect(tables.root, only=["cracks"]).execute(sql, [sought]).fetchall():
            homes |= dict.fromkeys(ids, home)
    grouped: dict[str, list[CorrectionEntry]] = {}
    for entry, own in zip(entries, named, strict=True):
        if (home := own[0] if len(own) == 1 else homes.get(entry.crack)) is None:
            hint = "if it was rescored, give its bridge"
            raise UsageError(f"there is no crack {entry.crack}; {hint}")
        grouped.setdefault(home, []).append(entry)
    return grouped


def _anchored(
    tables: Tables,
    bridge_id: str,
    entries: Sequence[CorrectionEntry],
    at: datetime.datetime,
    by: str | None,
) -> Iterable[Correction]:
    """Yields each entry as a correction that holds the content hash and the crack it names.

    The store keeps the results of earlier models, so ids from an old report still resolve.
    """
    store = BridgeStore(tables, bridge_id)
    earlier = store.read_corrections()
    found = {c.crack_id: (c.content_hash, c.model_version, c.crack) for c in earlier}
    found |= {
        crack_id(bridge_id, result, number): (result.content_hash, result.model_version, crack)
        for result in store.read_results().values()
        for number, crack in enumerate(result.cracks, 1)
    }
    cracks = read_records(CrackRow, tables.bridge_file("cracks", bridge_id))
    rows = {row.crack_id: row for row in cracks}
    latest = {row.track_id: row.crack_id for row in rows.values()}  # also of a dismissed track
    made = store.public("corrections")
    latest |= {row.track_id: row.crack_id for row in made if row.track_id}
    trends = read_records(TrendRow, tables.bridge_file("trends", bridge_id))
    latest |= {row.track_id: row.crack_id for row in trends}
    observed = read_records(ObservationRow, tables.bridge_file("observations", bridge_id))
    paths = {row.content_hash: row.path for row in observed if row.state}
    restored = {row.centreline: name for name, row in rows.items() if name not in found}
    by_centreline = {own[2].centreline: own for own in found.values()}
    found |= {name: by_centreline[line] for line, name in restored.items() if line in by_centreline}
    for number, entry in enumerate(entries):
        name = latest.get(entry.crack, entry.crack)
        if name not in found or found[name][0] not in paths:
            raise UsageError(f"bridge {bridge_id} has no crack {entry.crack}")
        content_hash, model_version, crack = found[name]
        yield Correction(
            content_hash=content_hash,
            crack=crack,
            verdict=entry.verdict,
            gauge_mm=entry.gauge_mm,
            by=entry.by or by or getpass.getuser(),
            at=at + datetime.timedelta(microseconds=number),
            note=entry.note,
            path=paths[content_hash],
            crack_id=name,
            model_version=model_version,
            model_width_mm=rows[name].model_max_width_mm if name in rows else None,
        )


def _fresh(known: Sequence[Correction], entered: Iterable[Correction]) -> list[Correction]:
    """Returns the entered corrections that do not repeat the last one on their crack.

    This lets the same file be handed in twice.
    """
    said, fresh = by_content(known), []
    for one in entered:
        own = said.setdefault(one.content_hash, [])
        last = next((other for other in reversed(own) if applies_to(other, one.crack)), None)
        if not last or _gist(last) != _gist(one):
            own.append(one)
            fresh.append(one)
    return fresh


def _gist(correction: Correction) -> tuple[object, ...]:
    return correction.verdict, correction.gauge_mm, correction.by, correction.note
