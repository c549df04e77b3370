"""This module writes the summary of a nightly run as Markdown for Prefect's UI."""

import re

from crackfleet.scoring.run_summary import describe
from crackfleet.tables.folder import Tables
from crackfleet.tables.schema import RunRow

TOP_BRIDGES = 10


def summary(night: str, row: RunRow, tables: Tables) -> str:
    """Returns Markdown that describes the run and lists the most urgent bridges."""
    ranking = []
    for bridge in tables.bridges()[:TOP_BRIDGES]:
        cells = bridge.bridge_id, bridge.name, bridge.state, bridge.priority_reason
        ranking.append(f"| {bridge.priority_rank} | {' | '.join(map(_escape, cells))} |")
    header = ["| Rank | Bridge | Name | State | Why |", "| --- | --- | --- | --- | --- |"]
    sentences = [f"- {_escape(line)}" for line in describe(row, tables.root.url)]
    return "\n".join([f"# The night of {night}", "", *sentences, "", *header, *ranking])


def _escape(text: str | None) -> str:
    """Escapes Markdown, so that a name cannot add a cell, a link or a tag."""
    return re.sub(r"[\\`*_\[\]<>|&~#!]", r"\\\g<0>", " ".join((text or "").split()))
