import pytest

from tests.site import NASTY_BRIDGE, NASTY_FILE, NASTY_NAME, Site, photo


@pytest.fixture(scope="session")
def nasty(tmp_path_factory):
    """Names that a careless page, query or spreadsheet would run."""
    folder = tmp_path_factory.mktemp("nasty") / "it's [x]*"
    site = Site(folder / "archive", folder / "tables")
    rows = [(NASTY_BRIDGE, NASTY_NAME, "61,5", "-149,25"), ("007", "=1+1", "", "")]
    cells = (";".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    site.put("bridges.csv", "\n".join(["bridge_id;name;latitude;longitude", *cells]))
    site.put("inspection.yaml", "mm_per_px: 0.1\nelement: '=cmd|<b>'")
    site.put(f"{NASTY_BRIDGE}/2026-05-04/{NASTY_FILE}", photo(1))
    site.put(f"{NASTY_BRIDGE}/2026-05-04/cut {NASTY_FILE}", b"cut")
    site.put("007/2026-05-04/a.jpg", photo(2, 2.0))
    site.put("007/2026-05-04/sound.jpg", photo(3, None))
    site.score()
    return site
