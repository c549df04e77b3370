"""The night's summary, as Markdown for Prefect's UI."""

import re

from crackfleet.scoring.run_summary import describe
from crackfleet.tables.folder import Tables
from crackfleet.tables.schema import RunRow

BRIDGES = 10


def summary(night: str, row: RunRow, tables: Tables) -> str:
    ranking = [
        f"| {bridge.priority_rank} | {' | '.join(map(_plain, cells))} |"
        for bridge in tables.bridges()[:BRIDGES]
        for cells in [(bridge.bridge_id, bridge.name, bridge.state, bridge.priority_reason)]
    ]
    header = ["| Rank | Bridge | Name | State | Why |", "| --- | --- | --- | --- | --- |"]
    sentences = [f"- {_plain(line)}" for line in describe(row, tables.root.url)]
    return "\n".join([f"# The night of {night}", "", *sentences, "", *header, *ranking])


def _plain(text: str | None) -> str:
    """A name must not be able to add a cell, a link or a tag."""
    return re.sub(r"[\\`*_\[\]<>|&~#!]", r"\\\g<0>", " ".join((text or "").split()))
