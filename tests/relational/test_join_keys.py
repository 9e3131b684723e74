"""Each way in which the join indexes its keys, and the join that keeps part of its rows in memory, beside DuckDB."""

import re

import pytest

from tests.support import skep

# Each is a function of n, or has n's NULLs, so that the same rows match whichever is the key.
COLUMNS = {
    "dense": ("int", "n - 9000"),
    "gaps": ("int", "n * 50"),
    "sparse": ("bigint", "n * 1000003 - 5"),
    "both_ends": ("bigint", "if(n % 2 = 0, -1, 1) * (9223372036854775807 - abs(n) // 2) - (n % 2 = 0)::int"),
    # Only the left rows wrap round to the least BIGINT.
    "top": ("bigint", "9223372036854775807::hugeint - n - if(n < 0, 18446744073709551616, 0)"),
    "low": ("smallint", "n % 150"),
    "high": ("int", "n // 150"),
    "word": ("string", "repeat('key ', n % 5) || n"),
    "amount": ("decimal(30,2)", "n::hugeint * 100000000000000000000"),
    "ratio": ("double", "n / 8"),
    "moment": ("timestamp", "timestamp '2020-01-01' + to_seconds(n)"),
    "even": ("boolean", "n % 2 = 0"),
}
INDEXES = {
    "dense": "array",
    "top": "array",
    "high low": "array",
    "gaps": "bitmap",
    "sparse": "hash",
    "low sparse": "hash",
    "both_ends": "hash",
    "word": "hash",
    "amount moment ratio even": "hash",
}
# It takes as much from both sides, so that the planner holds the one with fewer rows.
DIGEST = """count(*), count(l.id), count(r.id), sum(l.id * (r.id % 1009)), sum(l.id), sum(r.id),
            sum(length(l.word)), sum(length(r.word))"""


@pytest.fixture(scope="module", autouse=True)
def tables(twins):
    # More than one task builds the tables of the first two.
    for name, n_rows, n in [
        ("once", 17000, "if(i % 97 = 5, null, i)"),
        ("often", 17001, "if(r(50) = 0, null, if(i < 8000, i // 3, r(17000)))"),
        ("sought", 24000, "if(r(40) = 0, null, if(i < 9000, r(15000), r(90000) - 30000))"),
    ]:
        twins.create(f"{name}_text", n_rows, id=("bigint", "i"), n=("bigint", n), **COLUMNS)
        twins.cursor.execute(f"create table {name} stored as parquet as select * from {name}_text")
        twins.duckdb.execute(f"create view {name} as from {name}_text")


def check(twins, sql, **settings):
    twins.check(sql, sql.replace("<=>", "is not distinct from").replace("left semi", "semi"), **settings)


def analyze_join(twins, sql):
    (line,) = [line for (line,) in skep.rows(twins.cursor, f"explain analyze {sql}") if "Join" in line]
    return line


@pytest.mark.parametrize("held", ["once", "often"])
@pytest.mark.parametrize("keys", INDEXES)
def test_index(twins, keys, held):
    equal = " and ".join(f"l.{key} = r.{key}" for key in keys.split())
    full = f"select {DIGEST} from sought l full join {held} r on {equal}"
    check(twins, full)
    assert f"{INDEXES[keys]} index" in analyze_join(twins, full)
    check(twins, f"select {DIGEST} from sought l join {held} r on {equal} and l.id % 3 <> r.id % 2")
    check(twins, f"select count(*), sum(l.id) from sought l left semi join {held} r on {equal}")
    check(twins, f"select count(*), sum(id) from {held} r where not exists (select 1 from sought l where {equal})")
    # With no NULL on the right, integers are still indexed directly.
    without_nulls = f"(select * from {held} where n is not null)"
    check(twins, f"select {DIGEST} from sought l left join {without_nulls} r on {equal.replace('=', '<=>')}")


def test_a_key_that_is_always_null(twins, mode):
    nothing = "(select *, if(id < 0, id, null) as k from once where id < 50)"
    check(twins, f"select {DIGEST} from sought l full join {nothing} r on l.n = r.k and l.low = r.low", **mode)
    check(twins, f"select {DIGEST} from sought l full join {nothing} r on l.n <=> r.k", **mode)


def test_right_columns_are_the_keys_of_later_steps(twins, mode):
    check(
        twins,
        """select upper(b.word), a.even, count(*), sum(c.amount)
           from sought l left join (select * from once where id < 200) a on l.low = a.n
           left join (select * from often where id < 300) b on a.word = b.word
           full join (select * from once where id between 50 and 150) c on b.sparse <=> c.sparse
           where coalesce(l.id, 0) < 9000 group by upper(b.word), a.even""",
        **mode,
    )


@pytest.mark.parametrize("storage", ["textfile", "orc", "parquet"])
def test_right_columns_are_written_as_they_come(twins, storage):
    columns = "l.id, r.word, r.amount, r.ratio, r.even, r.low"
    joined = f"select {columns} from sought l left join (select * from once where id < 500) r on l.low = r.n - 100"
    twins.cursor.execute(f"create table joined_{storage} stored as {storage} as {joined}")
    summary = "select word, amount, ratio, even, low, sum(id) from {} t group by word, amount, ratio, even, low"
    twins.check(summary.format(f"joined_{storage}"), summary.format(f"({joined})"))


def test_nested_values(twins, mode):
    ours = "select id, if(n % 7 = 0, null, array(n, low)) k, named_struct('w', word) v from {} where id < 600"
    theirs = "select id, if(n % 7 = 0, null, concat(n, '/', low)) k, {{'w': word}} v from {} where id < 600"
    sql = "select l.id, r.id, l.v.w, r.v.w, r.v is null from ({}) l full join ({}) r on l.k = r.k"
    twins.check(*(sql.format(side.format("once"), side.format("often")) for side in (ours, theirs)), **mode)


def test_what_fits_stays_in_memory(twins):
    """The right rows take about 45 MB of the server's 64 MB."""
    wide = "(select id, n, word || repeat('.', {}) as word from {})"
    left, right = wide.format(2600, "sought"), wide.format(2600, "often")
    sql = f"select {DIGEST} from {left} l full join {right} r on l.n = r.n and (l.word = r.word or l.id < 0)"
    check(twins, sql)
    on_disk = re.search(r"(\d+) of 64 partitions on disk", analyze_join(twins, sql))
    assert 0 < int(on_disk[1]) < 64
