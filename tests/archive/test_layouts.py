"""Archives that are not BRIDGE/DATE/."""

import datetime
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import IFD, Base

from crackfleet.archive.layout import Layout
from crackfleet.archive.settings import Archive
from crackfleet.errors import BadFileError, UsageError
from crackfleet.scoring.dry_run import preview_bridges
from crackfleet.scoring.run import Request
from crackfleet.settings import Settings, load_settings
from tests.site import jpeg, photo

NAME = st.text(st.characters(exclude_characters="/", exclude_categories=["Cs"]), min_size=1)
DATES = st.dates(datetime.date(1950, 1, 1), datetime.date(2099, 1, 1))


def taken(seed, time, **tags):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update(
        {Base.DateTimeOriginal: time} | {Base[k]: v for k, v in tags.items()}
    )
    return jpeg(Image.open(io.BytesIO(photo(seed))), exif=exif)


def where(site):
    rows = site.rows("observations")
    assert len(rows) == len({row["path"] for row in rows})
    return {row["path"]: (row["bridge_id"], row["inspection_id"], row["status"]) for row in rows}


@given(NAME, NAME, DATES, st.lists(NAME, min_size=1, max_size=3))
def test_any_names_fill_a_layout(district, bridge_id, date, below):
    layout = Layout(Archive(layout="{district}/{year}/BR {bridge}/{date}"), "archive")
    path = "/".join([district, str(date.year), f"BR {bridge_id}", f"{date} east", *below])
    assert (layout.bridge_of(path), layout.date_of(path)) == (bridge_id, date)


@given(DATES, st.sampled_from(["-", ".", "_", ""]))
def test_a_stated_order_settles_any_date(date, gap):
    for order, form in (("dmy", ["%d", "%m", "%Y"]), ("mdy", ["%m", "%d", "%Y"])):
        path = f"1/{date.strftime(gap.join(form))}/a.jpg"
        assert Layout(Archive(date_order=order), "").date_of(path) == date
        if date.day <= 12 and date.day != date.month:
            with pytest.raises(BadFileError, match="two ways"):
                Layout(Archive(), "").date_of(path)


@given(
    st.lists(NAME, min_size=1, max_size=5),
    st.sampled_from(["{bridge}/{date}", "*/{date}_{bridge}", ""]),
)
def test_no_path_crashes_a_layout(names, pattern):
    layout, path = Layout(Archive(layout=pattern), "archive"), "/".join(names)
    assert isinstance(layout.bridge_of(path), str)
    assert isinstance(layout.day_of(path), datetime.date | None)


@pytest.mark.parametrize(
    "layout", ["{bridge}/{bridge}", "{bridge", "{Bridge}/{date}", "{bridge_id}"]
)
def test_a_mistyped_layout_is_refused(layout):
    with pytest.raises(UsageError, match="layout"):
        load_settings(archive={"layout": layout})


def test_another_order_is_refused_until_the_settings_give_it_and_leaves_no_stale_row(site):
    site.put("north/2026/0042/a.jpg", taken(0, "2026:05:04 10:00:00"))
    site.put("south/2025/0042/deck/b.jpg", taken(1, "2025:05:04 10:00:00"))
    site.put("north/inspection.yaml", "mm_per_px: 0.1")
    assert site.score().rejected == 2
    assert "archive.layout" in site.column("reason")["north/2026/0042/a.jpg"]
    facts = [{"path": "*/DECK", "mm_per_px": 0.3, "element": "deck"}]
    site.score({"archive": {"layout": "{district}/{year}/{bridge}", "facts": facts}})
    assert where(site) == {
        "north/2026/0042/a.jpg": ("0042", "2026-05-04", "scored"),
        "south/2025/0042/deck/b.jpg": ("0042", "2025-05-04", "scored"),
    }
    assert [row["bridge_id"] for row in site.rows("bridges")] == ["0042"]
    assert [(row["element"], row["state"]) for row in site.rows("cracks")] == [
        ("deck", "macro"),
        (None, "medium"),
    ]


def test_a_plain_folder_is_one_bridge_dated_by_its_tags(site):
    site.put("a.JPG", taken(0, "2026:05:04 10:00:00"))
    site.put("DCIM/100MEDIA/b.JPG", taken(1, "2026-05-06 10:00:00"))
    site.put("scans/reset.jpg", taken(2, "2000:01:01 00:03:00"))
    assert site.score().rejected == 1
    assert "date: " in site.column("reason")["scans/reset.jpg"]
    site.put("scans/inspection.yaml", "Date: 4 May 2019")
    assert site.score().opened == 0
    assert where(site) == {
        "scans/reset.jpg": ("archive", "2019-05-04", "scored"),
        "a.JPG": ("archive", "2026-05-04", "scored"),
        "DCIM/100MEDIA/b.JPG": ("archive", "2026-05-04", "scored"),
    }


def test_a_stray_photo_never_turns_a_fleet_into_a_plain_folder(site):
    site.put("1/2026-05-04/a.jpg", photo(0))
    site.put("stray.jpg", taken(1, "2026:05:04 10:00:00"))
    site.score()
    before = where(site)
    site.remove("1/2026-05-04/a.jpg")
    site.score()
    assert where(site) == before
    assert before["stray.jpg"] == (None, None, "rejected")


def test_a_dry_run_says_what_it_understood_and_writes_nothing(site, tmp_path):
    focused = {"SubjectDistance": 2.0, "FocalLengthIn35mmFilm": 50}
    site.put("1/2025-05-04/a.jpg", taken(0, "", **focused))
    site.put("1/2026-05-04/b.jpg", photo(1))
    site.put("1/2026-05-04/RAW/b.DNG", b"raw")
    site.put("1/2026-05-04/empty.jpg", b"")
    site.put("1/2026-05-06/clip.mp4", b"video")
    site.put("1/2026-05-06/inspection.yaml", "mm_per_px: 0.1")
    site.put("1/04-05-2024/c.jpg", photo(2))
    (own,) = preview_bridges(Request(site.archive, site.tables, Settings()))
    assert (own.inspections, own.photos, own.clips, own.with_scale) == (2, 2, 1, 2)
    assert [(one.status, one.reason[:24]) for one in own.left_out] == [
        ("rejected", "the folder '04-05-2024' "),
        ("skipped", "the RAW twin of b.jpg"),
        ("rejected", "the file is empty"),
    ]
    assert not (tmp_path / "tables").exists()
