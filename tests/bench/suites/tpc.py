"""The queries of TPC-H and TPC-DS over Parquet and ORC. The figures are not audited TPC results."""

import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import duckdb
from pyarrow import parquet

from tests.bench.bench import Bench, Rows, cached_folder, isolated, noted, require_same
from tests.bench.report import Check, Result, Timing
from tests.bench.storage import ORC_SNAPPY, PARQUET_SNAPPY, ColumnarTable, write_file
from tests.support import skep
from tests.support.tables import TextTable, standard_literal

TITLES = {"tpch": "TPC-H", "tpcds": "TPC-DS"}
SMALLEST_SCALE = 0.01
TOLERANCE = 1e-6  # Hive's averages and quotients of decimals may keep only six places, where DuckDB's are doubles
WORST_SHOWN = 3
# Where DuckDB's spelling is neither standard SQL nor HiveQL. Both engines get the rewritten text.
STANDARD_SPELLINGS = [(r"GROUP BY\s+supplier_no", "GROUP BY l_suppkey")]
HIVE_SPELLINGS = [(r'"([^"]*)"', r"`\1`")]


@dataclass
class Run:
    rows: Rows
    seconds: float
    cpu_seconds: float


@dataclass
class Workload:
    title: str
    folder: Path
    tables: dict[str, ColumnarTable]
    queries: list[str]


def respell(query: str, rules: list[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        query = re.sub(pattern, replacement, query)
    return query


def generate(bench: Bench, name: str, scale: float, folder: Path) -> None:
    packages = bench.folder()
    requirements = skep.ROOT / "tests" / "requirements" / "tpc.txt"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", packages, "-r", requirements], check=True)
    command = [sys.executable, "-m", "tests.bench.tpc_generator", str(packages), name, str(scale), str(folder)]
    subprocess.run(command, cwd=skep.ROOT, env=os.environ | {"PYTHONPATH": str(packages)}, check=True)


def load(bench: Bench, name: str, scale: float) -> Workload:
    actual = max(scale * bench.scale, SMALLEST_SCALE)
    folder = cached_folder(f"{name}-{actual:g}-{PARQUET_SNAPPY.name}", partial(generate, bench, name, actual))
    described = json.loads((folder / "workload.json").read_text())
    tables = {
        table: ColumnarTable(folder / table, columns, storage=PARQUET_SNAPPY)
        for table, columns in described["tables"].items()
    }
    queries = [respell(query, STANDARD_SPELLINGS) for query in described["queries"]]
    return Workload(f"{TITLES[name]}, scale {scale:g}", folder, tables, queries)


def copy_as_orc(workload: Workload, folder: Path) -> None:
    for name, table in workload.tables.items():
        (folder / name).mkdir()
        for path in table.files():
            write_file(parquet.read_table(path), folder / name / path.name, ORC_SNAPPY)


def as_orc(workload: Workload) -> Workload:
    """The same rows in as many files."""
    name = workload.folder.name.replace(PARQUET_SNAPPY.name, ORC_SNAPPY.name)
    folder = cached_folder(name, partial(isolated, copy_as_orc, workload))
    tables = {name: replace(table, folder=folder / name, storage=ORC_SNAPPY) for name, table in workload.tables.items()}
    return replace(workload, folder=folder, tables=tables)


def timed_lineitem(bench: Bench) -> TextTable:
    """lineitem as text, with one more column, as TPC-H has no timestamp: the second at which the item was received."""
    items = load(bench, "tpch", 1).tables["lineitem"]
    received = "l_receiptdate + to_seconds((l_partkey * 7919 + l_orderkey) % 86400)"

    def fill(folder: Path) -> None:
        target, options = standard_literal(folder / "000000_0"), "format csv, delimiter '|', header false, quote ''"
        bench.ask_duckdb(f"copy (select *, {received} from {items.duckdb_source()}) to {target} ({options})")

    folder = cached_folder(items.folder.parent.name.replace(PARQUET_SNAPPY.name, "lineitem"), fill)
    return TextTable(folder, items.columns | {"l_receipttime": "timestamp"}, delimiter="|")


def measure(ask: Callable[[str], Rows], cpu_clock: Callable[[], float], repeat: int, query: str) -> Run:
    runs = []
    for _ in range(repeat):
        start, cpu_start = time.perf_counter(), cpu_clock()
        rows = ask(query)
        runs.append(Run(rows, time.perf_counter() - start, cpu_clock() - cpu_start))
    return Run(runs[0].rows, median(run.seconds for run in runs), median(run.cpu_seconds for run in runs))


def run_duckdb(bench: Bench, workload: Workload) -> list[Run]:
    with duckdb.connect(config={"threads": bench.threads, "temp_directory": str(bench.folder())}) as connection:
        connection.execute("set preserve_insertion_order = false; set enable_progress_bar = false")
        connection.execute("set enable_external_file_cache = false")
        connection.execute("set default_null_order = 'nulls_last_on_asc_first_on_desc'")  # as in Hive 4
        for name, table in workload.tables.items():
            # Not duckdb_source(), which matches columns by name and so opens every file to plan a query.
            files = ", ".join(map(standard_literal, table.files()))
            connection.execute(f"create view {name} as from read_parquet([{files}])")
        return [
            measure(lambda sql: connection.execute(sql).fetchall(), time.process_time, bench.repeat, query)
            for query in workload.queries
        ]


def cpu_seconds_of(pid: int) -> float:
    """Counts the threads that are alive, which the server's workers always are."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def same_value(got: Any, expected: Any) -> bool:
    if isinstance(expected, float) and isinstance(got, Decimal | float):
        return math.isclose(got, expected, rel_tol=1e-9, abs_tol=TOLERANCE)
    return bool(got == expected) or str(got) == str(expected)


def require_same_rows(name: str, got: Rows, expected: Rows) -> None:
    require_same(f"Rows of {name}", len(got), len(expected))
    for ours, theirs in zip(got, expected, strict=True):
        if not all(same_value(*pair) for pair in zip(ours, theirs, strict=True)):
            require_same(name, ours, theirs)


def run_skep(bench: Bench, workload: Workload, form: str, theirs: list[Run]) -> tuple[Timing, list[Run]]:
    runs = []
    with bench.server() as server:
        cursor = server.cursor()
        for name, table in workload.tables.items():
            cursor.execute(*table.hive_statements(name))
        clock = partial(cpu_seconds_of, server.process.pid)
        for number, (query, their) in enumerate(zip(workload.queries, theirs, strict=True), 1):
            our = measure(partial(skep.rows, cursor), clock, bench.repeat, respell(query, HIVE_SPELLINGS))
            require_same_rows(f"{workload.title}, query {number}", our.rows, their.rows)
            runs.append(our)
            both = [f"{run.seconds:.3f} s ({run.cpu_seconds:.3f} s of CPU)" for run in (our, their)]
            print(f"  query {number}: Skep on {form} {both[0]}, DuckDB {both[1]}", file=sys.stderr)
        return noted(Timing("Skep", form, geometric_mean(run.seconds for run in runs), server.peak_memory())), runs


def worst_queries(ours: list[Run], theirs: list[Run]) -> Check:
    pairs = enumerate(zip(ours, theirs, strict=True), 1)
    leads = sorted((their.seconds / our.seconds, number) for number, (our, their) in pairs)
    worst = ", ".join(f"query {number} {lead:.2f}×" for lead, number in leads[:WORST_SHOWN])
    return Check(f"The worst: {worst}", "none under 0.5×", leads[0][0] >= 0.5)


def all_queries(name: str, scale: float, bench: Bench) -> list[Result]:
    workload = load(bench, name, scale)
    orc_workload = as_orc(workload)
    theirs = isolated(run_duckdb, bench, workload)  # its answers are needed in any case
    rival = noted(Timing("DuckDB", "Parquet", geometric_mean(run.seconds for run in theirs)))
    on_parquet, ours = run_skep(bench, workload, "Parquet", theirs)
    on_orc, _ = run_skep(bench, orc_workload, "ORC", theirs)

    mean = f"geometric mean of {len(theirs)} right answers"
    results = [Result(f"{workload.title}, {timing.form}, {mean}", timing) for timing in (on_parquet, on_orc)]
    results[0].others.append(rival)
    results[0].require_lead(["DuckDB"], 1.2, "2×")
    results[0].checks.append(worst_queries(ours, theirs))
    results[1].require_time_within(1.3, on_parquet, "Parquet", "1×")
    return results


JOBS = {"tpcds": partial(all_queries, "tpcds", 1), "tpch": partial(all_queries, "tpch", 3)}
