"""bridges.csv."""

from collections.abc import Collection

from crackfleet.archive.facts import Facts, parse_material
from crackfleet.archive.listing import INVENTORY
from crackfleet.archive.spreadsheets import read_rows
from crackfleet.errors import BadFileError

MAX_INVENTORY_BYTES = 1024**3


def parse_inventory(data: bytes, bridge_ids: Collection[str]) -> dict[str, Facts]:
    """The facts of those bridges that have a row. Raises `BadFileError` if it is no table."""
    rows: dict[str, set[Facts]] = {}
    for _, cells in read_rows(data, ["bridge_id"]):
        rows.setdefault(cells["bridge_id"], set()).add(_facts(cells))
    # A spreadsheet drops leading zeros, so a row that names no folder may mean a padded one.
    loose: dict[str, set[Facts]] = {}
    for written in rows.keys() - bridge_ids:
        loose.setdefault(_loose(written), set()).update(rows[written])
    matches = {name: rows.get(name) or loose.get(_loose(name)) for name in bridge_ids if name}
    return {name: _agreed(name, found) for name, found in matches.items() if found}


def _loose(bridge_id: str) -> str:
    return bridge_id.casefold().lstrip("0") or bridge_id[:1]


def _facts(cells: dict[str, str]) -> Facts:
    name = cells.get("name") or None
    if not cells.get("material"):
        return Facts(name=name)
    try:
        return Facts(
            name=name, material=parse_material(cells["material"]), material_source="inventory"
        )
    except BadFileError as error:
        return Facts(name=name, unknown=("material",), problems=(f"{INVENTORY}: {error}",))


def _agreed(bridge_id: str, rows: set[Facts]) -> Facts:
    if len({(row.material, row.problems) for row in rows}) == 1:
        return min(rows, key=lambda row: row.name or "")
    problem = f"{INVENTORY}: bridge {bridge_id} has several rows, which differ in material"
    return Facts(unknown=("material",), problems=(problem,))
