"""From a photo and what its owner says of it to a state."""

import io

import pytest
import shapely
from PIL import ExifTags, Image

from tests.site import jpeg, photo

PHOTO = "000123/2026-05-04/pier/a.jpg"
SIDECAR = "000123/2026-05-04/inspection.yaml"


@pytest.mark.parametrize(
    ("material", "state", "severity"),
    [("reinforced", "medium", 2), ("prestressed", "macro", 3), ("steel", "unrated", None)],
)
def test_a_crack_of_0_6_mm_is_rated_by_material(site, material, state, severity):
    site.put(PHOTO, photo())
    site.put(SIDECAR, "mm_per_px: 0.1")
    site.put("bridges.csv", f"bridge_id,name,material\n000123,Mill,{material}\n")
    site.score()
    (crack,), (observation,), (inspection,) = map(
        site.rows, ["cracks", "observations", "inspections"]
    )
    assert crack["max_width_mm"] == pytest.approx(0.6, abs=0.04)
    assert crack["length_mm"] == pytest.approx(0.85 * 384 * 0.1, rel=0.08)
    assert shapely.from_wkb(crack["centreline"]).length == pytest.approx(crack["length_px"])
    for row in (crack, observation, inspection):
        assert (row["state"], row["severity"]) == (state, severity)
    assert observation["material_source"] == "inventory"


def test_without_a_scale_no_millimetre_is_given(site):
    site.put(PHOTO, photo())
    site.score()
    (crack,), (observation,) = site.rows("cracks"), site.rows("observations")
    assert crack["state"] == observation["state"] == "unscaled"
    assert crack["width_px"] == pytest.approx(6, abs=0.3)
    assert {v for row in (crack, observation) for k, v in row.items() if k.endswith("_mm")} == {
        None
    }
    assert (observation["material"], observation["material_source"]) == ("reinforced", "default")


def test_a_width_near_a_limit_spans_both_states(site):
    site.put(PHOTO, photo())
    site.put(SIDECAR, "mm_per_px: 0.05")
    site.score()
    (crack,) = site.rows("cracks")
    assert (crack["state_low"], crack["state_high"]) == ("micro", "medium")


def test_a_laser_distance_gives_the_scale(site):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 173
    xmp = b'<x drone-dji:LRFStatus="Normal" drone-dji:LRFTargetDistance="2.56"/>'
    site.put(PHOTO, jpeg(Image.open(io.BytesIO(photo())), exif=exif, xmp=xmp))
    site.score()
    assert site.column("mm_per_px")[PHOTO] == pytest.approx(1.0)
    assert site.column("scale_source")[PHOTO] == "laser"


def test_edits_change_states_without_opening_a_photo(site):
    site.put(PHOTO, photo())
    site.score()
    steps = [
        (SIDECAR, "mm_per_px: 0.1", "medium"),
        (SIDECAR, "mm_per_px: 0.03", "micro"),
        ("bridges.csv", "bridge_id,material\n123,prestressed", "medium"),
        ("000123/2026-05-04/pier/inspection.yaml", "material: timber", "unrated"),
        ("000123/2026-05-04/pier/inspection.yaml", "material: reinforced", "micro"),
    ]
    for path, text, state in steps:
        site.put(path, text)
        site.score()
        assert (site.opened, site.column("state")[PHOTO]) == ([], state)
    site.score({"limits": {"reinforced": {"medium_from_mm": 0.05, "macro_above_mm": 0.1}}})
    assert (site.opened, site.column("state")[PHOTO]) == ([], "macro")


@pytest.mark.parametrize("fate", ["gone", "damaged"])
def test_a_lost_sidecar_or_inventory_changes_no_state(site, fate):
    site.put(PHOTO, photo())
    site.put(SIDECAR, "mm_per_px: 0.1")
    site.put("bridges.csv", "bridge_id,material\n000123,prestressed")
    site.score()
    before = site.rows("cracks")
    for path in (SIDECAR, "bridges.csv"):
        site.remove(path) if fate == "gone" else site.put(path, b"\xff\x00{")
    run = site.score()
    assert site.rows("cracks") == before
    assert len(run.faults) == (2 if fate == "damaged" else 0)


def test_a_wrong_fact_is_named_and_no_default_stands_in(site):
    site.put("A/2026-05-04/a.jpg", photo())
    site.put("A/inspection.yaml", "mm_per_px: 0.1\nmaterial: presstresed")
    site.put("B/2026-05-04/a.jpg", photo())
    site.put("B/inspection.yaml", "mm_per_px: 0.1")
    site.put("B/2026-05-04/inspection.yaml", "mm_per_px: -3")
    site.put("C/2026-05-04/a.jpg", photo())
    site.put("C/inspection.yaml", "mm_per_px: 0.1")
    assert site.score().outcome == "done_with_faults"
    assert list(site.column("state").values()) == ["unrated", "unscaled", "medium"]
    first, second, third = site.column("reason").values()
    assert "presstresed" in first
    assert "mm_per_px -3" in second
    assert third is None


def test_folders_within_two_weeks_are_one_inspection(site):
    for seed, folder in enumerate(["2026-05-04", "20260518 pier 2", "19 May 2026"]):
        site.put(f"A/{folder}/a.jpg", photo(seed))
    site.put("A/2026-05-04/inspection.yaml", "mm_per_px: 0.1")
    site.score()
    summary = [
        (r["inspection_id"], r["scored"], r["state"], r["fine_share"])
        for r in site.rows("inspections")
    ]
    assert summary == [("2026-05-04", 2, "medium", 0.5), ("2026-05-19", 1, "unscaled", 0.0)]
