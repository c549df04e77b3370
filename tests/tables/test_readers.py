"""The tables as an analyst meets them."""

from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from crackfleet.errors import CrackfleetError
from crackfleet.tables.folder import TABLES
from crackfleet.tables.parquet import FORMAT_VERSION, VERSION_KEY
from crackfleet.tables.reference import column_reference
from tests.site import photo

BRIDGES = ["000123", "_a", "id=7", "Brücke [Süd] 橋", "x" * 200]


def test_duckdb_and_pandas_read_the_tables_with_no_options(site):
    for bridge_id in BRIDGES:
        site.put(f"{bridge_id}/2026-05-04/a.jpg", photo())
    site.score()
    for table in ("observations", "cracks", "inspections"):
        by_sql = duckdb.sql(f"from '{site.tables}/{table}/**/*.parquet'").df()
        by_pandas = pd.read_parquet(f"{site.tables}/{table}")
        assert sorted(by_sql.bridge_id) == sorted(by_pandas.bridge_id) == sorted(BRIDGES)
        assert list(by_sql) == list(by_pandas)
    assert pd.read_parquet(f"{site.tables}/cracks").crack_id.is_unique


def test_a_table_with_no_rows_has_its_columns(site):
    site.put("1/misc/a.jpg", b"")
    site.score()
    for table in ("cracks", "inspections"):
        assert (
            duckdb.sql(f"select state from '{site.tables}/{table}/**/*.parquet'").fetchall() == []
        )
        assert pd.read_parquet(f"{site.tables}/{table}").state.empty


def test_every_file_has_its_format_and_a_newer_one_is_left_alone(site):
    site.put("1/2026-05-04/a.jpg", photo())
    site.score()
    for table in TABLES:
        schemas = [pq.read_schema(file) for file in Path(site.tables.url, table).iterdir()]
        assert {schema.metadata[VERSION_KEY] for schema in schemas} == {b"%d" % FORMAT_VERSION}
        assert all(schema == schemas[0] for schema in schemas)
    runs = f"{site.tables}/runs/all.parquet"
    pq.write_table(pq.read_table(runs).replace_schema_metadata({VERSION_KEY: "99"}), runs)
    with pytest.raises(CrackfleetError, match="upgrade"):
        site.score()


def test_the_column_reference_is_current():
    page = Path(__file__).parents[2] / "docs" / "columns.md"
    assert page.read_text() == column_reference() + "\n", "run `make docs`"
