"""What the planner makes of each way of writing a job, as EXPLAIN shows it."""

import re

import pytest
from pyhive import exc

from tests.support.skep import literal, rows


@pytest.fixture
def explain(cursor):
    cursor.execute("create table v (city string, os string, uid string, paid int, cost decimal(9,2), score double)")
    cursor.execute("create table p (k int, x string) partitioned by (dt string, h int)")
    cursor.execute("insert into p values (1, 'a', '01', 1), (2, 'b', '01', 2), (3, 'c', '02', 1), (4, 'd', '03', 1)")

    def lines(query, *kinds):
        found = [line.strip() for (line,) in rows(cursor, f"explain {query}")]
        return [line for line in found if line.startswith(kinds)]

    return lines


def kinds(lines):
    return [line.split()[0] for line in lines]


HEAVY = ("Cube", "Aggregate", "Dedup", "Window", "Sort")


@pytest.mark.parametrize(
    "measures",
    [
        "count(*), sum(cost), avg(score), min(uid), stddev(paid)",
        "count(distinct uid), count(distinct uid, paid), sum(distinct cost)",
        "avg(distinct paid), avg(distinct cost), max(distinct score)",
        "collect_set(uid), percentile(paid, 0.5), percentile_approx(score, 0.9), first(uid)",
    ],
)
def test_grouping_sets_become_a_cube(explain, measures):
    assert kinds(explain(f"select {measures} from v group by city, os with cube", *HEAVY)) == ["Cube"]


@pytest.mark.parametrize(
    ("setting", "measure", "reason"),
    [
        ("skep.cube.method=auto", "histogram_numeric(score, 3)", "): its estimate changes"),
        ("skep.cube.method=auto", "sum(distinct score)", "because of sum(distinct score): its distinct values"),
        ("skep.cube.method=hash", "count(*)", "because skep.cube.method is hash"),
        ("skep.plan.rewrites=false", "count(*)", "because skep.plan.rewrites is false"),
    ],
)
def test_a_cube_that_hashes_says_why(cursor, explain, setting, measure, reason):
    cursor.execute(f"set {setting}")
    [line] = explain(f"select {measure} from v group by rollup(city, os)", *HEAVY)
    assert line.startswith("Aggregate (a hash table for each of 3 grouping sets") and reason in line


def test_conditional_distinct_counts_share_their_argument(explain):
    query = """select count(distinct uid), count(distinct if(paid = 1, uid, null)), count(distinct payer),
                      count(distinct case os when 'ios' then uid when 'web' then uid end),
                      count(distinct case when paid = 0 then null else who end)
               from (select *, uid as who, if(cost > 0, uid, null) as payer from v) t group by city with cube"""
    [cube] = explain(query, "Cube")
    assert re.findall(r"count\(distinct (\w+)\)( filter)?", cube) == [("uid", "")] + [("uid", " filter")] * 4


@pytest.mark.parametrize(
    ("outer", "inner", "steps"),
    [
        ("sum(n), count(distinct uid)", "count(paid) n", ["Cube"]),
        ("sum(n), min(m), max(uid)", "sum(cost) n, min(score) m", ["Cube"]),
        ("count(distinct uid)", "1 n", ["Cube"]),
        ("count(*)", "1 n", ["Cube", "Dedup"]),
        ("max(n)", "count(*) n", ["Cube", "Aggregate"]),
        ("sum(n)", "count(distinct paid) n", ["Cube", "Aggregate"]),
    ],
)
def test_a_grouping_below_a_cube_goes_only_where_that_is_exact(explain, outer, inner, steps):
    named = "(select nvl(city, '?') city, os, uid, paid, cost, score from v) named"
    groups = f"(select city, os, uid, {inner} from {named} group by city, os, uid) u"
    assert kinds(explain(f"select {outer} from {groups} group by city, upper(os) with cube", *HEAVY)) == steps


def ranked(test, function="row_number", order="order by paid desc"):
    return f"select uid from (select *, {function}() over (partition by city {order}) n from v) t where {test}"


@pytest.mark.parametrize(
    ("query", "start"),
    [
        ("select distinct city, os from v", "Dedup (first row of each key); keys: city, os"),
        ("select city from v group by city", "Dedup (first row of each key); keys: city"),
        ("select city from v union select os from v", "Dedup (first row of each key)"),
        (
            "select collect_set(os)[0], collect_list(uid)[0] from v group by city having collect_set(os)[0] > 'a'",
            "Dedup (first row of each key); keys: city; first values: os, uid",
        ),
        ("select s[0] from (select collect_set(os) s from v group by city) t", "Dedup (first row of each key)"),
        ("select collect_set(os)[0], count(*) from v group by city", "Aggregate (hash); keys: city; measures: first("),
        ("select collect_set(os)[0], size(collect_set(os)) from v group by city", "Aggregate (hash)"),
        (ranked("n = 1"), "Dedup (best row of each key); keys: city; order: paid desc nulls first"),
        (ranked("1 = n and os = 'ios'"), "Dedup (best row"),
        (ranked("n = '1'", order="order by city"), "Dedup (first row"),
        (ranked("n < 4"), "Dedup (row_number <= 3"),
        (ranked("3 >= n", "rank"), "Dedup (rank <= 3"),
        (ranked("n between 2 and 5", "dense_rank"), "Dedup (dense_rank <= 5"),
        (ranked("n in (1, 3)"), "Dedup (row_number <= 3"),
        (ranked("n > 1"), "Window"),
        ("select uid from v qualify row_number() over (distribute by city sort by os) = 1", "Dedup (best row"),
    ],
)
def test_spellings_of_dedup(explain, query, start):
    [line] = explain(query, *HEAVY)
    assert line.startswith(start)


@pytest.mark.parametrize(
    ("query", "partitions"),
    [
        ("select k from p where dt = '01' and h > 1", ["1"]),
        ("select k from p where dt = 1", ["2"]),
        ("select k from p where (dt, h) in (('01', 2), ('03', 1))", ["2"]),
        ("select k from p where dt = '02' and k = 1 or dt = '03' and k = 2", ["2"]),
        ("select k from p where dt = '02' or k = 1", ["4"]),
        (
            "select * from (select k, concat(dt, '!') d from p union all select k, dt from p) u where d = '01'",
            ["0", "2"],
        ),
        ("select * from p a join p b on a.dt = b.dt where a.dt = '02'", ["1", "1"]),
        ("select * from (select * from p where dt = '02') a left join p b on a.dt = b.dt", ["1", "1"]),
        ("select * from p a left join p b on a.dt = b.dt and b.dt = '02'", ["1", "4"]),
        ("select * from (select dt, h, count(*) from p group by dt, cube(h)) c where dt = '01' and h = 1", ["2"]),
        ("select * from (select dt, rank() over (partition by dt order by k) from p) w where dt = '03'", ["1"]),
    ],
)
def test_partitions_are_pruned(explain, query, partitions):
    assert sorted(re.search(r"partitions: (\d+) of 4", line)[1] for line in explain(query, "Scan")) == partitions


def test_totals_of_the_same_partitions_share_a_scan(cursor, explain):
    total = "(select sum(k) from p where dt = '{}' and k {})"
    query = f"select {total.format('01', '> 1')}, {total.format('01', '< 2')}, {total.format('02', '> 1')}"
    assert [re.search(r"partitions: (\d+) of 4", line)[1] for line in explain(query, "Scan")] == ["2", "1"]
    assert rows(cursor, query) == [(2, 1, 3)]
    pair = "select min(k) a, max(k) b from p"
    assert sorted(rows(cursor, f"select b, a from ({pair}) t union all {pair}")) == [(1, 4), (4, 1)]


def test_unused_columns_and_measures_are_not_computed(explain):
    query = (
        "select os from (select os, collect_set(uid) s, sum(paid) n from v where 1 + 1 = 2 group by os) t where n > 0"
    )
    aggregate, scan = explain(query, "Aggregate", "Scan")
    assert "collect_set" not in aggregate
    assert "; columns: os, paid; " in scan


@pytest.mark.parametrize(
    ("query", "joins"),
    [
        ("select 1 from p a, p b where a.k = b.k + 1", ["Join inner (hash)"]),
        ("select 1 from p a, p b where a.k = b.k and a.x = 'a' or b.k = a.k and b.x = 'b'", ["Join inner (hash)"]),
        ("select 1 from p a left join p b on a.k = b.k where b.x > 'a'", ["Join inner (hash)"]),
        ("select 1 from p a left join p b on a.k = b.k where b.k is null", ["Join anti (hash)"]),
        ("select 1 from p a left join p b on a.k = b.k join p c on b.h = c.h", ["Join inner (hash)"] * 2),
        ("select 1 from p a join p b on nvl(a.x, concat('-', rand())) = b.x", ["Join inner (hash)"]),
        ("select 1 from p a, p b, p c where a.k = c.k and b.x = c.x", ["Join inner (hash)"] * 2),
        ("select x from p where k in (select h from p)", ["Join semi (hash)"]),
        ("select x from p a where not exists (select 1 from p b where b.h = a.k)", ["Join anti (hash)"]),
        ("select 1 from p a where k > (select avg(k) from p b where b.h = a.h)", ["Join inner (hash)"]),
    ],
)
def test_joins_find_their_keys(explain, query, joins):
    assert [line.split(";")[0] for line in explain(query, "Join")] == joins


def test_small_tables_are_joined_first_and_held(cursor, explain, tmp_path):
    for name, n_rows in ("facts", 20000), ("shops", 200), ("towns", 10):
        (tmp_path / name).mkdir()
        (tmp_path / name / "data").write_text("".join(f"{i}\x01{i % 10}\n" for i in range(n_rows)))
        cursor.execute(f"create external table {name} (id int, up int) location {literal(tmp_path / name)}")
    query = "select 1 from towns t, facts f, shops s where f.up = s.id and s.up = t.id and t.up = 3"
    steps = [re.match(r"Join|Scan \w+\.(\w+)", line)[1] for line in explain(query, "Join", "Scan")]
    assert steps == [None, "facts", None, "shops", "towns"]


def test_a_guard_ends_with_every_setting_that_lets_the_query_run(cursor, explain):
    query = "select count(distinct uid) from v group by city, os, paid, cost, score with cube"
    cursor.execute("set hive.map.aggr=false")
    cursor.execute("set hive.groupby.skewindata=true")
    with pytest.raises(exc.OperationalError) as refusal:
        cursor.execute(query)
    for line in refusal.value.args[0].status.errorMessage.split("To run this query:")[1].split(";")[:-1]:
        cursor.execute(line)
    assert rows(cursor, query) == [(0,)]
