"""Describes a run in a few sentences."""

from crackfleet.tables.schema import RunRow
from crackfleet.words import count


def describe(row: RunRow, tables: str) -> list[str]:
    """Returns the lines that tell the user what a run did, and what still waits."""
    lines = _work(row, tables) if row.bridges else ["Nothing new. The tables are up to date."]
    waiting = {
        "left for the next run": row.left,
        "postponed, as their inspection may still be uploading": row.postponed,
        "in cold storage": row.cold,
    }
    return lines + [f"Waiting: {count(n, 'file')} {why}." for why, n in waiting.items() if n]


def _work(row: RunRow, tables: str) -> list[str]:
    others = {name: getattr(row, name) for name in ("rejected", "failed", "skipped", "pruned")}
    rest = "".join(f", {amount:,} {name}" for name, amount in others.items() if amount)
    lines = [f"Scored {count(row.scored, 'file')} with {count(row.cracks, 'crack')}{rest}."]
    if row.megapixels_per_s:
        lines.append(
            f"{row.megapixels:,.0f} MP in {row.scoring_s:.1f} s ({row.megapixels_per_s:,.0f} MP/s) "
            f"on {count(row.workers, 'worker')}, after {row.startup_s:.1f} s of start-up."
        )
    lines.append(f"Updated {count(row.bridges, 'bridge')} in {tables}")
    lines += [f"Fault: {fault}" for fault in row.faults]
    if row.rejected or row.failed:
        lines.append(f"For the reasons: crackfleet status {tables}")
    return lines
