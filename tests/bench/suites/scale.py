"""Work ÷ span, as EXPLAIN ANALYZE reports it for 64 workers: a bound on the gain from cores that need not be there."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean

from pyhive import hive

from tests.bench.bench import Bench, open_session
from tests.bench.report import Check, Result, Timing
from tests.bench.suites import cube, dedup, tpc
from tests.support import skep
from tests.support.tables import TextTable

WORKERS = 64
MEMORY_LIMIT = "64GB"  # a statement with less for each worker holds some of them back
BAR, GOAL = 16, 48


@dataclass(frozen=True)
class Profile:
    work_ms: float
    span_ms: float

    @property
    def ratio(self) -> float:
        return self.work_ms / self.span_ms


def explain(cursor: hive.Cursor, query: str) -> tuple[Profile, str]:
    *_, (totals,), (causes,) = skep.rows(cursor, f"explain analyze {query}")
    found = re.match(r"Work ([\d.]+) ms, span ([\d.]+) ms", totals)
    assert found is not None, totals
    return Profile(float(found[1]), max(float(found[2]), 0.1)), f"{totals}. {causes}"


def profile(bench: Bench, cursor: hive.Cursor, query: str) -> Profile:
    """The run with the median ratio."""
    runs = sorted((explain(cursor, query) for _ in range(bench.repeat)), key=lambda run: run[0].ratio)
    median, text = runs[len(runs) // 2]
    print(f"  {text}", file=sys.stderr)
    return median


def profile_all(bench: Bench, workers: int, tables: dict[str, TextTable], queries: Iterable[str]) -> list[Profile]:
    with bench.server("--memory-limit", MEMORY_LIMIT, threads=workers) as server:
        cursor = open_session(server, tables["t"]) if "t" in tables else server.cursor()
        for name in tables.keys() - {"t"}:
            cursor.execute(*tables[name].hive_statements(name))
        return [profile(bench, cursor, query) for query in queries]


def work_and_span(bench: Bench, job: str, tables: dict[str, TextTable], queries: list[str]) -> list[Result]:
    """More workers do more work, which flatters the ratio. So the work of the usual number is shown too."""
    many, few = (profile_all(bench, workers, tables, queries) for workers in (WORKERS, bench.threads))
    ratio = geometric_mean(run.ratio for run in many)
    span_ms = geometric_mean(run.span_ms for run in many)
    plain_ratio = geometric_mean(run.work_ms for run in few) / span_ms
    measured = f"work ÷ span {ratio:.1f}, or {plain_ratio:.1f} with the work of {bench.threads} workers"
    if len(many) > 1:
        least, number = min((run.ratio, number) for number, run in enumerate(many, 1))
        measured += f"; the least is {least:.1f}, for query {number}"
    check = Check(measured, str(BAR), ratio >= BAR, str(GOAL))
    return [Result(f"Span with {WORKERS} workers, {job}", Timing("Skep", "span", span_ms / 1000), checks=[check])]


def of_cube(bench: Bench) -> list[Result]:
    return work_and_span(bench, "cube, narrow, 10M rows", {"t": bench.table("narrow", 10_000_000)}, [cube.EVENTS.query])


def of_dedup(bench: Bench) -> list[Result]:
    tables = {"t": bench.table("corpus", dedup.ROWS)}
    return [
        result
        for way, query in dedup.WAYS.items()
        for result in work_and_span(bench, f"dedup, 5M rows, {way}", tables, [query])
    ]


def of_tpch(bench: Bench) -> list[Result]:
    workload = tpc.load(bench, "tpch", 3)
    queries = [tpc.respell(query, tpc.HIVE_SPELLINGS) for query in workload.queries]
    return work_and_span(bench, f"{workload.title}, geometric mean", dict(workload.tables), queries)


JOBS = {"scale-cube": of_cube, "scale-dedup": of_dedup, "scale-tpch": of_tpch}
