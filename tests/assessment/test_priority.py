from tests.site import photo
from tests.years import cracked, history, surface, visit


def test_the_fleet_is_ranked_by_the_stated_rule(site):
    def bridge(name, widths_px, facts="mm_per_px: 0.1"):
        history(site, widths_px, bridge=name)
        site.put(f"{name}/inspection.yaml", facts)

    bridge("k-sound", [0])
    bridge("j-micro", [2])
    bridge("i-coarse", [0], "mm_per_px: 1.4")
    bridge("h-rejected", [0])
    for number in range(2):
        site.put(f"h-rejected/2020-05-15/{number}.jpg", photo(number)[:999])
    bridge("g-unscaled", [5], "")
    bridge("f-unscaled-more", [5], "")
    visit(site, 2020, cracked(5, on=surface(1)), "b", bridge="f-unscaled-more")
    bridge("e-medium", [9])
    bridge("d-unscaled-growing", [3, 6], "")
    bridge("c-growing", [3, 6])
    bridge("b-macro", [15])
    visit(site, 2021, surface(1), bridge="b-macro")  # a sound pier clears nothing
    bridge("a-steel", [2], "material: steel")
    site.put("bridges.csv", "bridge_id,name,material\ng-unscaled,Old Truss,steel")
    site.score()
    rows = site.rows("bridges")
    assert [(row["priority_rank"], row["bridge_id"][0]) for row in rows] == list(
        enumerate("abcdefghijk", 1)
    )
    states = "unrated macro medium unscaled medium unscaled unrated None None micro none"
    assert " ".join(str(row["state"]) for row in rows) == states
    reasons = {row["bridge_id"][0]: row["priority_reason"] for row in rows}
    assert "last seen on 2020-05-15" in reasons["b"]
    assert "due to reach 1.27 mm by 2023" in reasons["c"]
    assert "only 33%" in reasons["h"]
    assert "too coarse" in reasons["i"]
