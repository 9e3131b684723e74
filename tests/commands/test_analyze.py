"""ANALYZE ... FOR COLUMNS: what DESCRIBE FORMATTED shows of it, and what the planner makes of it."""

import re

import pytest

from tests.support.skep import literal, rows

NAMES = ["min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len", "num_trues", "num_falses"]
ANALYZE = "analyze table t compute statistics for columns"


def statistics(cursor, column):
    shown = dict(rows(cursor, f"describe formatted t {column}"))
    return {name: shown[name] for name in NAMES if shown[name]}


def expected_rows(cursor, condition):
    lines = rows(cursor, f"explain select * from t, (select 1) o where {condition}")
    found = [re.match(r" *Filter.*expected rows: (\d+)", line) for (line,) in lines]
    return next((int(match[1]) for match in found if match), None)


def test_each_kind_of_column(cursor):
    cursor.execute("create table t (i int, d decimal(5,2), day date, s string, x binary, b boolean, a array<int>)")
    cursor.execute("insert into t select 3, 1.25, '2020-02-29', 'a,b', 'xy', true, array(1)")
    cursor.execute("insert into t select -1, null, '1999-01-01', 'c', 'xy', true, array(2)")
    cursor.execute("insert into t select 3, null, null, null, null, false, array(3)")
    assert statistics(cursor, "i") == {}
    cursor.execute(f"{ANALYZE} i")
    assert statistics(cursor, "i") == {"min": "-1", "max": "3", "num_nulls": "0", "distinct_count": "2"}
    assert statistics(cursor, "d") == {}
    cursor.execute(ANALYZE)
    assert statistics(cursor, "d") == {"min": "1.25", "max": "1.25", "num_nulls": "2", "distinct_count": "1"}
    assert statistics(cursor, "day")["max"] == "2020-02-29"
    assert statistics(cursor, "s") == {
        "num_nulls": "1",
        "distinct_count": "2",
        "avg_col_len": "2.0",
        "max_col_len": "3",
    }
    assert statistics(cursor, "x")["max_col_len"] == "2"
    assert statistics(cursor, "b") == {"num_nulls": "0", "num_trues": "2", "num_falses": "1"}
    assert statistics(cursor, "a") == {}
    cursor.execute("truncate table t")
    cursor.execute(ANALYZE)
    assert statistics(cursor, "i") == {"num_nulls": "0", "distinct_count": "0"}


@pytest.mark.parametrize(
    "change",
    [
        "insert into t values ('z', 1)",
        "alter table t set serdeproperties ('serialization.null.format' = 'w0')",
        "alter table t set tblproperties ('skip.header.line.count' = '1')",
        "alter table t replace columns (n string, s string)",
        None,
    ],
)
def test_statistics_are_used_until_the_table_changes(cursor, tmp_path, change):
    (tmp_path / "rows").write_text("".join(f"w{n % 4}\x01{n}\n" for n in range(1000)))
    cursor.execute(f"create external table t (s string, n int) location {literal(tmp_path)}")
    cursor.execute(ANALYZE)
    assert expected_rows(cursor, "s = 'w1'") == 250
    assert expected_rows(cursor, "n < 100") == 100
    if change:
        cursor.execute(change)
    else:
        (tmp_path / "rows").write_text("".join(f"v{n % 4}\x01{n}\n" for n in range(1000)))
    assert statistics(cursor, "s") == {}
    assert expected_rows(cursor, "s = 'w1'") != 250


def test_some_partitions_use_the_statistics_of_the_whole_table(cursor):
    cursor.execute("create table t (s string) partitioned by (p int)")
    cursor.execute("insert into t select pos % 2, pos div 100 from (select posexplode(split(space(399), ' '))) o")
    cursor.execute(ANALYZE)
    assert expected_rows(cursor, "p = 1 and s = '0'") == 50
    cursor.execute("insert overwrite table t partition (p = 1) values ('0')")
    assert expected_rows(cursor, "p = 1 and s = '0'") is None
