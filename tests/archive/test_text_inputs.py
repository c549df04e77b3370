import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfleet.archive.dates import folder_date
from crackfleet.archive.inventory import parse_inventory
from crackfleet.archive.sidecars import parse_sidecar
from crackfleet.archive.stated_facts import Facts, merge
from crackfleet.errors import BadFileError

DATES = st.dates(datetime.date(1950, 1, 1), datetime.date(2099, 12, 31))
SPELLINGS = ["%Y-%m-%d", "%Y%m%d", "%Y_%m_%d", "%Y.%m.%d", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y"]


@given(DATES, st.sampled_from(SPELLINGS), st.sampled_from(["", " pier 2", "_3", "T0930"]))
def test_a_date_is_read_however_it_is_spelt(date, spelling, rest):
    assert folder_date(date.strftime(spelling) + rest) == date


@given(DATES, st.sampled_from(["%d.%m.%Y", "%m-%d-%Y"]))
def test_a_day_and_month_that_could_be_swapped_are_refused(date, spelling):
    if date.day > 12 or date.day == date.month:
        assert folder_date(date.strftime(spelling)) == date
    else:
        with pytest.raises(BadFileError, match="two ways"):
            folder_date(date.strftime(spelling))


@pytest.mark.parametrize(
    "name", ["2026", "2026-02-30", "2026-05-041", "pier 2026-05-04", "May 2026"]
)
def test_other_names_have_no_date(name):
    with pytest.raises(BadFileError, match="does not start"):
        folder_date(name)


@pytest.mark.parametrize(
    "text",
    [
        "mm_per_px: 0.25\nmaterial: prestressed\nelement: 012",
        "\ufeffMM per px: 0,25\r\n\r\nMaterial:\tPrestressed Concrete\r\nElement: '012'\r\n",
        "mm_per_px: 25e-2 mm\nmaterial: Pre-stressed\nelement: 012\npilot: A. N.\ndistance_m:",
    ],
)
def test_a_sidecar_as_typed_reads_like_a_clean_one(text):
    clean = Facts(mm_per_px=0.25, material="prestressed", material_source="sidecar", element="012")
    assert parse_sidecar("s", text.encode()) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mm_per_pixel: 0.2", "did you mean mm_per_px"),
        ("mm_per_px: 0.2 cm", "not a number"),
        ("mm_per_px: 0", "outside"),
        ("mm_per_px: 0.1\nmm_per_px: 0.2", "twice"),
        ("distance_m: [1, 2]", "one value"),
        ("mm_per_px:0.2", "space after the colon"),
    ],
)
def test_a_wrong_scale_is_named_and_hides_the_one_above(text, cause):
    facts = merge([Facts(mm_per_px=0.5), parse_sidecar("s", text.encode())])
    assert (facts.mm_per_px, facts.unknown[0]) == (None, "scale")
    assert cause in facts.problems[0]


@given(st.binary() | st.text("mm_per_px: -[]{}&*!|>'\n0.1").map(str.encode))
def test_no_bytes_crash_a_sidecar(data):
    scale = parse_sidecar("s", data).mm_per_px
    assert scale is None or scale > 0


def test_a_nearer_distance_replaces_a_farther_scale():
    merged = merge(
        [
            Facts(mm_per_px=0.5, element="deck", temperature_c=9),
            Facts(distance_m=3, temperature_c=0),
        ]
    )
    assert merged == Facts(distance_m=3, element="deck", temperature_c=0)


@pytest.mark.parametrize(
    "text",
    [
        'bridge_id,name,material\n000123,"Mill, Old",steel\n',
        "\ufeffBridges 2026;;\r\n;;\r\nBridge ID;Name;MATERIAL\r\n\r\n123; Mill, Old ;Steel\r\n",
        "material\tbridge_id\tname\nsteel\t000123\tMill, Old\nsteel\t000123\tMill, Old",
    ],
)
def test_an_inventory_as_saved_reads_like_a_clean_one(text):
    clean = Facts(name="Mill, Old", material="steel", material_source="inventory")
    assert parse_inventory(text.encode(), {"000123", "9"}) == {"000123": clean}


def test_a_row_for_one_bridge_is_not_lent_to_its_padded_twin():
    assert list(parse_inventory(b"bridge_id,material\n123,steel", {"123", "0123"})) == ["123"]


def test_rows_that_disagree_leave_the_material_unknown():
    (facts,) = parse_inventory(b"bridge_id,material\n1,steel\n1,timber", {"1"}).values()
    assert (facts.material, facts.unknown) == (None, ("material",))
