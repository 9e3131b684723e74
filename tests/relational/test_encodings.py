"""Aggregates, windows and expressions whose speed depends on the range, order or encoding of values, beside DuckDB."""

import pytest

from tests.support import skep

LEAST, GREATEST = -(2**63), 2**63 - 1
COLUMNS = {
    "id": ("int", "i"),
    "small": ("int", "nullif(r(9), 0) - 4"),
    "widening": ("bigint", "(r(2) * 2 - 1) * (i // 40)"),
    "late": ("int", "if(i < 5000, null, r(3))"),
    "outlier": ("bigint", "if(i = 7777, 1099511627776, r(50))"),
    "top": ("bigint", f"{GREATEST} - nullif(r(6), 5)"),
    "bottom": ("bigint", f"{LEAST} + nullif(r(6), 5)"),
    "ends": ("bigint", f"if(r(2) = 0, {LEAST} + r(3), {GREATEST} - r(3))"),
    "sparse": ("bigint", "r(30) * 4294967296"),
    "runs": ("bigint", "nullif(i // 5 % 700, 3) * 1000003"),
    "word": ("string", "repeat('ab', r(9)) || nullif(r(4), 0)"),
    "phase": ("string", "'phase ' || (i // 1500 + r(2))"),
    "day": ("date", "date '1999-12-01' + nullif(r(90), 1)::int"),
    "flag": ("boolean", "nullif(r(3), 2) = 1"),
    "price": ("decimal(7,2)", "nullif(r(200), 3) / 4 - 20"),
    "wide": ("decimal(30,4)", "(r(9) - 4)::hugeint * 10000000000000000000000"),
    "ratio": ("double", "nullif(r(20), 0) / 8 - 1"),
}
KEYS = [
    *COLUMNS,
    "small, flag, late",
    "word, small, phase",
    "top, bottom",
    "widening, day, small",
    "runs, phase",
    "ratio, price, flag, wide",
    "upper(word), length(word)",
    "if(small > 0, 'up', 'down'), year(day)",
]


@pytest.fixture(scope="module", autouse=True)
def tables(twins):
    """`coded` has the rows of `flat` in Parquet, with new dictionaries in each row group."""
    twins.create("flat", 9000, **COLUMNS)
    folder = twins.folder / "coded"
    folder.mkdir()
    twins.duckdb.execute(
        f"copy flat to '{folder}/0' (format parquet, row_group_size 4096); create view coded as from flat"
    )
    columns = ", ".join(f"`{name}` {kind}" for name, (kind, _) in COLUMNS.items())
    twins.cursor.execute(f"create external table coded ({columns}) stored as parquet location {skep.literal(folder)}")
    twins.create("sides", 300, k=("int", "i"), label=("string", "'name ' || nullif(r(12), 0)"), size=("int", "r(4)"))


def check_groups(twins, keys, source, mode):
    """The sums tell whether each group got the right rows."""
    measures = "count(*) n, sum(id) s, count(distinct small) d, sum(price) p, avg(price) a"
    groups = f"(select {measures} from {source} group by {keys}) g"
    twins.check(f"select count(*), sum(n * s), sum(d * (s % 1009)), sum(p * n), count(a) from {groups}", **mode)


@pytest.mark.parametrize("table", ["flat", "coded"])
def test_keys(twins, mode, table):
    for keys in KEYS:
        check_groups(twins, keys, table, mode)


def test_keys_come_back_unchanged(twins):
    for keys in ["top, bottom, late", "ends, flag", "word, price", "wide, sparse"]:
        twins.check(f"select {keys}, count(*) from coded where id % 3 > 0 group by {keys}")


def test_keys_from_one_side_of_a_join(twins, mode):
    for keys in ["label, size", "k, label, word", "size, small, label"]:
        check_groups(twins, keys, "coded left join sides on k = widening", mode)


def test_keys_that_repeat_only_after_many_new_ones(twins):
    twins.create("laps", 240_000, k=("bigint", "i % 80000 * 1000003"), v=("int", "r(100)"))
    twins.check(
        "select count(*), sum(n), sum(k % 1009 * s) from (select k, count(*) n, sum(v) s from laps group by k) g"
    )


@pytest.mark.parametrize("table", ["flat", "coded"])
def test_conditions(twins, table):
    conditions = [
        "small in (-3, 0, 4)",
        "small not in (1, null)",
        f"ends in ({LEAST + 1}, {GREATEST})",
        f"top in ({GREATEST}, {GREATEST - 2})",
        f"bottom in ({GREATEST}, {GREATEST - 2})",
        "word in ('1', 'abababababab2', null)",
        "price between -1.5 and 7 or late > 1",
        "price < small and flag",
        "wide >= price * 3 or not flag",
        "word < phase",
        "word like 'abab%2' or word like '%ba%b3'",
        "substr(word, 2, 3) = 'bab' and month(day) = 1",
        "case when flag then price when late = 1 then -price else small end > 2",
        "coalesce(late, if(flag, small, null), 1) = 1",
        "(flag and late = 0) is null",
    ]
    sums = ", ".join(f"sum(if({c}, id, null)), sum(if(not ({c}), id, 0))" for c in conditions)
    twins.check(f"select {sums} from {table}")
    twins.check(f"select {sums} from {table} where id % 5 < 3", skep_test_batch_rows=65)
    for condition in conditions:
        twins.check(f"select count(*), sum(id) from {table} where {condition}")


@pytest.mark.parametrize(
    "frame",
    [
        "order by id rows between 6 preceding and 2 following",
        "order by id rows between 3 following and 4 following",
        "order by id rows between 9 preceding and 5 preceding",
        "order by id rows between current row and unbounded following",
        "order by widening range between 2 preceding and current row",
    ],
)
def test_distinct_in_a_sliding_frame(twins, mode, frame):
    calls = ["count(distinct word)", "sum(distinct small)", "sum(distinct wide)", "avg(distinct price)"]
    calls += ["sum(distinct ratio)", "var_pop(distinct small)", "count(distinct late)"]
    windows = ", ".join(f"{call} over (partition by flag {frame})" for call in calls)
    twins.check(f"select id, {windows} from flat where id % 30 = 0", **mode)


def test_any_fault_is_a_clean_error(sweep_faults):
    groups = "select word, small, count(*) n from coded where id < 600 and word > '' and small > 0 group by word, small"
    sweep_faults(f"select sum(distinct n) over (order by word, small rows 3 preceding) from ({groups}) g")
