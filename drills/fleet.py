"""An archive that takes long enough to be disturbed, with cracks that are followed over years."""

import functools
import math
import tempfile

from crackfleet.storage import locate
from crackfleet.synthetic.fleet import photograph, write_fleet
from tests.site import Site

LARGE = "000500/2026-05-04/{}.jpg"


def fill(archive, large=40):
    write_fleet(locate(archive))
    for number in range(large):
        (locate(archive) / LARGE.format(number)).write(large_photo(number))


def large_photo(number):
    return _photo(number % 8) + bytes([number])


@functools.cache
def _photo(seed):
    return photograph(100 + seed, 5.0, (2000, 3000))


@functools.cache
def clean_tables(large=40):
    """Those of a run that was left alone."""
    with tempfile.TemporaryDirectory() as folder:
        site = Site(f"{folder}/archive", f"{folder}/tables")
        fill(site.archive, large)
        assert site.score().outcome == "done"
        return site.snapshot()


def has_begun(site):
    return any("/looks/" in entry.path for entry in site.tables.walk())


def differences(site, expected):
    """Each cell that is not as in the `expected` snapshot.

    The last bits of a matrix product depend on the processor, so floats need only be close.
    """
    return [
        (table, column, row[column], other[column])
        for table, rows in site.snapshot().items()
        for row, other in zip(rows, expected[table], strict=True)
        for column in row
        if not _same(row[column], other[column])
    ]


def _same(one, other):
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)
    return one == other
