"""Seeded cubes, held against a model that groups the rows once for each set."""

import itertools
import random
import statistics
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

from tests.support.skep import rows
from tests.support.tables import TextTable

VALUES = {
    "string": lambda n: ["", "v", "a value longer than twelve bytes "][n % 3] + str(n or ""),
    "bigint": lambda n: (n - 2) * 3_000_000_007,
    "boolean": lambda n: n % 2 == 0,
    "double": lambda n: n / 4 - 1,
    "decimal(20,2)": lambda n: Decimal(n * 125 - 300) / 100,
}
FACTS = {"uid": "string", "x": "bigint", "price": "decimal(30,2)", "paid": "boolean"}


def present(values):
    return [value for value in values if value is not None]


def total(values):
    return sum(values) if values else None


def column(cell, name):
    return present(row[name] for row in cell)


def median(values):
    return float(statistics.median(values)) if values else None


def joined(values):
    return ",".join(values)


MEASURES = {
    "count(*)": len,
    "count(x)": lambda cell: len(column(cell, "x")),
    "sum(x)": lambda cell: total(column(cell, "x")),
    "min(uid)": lambda cell: min(column(cell, "uid"), default=None),
    "max(price)": lambda cell: max(column(cell, "price"), default=None),
    "count(distinct uid)": lambda cell: len(set(column(cell, "uid"))),
    "count(distinct x)": lambda cell: len(set(column(cell, "x"))),
    "count(distinct d0)": lambda cell: len(set(column(cell, "d0"))),
    "count(distinct if(paid, uid, null))": lambda cell: len(set(present(r["uid"] for r in cell if r["paid"]))),
    "count(distinct case when x > 0 then uid end)": lambda cell: len(
        set(present(r["uid"] for r in cell if (r["x"] or 0) > 0))
    ),
    "count(distinct uid, x)": lambda cell: len({(r["uid"], r["x"]) for r in cell if None not in (r["uid"], r["x"])}),
    "sum(distinct x)": lambda cell: total(set(column(cell, "x"))),
    "sum(distinct price)": lambda cell: total(set(column(cell, "price"))),
    "percentile(x, 0.5)": lambda cell: median(column(cell, "x")),
    "percentile_approx(x, 1)": lambda cell: max(column(cell, "x"), default=None),
    "concat_ws(',', collect_set(uid))": lambda cell: joined(dict.fromkeys(column(cell, "uid"))),
    "concat_ws(',', collect_list(if(paid, uid, null)))": lambda cell: joined(
        present(r["uid"] for r in cell if r["paid"])
    ),
    "collect_set(x)[0]": lambda cell: next(iter(column(cell, "x")), None),
    "last(uid)": lambda cell: cell[-1]["uid"] if cell else None,
}


def subsets(names):
    return [kept for size in range(len(names) + 1) for kept in itertools.combinations(names, size)]


def draw_grouping(rng, names):
    """A GROUP BY clause, and the sets that it stands for."""
    keys = ", ".join(names)
    kind = rng.choice(["cube", "cube", "mixed", "rollup", "sets"] if len(names) <= 7 else ["rollup", "sets", "mixed"])
    if kind == "cube":
        return rng.choice([f"{keys} with cube", f"cube({keys})"]), subsets(names)
    if kind == "mixed" and len(names) > 1:
        cut = rng.randrange(max(1, len(names) - 5), len(names))
        clause = f"{', '.join(names[:cut])}, cube({', '.join(names[cut:])})"
        return clause, [(*names[:cut], *kept) for kept in subsets(names[cut:])]
    if kind == "sets":
        share = rng.choice([0.1, 0.5, 0.9])
        sets = [tuple(name for name in names if rng.random() < share) for _ in range(rng.randint(5, 14))]
        return f"{keys} grouping sets ({', '.join('(' + ', '.join(kept) + ')' for kept in sets)})", sets
    return f"{keys} with rollup", [tuple(names[:size]) for size in range(len(names) + 1)]


def draw_rows(rng, dimensions, n_rows):
    """Some dimensions follow the user, as real ones do; some gain values late, which changes the key's layout."""
    sizes = {name: rng.choice([1, 2, 2, 3, 5, 40, 1000]) for name in dimensions}
    sticky = {name for name in dimensions if rng.random() < 0.4}
    n_users = rng.choice([1, 3, 30, 1000])
    for number in range(n_rows):
        user = int(rng.random() ** 2 * n_users)
        row = {}
        for name, kind in dimensions.items():
            code = user % sizes[name] if name in sticky and rng.random() < 0.9 else rng.randrange(sizes[name])
            row[name] = VALUES[kind](min(code, number // 4))
        row["uid"] = VALUES["string"](user + 1)
        row["x"] = rng.randint(-4, 9)
        row["price"] = Decimal(rng.randint(-3, 6) * (10**22 + 1)) / 100
        row["paid"] = rng.random() < 0.5
        yield {name: None if rng.random() < 0.06 else value for name, value in row.items()}


def model(table, names, sets, measures):
    for kept in set(sets):  # as in Hive 4, a set that is listed twice counts once
        cells = defaultdict(list, {} if kept else {(None,) * len(names): []})
        for row in table:
            cells[tuple(row[name] if name in kept else None for name in names)].append(row)
        bits = sum(1 << place for place, name in enumerate(reversed(names)) if name not in kept)
        grouping_id = bits - (1 << 64) if bits >> 63 else bits
        for key, cell in cells.items():
            yield (*key, grouping_id, *(MEASURES[measure](cell) for measure in measures))


def cell_text(value):
    return "\\N" if value is None else str(value)


@pytest.mark.parametrize("seed", range(120))
def test_cube_matches_the_model(cursor, tmp_path, seed):
    rng = random.Random(seed)
    dimensions = {f"d{n}": rng.choice(list(VALUES)) for n in range(rng.choice([1, 2, 3, 4, 5, 6, 7, 18, 40, 64]))}
    names = list(dimensions)
    clause, sets = draw_grouping(rng, names)
    n_rows = min(rng.choice([0, 1, 20, 150, 600, 600]), 60_000 // len(sets) // len(names) + 5)
    table = list(draw_rows(rng, dimensions, n_rows))
    for part in range(3):
        lines = ["\t".join(map(cell_text, row.values())) + "\n" for row in table[part::3]]
        (tmp_path / f"{part}").write_text("".join(lines))
    table = [row for part in range(3) for row in table[part::3]]  # in the order of the files
    cursor.execute(*TextTable(tmp_path, dimensions | FACTS).hive_statements("t"))
    cursor.execute("set hive.new.job.grouping.set.cardinality=1024")

    measures = rng.sample(list(MEASURES), rng.choice([1, 2, 2, 3, 8]))
    sql = f"select {', '.join(names)}, grouping__id, {', '.join(measures)} from t group by {clause}"
    expected = Counter(model(table, names, sets, measures))
    # Small batches also shrink the cube's thresholds, so these tables take the paths of large ones.
    for batch_rows, spill in [(2048, False), (rng.choice([1, 2, 5, 16]), rng.random() < 0.5)]:
        cursor.execute(f"set skep.test.batch.rows={batch_rows}")
        cursor.execute(f"set skep.test.force.spill={spill}")
        assert Counter(rows(cursor, sql)) == expected, (sql, batch_rows, spill)


@pytest.mark.parametrize("threads", [1, 7])
def test_growing_states_match_a_plain_grouping_of_each_set(start_server, threads):
    """Seven workers also take the first lists of the roll-up in slices."""
    cursor = start_server("--threads", threads, "--memory-limit", "2GB").cursor()
    values = "i % 7 a, hash(i * i) % 5 b, i div 9 % 31 c, hash(string(i * 7919)) % 300 / 8 x, concat('u', i * i % 97) u"
    cursor.execute(f"create table t as select {values} from (select posexplode(split(space(2999), ' ')) as (i, s)) n")
    measures = """percentile_approx(x, array(0.1, 0.5)), percentile(int(x), 0.3), collect_set(u), count(distinct u),
                  approx_count_distinct(x)"""
    expected = Counter()
    for kept in subsets("abc"):
        keys = ", ".join(name if name in kept else "null" for name in "abc")
        expected.update(rows(cursor, f"select {keys}, {measures} from t {'group by ' * bool(kept)}{', '.join(kept)}"))
    for batch_rows, spill in [(2048, False), (16, False), (16, True)]:
        cursor.execute(f"set skep.test.batch.rows={batch_rows}")
        cursor.execute(f"set skep.test.force.spill={spill}")
        assert Counter(rows(cursor, f"select a, b, c, {measures} from t group by cube(a, b, c)")) == expected


@pytest.mark.parametrize("bins", [100, 1000])
def test_a_percentile_of_more_values_than_bins_stays_close(cursor, tmp_path, bins):
    rng = random.Random(bins)
    table = [(rng.randrange(3), rng.randrange(10), rng.gauss(0, 1)) for _ in range(10_000)]
    (tmp_path / "0").write_text("".join(f"{a}\t{b}\t{x}\n" for a, b, x in table))
    cursor.execute(*TextTable(tmp_path, {"a": "int", "b": "int", "x": "double"}).hive_statements("t"))
    for a, b, estimate in rows(cursor, f"select a, b, percentile_approx(x, 0.5, {bins}) from t group by cube(a, b)"):
        values = [row[2] for row in table if a in (None, row[0]) and b in (None, row[1])]
        assert sum(value <= estimate for value in values) / len(values) == pytest.approx(0.5, abs=5 / bins)
