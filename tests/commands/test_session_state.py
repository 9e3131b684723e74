"""Settings, variables, temporary tables and quoting, which belong to a session."""

import re

import pytest
from pyhive.exc import OperationalError

from tests.support.skep import literal, rows


def test_reset_goes_back_to_the_servers_defaults(start_server):
    cursor = start_server("--set", "hive.exec.reducers.max=7").cursor()
    for sql in ("set hive.exec.reducers.max=8", "set hiveconf:my.key = a b -- why", "set hivevar:v=1"):
        cursor.execute(sql)
    assert set(rows(cursor, "set")) >= {("hive.exec.reducers.max=8",), ("my.key=a b",), ("hivevar:v=1",)}
    cursor.execute("reset my.key")
    assert rows(cursor, "set my.key") == [("my.key is undefined",)]
    assert rows(cursor, "select ${hiveconf:hive.exec.reducers.max}") == [(8,)]
    cursor.execute("reset")
    assert rows(cursor, "select ${v}, ${hiveconf:hive.exec.reducers.max}") == [(1, 7)]
    assert ("hive.map.aggr=true",) in rows(cursor, "set -v")
    assert rows(cursor, "show conf 'hive.map.aggr'")[0][:2] == ("true", "BOOLEAN")


@pytest.mark.parametrize("reset", ["reset", "reset my.key hiveconf:skep.spark.url"])
def test_reset_reaches_hidden_settings(cursor, reset):
    def complaint():
        cursor.execute("set skep.execution=spark")
        with pytest.raises(OperationalError) as failure:
            cursor.execute("select count(*) from t")
        return failure.value.args[0].status.errorMessage

    cursor.execute("create table t as select 1 a")
    unset = complaint()
    cursor.execute("set skep.spark.url=no URL")
    assert complaint() != unset
    cursor.execute(reset)
    assert complaint() == unset


def test_hidden_settings_count_and_are_not_substituted(cursor):
    cursor.execute("set my.token=x")
    assert rows(cursor, "select '${hiveconf:my.token}'") == [("${hiveconf:my.token}",)]
    assert "may hold a credential" in "".join(cursor.fetch_logs())
    cursor.execute(f"set hivevar:a={'x' * ((16 << 20) - 50_000)}")
    cursor.execute(f"set first.token={'x' * 30_000}")
    with pytest.raises(OperationalError, match="16 MB in all"):
        cursor.execute(f"set second.token={'x' * 30_000}")


def test_an_unset_variable_draws_a_warning(cursor):
    cursor.execute("set hivevar:month=5")
    assert rows(cursor, "select '${hivevar:mnoth}'") == [("${hivevar:mnoth}",)]
    assert "is not set. Did you mean ${hivevar:month}? It stays as text" in "".join(cursor.fetch_logs())


def test_temporary_tables_are_private(start_server):
    server = start_server()
    first, second = server.cursor(), server.cursor()
    first.execute("create table t as select 'lasting' s")
    first.execute("create temporary table t as select 'temporary' s")
    first.execute("create temporary view v as select 1 a")
    assert rows(first, "select s, a from t, v") == [("temporary", 1)]
    assert rows(second, "select s from t") == [("lasting",)]
    assert rows(second, "show tables") == [("t",)]


def test_standard_quoting_does_not_leak_into_a_view(cursor):
    cursor.execute("set skep.sql.standard.quoting = true")
    cursor.execute("""create table "T" ("id" bigint not null, "name" string)""")
    cursor.execute(r"""insert into t values (1, 'it''s'), (2, 'a_\'), (3, 'ab')""")
    cursor.execute(r"""create view v as select "name", '\n' "x" from "T" where "name" not like 'a\_%' escape '\'""")
    cursor.execute("reset skep.sql.standard.quoting")
    assert rows(cursor, 'select name, x, "name" from v') == [("it's", r"\n", "name"), ("ab", r"\n", "name")]


def test_a_view_keeps_the_database_it_was_made_in(start_server):
    cursor = start_server().cursor()
    cursor.execute("create database other")
    cursor.execute("create table t as select 'default' s")
    cursor.execute("create table other.t as select 'other' s")
    cursor.execute("create view other.v as select s from t")
    cursor.execute("use other")
    assert rows(cursor, "select * from v") == [("default",)]


@pytest.mark.parametrize("explain", ["explain", "explain analyze"])
def test_explain_changes_nothing(cursor, explain):
    cursor.execute("create table t as select 1 a")
    for sql in ("insert overwrite table t select 2", "create table u as select 1", "drop table t", "use default"):
        assert rows(cursor, f"{explain} {sql}")
    assert rows(cursor, "select * from t") == [(1,)]
    assert rows(cursor, "show tables") == [("t",)]


def test_explain_analyze_counts_rows(cursor):
    cursor.execute("create table t as select explode(array(1, 2, 3)) a")
    lines = [line for (line,) in rows(cursor, "explain analyze select a from t where a > 1")]
    assert "[rows 2," in lines[0]
    assert "[rows 3," in lines[-3]


def test_the_deepest_statements_run_or_are_refused(cursor):
    assert rows(cursor, "select " + "(" * 400 + "1" + " + 1)" * 400) == [(401,)]
    assert rows(cursor, "select * from (" * 100 + "select 1 a" + ") t" * 100) == [(1,)]
    with pytest.raises(OperationalError, match="nests more than 1000 levels"):
        cursor.execute("select " + "1 + " * 1001 + "1")


def test_a_session_holds_only_so_much(cursor):
    half = "x" * (8 << 20)
    for _ in range(2):
        cursor.execute(f"set hivevar:a={half}")
    with pytest.raises(OperationalError, match="16 MB in all"):
        cursor.execute(f"set my.key={half}")
    with pytest.raises(OperationalError, match="longer than 16 MB"):
        cursor.execute("select '${a}${a}'")


@pytest.mark.parametrize("stored", [False, True])
def test_a_cube_too_wide_for_memory_starts_again_by_hashing(start_server, tmp_path, stored):
    count = 40_000
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "rows").write_text("".join(f"{i:0500}\x01{i % 7}\n" for i in range(count)))
    cursor = start_server("--memory-limit", "32MB", "--threads", 2).cursor()
    cursor.execute(f"create external table t (k string, u int) location {literal(tmp_path / 'data')}")
    query = "select count(*), sum(n) from (select count(distinct u) n from t group by k with cube) cells"
    cursor.execute(f"create table answer as {query}" if stored else query)
    assert "Starting again with skep.cube.method=hash" in "".join(cursor.fetch_logs())
    if stored:
        cursor.execute("select * from answer")
    assert cursor.fetchall() == [(count + 1, count + 7)]


def test_subqueries_that_fit_only_one_at_a_time(start_server):
    """They start together, and the statement starts again if their peaks meet."""
    numbers = "(select posexplode(split(space(99), ' ')) as (i, x)) a"
    numbers += " lateral view posexplode(split(space(999), ' ')) b as i, y"
    first, second = (f"select size(collect_list(concat(a.i, b.i, space({n})))) from {numbers}" for n in (1000, 1001))
    cursor = start_server("--memory-limit", "600MB", "--threads", 2).cursor()
    cursor.execute(f"select ({first}), ({second})")
    assert cursor.fetchall() == [(100_000, 100_000)]


def test_a_large_statement_counts_against_the_memory_limit(start_server):
    cursor = start_server("--memory-limit", "16MB").cursor()
    with pytest.raises(OperationalError, match="memory"):
        cursor.execute("select 1 in (" + "0, " * 30_000 + "1)")
    for _ in range(5):
        assert rows(cursor, "select 1 in (" + "0, " * 6_000 + "1)") == [(True,)]


def test_explain_analyze_reports_a_span_within_the_work(cursor):
    numbers = "(select pos from (select posexplode(split(space(20000), ' '))) e)"
    plan = rows(cursor, f"explain analyze select count(*) from {numbers} a join {numbers} b on a.pos = b.pos + 1")
    work, span = map(float, re.match(r"Work (\S+) ms, span (\S+) ms", plan[-2][0]).groups())
    assert 0 < span <= work
    assert plan[-1][0].startswith("Most of the span: ")
