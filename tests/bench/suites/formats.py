"""Scans, writes, de-duplication and cubes in ORC and Parquet, and a scan of text."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from tests.bench import cube_forms, peers
from tests.bench.bench import FLIGHT_ROWS, Bench, Rows, noted, require_same, row_hash
from tests.bench.cube_forms import Cube, Plan
from tests.bench.report import MEGABYTE, Result, Timing
from tests.bench.storage import (
    ORC_SNAPPY,
    ORC_ZLIB,
    PARQUET_GZIP,
    PARQUET_SNAPPY,
    PARQUET_UNCOMPRESSED,
    ColumnarTable,
    Storage,
)
from tests.bench.suites import cube, dedup, tpc
from tests.support.tables import POSTS, TextTable

LINEITEM = "lineitem, 6M rows"
COPY = "select * from t"
GROUP_BY = """select l_returnflag, l_shipmode, count(*), sum(l_quantity), sum(l_extendedprice) from t
              group by l_returnflag, l_shipmode order by l_returnflag, l_shipmode"""
LOOK_UP = "select * from t where l_orderkey = {} order by l_linenumber"
SCANS = {
    "all columns": "",
    # Every 10,000 rows hold some of these dates, so that no statistics rule anything out.
    "a filter that keeps 1%": "where l_shipdate between cast('1995-03-01' as date) and cast('1995-03-24' as date)",
}
# These need every value and cost little. ORC's statistics hold the sum of a single column.
SUMMED = ["l_orderkey + l_partkey", "l_suppkey + l_linenumber", "l_quantity + l_extendedprice", "l_discount + l_tax"]
COUNTED = [
    "l_shipdate < l_commitdate",
    "l_receiptdate < cast('1995-03-28' as date)",
    "l_receipttime < cast('1995-03-28 12:00:00' as timestamp)",
    "l_returnflag = 'N'",
    "l_linestatus = 'F'",
    "l_shipinstruct = 'NONE'",
    "l_shipmode = 'MAIL'",
    "l_comment < 'm'",
]
COUNT_IF = {"Skep": "sum(if({}, 1, 0))", "DuckDB": "count_if({})", "ClickHouse": "countIf({})"}
CUBE_SAMPLE = 32  # grouping sets, as in the cubes that write text


def scan_query(engine: str, where: str) -> str:
    totals = [*(f"sum({term})" for term in SUMMED), *map(COUNT_IF[engine].format, COUNTED)]
    return f"select {', '.join(totals)} from t {where}"


def expected_rows(bench: Bench, source: TextTable, query: str) -> Rows:
    return bench.ask_duckdb(f"with t as (from {source.duckdb_source()}) {query}")


def checked_query(bench: Bench, form: str, source: TextTable, query: str, expected: Rows) -> Timing:
    timing, answer = bench.ask(form, source, query)
    tpc.require_same_rows(form, answer, expected)
    return timing


def with_size(timing: Timing, table: TextTable) -> Timing:
    megabytes = sum(path.stat().st_size for path in table.files()) / MEGABYTE
    return replace(timing, form=f"{timing.form}; wrote {megabytes:,.0f} MB")


def checked_write(
    bench: Bench,
    source: TextTable,
    query: str,
    columns: dict[str, str],
    storage: Storage,
    check: Callable[[ColumnarTable], None],
) -> Timing:
    timing, folder = bench.write(f"to {storage}", source, query, storage=storage)
    written = ColumnarTable(folder, columns, storage=storage)
    check(written)
    timing = with_size(timing, written)
    shutil.rmtree(folder)
    return timing


def checked_peer_write(
    bench: Bench,
    engine: str,
    form: str,
    source: TextTable,
    plan: Plan,
    storage: Storage,
    check: Callable[[ColumnarTable], None],
) -> Timing:
    """For a plan whose rows have the source's columns."""
    once, took, folder = peers.store(bench, engine, source, *plan, storage)
    written = ColumnarTable(folder, source.columns, storage=storage)
    check(written)
    timing = noted(with_size(Timing(engine, form, once + took), written))
    shutil.rmtree(folder)
    return timing


def same_rows_as(bench: Bench, table: TextTable) -> Callable[[ColumnarTable], None]:
    digest = bench.digest(table, table.columns)
    return lambda written: require_same(f"Rows in {written.storage}", bench.digest(written, table.columns), digest)


def orc_beside_parquet(orc: Storage, parquet: Storage, bench: Bench) -> list[Result]:
    items, events = tpc.timed_lineitem(bench), bench.table("narrow", 1_000_000)
    source = bench.stored(items, PARQUET_SNAPPY)
    same_items = same_rows_as(bench, source)
    same_cells = same_rows_as(bench, cube.cells(cube.EVENTS, bench.write("to text", events, cube.EVENTS.query)[1]))
    [(key,)] = expected_rows(bench, source, "select quantile_disc(l_orderkey, 0.6) from t")
    ours: dict[Storage, ColumnarTable] = {}
    writers: dict[str, Callable[[Storage], ColumnarTable]] = {
        "Skep": ours.__getitem__,
        "pyarrow": partial(bench.stored, items),
    }
    queries = {"GROUP BY": GROUP_BY, "Look-up of one key": LOOK_UP.format(key)}

    def write(storage: Storage) -> Timing:
        timing, folder = bench.write(f"to {storage}", source, COPY, storage=storage)
        ours[storage] = ColumnarTable(folder, items.columns, storage=storage)
        same_items(ours[storage])
        return with_size(timing, ours[storage])

    def ask(query: str, files_in: Callable[[Storage], ColumnarTable], storage: Storage) -> Timing:
        return checked_query(bench, f"from {storage}", files_in(storage), query, expected_rows(bench, source, query))

    def write_cube(storage: Storage) -> Timing:
        stored = bench.stored(events, storage)
        return checked_write(bench, stored, cube.EVENTS.query, cube.EVENTS.columns, storage, same_cells)

    jobs: dict[str, Callable[[Storage], Timing]] = {
        f"Write, {LINEITEM}": write,
        **{
            f"{name}, {LINEITEM} that {writer} wrote": partial(ask, query, files_in)
            for name, query in queries.items()
            for writer, files_in in writers.items()
        },
        "Cube, narrow, 1M rows": write_cube,
    }
    results = []
    for job, measure in jobs.items():
        result = Result(f"{job}, {orc}, beside our Parquet", measure(orc), [measure(parquet)])
        result.require_time_within(1.5, result.others[0], str(parquet), "1×")
        results.append(result)
    return results


def scan(storage: Storage, engine: str, bench: Bench) -> list[Result]:
    items = tpc.timed_lineitem(bench)
    source = bench.stored(items, storage)
    results = []
    for form, where in SCANS.items():
        expected = expected_rows(bench, bench.stored(items, PARQUET_SNAPPY), scan_query("DuckDB", where))
        timing = checked_query(bench, form, source, scan_query("Skep", where), expected)
        result = Result(f"Scan, {LINEITEM}, {storage}, {form}", timing)
        if engine in bench.peers:
            took, answer = peers.ask(bench, engine, source, scan_query(engine, where))
            require_same(f"{engine}'s totals", answer, expected)
            result.others.append(noted(Timing(engine, form, took)))
        result.require_lead([engine], 1.2, "2×")
        results.append(result)
    return results


def write_orc(storage: Storage, bench: Bench) -> list[Result]:
    """From Parquet, which both engines read in a small part of the time."""
    source = bench.stored(tpc.timed_lineitem(bench), PARQUET_SNAPPY)
    check = same_rows_as(bench, source)
    timing = checked_write(bench, source, COPY, source.columns, storage, check)
    result = Result(f"Write, {LINEITEM}, {storage}", timing, [timing])
    if "ClickHouse" in bench.peers:
        share = f"select * from {peers.ClickHouse.table_function(source)} where toUInt32(left(_file, 6))"
        plan: Plan = ([], [f"{share} % {bench.threads} = {number}" for number in range(bench.threads)])
        form = "an INSERT for each thread, from its share of the files"
        result.others.append(checked_peer_write(bench, "ClickHouse", form, source, plan, storage, check))
    result.require_lead(["ClickHouse"], 1.2, "2×")
    return [result]


def dedup_plans(storage: Storage, threads: int) -> Iterator[tuple[str, str, Plan]]:
    engines = ["ClickHouse"] if storage.format == "ORC" else ["DuckDB", "ClickHouse"]
    shares = [f"select * from kept where cityHash64(content) % {threads} = {number}" for number in range(threads)]
    for engine, form, query in dedup.FORMS:
        if engine in engines and storage != ORC_ZLIB:  # one thread would do all the compressing
            yield engine, form, ([], [query])
        if engine in engines and storage.format == "ORC":
            keep = f"create table kept engine = Memory as {query}"
            yield engine, f"{form}, then an INSERT for each thread", ([keep], shares)


def deduplicate(storage: Storage, bench: Bench) -> list[Result]:
    text = bench.table("corpus", dedup.ROWS)
    source, reference = bench.stored(text, storage), bench.stored(text, PARQUET_SNAPPY)
    distinct = f"select distinct {row_hash(text, dedup.KEY)} h {dedup.WANTED}"
    [keys] = expected_rows(bench, reference, f"select count(*), sum(h) from ({distinct})")

    def check_keys(written: ColumnarTable) -> None:
        """A peer may keep any row of a key, or mix the columns of several."""
        require_same("The keys", bench.digest(written, dedup.KEY), keys)

    def check_rows(written: ColumnarTable) -> None:
        check_keys(written)
        ours, theirs = (f"select {row_hash(text, POSTS)} h from {t.duckdb_source()}" for t in (written, reference))
        strangers = bench.ask_duckdb(f"select count(*) from ({ours}) anti join ({theirs}) using (h)", written)
        require_same("Skep's rows that the source lacks", strangers, [(0,)])

    timing = checked_write(bench, source, dedup.numbered(dedup.IN_RANGE), POSTS, storage, check_rows)
    result = Result(f"Dedup, 5M rows, from and to {storage}", timing, [timing])
    for engine, form, plan in dedup_plans(storage, bench.threads):
        if engine in bench.peers:
            result.others.append(checked_peer_write(bench, engine, form, source, plan, storage, check_keys))
    result.require_lead(["DuckDB", "ClickHouse"], 3, "10×")
    return [result]


def duckdb_cube(bench: Bench, shape: Cube, source: TextTable) -> list[tuple[Timing, TextTable]]:
    """Each form's time and cells, for a sample of the grouping sets."""
    columns = shape.columns
    # DuckDB would store its 128-bit sums as doubles.
    typed = ", ".join(f"{name}::bigint {name}" if name in shape.measure_names else name for name in columns)
    sets, every = shape.sample(CUBE_SAMPLE), 2 ** len(shape.dimensions)
    runs: list[tuple[Timing, TextTable]] = []
    for engine, form, plan in cube_forms.FORMS:
        if engine == "DuckDB" and engine in bench.peers:
            setup, queries = plan(shape, sets, source.columns)
            named = [f"select {typed} from ({query}) cells({', '.join(columns)})" for query in queries]
            once, per_sample, folder = peers.store(bench, engine, source, setup, named, PARQUET_SNAPPY)
            whole = once + per_sample * every / len(sets)
            timing = Timing(engine, f"{form}; to {PARQUET_SNAPPY}", whole, sample=f"{len(sets)} of {every} sets")
            runs.append((noted(timing), ColumnarTable(folder, columns, storage=PARQUET_SNAPPY)))
    return runs


def store_cube(shape: Cube, table: str, size: int, job: str, bar: int, bench: Bench) -> list[Result]:
    source = bench.table(table, size)
    theirs = duckdb_cube(bench, shape, source)
    check = partial(cube.check_cells, bench, shape, source, theirs=[cells for _, cells in theirs])
    results = []
    for storage, note in [(PARQUET_SNAPPY, ""), (ORC_SNAPPY, " (DuckDB writes Parquet, as it cannot write ORC)")]:
        timing = checked_write(bench, source, shape.query, shape.columns, storage, check)
        results.append(Result(f"{job}, to {storage}{note}", timing, [timing, *(their for their, _ in theirs)]))
        results[-1].require_lead(["DuckDB"], bar, "300×")
    return results


def text_scan(bench: Bench) -> list[Result]:
    source = bench.table("narrow", 10_000_000)
    query = f"select sum(id), {', '.join(f'count({name})' for name in source.columns)} from t"
    timing = checked_query(bench, "every column", source, query, expected_rows(bench, source, query))
    result = Result("Text scan, narrow, 10M rows", timing)
    if "DuckDB" in bench.peers:
        result.others.append(noted(Timing("DuckDB", "every column", peers.ask(bench, "DuckDB", source, query)[0])))
    result.require_lead(["DuckDB"], 1)
    return [result]


JOBS = {
    "columnar-parity-snappy": partial(orc_beside_parquet, ORC_SNAPPY, PARQUET_SNAPPY),
    "columnar-parity-zlib": partial(orc_beside_parquet, ORC_ZLIB, PARQUET_GZIP),
    **{f"columnar-scan-{storage.name}": partial(scan, storage, "ClickHouse") for storage in (ORC_SNAPPY, ORC_ZLIB)},
    "columnar-scan-parquet-snappy": partial(scan, PARQUET_SNAPPY, "DuckDB"),
    **{f"columnar-write-{storage.name}": partial(write_orc, storage) for storage in (ORC_SNAPPY, ORC_ZLIB)},
    **{
        f"columnar-dedup-{storage.name}": partial(deduplicate, storage)
        for storage in (ORC_SNAPPY, ORC_ZLIB, PARQUET_SNAPPY, PARQUET_UNCOMPRESSED)
    },
    "columnar-cube-flights": partial(
        store_cube, cube.FLIGHTS, "flights", FLIGHT_ROWS, "Cube, flights, 336,776 rows", 100
    ),
    "columnar-cube-wide": partial(store_cube, cube.EVENTS, "wide", 100_000, "Cube, wide, 100k rows", 50),
    "text-scan": text_scan,
}
