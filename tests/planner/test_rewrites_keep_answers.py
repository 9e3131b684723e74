"""Seeded queries aimed at each rewrite. DuckDB, Skep, and Skep with its rewrites off must give the same rows."""

import os
import random
from collections import Counter

import duckdb
import pytest

from tests.support.skep import rows

TABLES = ["t0", "t1", "t2", "nothing"]
COLUMNS = ["a", "b", "c"]
COMPARISONS = ["=", "=", "=", "<>", "<", "<=", ">", ">="]
N_QUERIES = int(os.environ.get("SKEP_RANDOM_QUERIES", "60"))
SEED = int(os.environ.get("SKEP_RANDOM_SEED", "1"))


class Writer(random.Random):
    """Writes queries over relations that all have the integer columns a, b and c."""

    n_aliases = 0

    def alias(self):
        self.n_aliases += 1
        return f"r{self.n_aliases}"

    def column(self, aliases):
        return f"{self.choice(aliases)}.{self.choice(COLUMNS)}"

    def value(self, aliases):
        x, y = self.column(aliases), self.column(aliases)
        return self.choice([x] * 6 + [f"({x} + 1)", f"coalesce({x}, 2)", f"case when {x} > 1 then {y} end"])

    def condition(self, aliases, depth=1):
        x, y, n = self.value(aliases), self.value(aliases), self.randrange(4)
        if depth > 0 and self.random() < 0.3:
            p, q, r = (self.condition(aliases, depth - 1) for _ in range(3))
            return self.choice([f"({p} or {q})", f"({p} and {q})", f"(not {p})", f"({p} and {q} or {r} and {p})"])
        tests = [f"{x} {self.choice(COMPARISONS)} {other}" for other in (y, y, n, n)]
        return "(" + self.choice([*tests, f"{x} is null", f"{x} is not null", f"{x} in ({n}, 1)"]) + ")"

    def link(self, left, right):
        comparison = self.choice([*COMPARISONS, "=", "=", "=", "is not distinct from"])
        first = f"({self.value(left)} {comparison} {self.value(right)})"
        return first + (f" and {self.condition(left + right)}" if self.random() < 0.4 else "")

    def relation(self, depth, outer=()):
        if depth == 0 or self.random() < 0.4:
            return self.choices(TABLES, [5, 5, 5, 1])[0]
        r = self.alias()
        source = f"{self.relation(depth - 1, outer)} {r} where "
        source += self.link([r], list(outer)) if outer and self.random() < 0.6 else self.condition([r])
        operation = self.choice(["union all", "union", "intersect", "except", "intersect all", "except all"])
        queries = [
            f"select {self.value([r])} as a, {self.value([r])} as b, 2 as c from {source}",
            f"select distinct a, b, a as c from {source}",
            f"select a, b, count(c) as c from {source} group by a, b",
            f"select max(a) as a, count(*) as b, sum(c) as c from {source}",
            f"select a, b, sum(c) over (partition by a) as c from {source}",
            f"select a, b, c from {source} order by a nulls last, b nulls first, c nulls last limit 3",
            f"select a, b, c from {source} {operation} select b, a, c from {self.choice(TABLES)}",
        ]
        if not outer:
            queries.append(f"select a, b, sum(c) as c from {source} group by a, rollup(b)")
        return f"({self.choice(queries)})"

    def joins(self):
        aliases = [self.alias()]
        text = f"{self.relation(2)} {aliases[0]}"
        for _ in range(self.randint(1, 3)):
            r = self.alias()
            kind = self.choice(["inner", "left", "left", "right", "full", "full"])
            text += f" {kind} join {self.relation(1)} {r} on {self.link(aliases, [r])}"
            aliases.append(r)
        where = self.condition(aliases)
        return f"select {', '.join(self.value(aliases) for _ in range(3))} from {text} where {where}"

    def star(self):
        """Joins of every movable kind around the one large table, and the aliases that can be named after them."""
        aliases = [self.alias()]
        text, tests = f"facts {aliases[0]}", []
        for _ in range(self.randint(1, 4)):
            r, kind = self.alias(), self.choice(["inner"] * 4 + ["left"] * 3 + ["right", "exists", "not exists"])
            link = f"{self.column(aliases)} = {self.column([r])}" if self.random() < 0.7 else self.link(aliases, [r])
            if "exists" in kind:
                tests.append(f"{kind} (select 1 from {self.relation(1)} {r} where {link})")
                continue
            text += f" {kind} join {self.relation(self.random() < 0.3)} {r} on {link}"
            aliases.append(r)
            if self.random() < 0.25:
                tests.append(self.choice([self.condition(aliases), f"{self.column([r])} is null"]))
        return text + (f" where {' and '.join(tests)}" if tests else ""), aliases

    def stars(self):
        source, aliases = self.star()

        def measure():
            x, y, p = self.value(aliases[:1]), self.value(aliases[:1]), self.condition(aliases, 0)
            argument = self.choice([x, x, f"cast({x} as decimal(5,2))", f"case when {p} then {x} end"])
            argument = self.choice([argument] * 3 + [f"case when {p} then {y} else 1 end"])
            return self.choice([f"{name}({argument})" for name in ("sum", "count", "avg", "min", "max")] + ["count(*)"])

        x, y = self.column(aliases), self.column(aliases[-1:])
        measures = f"{measure()} as m, {measure()} as n"
        return self.choice(
            [
                f"select {measures} from {source}",
                f"select {x} + 1, {measures} from {source} group by {x} + 1",
                f"select {x}, {measures} from {source} group by rollup({x})",
                f"select distinct {y} from {source}",
                f"with w as (select {y} as a from {source}) select * from t0 where a in (select a from w)"
                f" and b <= (select {self.choice(['max(a)', 'count(*) % 4'])} from w)",
            ]
        )

    def test_of_subquery(self, outer, depth):
        r = self.alias()
        where = [self.link([r], outer) if self.random() < 0.7 else self.condition([r])]
        if depth > 0 and self.random() < 0.3:
            where.append(self.test_of_subquery([*outer, r], depth - 1))
        source = f"{self.relation(depth, outer)} {r} where {' and '.join(where)}"
        x, y, comparison = self.value(outer), self.value([r]), self.choice(COMPARISONS)
        total = self.choice(["count(*)", f"count({y}) + 1", f"max({y})", f"coalesce(sum({y}), 1)"])
        having = self.choice(["", "", " having count(*) < 2"])
        negation = self.choice(["", "not "])
        tests = [
            f"{negation}exists (select 1 from {source})",
            f"{negation}exists (select {total} from {source}{having})",
            f"{x} {negation}in (select {y} from {source})",
            f"{x} {negation}in (select {y} + {self.column(outer)} from {source})",
            f"{x} {negation}in (select {total} from {source}{self.choice(['', f' group by {r}.a'])}{having})",
            f"{x} {comparison} (select {total} from {source}{having})",
            f"{x} {comparison} (select {y} from {source} order by 1 nulls last limit 1)",
            f"{x} {comparison} {self.choice(['any', 'all'])} (select {y} from {source})",
        ]
        return f"({self.choice(tests)})"

    def subqueries(self):
        r = self.alias()
        source = f"{self.relation(1)} {r}"
        test, other = self.test_of_subquery([r], 1), self.test_of_subquery([r], 0)
        return self.choice(
            [
                f"select a, b, c, {test} from {source}",
                f"select a, b, c from {source} where {test} and {self.condition([r])}",
                f"select a, b, c from {source} where {test} {self.choice(['and', 'or'])} {other}",
                f"select a, b, c, count(*) from {source} group by a, b, c having {test}",
            ]
        )

    def measure(self, r):
        x, p = self.value([r]), self.condition([r], 0)
        argument = self.choice([x, x, f"case when {p} then {x} end", f"case when {p} then null else {x} end"])
        function = self.choice(["count(distinct", "sum(distinct", "avg(distinct", "min(distinct", "count(", "sum("])
        return f"{function} {argument})" + (f" filter (where {self.condition([r], 0)})" if self.random() < 0.2 else "")

    def totals(self):
        table, column = self.choice(TABLES), self.choice(COLUMNS)

        def total():
            r = self.alias()
            test = f"{column} {self.choice(COMPARISONS)} {self.randrange(4)}"
            where = self.choice([test, test, test, f"{test} or {column} is null", "true", self.condition([r])])
            return (
                f"select {self.choice(['count(*)', self.measure(r), self.measure(r)])} from {table} {r} where {where}"
            )

        parts = [total() for _ in range(4)]
        return self.choice([f"select ({'), ('.join(parts)})", " union all ".join(parts)])

    def cubes(self):
        r = self.alias()
        sets = self.choice(["cube(a, b)", "rollup(b, a)", "a, cube(b)", "grouping sets ((a), (b), ())"])
        if self.random() < 0.5:
            source, measures = self.relation(1), [self.measure(r) for _ in range(3)]
        else:
            inner = self.alias()
            parts = f"{self.measure(inner)} as m, count({self.value([inner])}) as n, min(b + c) as least"
            source = f"(select a, b, c, {parts} from {self.relation(0)} {inner} group by a, b, c)"
            choices = ["sum(m)", "sum(n)", "sum(n) filter (where c > 1)", "min(least)", "max(least)", "count(*)"]
            measures = self.sample([*choices, "count(distinct c)", "max(c)", "sum(c)", "count(distinct n)"], 2)
        named = ", ".join(f"{measure} as m{i}" for i, measure in enumerate(measures))
        cube = f"select a, b, grouping(a) as c, {named} from {source} {r} group by {sets}"
        return cube if self.random() < 0.6 else f"select * from ({cube}) o where {self.condition(['o'])}"

    def dedups(self):
        function = self.choice(["row_number", "rank", "dense_rank"])
        order = ["a desc nulls last", "b nulls first", "c nulls last"]
        self.shuffle(order)
        order = order if function == "row_number" else order[: self.randint(1, 2)]
        partition = self.choice(["partition by a", "partition by a, b", "partition by a + b", ""])
        ranked = f"select a, b, c, {function}() over ({partition} order by {', '.join(order)}) as n"
        ranked += f" from {self.relation(1)} s"
        n = self.randrange(4)
        tests = [f"n {self.choice(COMPARISONS)} {n}", f"{n} {self.choice(COMPARISONS)} n", f"n in (1, {n})"]
        test = self.choice([*tests, f"n between {n} and 2", f"(n = 1 or n = {n})", "n < 2.5", "(n = 1 or a = 1)"])
        if self.random() < 0.3:
            return f"{ranked} qualify {test}"
        return f"select * from ({ranked}) o where {test} and {self.condition(['o'])}"


def bag(found):
    return Counter(tuple(None if value is None else round(float(value), 6) for value in row) for row in found)


@pytest.mark.parametrize("kind", ["joins", "stars", "subqueries", "totals", "cubes", "dedups"])
def test_same_rows(cursor, kind):
    writer = Writer(SEED)
    peer = duckdb.connect(config={"threads": 1})
    for table in TABLES + ["facts"] * (kind == "stars"):
        n_rows = 300 if table == "facts" else 9
        cells = [", ".join(writer.choice(["null", "0", "1", "1", "2", "3"]) for _ in COLUMNS) for _ in range(n_rows)]
        for engine in cursor, peer:
            engine.execute(f"create table {table} (a int, b int, c int)")
            if table != "nothing":
                engine.execute(f"insert into {table} values ({'), ('.join(cells)})")
        if kind == "stars":
            cursor.execute(f"analyze table {table} compute statistics for columns")
    n_with_rows = 0
    for _ in range(N_QUERIES):
        query = getattr(writer, kind)()
        expected = bag(peer.execute(query).fetchall())
        n_with_rows += bool(expected)
        for rewrites in "true", "false":
            cursor.execute(f"set skep.plan.rewrites={rewrites}")
            assert bag(rows(cursor, query)) == expected, f"with rewrites {rewrites}: {query}"
    assert n_with_rows > N_QUERIES / 4
