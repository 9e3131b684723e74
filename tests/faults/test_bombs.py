"""Short statements that ask for vast memory or time cannot take the server past its budget, or past a cancel."""

import time

import pytest

from tests.clients.wire import ENDLESS, ENDLESS_ROWS, Refused, Wire, eventually, numbers, status_of
from tests.support import skep

BUDGET_MB = 128
# The program, its libraries and its threads' stacks lie outside the budget.
MOST_RESIDENT = (BUDGET_MB + 100) << 20
ROWS = numbers(600)
MEGABYTE_EACH = f"(select x, repeat('a', 1000000 + x) s from {ROWS} n)"
ONE_MEGABYTE = "(select repeat('a', 1000000) s)"
SPREAD = "lateral view posexplode(split(space(599), ' ')) e as x, blank"
SHARED = f"{ONE_MEGABYTE} o cross join {numbers(200)} n"
DOUBLING = "select array(a, a, a, a) a from (" * 30 + "select space(1000) a" + ") t" * 30
SLOW_TO_PLAN = f"greatest({skep.each('levenshtein(space(16000), repeat({}, 3000))', 9999)})"
TOO_LARGE = "memory|limit of|take over"


@pytest.fixture
def session(start_server):
    server = start_server("--threads=2", f"--memory-limit={BUDGET_MB}MB")
    with Wire(server) as wire:
        yield wire.open(), server
        assert wire.rows("select 1") == [(1,)]
    eventually(lambda: status_of(server)["memory_bytes"] == 0)
    if b"__asan_init" not in (program := skep.BINARY.read_bytes()) and b"__tsan_init" not in program:
        assert server.peak_memory() < MOST_RESIDENT


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        (f"select sum(length(s)) from {MEGABYTE_EACH} t", 600 * 1000000 + sum(range(600))),
        (f"select count(*) from {ROWS} n where space(1000000 + x) like '% '", 600),
        (f"select sum(size(split(space(20000 + x), ' '))) from {ROWS} n", 600 * 20001 + sum(range(600))),
        (f"select count(concat(s, x)) from {ONE_MEGABYTE} o cross join {ROWS} n", 600),
        (f"select max(r) from (select rank() over (order by s, x) r from {SHARED}) t", 200),
        (f"select length(max(concat(s, x))) from {ONE_MEGABYTE} o {SPREAD}", 1000002),
        (f"select count(*) from {numbers(4000)} a cross join {numbers(4000)} b where a.x + b.x < 3", 6),
    ],
)
def test_large_values_pass_a_few_at_a_time(session, sql, answer):
    assert session[0].rows(sql) == [(answer,)]


@pytest.mark.parametrize(
    "sql",
    [
        "select repeat(repeat('ab', 100000), 100000)",
        f"select space(200000000 + x) from {ROWS} n",
        "select split(space(20000000), '')",
        "select explode(split(space(20000000), ' '))",
        f"select size(collect_list(s)) from {MEGABYTE_EACH} t",
        f"select size(collect_list(a.x)) from {numbers(9999)} a cross join {numbers(9999)} b",
        "select regexp_replace(space(100000), '', space(100000))",
        "select concat_ws(space(100000), split(space(100000), ' '))",
        DOUBLING,
    ],
    ids=lambda sql: sql[:60],
)
def test_what_cannot_fit_is_refused(session, sql):
    with pytest.raises(Refused, match=TOO_LARGE):
        session[0].rows(sql)


@pytest.mark.parametrize(
    "sql",
    [
        ENDLESS,
        f"select count(md5(repeat('a', 9000000 + a.x + b.x))) from {ROWS} a cross join {ROWS} b",
        f"select sum(size(split(space(200000 + a.x + b.x), ' '))) from {ROWS} a cross join {ROWS} b",
        "select count(hash(a, b, c)) from (select split(space(99999), ' ') s) o"
        + "".join(f" lateral view posexplode(s) {name}_rows as {name}, {name}_blank" for name in "abc"),
        "select repeat('a', 5000000) rlike '(?=.*a$)a*?\\\\d'",
        f"select max(concat(repeat('a', 24), s) rlike '^(a|aa)+$') from ({ENDLESS_ROWS}) t",
        "select levenshtein(space(5000000), repeat('a', 5000000))",
        f"select {SLOW_TO_PLAN}",
        f"create table t as select {SLOW_TO_PLAN} x",
    ],
    ids=lambda sql: sql[:60],
)
def test_what_would_take_hours_can_be_cancelled(session, sql):
    wire, server = session
    handle = wire.execute(sql, runAsync=True)
    time.sleep(0.3)
    assert status_of(server)["running"]
    wire.call("CancelOperation", operationHandle=handle)
    wire.call("CloseOperation", operationHandle=handle)
    eventually(lambda: not (status := status_of(server))["running"] and status["memory_bytes"] == 0)


@pytest.mark.parametrize(("opening", "has_rows"), [("", True), ("explain", True), ("create table t as", False)])
def test_a_handle_given_during_planning_says_whether_rows_will_come(session, opening, has_rows):
    wire, _ = session
    handle = wire.execute(f"{opening} select {SLOW_TO_PLAN} x", runAsync=True, queryTimeout=4)
    assert handle.hasResultSet == has_rows
    with pytest.raises(Refused, match="timed out"):
        wire.call("GetResultSetMetadata", operationHandle=handle)
    wire.call("CloseOperation", operationHandle=handle)


def test_new_types_cannot_pile_up_without_end(start_server):
    name = "n" * 4_000_000

    def declare(number):
        return wire.rows(f"select size(cast(null as array<array<struct<{name}{number}:int>>>)) is null")

    server = start_server()
    with Wire(server) as wire:
        wire.open().rows(f"create table kept (a struct<{name}:int>, b struct<{name}:date>)")
    server.restart()
    with Wire(server) as wire:
        wire.open()
        first = declare(0)
        with pytest.raises(Refused, match="a restart forgets them"):
            list(map(declare, range(20)))
        for sql in [f"select named_struct('{name}', true)", "select count(*) from kept"]:
            with pytest.raises(Refused, match="a restart forgets them"):
                wire.rows(sql)
        assert declare(0) == first
    server.restart()
    assert skep.rows(server.cursor(), "select count(*) from kept") == [(0,)]
