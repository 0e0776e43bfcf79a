"""SQL from Python."""

import gc

import pyarrow
import pytest
from fake_machine import ROOT

import warpsight

DEMO = ROOT / "examples" / "demo.data"


def test_a_query_agrees_with_a_table_under_the_same_filter() -> None:
    with warpsight.open(DEMO) as recording:
        expected = {row["name"]: row["total_ns"] for row in recording.table("kernels", region="denoise")}
        rows = recording.query("SELECT name, sum(duration_ns) AS ns FROM kernel_events GROUP BY 1", region="denoise")
    assert expected and {row["name"]: row["ns"] for row in rows} == expected


def test_a_column_takes_the_type_that_holds_all_its_values_and_outlives_the_result() -> None:
    sql = "SELECT column1 AS whole, column2 AS real, column3 AS text FROM (VALUES (-1, 1, 1), (NULL, 0.5, 'a'))"
    table = pyarrow.table(warpsight.query(sql, DEMO))
    gc.collect()
    assert [str(field.type) for field in table.schema] == ["int64", "double", "large_string"]
    assert table.to_pydict() == {"whole": [-1, None], "real": [1.0, 0.5], "text": ["1", "a"]}
    assert warpsight.query("SELECT name FROM kernels WHERE 0", DEMO).columns() == {"name": []}


def test_a_mistake_raises_with_its_place() -> None:
    with pytest.raises(warpsight.Error, match="column 8.*Did you mean name"):
        warpsight.query("SELECT nme FROM kernels", DEMO)
