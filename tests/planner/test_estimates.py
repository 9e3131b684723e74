"""What the planner learns from the footers of ORC and Parquet files, as EXPLAIN shows it."""

import datetime
import random
import re
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import orc, parquet
from pyhive import exc

from tests.formats.columnar import FORMATS, hive_columns
from tests.support.skep import literal, rows

WRITERS = {"parquet": parquet.write_table, "orc": orc.write_table}
N = 10000


@pytest.fixture(params=FORMATS)
def create(request, cursor, tmp_path):
    """Makes a table with a file for each dictionary of columns, and gives its folder."""

    def create_table(name, *files):
        folder = tmp_path / name
        folder.mkdir()
        for number, columns in enumerate(files):
            WRITERS[request.param](pa.table(columns), folder / f"{number:04}")
        columns = hive_columns(pa.table(files[0]).schema)
        cursor.execute(f"create external table {name} ({columns}) stored as {request.param} location {literal(folder)}")
        return folder

    create_table("one", {"k": [1]})
    return create_table


def plan(cursor, query):
    return [line.strip() for (line,) in rows(cursor, f"explain {query}")]


def figure(cursor, query, step, name="expected rows"):
    """That of the first line that matches the step."""
    line = next(line for line in plan(cursor, query) if re.match(step, line))
    return int(re.search(rf"{name}: (\d+)", line)[1])


def scanned(cursor, query):
    return [re.match(r"Scan \w+\.(\w+)", line)[1] for line in plan(cursor, query) if line.startswith("Scan")]


def test_the_side_with_fewer_rows_is_held_though_its_files_are_larger(cursor, create):
    noise = random.Random(1)
    few = create("few", {"k": range(100), "text": [noise.randbytes(2000).hex() for _ in range(100)]})
    many = create("many", {"k": [7] * 50000, "text": ["x"] * 50000})
    assert (few / "0000").stat().st_size > 2 * (many / "0000").stat().st_size
    for tables in "few join many", "many join few":
        query = f"select count(few.text || many.text) from {tables} on few.k = many.k"
        assert scanned(cursor, query) == ["many", "few"]
        assert rows(cursor, query) == [(50000,)]


def test_the_side_that_a_filter_thins_out_is_held(cursor, create):
    create("large", {"k": range(N), "v": range(N)})
    create("small", {"k": range(N // 4)})
    query = "select count(*) from large join small on large.k = small.k where "
    assert scanned(cursor, query + "v < 200") == ["small", "large"]
    assert scanned(cursor, query + "v between 1000 and 9000") == ["large", "small"]


def test_filters_are_estimated_from_bounds_and_null_counts(cursor, create):
    columns = {
        "k": range(N),
        "digit": pa.array([i % 10 for i in range(N)], pa.int32()),
        "sparse": [i if i % 4 == 0 else None for i in range(N)],
        "ratio": [i / N for i in range(N)],
        "price": pa.array([Decimal(i) / 100 for i in range(N)], pa.decimal128(9, 2)),
        "day": [datetime.date(2020, 1, 1) + datetime.timedelta(i % 1000) for i in range(N)],
        "note": ["x" if i % 5 == 0 else None for i in range(N)],
    }
    create("t", *({name: values[half : half + N // 2] for name, values in columns.items()} for half in (0, N // 2)))
    for condition in [
        *["digit < 3", "digit <= 3", "3 < digit", "digit >= 3", "digit < 2.5", "digit = 4", "digit <> 4"],
        *["digit in (1, 2, 77)", "digit not in (1, 2)", "digit between 2 and 4", "digit not between 2 and 4"],
        *["sparse is null", "sparse is not null", "sparse > 5000", "note is null", "ratio > 0.9", "price < 12.5"],
        *["day between '2020-03-01' and '2020-12-31'", "day >= date '2022-01-01' and digit < 5"],
        *["digit in (1, 2) and (digit = 1 or digit = 2 or digit = 3)", "t.k < 20"],
        "day < timestamp '2021-01-01 00:00:00'",
    ]:
        [(true,)] = rows(cursor, f"select count(*) from t where {condition}")
        expected = figure(cursor, f"select * from t, one where {condition}", "Filter")
        assert expected == pytest.approx(true, rel=0.02), condition
    # The bounds may be those of a sample.
    assert figure(cursor, "select * from t, one where digit > 50", "Filter") == N / 100


def test_bounds_limit_the_values_of_keys(cursor, create):
    create("l", {"k": [i % 10 for i in range(1000)]})
    create("r", {"k": [i % 10 for i in range(2000)]})
    for join in "l join r", "l left join r":
        assert figure(cursor, f"select * from {join} on l.k = r.k", "Join") == 1000 * 2000 / 10
    assert figure(cursor, "select * from (select k + 1, count(*) from r group by k + 1) g, one", "Join") == 10
    assert figure(cursor, "select * from (select k j, count(*) from r group by k) g join l on j = k", "Join") == 1000


def steps(cursor, query):
    found = [re.match(r"Scan \w+\.(\w+)|(Aggregate|Join [a-z ]+\b)", line) for line in plan(cursor, query)]
    return [(match[1] or match[2]).strip() for match in found if match]


@pytest.fixture
def sales(create):
    create("sales", {"id": range(N), "day": [500 + i % 100 for i in range(N)], "shop": [i % 7 for i in range(N)]})
    create("days", {"day": range(2000), "week": [i // 7 for i in range(2000)]})
    create("shops", {"shop": range(7), "town": list("aabbccd")})
    create("returns", {"id": range(0, N, 2)})


def test_a_filter_on_a_calendar_is_taken_to_keep_days_that_occur(cursor, sales):
    query = "select id from sales join days on sales.day = days.day where week = 75"
    assert figure(cursor, query, "Join") == pytest.approx(len(rows(cursor, query)), rel=0.1)


def test_an_outer_join_waits_for_the_joins_that_thin_its_input(cursor, sales):
    query = "select * from sales s left join returns r on s.id = r.id join days d on s.day = d.day where week = 75"
    assert steps(cursor, query) == ["Join right", "returns", "Join inner", "sales", "days"]


def test_rows_are_grouped_before_a_join_where_that_leaves_few(cursor, sales):
    query = "select town, {} from sales join shops on sales.shop = shops.shop group by town"
    assert steps(cursor, query.format("sum(id), avg(cast(day as int)), count(*)")).count("Aggregate") == 2
    assert steps(cursor, query.format("sum(id * shops.shop)")).count("Aggregate") == 1
    assert steps(cursor, query.format("count(*)") + ", id").count("Aggregate") == 1


def test_a_join_that_only_repeats_rows_becomes_a_semi_join(cursor, sales):
    query = "select {} town from sales join shops on sales.shop = shops.shop"
    assert steps(cursor, query.format("distinct"))[0] == "Join right semi"
    assert steps(cursor, query.format(""))[0] == "Join inner"


def test_a_table_of_many_files_is_sampled_by_its_bytes(cursor, create):
    noise = random.Random(1)
    sizes = [40000 if number % 25 == 7 else 1 for number in range(100)]
    create("t", *({"k": [noise.getrandbits(60) for _ in range(size)]} for size in sizes))
    assert figure(cursor, "select * from t, one", r"Scan \w+\.t;", "footers read") <= 16
    assert figure(cursor, "select * from t, one", r"Scan \w+\.t;") == pytest.approx(sum(sizes), rel=0.2)
    assert rows(cursor, "select count(*) from t, one") == [(sum(sizes),)]


def test_footers_are_read_only_where_sizes_decide_something(cursor, create):
    create("t", {"k": range(N)})
    for query, n_scans in {
        "select * from t limit 1": 0,
        "select k, count(*) from t where k > 5 group by k order by 2": 0,
        "select * from (select * from t limit 1) l, (select max(k) m from t) r": 0,
        "with w as (select k from t group by k) select * from w union all select * from w": 0,
        "with w as (select k from t group by k) select * from w l join w r on l.k = r.k": 1,
        "select * from t tablesample (10 percent)": 1,
    }.items():
        assert sum("footers read" in line for line in plan(cursor, query)) == n_scans, query
    assert rows(cursor, "select count(*) from t tablesample (10 percent)") == [(N // 10,)]


def test_a_damaged_file_is_left_for_the_scan_to_name(cursor, create):
    folder = create("t", {"k": range(N)}, {"k": range(N)})
    (folder / "0001").write_bytes(b"?" * (folder / "0000").stat().st_size)
    query = "select count(*) from t join one on t.k = one.k"
    assert figure(cursor, query, r"Scan \w+\.t;", "footers read") == 1
    assert figure(cursor, query, r"Scan \w+\.t;") == 2 * N
    with pytest.raises(exc.OperationalError, match="0001"):
        rows(cursor, query)


def test_partitions_of_other_formats_and_columns(cursor):
    cursor.execute("create table t (k int, v string) partitioned by (p int)")
    for p, format in enumerate(["textfile", *FORMATS]):
        cursor.execute(f"alter table t set fileformat {format}")
        cursor.execute(
            f"insert into t partition (p = {p}) select pos, '5' from (select posexplode(split(space(999), ' '))) o"
        )
    cursor.execute("set hive.metastore.disallow.incompatible.col.type.changes=false")
    cursor.execute("alter table t change v v int")
    query = "select count(*) from t, (select 1) o where v = 5"
    assert figure(cursor, query, "Scan", "footers read") == 2
    assert figure(cursor, query, "Scan") == pytest.approx(3000, rel=0.1)
    assert rows(cursor, query) == [(3000,)]
