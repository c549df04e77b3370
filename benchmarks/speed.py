"""`score` beside its peer and its floor, in one run: `make bench DATA=...`."""

import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.command import score, write_archive
from benchmarks.decks import decks, jpeg
from crackfleet.archive.photos import decode_grey

COPIES = 14  # of each validation photo
ROUNDS = 3


def decode_rate(photos: list[bytes]) -> float:
    started = time.perf_counter()
    return (
        sum(decode_grey(data).size for data in photos * 3) / 1e6 / (time.perf_counter() - started)
    )


def main(data: Path, peer_python: str) -> None:
    cores = len(os.sched_getaffinity(0))
    pixels = [deck.rgb for deck in decks(data, "val")]
    photos = [jpeg(rgb) for rgb in pixels]
    large = [jpeg(np.tile(rgb, (2, 2, 1))[:6000, :8000]) for rgb in pixels]
    printed = subprocess.check_output([peer_python, Path(__file__).with_name("peer.py")])
    peer = json.loads(printed.splitlines()[-1])
    with multiprocessing.Pool(cores) as pool:
        floor = sum(pool.map(decode_rate, [photos] * cores))
    with tempfile.TemporaryDirectory() as scratch:
        folder, runs = Path(scratch, "deck"), []
        # A byte after the JPEG's end makes each copy a file of its own.
        write_archive(
            folder,
            (
                (f"{number}/2026-05-04/{copy}.jpg", photo + bytes([copy]))
                for number, photo in enumerate(photos)
                for copy in range(COPIES)
            ),
        )
        for _ in range(ROUNDS):
            shutil.rmtree(folder / "tables", ignore_errors=True)
            runs.append(score(folder))
        again = score(folder)
        write_archive(
            Path(scratch, "large"), ((f"1/2026-05-04/{n}.jpg", p) for n, p in enumerate(large))
        )
        big = score(Path(scratch, "large"), watch_memory=True)
    ours = statistics.median(run["megapixels_per_s"] for run in runs)
    print(f"{cores} cores; {runs[0]['scored']} photos of 16.5 MP; {runs[0]['runtime']}")
    for name, rate in peer.items():
        print(f"peer at {name}: {rate:.1f} MP/s")
    print(f"decoding alone: {floor:.0f} MP/s")
    print("score:", ", ".join(f"{run['megapixels_per_s']:.0f}" for run in runs), "MP/s")
    print(f"median: {ours / max(peer.values()):.1f} times the peer, {ours / floor:.0%} of decoding")
    print(f"outside scoring: {max(run['wall_s'] - run['scoring_s'] for run in runs):.1f} s at most")
    print(f"a run with nothing new: {again['wall_s']:.1f} s")
    print(f"48 MP: {big['megapixels_per_s']:.0f} MP/s, {big['worker_gb']:.2f} GB a worker")
