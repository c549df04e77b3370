"""Writes tables and bundles into a folder. It runs with the code of the release of format 1."""

import sys
from pathlib import Path

from crackfleet.actions.entries import Entry

from crackfleet.actions.review import review
from crackfleet.bundles import load_bundle, make_bundle
from crackfleet.records import Verdict
from tests.site import Site
from tests.years import history

folder = Path(sys.argv[1])
site = Site(folder / "archive", folder / "tables")
site.put("inspection.yaml", "mm_per_px: 0.1\nelement: pier")
site.put("bridges.csv", "bridge_id,name\nwidening,Mill Creek")
site.put("widening/2020-05-15/cut.jpg", b"\xff\xd8")
widths_px = {"widening": [4, 7], "dismissed": [5, 5], "gauged": [6]}
photos = [path for name, own in widths_px.items() for path in history(site, own, bridge=name)]
site.score()
tracks = {row["bridge_id"]: row["track_id"] for row in site.rows("trends")}
dismissal = Entry(tracks["dismissed"], Verdict.NOT_A_CRACK, note="a joint")
review(site.tables, [dismissal, Entry(tracks["gauged"], Verdict.GAUGE, 1.5)], "inspector")
for path in photos:
    site.remove(path)
site.score()

for kind in ("segmenter", "fusion", "texture"):
    shipped = load_bundle(kind)
    make_bundle(kind, shipped.files, shipped.card.settings, {}, ()).save(folder / kind)
