"""The two main jobs on skewed tables too large for the server's memory, and what they say in the log."""

import pytest
from pyhive.exc import OperationalError

from tests.support.skep import rows

N_ROWS = 600_000


@pytest.fixture(scope="module", autouse=True)
def tables(twins):
    common = {
        "id": ("int", "i"),
        "a": ("int", "r(60)"),
        "b": ("string", "'b' || nullif(r(50), 0)"),
        "c": ("int", "r(40)"),
        "d": ("int", "r(3)"),
        "uid": ("string", "'visitor-number-' || r(200000)"),
        "hot": ("int", "if(i % 2 = 0, 0, r(50000))"),
        "text": ("string", "repeat('words ', 20) || r(500000)"),
    }
    twins.create("big", N_ROWS, **common)
    twins.create("small", 300, **common)


def digest(keys, measures, grouping, table="big"):
    """Totals for each grouping set, weighted by the keys so that a count in the wrong cell shows."""
    weight = " + ".join(
        f"{7 + 2 * n} * coalesce(ascii(reverse(cast({key} as string))), 1)" for n, key in enumerate(keys)
    )
    named = ", ".join(f"{measure} as m{n}" for n, measure in enumerate(measures))
    sums = ", ".join(f"sum(m{n}), sum(m{n} * ({weight}))" for n in range(len(measures)))
    cells = f"select {', '.join(keys)}, grouping({', '.join(keys)}) as g, {named} from {table} group by {grouping}"
    return f"select g, count(*), {sums} from ({cells}) cells group by g"


CUBES = {
    "many ids": (["a", "b", "c"], ["count(*)", "count(distinct uid)"], "cube(a, b, c)"),
    "one id with half the rows": (["a", "b", "c", "d"], ["count(distinct hot)"], "cube(a, b, c, d)"),
    "a few huge ids": (["a", "b", "c"], ["count(distinct d)", "sum(distinct d)"], "cube(a, b, c)"),
    "huge ids under some sets": (
        ["a", "b", "c"],
        ["count(distinct d)"],
        "grouping sets ((a, b), (b, c), (c), (a), ())",
    ),
    "a unique dimension": (["id", "d"], ["count(distinct uid)", "max(c)"], "cube(id, d)", "big where id < 200000"),
}


@pytest.mark.parametrize("cube", CUBES.values(), ids=CUBES)
def test_skewed_cube(twins, cube):
    twins.check(digest(*cube))
    assert "skep.cube.method=hash" not in "\n".join(twins.cursor.fetch_logs())


def test_huge_ids_in_too_many_cells_for_stamps(twins):
    twins.check(digest(*CUBES["huge ids under some sets"]), skep_test_batch_rows=256)


def test_more_ids_than_stamps(twins):
    twins.check(digest(["d"], ["count(distinct uid)", "count(distinct floor(id / 2))"], "cube(d)"))


@pytest.mark.parametrize("grouping", ["cube(d, e)", "rollup(d, e)", "grouping sets ((d), (e))"])
@pytest.mark.parametrize("bits", [1, 54, 55, 56, 57, 58, 63])
def test_integer_ids_that_outgrow_a_packed_pair(twins, mode, grouping, bits):
    """Late rows bring ids on both sides of a power of two, of both signs, and a wider key."""
    edge = f"{2**bits - 1} - a % 2 + {int(bits < 63)}"
    source = f"""select d, floor(id / 70) as e, c,
                        case when id < 150 then a - 30 when c < 20 then {edge} when c < 38 then -({edge}) - 1 end as x
                 from small"""
    counts = "count(distinct x), count(distinct if(c % 2 = 0, x, null))"
    twins.check(f"select d, e, {counts} from ({source}) s group by {grouping}", **mode)


@pytest.mark.parametrize(("value", "keys", "is_hashed"), [("id % 4999", ["a", "c"], False), ("id", ["d"], True)])
def test_percentiles_spill_and_are_hashed_only_if_the_total_is_large(twins, value, keys, is_hashed):
    ours, theirs = [
        digest(keys, [f"cast(2 * {median}({value}, 0.5) as bigint)"], f"cube({', '.join(keys)})")
        for median in ["percentile", "quantile_cont"]
    ]
    twins.check(ours, theirs)
    assert ("skep.cube.method=hash" in "\n".join(twins.cursor.fetch_logs())) == is_hashed


def test_more_large_ids_than_flags_and_more_conditions_than_a_pair_holds(twins):
    counts = [f"count(distinct if(c > {n}, d, null))" for n in range(26)]
    twins.check(digest(["a", "b", "c"], counts, "cube(a, b, c)", "small"), skep_test_batch_rows=2)


def test_one_id_in_more_cells_than_memory_holds(twins):
    twins.check(digest(["id", "d"], ["count(distinct c * 0)"], "cube(id, d)"))


def test_a_cube_whose_dictionary_outgrows_memory_is_hashed(twins):
    twins.check(digest(["text", "d"], ["count(*)", "count(distinct c)"], "cube(text, d)"))
    assert "skep.cube.method=hash" in "\n".join(twins.cursor.fetch_logs())


def test_ids_with_exponentially_many_weights(twins):
    """Sixteen rows that each differ from one base in one dimension give 65,535 weights."""
    keys = [f"k{n}" for n in range(16)]
    source = f"select {', '.join(f'if(id = {n}, 1, 0) as k{n}' for n in range(16))}, 7 as uid from small where id < 16"
    cells = f"select count(distinct uid) as n from ({source}) s group by {', '.join(keys)} with cube"
    twins.cursor.execute("set hive.new.job.grouping.set.cardinality=65536")
    # A set of k < 16 keys has a cell for each key's odd row and one for the rest: 16 * 2^15 + 2^16 - 1 in all.
    assert rows(twins.cursor, f"select count(*), min(n), max(n) from ({cells}) c") == [(16 * 2**15 + 2**16 - 1, 1, 1)]


def kept_rows(key, function, keep, order="c desc, id", table="big"):
    numbered = f"select *, {function}() over (partition by {key} order by {order}) as place from {table}"
    return f"select count(*), sum(id), sum(length(text) * place), max(uid) from ({numbered}) n where place <= {keep}"


DEDUPS = {
    "nearly unique keys": ("text", "row_number", 1),
    "one huge key, ever better rows": ("if(hot = 0, repeat('hot', 50), text)", "row_number", 1, "id desc"),
    "top three of one huge key": ("hot", "row_number", 3),
    "many ties": ("d", "rank", 1, "c % 2"),
    "no key": ("1", "dense_rank", 2, "a"),
}


@pytest.mark.parametrize("dedup", DEDUPS.values(), ids=DEDUPS)
def test_skewed_dedup(twins, dedup):
    twins.check(kept_rows(*dedup))


def first_values(pick, table):
    firsts = (
        f"select {pick('if(c < 9, id, null)')} as x, {pick('if(a < 30, text, null)')} as y from {table} group by hot"
    )
    return f"select count(*), count(x), sum(x), count(y), sum(ascii(reverse(y))) from ({firsts}) f"


def both_first_values(table):
    theirs = first_values("first({0} order by id) filter ({0} is not null)".format, table)
    return first_values("collect_set({})[0]".format, table), theirs


def test_first_values_from_disk(twins):
    twins.check(*both_first_values("big"))


def test_any_fault_fails_a_cube_alone(sweep_faults):
    sweep_faults(digest(["a", "b"], ["min(c)", "count(distinct uid)", "count(distinct d)"], "rollup(a, b)", "small"))


def test_any_fault_fails_a_dedup_alone(sweep_faults):
    sweep_faults(*both_first_values("small"))


def log_of(cursor, sql):
    rows(cursor, sql)
    return "\n".join(cursor.fetch_logs())


@pytest.fixture
def visits(cursor):
    cursor.execute("create table v (city string, os string, uid int)")
    cursor.execute("insert into v values ('bj', 'ios', 1), (null, 'web', 2), (null, 'web', 2), ('sh', 'ios', null)")
    return cursor


@pytest.mark.parametrize("method", ["auto", "hash"])
def test_a_real_null_in_a_dimension_is_reported(visits, method):
    cube = "select city, os, count(distinct uid){} from v group by city, os with cube"
    visits.execute(f"set skep.cube.method={method}")
    warning = log_of(visits, cube.format(""))
    assert all(part in warning for part in ["WARN", "result: city (2 rows).", "nvl(city", "GROUPING__ID"])
    assert "WARN" not in log_of(visits, cube.format(", grouping__id"))
    assert "WARN" not in log_of(visits, cube.format(", grouping(os)"))
    assert "WARN" not in log_of(visits, "select city, os, count(*) from v group by city, cube(os)")
    visits.execute("set skep.cube.null.dimensions=ignore")
    assert "WARN" not in log_of(visits, cube.format(""))
    visits.execute("set skep.cube.null.dimensions=error")
    with pytest.raises(OperationalError, match=r"city \(2 rows\)"):
        rows(visits, cube.format(""))


def test_nulls_that_were_grouped_before_a_join_are_not_counted_as_exact(cursor):
    cursor.execute(
        "create table shops stored as orc as select 1 shop, cast(null as string) town union all select 2, 'x'"
    )
    numbers = "select posexplode(split(space(9999), ' ')) as (i, s)"
    cursor.execute(f"create table sales stored as orc as select i % 2 + 1 shop, i from ({numbers}) n")
    assert "town (at least 1 row)" in log_of(
        cursor, "select town, sum(i) from sales join shops using (shop) group by rollup(town)"
    )


def test_a_dedup_logs_its_counts(visits):
    assert "4 rows in, 3 kept, 1 dropped" in log_of(visits, "select distinct city, os from v")


def test_explain_analyze_shows_what_each_operator_did(visits):
    visits.execute("set skep.test.force.spill=true")
    plan = rows(visits, "explain analyze select os, count(distinct uid) from v group by os, city with cube")
    [line] = [line for (line,) in plan if "weights," in line]
    assert all(word in line.lower() for word in ["rows", "ms", "memory", "spill"])


def test_distinct_counts_of_many_files_and_threads(twins):
    """Merging parallel states must not give a group the total's value."""
    visits = "('bj','ios',1), ('bj','ios',1), ('bj','web',2), ('sh','ios',1), (null,'web',3), ('sh','web',null)"
    source = f"select city, os, v.uid + id * 10 as uid from big, (values {visits}) v (city, os, uid) where id < 100000"
    cube = f"select city, os, grouping(city, os), count(distinct uid) from ({source}) s group by cube(city, os)"
    for threads in (1, 3):
        counts = [count for *_, count in twins.check(cube, skep_query_threads=threads)]
        assert sorted(counts) == [n * 100_000 for n in [0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3]]
