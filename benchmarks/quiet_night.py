"""A run with nothing new over 100,000 objects on MinIO, beside a bare listing."""

import os
import time
from pathlib import Path
from unittest.mock import patch

import botocore.session
import s3fs

from benchmarks.command import timed
from crackfleet.synthetic.fleet import photograph
from tests.servers import Minio

BRIDGES, FILES = 100, 1000


def fill(archive: str) -> None:
    """One photo a bridge. The rest are RAW files, which get a row without being opened."""
    store, photo = s3fs.S3FileSystem(), photograph(0, 5.0, (384, 512))
    for bridge in range(BRIDGES):
        folder = f"{archive}/{bridge:06}/2026-05-04"
        store.pipe({f"{folder}/{n:04}.dng": b"raw" for n in range(1, FILES)}, batch_size=16)
        store.pipe(f"{folder}/0000.jpg", photo)


def bare_listing_s(bucket: str) -> float:
    client = botocore.session.get_session().create_client("s3")
    started = time.perf_counter()
    pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix="archive/")
    assert sum(len(page.get("Contents", ())) for page in pages) == BRIDGES * FILES
    return time.perf_counter() - started


def main(scratch: Path) -> None:
    places = "s3://quiet/archive", "--out", "s3://quiet/tables"
    with Minio(scratch) as minio, patch.dict(os.environ, minio.variables):
        s3fs.S3FileSystem().mkdir("quiet")
        fill(places[0])
        timed("score", *places)
        # A run that reached for this cluster would fail.
        os.environ.update(PREFECT_HOME=str(scratch), RAY_ADDRESS="127.0.0.1:1")
        timed("report", places[2], "--out", f"{places[2]}/report", "--address", "local")
        for command in (["score"], ["nightly", "--once"], ["nightly", "--once"]):
            listing_s, run_s = bare_listing_s("quiet"), timed(*command, *places)
            print(f"{' '.join(command)}: {run_s:.1f} s; a bare listing: {listing_s:.1f} s")
