"""All that publishing one bridge will write, computed without writing. It can run on a worker."""

import operator
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

from crackfleet.archive.sources import COLD
from crackfleet.assessment.bridge import Folded, Stored, fold
from crackfleet.assessment.bridge_state import BridgeState, state_file
from crackfleet.assessment.forecast import tallies, with_life
from crackfleet.assessment.priority import summarise
from crackfleet.assessment.yearly_views import YearlyView, fingerprint
from crackfleet.bundles import Bundle
from crackfleet.errors import CrackfleetError
from crackfleet.records import Prior, Status, Tally
from crackfleet.scoring.job import Job, Task
from crackfleet.scoring.plan import BridgePlan
from crackfleet.states import likeliest
from crackfleet.storage import Location
from crackfleet.tables.folder import Tables
from crackfleet.tables.history_schema import BridgeRow, TrendRow
from crackfleet.tables.schema import InspectionRow
from crackfleet.tables.store import Backlog, BridgeStore, Note

type Call = Callable[..., Any]  # runs a function with these arguments, here or on a worker


class Summary(NamedTuple):
    """What the fleet's own files need of a bridge."""

    bridge_id: str
    digest: str
    faulty: bool
    inspections: list[InspectionRow]
    bridge: BridgeRow | None
    tallies: dict[str, Tally]
    backlog: Backlog | None  # unknown without a listing
    counts: Counter[str]  # of this run's work, by column of `runs`


class Refreshed(NamedTuple):
    summary: Summary
    store_files: list[tuple[Location, bytes]]  # to be written in this order
    journal: list[str]  # to be cleared then
    table_files: list[tuple[Location, bytes]]


def call_here(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def refresh_bridge(
    job: Job,
    plan: BridgePlan,
    priors: Mapping[str, Prior],
    fusion: Callable[[], Bundle],
    call: Call = call_here,
) -> Refreshed:
    tables = Tables(job.tables)
    store = BridgeStore(tables, plan.bridge_id)
    reads: list[Callable[[], Any]] = [
        store.read_journal,
        store.read_results,
        state_file(tables, store).load,
        store.read_matches,
        store.read_corrections,
    ]
    with ThreadPoolExecutor() as readers:  # on S3 each takes a round trip
        (journal, notes), results, state, matches, corrections = readers.map(operator.call, reads)
    new = {note.attempt.key: note.result for note in notes if note.result}
    results |= new
    state.replay([*notes, *map(Note, plan.verdicts)])
    state.adopt(plan.sidecars, plan.inventory)
    for path in plan.joined:
        del state.files[path]
    if plan.listed:
        state.follow_moves(plan.present)
    pruned = state.prune(plan.present) if job.prune else 0
    if any(history.good and history.good.key not in results for history in state.files.values()):
        raise CrackfleetError(f"{store.folder}: results are missing; restore it from a backup")
    stored = Stored(state, results, store.read_looks, matches, corrections)
    folded = fold(plan.bridge_id, stored, job.settings, job.layout)
    tried = {path for path, own in state.files.items() if own.latest.run_id == job.run_id}
    left = [task for task in plan.tasks if task.source.path not in tried]
    unread = [task for task in plan.tasks if _is_unread(task, state, tried)]
    newly_cold = sum(
        state.files[task.source.path].latest.reason == COLD
        for task in unread
        if task.source.path in tried
    )
    # Track ids are fixed only once the bridge is whole, so that they do not depend on where a run
    # stopped. A file that fails night after night must not hold them up.
    if (plan.listed or plan.digest) and all(
        task.earlier in (Status.FAILED, Status.SKIPPED) for task in unread
    ):
        state.marks = folded.marks
    opinions = _opinions(job, plan.bridge_id, state, folded.sequences, fusion, call)
    trends = [
        with_life(_with_opinion(row, opinions), priors, job.settings) for row in folded.trends
    ]

    store_files = [store.results_file(results)] if new else []
    store_files += [store.matches_file(folded.matches)] if folded.matches != matches else []
    store_files += [store.places_file(folded.places), state_file(tables, store).encoded(state)]
    rows: dict[str, list[Any]] = {
        "cracks": folded.cracks,
        "readings": folded.readings,
        "observations": folded.observations,
        "corrections": folded.corrections,
        "trends": trends,  # last: alerts and the report take it as the sign of a change
    }
    summary = Summary(
        plan.bridge_id,
        "" if unread else plan.digest,
        any(row.reason and row.status is not Status.SKIPPED for row in folded.observations),
        folded.inspections,
        folded.bridge and summarise(folded.bridge, trends),
        tallies(trends),
        plan.backlog(left, newly_cold) if plan.listed else None,
        _counts(job, state, folded) + Counter(pruned=pruned),
    )
    table_files = [tables.encoded(name, plan.bridge_id, some) for name, some in rows.items()]
    return Refreshed(summary, store_files, journal, table_files)


def _is_unread(task: Task, state: BridgeState, tried: set[str]) -> bool:
    path = task.source.path
    return path not in tried or state.files[path].latest.content_hash is None


def _opinions(
    job: Job,
    bridge_id: str,
    state: BridgeState,
    sequences: Mapping[str, list[YearlyView]],
    fusion: Callable[[], Bundle],
    call: Call,
) -> dict[str, tuple[float, ...]]:
    """The fusion model's probabilities by track. Those in `state` are brought up to date."""
    names = {track: fingerprint(views, job.fusion_version) for track, views in sequences.items()}
    unread = {name: sequences[track] for track, name in names.items() if name not in state.opinions}
    if unread:
        found = call(_judge, job, fusion(), bridge_id, list(unread.values()))
        state.opinions |= dict(zip(unread, found, strict=True))
    state.opinions = {name: state.opinions[name] for name in names.values()}
    return {track: state.opinions[name] for track, name in names.items()}


def _judge(*arguments: Any) -> list[tuple[float, ...]]:
    from crackfleet.scoring.yearly_fusion import judge_sequences  # it imports PyTorch

    return judge_sequences(*arguments)


def _with_opinion(row: TrendRow, opinions: Mapping[str, tuple[float, ...]]) -> TrendRow:
    if not (found := opinions.get(row.track_id)):
        return row
    state = likeliest(found)
    return replace(
        row, fusion_state=state, fusion_severity=state.severity, fusion_probability=max(found)
    )


def _counts(job: Job, state: BridgeState, folded: Folded) -> Counter[str]:
    counts = Counter[str]()
    for row in folded.observations:
        latest = state.files[row.path].latest
        if latest.run_id == job.run_id and latest.status is Status.SCORED:
            counts.update({row.status: 1, "cracks": row.cracks or 0})  # a copy is skipped
        elif latest.run_id == job.run_id:
            counts[latest.status] += 1
    return counts
