"""Filters made at run time leave the answers as DuckDB has them, and leave files, groups and rows unread."""

import datetime
import math
import os
import random
import re
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from pyhive.exc import OperationalError

from tests.formats.columnar import hive_columns, write_file
from tests.formats.test_reading_less import STEP, in_steps
from tests.support.skep import rows

N_QUERIES = int(os.environ.get("SKEP_RANDOM_QUERIES", "60"))
SEED = int(os.environ.get("SKEP_RANDOM_SEED", "1"))


def scans(cursor, query, table):
    """For each scan of the table: the rows that it read, and those that its run-time filters then removed."""
    lines = [line for (line,) in rows(cursor, f"explain analyze {query}") if re.search(rf"Scan \w+\.{table};", line)]
    return [
        (int(re.search(r"\[rows (\d+)", line)[1]), sum(map(int, re.findall(r"rows filtered (\d+)", line))))
        for line in lines
    ]


@pytest.mark.parametrize("storage", ["textfile", "orc", "parquet"])
def test_partitions_are_pruned(cursor, storage):
    cursor.execute(f"create table t (n int) partitioned by (dt string, h int) stored as {storage}")
    days = "explode(array('2024-01-01', '2024-01-02', '2024-01-03', null)) d as dt"
    cursor.execute(
        "insert into t select n, dt, n % 2 from (select posexplode(split(space(99), ' ')) as (n, x)) r"
        f" lateral view {days}"
    )
    cursor.execute("alter table t add partition (dt = '2024-01-09', h = 0)")
    cursor.execute("create table d (day date, h bigint)")
    cursor.execute("insert into d values ('2024-01-02', 1)")
    last = "dt = (select max(dt) from t where dt < '3')"
    for source, count, read in [
        (f"t where {last}", 100, [100, 6]),
        (f"t where {last} and h in (select h from d)", 50, [50, 6]),
        ("t join d on cast(dt as date) = day", 100, [100]),
        ("t join d on t.h = d.h and date_add(dt, 1) = day", 50, [50]),
        ("t where h < (select h from d)", 200, [200]),
        ("t where h = (select h from d where h > 5)", 0, [0]),
        ("t where h not in (select h from d)", 200, [400]),
        ("t left join d on t.h = d.h", 400, [400]),
        ("(select distinct h from t) r", 2, [8]),
    ]:
        query = f"select count(*) from {source}"
        assert rows(cursor, query) == [(count,)], source
        assert [n for n, _ in scans(cursor, query, "t")] == read, source


def test_a_partition_whose_files_have_no_rows_is_not_the_latest(cursor, declare, format):
    cursor.execute(f"create table t (n int) partitioned by (dt int) stored as {format}")
    cursor.execute("insert into t values (1, 1), (2, 2), (3, 2)")
    folder = declare("holder", "n int", format)
    write_file(pa.table({"n": pa.array([], pa.int32())}), folder / "empty", format)
    cursor.execute(f"alter table t add partition (dt = 3) location '{folder}'")
    assert rows(cursor, "select n from t where dt = (select max(dt) from t)") == [(2,), (3,)]
    write_file(pa.table({"n": pa.array([4], pa.int32())}), folder / "later", format)
    assert rows(cursor, "select n from t where dt = (select max(dt) from t)") == [(4,)]


def test_a_scalar_subquery_with_two_rows_still_fails(cursor):
    cursor.execute("create table t as select explode(array(1, 2, 3)) n")
    with pytest.raises(OperationalError, match="more than one row"):
        rows(cursor, "select n from t where n = (select n + 10 from t)")


def test_filters_reach_the_scan_and_its_indexes(cursor, declare, format):
    count = 20 * STEP
    table = pa.table({"n": range(count), "s": [f"{n:04} and more than fits inline" for n in range(count)]})
    write_file(table, declare("t", hive_columns(table.schema), format) / "data", format, **in_steps(format))
    cursor.execute("create table d stored as orc as select cast(n as int) k, s from t where n in (5, 7, 1500)")
    two_steps = (2 * STEP, 2 * STEP - 3)
    for source, n_rows, found in [
        ("t join d on n = k", 3, [two_steps]),
        ("t join d on t.s = d.s", 3, [two_steps]),
        ("t right join d on n = k", 3, [two_steps]),
        ("d where not exists (select 1 from t where n = k)", 0, [two_steps]),
        ("(select n, max(s) from t group by n) g join d on n = k", 3, [two_steps]),
        ("(select n from t union all select n from t) u where n in (select k from d)", 6, [two_steps] * 2),
        ("t a join d on a.n = k left join t b on a.n = b.n", 3, [two_steps] * 2),
        ("t where n > (select max(k) + 449 from d)", 50, [(STEP, 50)]),
        ("t left join d on n = k", count, [(count, 0)]),
        ("(select n from t limit 1000) l join d on n = k", 2, [(count, 0)]),
        ("(select n from t where rand(1) < 2) r join d on n = k", 3, [(count, 0)]),
        # One that keeps most rows is not applied.
        ("t where n > (select min(k) from d)", count - 6, [(count, 0)]),
    ]:
        query = f"select count(*) from {source}"
        assert rows(cursor, query) == [(n_rows,)], source
        assert sorted(scans(cursor, query, "t")) == found, source


def test_a_sort_with_a_limit_leaves_later_groups_and_partitions_unread(start_server, tmp_path, format):
    cursor = start_server("--threads", 1).cursor()
    cursor.execute(f"create table t (n bigint) partitioned by (p int) stored as {format}")
    for p in range(5):
        write_file(pa.table({"n": range(p * 100, p * 100 + 100)}), tmp_path / str(p) / "data", format)
        cursor.execute(f"alter table t add partition (p = {p}) location '{tmp_path / str(p)}'")
    for order, expected, n_read in [
        ("n", [1, 2], 100),
        ("p, n desc", [98, 97], 100),
        ("n desc", [498, 497], 500),
        ("p desc", [401, 402], 100),
        ("p % 2 desc", [101, 102], 200),
        ("nullif(p, 3) nulls first", [301, 302], 100),
        ("nullif(p, 4) desc nulls last", [301, 302], 100),
    ]:
        query = f"select n from t order by {order} limit 1, 2"
        assert rows(cursor, query) == [(n,) for n in expected]
        assert scans(cursor, query, "t") == [(n_read, 0)]


# Seeded queries. Every key column is a function of one number, so that joins on any of them find matches.

KEYS = {
    "small": (pa.int32(), lambda n: n - 20),
    "wide": (pa.int64(), lambda n: n - 20),
    "sparse": (pa.int64(), lambda n: {0: -(2**63), 1: 2**63 - 1}.get(n, n * 10**12)),
    "real": (pa.float64(), lambda n: {0: math.nan, 1: -0.0, 2: 0.0, 3: -math.inf}.get(n, n / 2)),
    "money": (pa.decimal128(9, 2), lambda n: Decimal(n) / 4),
    "huge": (pa.decimal128(30, 2), lambda n: Decimal(n) / 2),
    "day": (pa.date32(), lambda n: datetime.date(2000, 1, 1) + datetime.timedelta(n)),
    "text": (pa.string(), lambda n: f"{n:04}" + "é" * (n % 5 * 20)),
}
PAIRS = [(key, key) for key in KEYS] + [("small", "wide"), ("wide", "small"), ("money", "huge"), ("wide", "money")]


def keyed_table(chance, count, spread):
    """The keys are roughly in order, so that indexes have something to skip."""
    numbers = [None if chance.random() < 0.03 else n * spread // count + chance.randrange(4) for n in range(count)]
    columns = {name: pa.array([n if n is None else of(n) for n in numbers], kind) for name, (kind, of) in KEYS.items()}
    return pa.table({"id": range(count)} | columns)


def random_query(chance):
    x, y = chance.choice(PAIRS)
    low = chance.choice([0, 0, chance.randrange(1500)])
    some = chance.choice([f"id between {low} and {low + chance.choice([0, 9, 300])}", "id % 97 = 1", "id < 0", "true"])
    right = f"(select id, {y} as k from d where {some})"
    left = chance.choice(
        [f"(select id, {x} as k from f)"] * 3
        + [
            f"(select id, {x} as k from f where id % 3 > 0 and small < 900)",
            f"(select sum(id) as id, {x} as k from f group by {x})",
            f"(select count(*) as id, {x} as k from f group by rollup({x}))",
            f"(select id, {x} as k from f union all select id, {x} from d)",
            f"(select count(*) over (partition by {x}) as id, {x} as k from f)",
            f"(select row_number() over (order by id) as id, {x} as k from f)",
            f"(select f.id, d.{x} as k from f {chance.choice(['', 'left', 'right', 'full'])} join d on f.id = d.id)",
            f"(select d.id, f.{x} as k from f {chance.choice(['', 'left', 'right'])} join d on f.{x} = d.{x})",
        ]
    )
    match = chance.choice(["l.k = r.k", "l.k = r.k", "(l.k is not distinct from r.k)"])
    kinds = [chance.choice(["inner", "inner", "left", "right", "full"]) for _ in range(2)]
    no, comparison = chance.choice(["", "not"]), chance.choice(["=", "<", "<=", ">", ">="])
    order = f"k {chance.choice(['asc', 'desc'])} nulls {chance.choice(['first', 'last'])}"
    totals = "select count(*), sum(l.id)"
    return chance.choice(
        [
            f"{totals}, sum(r.id) from {left} l {kinds[0]} join {right} r on {match}",
            f"{totals}, sum(m.id) from {right} r {kinds[0]} join {left} l on {match}"
            f" {kinds[1]} join (select count(*) as id, {x} as k from f group by {x}) m on m.k = l.k",
            f"{totals} from {left} l where {no} exists (select 1 from {right} r where {match})",
            f"select count(*), sum(id) from {right} r where {no} exists (select 1 from {left} l where {match})",
            f"{totals} from {left} l where k {no} in (select k from {right} r)",
            f"{totals} from {left} l where k {comparison} (select {chance.choice(['min', 'max'])}(k) from {right} r)",
            f"with l as {left} {totals} from l join {right} r on {match} where l.id <= (select max(id) - 9 from l)",
            f"{totals} from (select id from {left} t order by {order}, id limit {chance.choice([1, 20, 200])}) l",
        ]
    )


def test_same_rows_as_duckdb(cursor, declare, format):
    chance = random.Random(f"{SEED}{format}")
    # Its own filters of this kind would be no independent check.
    peer = duckdb.connect(config={"threads": 1, "disabled_optimizers": "join_filter_pushdown,top_n"})
    for name, count in [("f", 3000), ("d", 1500)]:
        table = keyed_table(chance, count, 1400)
        folder = declare(name, hive_columns(table.schema), format)
        for part in range(3):
            options = {"dictionary_key_size_threshold" if format == "orc" else "use_dictionary": part == 0}
            piece = table.slice(part * count // 3, count // 3)
            write_file(piece, folder / str(part), format, **in_steps(format, **options))
        peer.from_arrow(table).create(name)
    n_with_rows = 0
    for _ in range(N_QUERIES):
        query = random_query(chance)
        cursor.execute(f"set skep.test.batch.rows={chance.choice([64, 2048])}")
        expected = peer.execute(query).fetchall()
        assert rows(cursor, query) == expected, query
        n_with_rows += expected[0][0] > 0
    assert n_with_rows > N_QUERIES / 2
