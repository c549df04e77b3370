"""Storing an engineer's corrections, and bringing the tables in line with them."""

import datetime
import getpass
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from crackfleet.actions.plan import BridgePlan, Job
from crackfleet.actions.publish import Publisher
from crackfleet.actions.refresh import call_here
from crackfleet.actions.rows import crack_id
from crackfleet.actions.run_log import next_run_id
from crackfleet.actions.settings import Settings
from crackfleet.archive.facts import parse_number
from crackfleet.archive.inventory import loose_id
from crackfleet.archive.spreadsheets import key_of, read_rows
from crackfleet.bundles import load_card
from crackfleet.errors import BadFileError, UsageError
from crackfleet.fusion.version import fusion_version
from crackfleet.history.corrections import speaks_of
from crackfleet.records import Correction, Verdict
from crackfleet.report.cells import FORMULA_STARTS
from crackfleet.storage import Where, locate
from crackfleet.tables.folder import Tables, open_tables
from crackfleet.tables.history_schema import TrendRow
from crackfleet.tables.parquet import read_records
from crackfleet.tables.query import connect
from crackfleet.tables.schema import CrackRow, ObservationRow
from crackfleet.tables.store import BridgeStore, ledger

MAX_ENTRIES = 100_000
GAUGE_RANGE_MM = (0.01, 500)
_VERDICTS = {verdict.value: verdict for verdict in Verdict} | {
    "confirm": Verdict.CONFIRMED,
    "dismiss": Verdict.NOT_A_CRACK,
    "dismissed": Verdict.NOT_A_CRACK,
}


class Entry(NamedTuple):
    """A correction as it is handed in."""

    crack: str  # a `crack_id`, or a `track_id` for that track's latest reading
    verdict: Verdict
    gauge_mm: float | None = None
    bridge_id: str = ""  # only saves a search
    by: str = ""
    note: str = ""


def parse_entry(cells: Mapping[str, str]) -> Entry:
    """A gauge reading needs no verdict beside it."""
    cells = {
        k: v[1:] if v[:1] == "'" and v[1:].startswith(FORMULA_STARTS) else v
        for k, v in cells.items()
    }
    text, gauge = key_of(cells.get("verdict", "")), cells.get("gauge_mm", "")
    verdict = _VERDICTS.get(text or ("gauge" if gauge else ""))
    if verdict is None:
        raise BadFileError(f"verdict '{text}' is not one of {', '.join(Verdict)}")
    if gauge and verdict in (Verdict.NOT_A_CRACK, Verdict.UNDO):
        raise BadFileError(f"a gauge reading does not go with {verdict}")
    gauged = bool(gauge) or verdict is Verdict.GAUGE
    gauge_mm = parse_number("gauge_mm", gauge, "mm", *GAUGE_RANGE_MM) if gauged else None
    if not (crack := cells.get("crack_id") or cells.get("track_id")):
        raise BadFileError("it has no crack_id or track_id")
    others = (cells.get(name, "") for name in ("bridge_id", "by", "note"))
    return Entry(crack.lower(), Verdict.GAUGE if gauged else verdict, gauge_mm, *others)


def read_entries(where: Where) -> list[Entry]:
    """Rows with neither a verdict nor a reading are cracks that were not looked at."""
    file, entries = locate(where), []
    try:
        for line, cells in read_rows(
            file.read(), [("crack_id", "track_id"), ("verdict", "gauge_mm")]
        ):
            try:
                entries += (
                    [parse_entry(cells)] if cells.get("verdict") or cells.get("gauge_mm") else []
                )
            except BadFileError as error:
                raise BadFileError(f"line {line}: {error}") from None
        if len(entries) > MAX_ENTRIES:
            raise BadFileError(f"it is past the limit of {MAX_ENTRIES:,} corrections")
    except BadFileError as error:
        raise BadFileError(f"{file}: {error}") from None
    return entries


def review(where: Where, entries: Sequence[Entry], by: str | None = None) -> int:
    """Stores all the entries or none, and returns how many were new. It opens no photo."""
    tables, now = open_tables(where), datetime.datetime.now(datetime.UTC)
    with tables.writing():
        progress, changed, added = ledger(tables).load(), dict[str, list[Correction]](), 0
        for bridge_id, own in _by_bridge(tables, entries, progress.digests).items():
            known = BridgeStore(tables, bridge_id).read_corrections()
            first = max([now, *(one.at + datetime.timedelta(microseconds=1) for one in known)])
            fresh = _fresh(known, _anchored(tables, bridge_id, own, first, by))
            changed |= {bridge_id: known + fresh} if fresh else {}
            added += len(fresh)
        plans = [BridgePlan(name, progress.digests[name], None, listed=False) for name in changed]
        progress.digests |= dict.fromkeys(changed, "")  # if this is killed, `score` finishes it
        ledger(tables).save(progress)
        for bridge_id, corrections in changed.items():
            tables.write(*BridgeStore(tables, bridge_id).corrections_file(corrections))
        job = _job(tables, Settings.model_validate_json(progress.settings))
        with closing(Publisher(job, tables, progress, Counter(), call_here)) as publisher:
            for plan in plans:
                publisher.submit(plan)
    return added


def _job(tables: Tables, settings: Settings) -> Job:
    runs, fusion = tables.runs(), fusion_version(load_card("fusion", settings.fusion.model))
    return Job(tables.archive(), tables.root, settings, next_run_id(runs), "", fusion)


def _by_bridge(
    tables: Tables, entries: Sequence[Entry], bridge_ids: Iterable[str]
) -> dict[str, list[Entry]]:
    alike: dict[str, list[str]] = {}
    for bridge_id in bridge_ids:
        alike.setdefault(loose_id(bridge_id), []).append(bridge_id)
    named = [
        alike.get(loose_id(entry.bridge_id), []) if entry.bridge_id else [] for entry in entries
    ]
    named = [
        [e.bridge_id] if e.bridge_id in own else own for e, own in zip(entries, named, strict=True)
    ]
    homes: dict[str, str] = {}
    if sought := [e.crack for e, own in zip(entries, named, strict=True) if len(own) != 1]:
        sql = "select crack_id, track_id, bridge_id from cracks "
        sql += "where crack_id in (select unnest($1)) or track_id in (select unnest($1))"
        for *ids, home in connect(tables.root, only=["cracks"]).execute(sql, [sought]).fetchall():
            homes |= dict.fromkeys(ids, home)
    grouped: dict[str, list[Entry]] = {}
    for entry, own in zip(entries, named, strict=True):
        if (home := own[0] if len(own) == 1 else homes.get(entry.crack)) is None:
            raise UsageError(
                f"there is no crack {entry.crack}; if it was rescored, give its bridge"
            )
        grouped.setdefault(home, []).append(entry)
    return grouped


def _anchored(
    tables: Tables, bridge_id: str, entries: Sequence[Entry], at: datetime.datetime, by: str | None
) -> Iterable[Correction]:
    """The store keeps the results of earlier models, so ids from an old report still resolve."""
    store = BridgeStore(tables, bridge_id)
    found = {
        c.crack_id: (c.content_hash, c.model_version, c.crack) for c in store.read_corrections()
    }
    found |= {
        crack_id(bridge_id, result, number): (result.content_hash, result.model_version, crack)
        for result in store.read_results().values()
        for number, crack in enumerate(result.cracks, 1)
    }
    rows = {
        row.crack_id: row for row in read_records(CrackRow, tables.bridge_file("cracks", bridge_id))
    }
    latest = {row.track_id: row.crack_id for row in rows.values()}  # also of a dismissed track
    latest |= {
        t.track_id: t.crack_id
        for t in read_records(TrendRow, tables.bridge_file("trends", bridge_id))
    }
    observed = read_records(ObservationRow, tables.bridge_file("observations", bridge_id))
    paths = {row.content_hash: row.path for row in observed if row.state}
    restored = {row.centreline: name for name, row in rows.items() if name not in found}
    found |= {
        restored[own[2].centreline]: own for own in found.values() if own[2].centreline in restored
    }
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
    """Without those that repeat the last word on their crack, so a file can be handed in twice."""
    said: dict[str, list[Correction]] = {}
    for one in known:
        said.setdefault(one.content_hash, []).append(one)
    fresh = []
    for one in entered:
        own = said.setdefault(one.content_hash, [])
        last = next((other for other in reversed(own) if speaks_of(other, one.crack)), None)
        if not last or _gist(last) != _gist(one):
            own.append(one)
            fresh.append(one)
    return fresh


def _gist(correction: Correction) -> tuple[object, ...]:
    return correction.verdict, correction.gauge_mm, correction.by, correction.note
