"""A run with nothing new, beside a bare listing: `python -m benchmarks.quiet_night s3://BUCKET`.

It fills the bucket, which should be a scratch one, with 100,000 objects for 100 bridges.
"""

import os
import subprocess
import sys
import tempfile
import time

import botocore.session
import s3fs

from crackfleet.synthetic.fleet import photograph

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
    assert sum(len(page["Contents"]) for page in pages) == BRIDGES * FILES
    return time.perf_counter() - started


def main(url: str) -> None:
    places = f"{url}/archive", "--out", f"{url}/tables"
    if not s3fs.S3FileSystem().exists(f"{url}/tables"):
        fill(places[0])
        subprocess.run([sys.executable, "-m", "crackfleet", "score", *places], check=True)
    with tempfile.TemporaryDirectory() as home:
        # A run that reached for this cluster would fail.
        variables = os.environ | {"PREFECT_HOME": home, "RAY_ADDRESS": "127.0.0.1:1"}
        for command in (["score"], ["nightly", "--once"], ["nightly", "--once"]):
            listing_s, started = bare_listing_s(url.removeprefix("s3://")), time.perf_counter()
            arguments = [sys.executable, "-m", "crackfleet", *command, *places]
            printed = subprocess.run(arguments, env=variables, capture_output=True, check=True)
            assert b"Nothing new" in printed.stdout
            run_s = time.perf_counter() - started
            print(f"{' '.join(command)}: {run_s:.1f} s; a bare listing: {listing_s:.1f} s")


if __name__ == "__main__":
    main(sys.argv[1].rstrip("/"))
