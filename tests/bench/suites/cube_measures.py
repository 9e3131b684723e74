"""Cubes beyond one table and one count: over a star of joins, and with percentiles."""

from dataclasses import replace
from functools import partial

from tests.bench import peers
from tests.bench.bench import Bench, isolated, noted, open_session, require_same, seconds
from tests.bench.report import Result, Timing
from tests.bench.suites import tpc
from tests.support.skep import rows
from tests.support.tables import EVENT_DIMENSIONS

STAR = """store_sales join date_dim on ss_sold_date_sk = d_date_sk
                      join item on ss_item_sk = i_item_sk
                      join store on ss_store_sk = s_store_sk"""
STAR_KEYS = ["d_year", "i_category", "s_store_name", "d_moy", "i_class"]
STAR_IDS = ["ss_customer_sk", "ss_ticket_number", "ss_item_sk", "ss_addr_sk", "ss_cdemo_sk"]
STAR_BARS = {2: (6, "10×"), 3: (15, "30×"), 5: (70, "150×")}  # by the number of keys
BINS = 10_000  # of percentile_approx
TOLERANCE = 0.002  # of the values' range, where a cell has more of them than bins


def star_query(n_keys: int) -> str:
    """The cells are summed, so that no engine is timed on its client's speed."""
    keys = ", ".join(STAR_KEYS[:n_keys])
    counts = ", ".join(f"count(distinct {name}) m{n}" for n, name in enumerate(STAR_IDS))
    sums = ", ".join(f"sum(m{n}), sum(m{n} * (g + 1)), sum(m{n} * m0)" for n in range(len(STAR_IDS)))
    return f"select count(*), {sums} from (select grouping({keys}) g, {counts} from {STAR} group by cube({keys})) cells"


def star(bench: Bench) -> list[Result]:
    workload = replace(tpc.load(bench, "tpcds", 1), queries=list(map(star_query, STAR_BARS)))
    once = replace(bench, repeat=1)
    once.scratch = bench.scratch
    theirs = isolated(tpc.run_duckdb, once, workload)  # its answers are needed in any case
    results = []
    for (n_keys, (bar, goal)), query, their in zip(STAR_BARS.items(), workload.queries, theirs, strict=True):
        job = f"Cube over three joins, {n_keys} keys, 5 distinct counts"
        with bench.server() as server:
            cursor = server.cursor(configuration={"hive.new.job.grouping.set.cardinality": "32"})
            for name, table in workload.tables.items():
                cursor.execute(*table.hive_statements(name))
            took, answer = bench.time_query(partial(rows, cursor, query))
            ours = noted(Timing("Skep", f"{n_keys} keys", took, server.peak_memory()))
        require_same(job, answer, their.rows)
        results.append(Result(job, ours, [noted(Timing("DuckDB", "CUBE", their.seconds))]))
        results[-1].require_lead(["DuckDB"], bar, goal)
    return results


def percentiles(bench: Bench) -> list[Result]:
    source = bench.table("narrow", 1_000_000)
    keys = ", ".join(EVENT_DIMENSIONS[:6])
    cube = f"select {keys}, grouping__id, count(*) n, percentile_approx(id, 0.5) p from t group by {keys} with cube"
    with bench.server() as server:
        cursor = open_session(server, source)
        took = bench.median(
            partial(cursor.execute, f"create table rolled as {cube}"),
            before=partial(cursor.execute, "drop table if exists rolled"),
        )
        ours = noted(Timing("Skep", "WITH CUBE", took, server.peak_memory()))
        cursor.execute("set skep.cube.method=hash")
        took = seconds(partial(cursor.execute, f"create table hashed as {cube}"))
        hashed = noted(Timing("Skep", "`skep.cube.method=hash`", took))
        got, expected = (
            {row[:-1]: row[-1] for row in rows(cursor, f"select * from {t}")} for t in ["rolled", "hashed"]
        )
    require_same("Cells that only one method has", got.keys() ^ expected.keys(), set())
    n_rows = max(cell[-1] for cell in expected)
    wrong = [cell for cell, p in got.items() if abs(p - expected[cell]) > (cell[-1] > BINS) * TOLERANCE * n_rows]
    require_same("Cells whose percentiles differ", wrong, [])
    result = Result("Cube, 6 dimensions, `percentile_approx`, 1M rows", ours, [hashed])
    if "DuckDB" in bench.peers:
        query = (
            f"select {keys}, grouping({keys}), count(*), approx_quantile(id::double, 0.5) from t group by cube({keys})"
        )
        _, took, _ = peers.run(bench, "DuckDB", source, [], [query])
        result.others.append(noted(Timing("DuckDB", "CUBE with `approx_quantile`", took)))
    return [result]


JOBS = {"cube-star": star, "cube-percentiles": percentiles}
