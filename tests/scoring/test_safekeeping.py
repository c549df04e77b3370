"""A slip in the archive or the tables loses nothing, and is named."""

import io
import itertools
import shutil
from pathlib import Path

import openpyxl
import pytest

from crackfleet import query, review, status
from crackfleet.errors import ConsentError, CrackfleetError, UsageError
from crackfleet.tables.folder import TABLES, bridge_key
from tests.scoring.test_interruptions import Killed, die_after
from tests.site import Site, crackfleet, photo
from tests.years import cracked, history, verdict, visit

PRESTRESSED = "bridge_id,material\n1,prestressed"


@pytest.fixture
def small_fleet(site):
    """A 0.25 mm crack on each of two bridges."""
    site.put("inspection.yaml", "mm_per_px: 0.042")
    for seed, bridge in enumerate(("1", "0314")):
        site.put(f"{bridge}/2020-05-15/a.jpg", photo(seed))
    return site


def states(site):
    return {row["bridge_id"]: row["state"] for row in site.rows("bridges")}


def dismiss(site, bridge):
    (row,) = (row for row in site.rows("trends") if row["bridge_id"] == bridge)
    review(site.tables.url, crack=row["track_id"], verdict="not_a_crack", by="inspector")


def store_file(site, bridge, name):
    return site.tables / f"_store/bridges/{bridge_key(bridge)}/{name}"


@pytest.mark.parametrize("spoilt", [b"\xff\xfe\x00", "", "bridge_id,material\n1,prestresed"])
def test_a_spoilt_inventory_loses_nothing_and_its_fault_clears(small_fleet, spoilt):
    small_fleet.put("bridges.csv", PRESTRESSED)
    small_fleet.score()
    before = small_fleet.snapshot()
    small_fleet.put("bridges.csv", spoilt)
    assert small_fleet.score().faults
    assert states(small_fleet) == {"1": "macro", "0314": "micro"}
    small_fleet.put("bridges.csv", PRESTRESSED)
    assert (small_fleet.score().outcome, small_fleet.snapshot()) == ("done", before)
    assert status(small_fleet.tables.url).faults == []


def test_an_inventory_that_is_spoilt_at_first_clears_too(small_fleet):
    small_fleet.put("bridges.csv", b"\xff\xfe\x00")
    small_fleet.score()
    assert set(states(small_fleet).values()) == {"unrated"}
    small_fleet.put("bridges.csv", PRESTRESSED)
    small_fleet.score()
    assert states(small_fleet) == {"1": "macro", "0314": "micro"}


@pytest.mark.parametrize("spoilt", ["", "mm_per_px: O.25", "mm_per_px:0.25"])
@pytest.mark.parametrize("folder", ["", "1/"])
def test_a_spoilt_sidecar_lowers_nothing(site, folder, spoilt):
    site.put("inspection.yaml", "mm_per_px: 0.25")
    site.put("1/2020-05-15/a.jpg", photo())
    site.score()
    site.put(f"{folder}inspection.yaml", spoilt)
    assert verdict(site) == ("macro", 3)
    site.remove(f"{folder}inspection.yaml")
    assert (verdict(site), status(site.tables.url).faults) == (("macro", 3), [])


def workbook():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Bridges")
    for row in (["Our bridges"], [], ["Bridge ID", "Material"], [1, "Prestressed"], [314, None]):
        sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("Bridges.xlsx", workbook()),
        ("bridges.csv", "Bridge ID;Structure type\n1;Prestressed concrete box girder\n314;Slab"),
    ],
    ids=["workbook", "type column"],
)
def test_other_forms_of_the_inventory_are_read(small_fleet, name, data):
    small_fleet.put(name, data)
    assert small_fleet.score().outcome == "done"
    assert states(small_fleet) == {"1": "macro", "0314": "micro"}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("bridges.xls", b"\xd0\xcf\x11\xe0", "bridges.xls: it is not UTF-8 text; save it as CSV"),
        ("bridges.xlsx", workbook()[:900], "bridges.xlsx: it is not an XLSX workbook"),
        ("bridges.csv", "bridge_id,type\n1,Steel and prestressed spans", "several materials"),
    ],
    ids=["old workbook", "cut workbook", "mixed type"],
)
def test_an_inventory_that_cannot_be_used_is_named(small_fleet, name, data, cause):
    small_fleet.put(name, data)
    (fault,) = small_fleet.score().faults
    assert cause in fault
    assert states(small_fleet)["1"] == "unrated"


@pytest.mark.parametrize("name", ["state.json", "corrections.parquet"])
def test_a_missing_store_file_is_an_error_and_erases_nothing(small_fleet, name):
    small_fleet.score()
    dismiss(small_fleet, "1")
    small_fleet.remove("1/2020-05-15/a.jpg")
    before, kept = small_fleet.snapshot(), store_file(small_fleet, "1", name).read()
    store_file(small_fleet, "1", name).delete()
    small_fleet.put("1/2021-05-15/b.jpg", photo(2))
    with pytest.raises(CrackfleetError, match="missing; restore it from a backup"):
        small_fleet.score()
    assert small_fleet.snapshot() == before
    small_fleet.put("0314/2021-05-15/b.jpg", photo(3))
    with pytest.raises(CrackfleetError):
        small_fleet.score()
    assert len(small_fleet.rows("observations")) == 3  # the other bridge goes on
    store_file(small_fleet, "1", name).write(kept)
    small_fleet.score()
    assert (len(small_fleet.rows("observations")), len(small_fleet.rows("corrections"))) == (4, 1)


def test_prune_asks_before_a_whole_bridge_goes(small_fleet):
    small_fleet.score()
    before = small_fleet.snapshot()
    small_fleet.remove("0314/2020-05-15/a.jpg")
    command = "score", small_fleet.archive.url, "--out", small_fleet.tables.url, "--prune"
    refused = crackfleet(*command, input="y\n")
    assert refused.returncode == 2
    assert "1 of 2 observations, and with them 1 whole bridge (0314)" in refused.stderr
    with pytest.raises(ConsentError, match="--yes"):
        small_fleet.score(prune=True, bridges=["314"])
    assert small_fleet.snapshot() == before
    assert small_fleet.score(prune=True, bridges=["314"], yes=True).pruned == 1


@pytest.mark.parametrize("asked", [[], ["0314"], ["314"]])
def test_a_folder_that_loses_its_zeros_keeps_its_history(small_fleet, asked):
    small_fleet.score()
    dismiss(small_fleet, "0314")
    small_fleet.move("0314/2020-05-15/a.jpg", "314/2020-05-15/a.jpg")
    assert small_fleet.score(bridges=asked).outcome == "done"
    assert states(small_fleet) == {"1": "micro", "0314": "none"}
    assert sorted(small_fleet.column("state")) == ["1/2020-05-15/a.jpg", "314/2020-05-15/a.jpg"]


@pytest.mark.parametrize("moved", [True, False])
def test_a_bridge_under_a_second_name_is_a_fault(small_fleet, moved):
    small_fleet.score()
    if moved:
        small_fleet.move("0314/2020-05-15/a.jpg", "Oak Street/2020-05-15/a.jpg")
    else:
        small_fleet.put("314/2021-05-15/b.jpg", photo(2))
    (fault,) = small_fleet.score().faults
    assert "looks like 0314 under another name" in fault


def test_one_bridges_folder_is_refused_as_a_fleets_archive(small_fleet):
    small_fleet.score()
    before = small_fleet.snapshot()
    with pytest.raises(UsageError, match="--bridge 0314"):
        Site(small_fleet.archive / "0314", small_fleet.tables).score()
    assert small_fleet.snapshot() == before


@pytest.mark.parametrize("then", ["review", "score"])
def test_a_review_that_is_killed_at_any_write_ends_whole(small_fleet, monkeypatch, tmp_path, then):
    small_fleet.score()
    file = tmp_path / "corrections.csv"
    lines = [f"{row['track_id']},not_a_crack" for row in small_fleet.rows("trends")]
    file.write_text("\n".join(["track_id,verdict", *lines]))
    for changes in itertools.count():
        killed = small_fleet.beside(f"killed-{changes}")
        shutil.copytree(small_fleet.tables.url, killed.tables.url)
        try:
            with monkeypatch.context() as patch:
                die_after(patch, changes)
                review(killed.tables.url, file, by="inspector")
            break
        except Killed:
            review(killed.tables.url, file, by="inspector") if then == "review" else killed.score()
        outcome = set(states(killed).values()), len(killed.rows("corrections"))
        assert outcome in [({"none"}, 2)] + [({"micro"}, 0)] * (then == "score")
    assert changes > 10


@pytest.mark.parametrize("table", TABLES)
def test_a_truncated_public_file_is_rebuilt(small_fleet, table):
    small_fleet.score()
    before = small_fleet.snapshot()
    file = min(Path(small_fleet.tables.url, table).iterdir())
    file.write_bytes(file.read_bytes()[:200])
    assert small_fleet.score().bridges
    assert (small_fleet.snapshot(), small_fleet.opened) == (before, [])
    assert query(small_fleet.tables.url, f"select * from {table}").to_pandas() is not None


def test_a_damaged_cache_of_matches_is_rebuilt(scaled):
    history(scaled, [4, 6])
    scaled.score()
    store_file(scaled, "1", "matches.parquet").write(b"PAR1")
    visit(scaled, 2022, cracked(8))
    assert verdict(scaled) == ("medium", 4)
    assert scaled.rows("trends")[0]["compared"] == 3
