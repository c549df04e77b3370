"""Each command and its Python call on small inputs, where start-up is most of the time."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import duckdb

from benchmarks import inputs
from benchmarks.command import timed, write_archive
from crackfleet.actions.detect import PhotoDetector
from crackfleet.actions.export import export
from crackfleet.actions.life import life
from crackfleet.archive.photos import decode_grey
from crackfleet.reporting.build import build_report
from crackfleet.tables.query import connect


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def commands(data: Path, scratch: Path) -> None:
    files, folder = inputs.photos(data, 10), scratch / "commands"
    write_archive(folder, [*files, ("inspection.yaml", b"mm_per_px: 0.1")])
    archive, tables, photo = folder / "archive", folder / "tables", folder / "archive" / files[0][0]
    (gauges := folder / "gauges.csv").write_text(
        "crack,time,size\n"
        + "".join(
            f"{c},{t},{(1 - t * (1 + c / 200) / 400) ** -2}\n"
            for c in range(100)
            for t in range(100)
        )
    )
    sql, night = (
        "from bridges order by priority_rank",
        ["nightly", archive, "--out", tables, "--once"],
    )
    bare = seconds(lambda: subprocess.run([sys.executable, "-c", ""], check=True))
    print(f"Python alone: {bare:.2f} s")
    firsts = [timed("score", archive, "--out", out) for out in (folder / "a", folder / "b", tables)]
    print("a first score of ten photos:", ", ".join(f"{own:.1f} s" for own in firsts))
    for name, (times, arguments) in {
        "--help": (5, ["--help"]),
        "detect, 20 MP": (3, ["detect", photo, "--out", folder / "overlays"]),
        "score, nothing new": (3, ["score", archive, "--out", tables]),
        "status": (3, ["status", tables]),
        "query": (3, ["query", tables, sql]),
        "report, ten photos": (1, ["report", tables, "--out", tables / "report"]),
        "report, nothing new": (3, ["report", tables, "--out", tables / "report"]),
        "export, .xlsx": (3, ["export", tables, "--out", folder / "a.xlsx"]),
        "life, 10,000 readings": (1, ["life", gauges, "--limit", 3]),
        "nightly --once, first use of Prefect": (1, night),
        "nightly --once, nothing new": (1, night),
    }.items():
        with patch.dict("os.environ", PREFECT_HOME=str(folder / "prefect")):
            print(f"{name}: {timed(*arguments, times=times):.2f} s")  # type: ignore[misc]
    detect = PhotoDetector()
    calls: dict[str, Callable[[], object]] = {
        "decoding 20 MP": lambda: decode_grey(photo.read_bytes()),
        "PhotoDetector": lambda: detect(photo),
        "DuckDB alone": lambda: duckdb.connect().read_parquet(f"{tables}/bridges/*").fetchall(),
        "connect and a query": lambda: connect(tables).sql(sql).fetchall(),
        "build_report, nothing new": lambda: build_report(tables, tables / "report"),
        "export, COCO": lambda: export(tables, folder / "coco.json"),
        "life": lambda: life(gauges, limit=3),
    }
    for name, call in calls.items():
        print(f"in Python, {name}: {min(seconds(call) for _ in range(2)):.3f} s")
