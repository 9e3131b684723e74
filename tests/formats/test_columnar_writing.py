"""Tables that Skep wrote, as pyarrow and DuckDB see them."""

import datetime
import itertools
import math
import random

import duckdb
import pyarrow as pa
import pytest
from pyarrow import orc, parquet
from pyhive.exc import OperationalError

from tests.formats.columnar import client_rows, data_files, hive_columns, read_file, read_folder, write_file
from tests.support import skep
from tests.support.fault_points import fault_points
from tests.support.skep import rows


@pytest.fixture
def source(declare):
    """Makes an Arrow table the table s, in many small files so that several workers read it."""

    def create(table, n_files=8):
        folder = declare("s", hive_columns(table.schema), "parquet")
        step = -(-len(table) // n_files)
        for number in range(n_files):
            write_file(table[number * step :][:step], folder / f"{number:03}", "parquet")

    return create


def assert_holds(folder, format, table):
    assert read_folder(folder, format).cast(table.schema).equals(table)
    if format == "parquet":
        assert duckdb.read_parquet(str(folder / "0*")).to_arrow_table().cast(table.schema).equals(table)


@pytest.mark.parametrize("group_bytes", [2000, 1 << 26])
def test_every_type(cursor, declare, source, sample, format, group_bytes):
    source(sample)
    properties = f"'parquet.block.size'='{group_bytes}', 'orc.stripe.size'='{group_bytes}'"
    folder = declare("t", hive_columns(sample.schema), format, properties)
    cursor.execute("insert into t select * from s where id % 7 <> 0")
    expected = sample.filter([n % 7 != 0 for n in range(len(sample))])
    assert read_folder(folder, format).to_pylist() == expected.to_pylist()
    assert rows(cursor, "select * from t") == client_rows(expected)
    if format == "parquet":
        theirs = duckdb.read_parquet(list(map(str, data_files(folder)))).to_arrow_table()
        assert theirs.to_pylist() == expected.to_pylist()


def test_statistics_are_those_of_pyarrow(cursor, declare, source, sample, tmp_path):
    source(sample)
    folder = declare("t", hive_columns(sample.schema), "parquet")
    cursor.execute("insert into t select * from s")
    write_file(sample, tmp_path / "theirs", "parquet", use_deprecated_int96_timestamps=True)

    def statistics(path):
        group = parquet.read_metadata(path).row_group(0)
        found = [group.column(i).statistics for i in range(group.num_columns)]
        return [(s.min_raw, s.max_raw, s.null_count) if s and s.has_min_max else None for s in found]

    assert statistics(data_files(folder)[0]) == statistics(tmp_path / "theirs")


def test_runs_and_dictionaries_of_every_size(cursor, declare, source, format):
    numbers = range(140_000)
    columns = {f"m{bits}": [n * 7 % 2**bits for n in numbers] for bits in [0, 1, 5, 8, 9, 13, 15, 16, 20]}
    columns["runs"] = [None if n // 500 % 3 == 0 else str(n // 37) for n in numbers]
    columns["text"] = [f"a value that is not short {n // 2}" for n in numbers]
    columns["pairs"] = [str(n // 2) for n in numbers]
    columns["late"] = [[n, None] if n > 50_000 else [] for n in numbers]
    table = pa.table(columns)
    source(table)
    folder = declare("t", hive_columns(table.schema) + ", nothing int, constant string", format)
    cursor.execute("insert into t select *, null, 'c' from s")
    table = table.append_column("nothing", pa.nulls(len(table), pa.int32()))
    table = table.append_column("constant", pa.repeat("c", len(table)))
    assert_holds(folder, format, table)


def integer_patterns(chance, count):
    """Stretches that suit each of ORC's kinds of run, at every width and up to the ends of the range."""
    values = []
    widest = chance.choice([3, 8, 15, 16, 31, 50, 63])
    while len(values) < count:
        length, bits = chance.choice([1, 2, 3, 10, 11, 40, 511, 513, 700]), chance.randint(0, widest)
        base = chance.choice([0, 0, chance.getrandbits(widest) * (chance.choice([1, -1]) if widest > 15 else 1)])
        noise = [chance.getrandbits(bits) for _ in range(length)]
        outliers = [chance.getrandbits(widest) if chance.random() < 0.01 else n % 8 for n in noise]
        rising = list(itertools.accumulate(n >> 9 for n in noise))
        stretch = chance.choice([noise[:1] * length, noise, outliers, rising, rising[::-1], range(length)])
        values += [max(min(base + n, 2**widest - 1), -(2**63)) for n in stretch]
        values += [chance.choice([-(2**63), 2**63 - 1])] if widest == 63 and chance.random() < 0.3 else []
    return values[:count]


@pytest.mark.parametrize(("format", "codec"), [("orc", "none"), ("orc", "zlib"), ("parquet", None)])
def test_integers_of_every_pattern(cursor, declare, source, format, codec):
    chance = random.Random(1)
    table = pa.table({f"c{n}": pa.array(integer_patterns(chance, 25_000), pa.int64()) for n in range(20)})
    tiny = pa.array([n % 256 - 128 for n in integer_patterns(chance, 25_000)], pa.int8())
    flags = pa.array([[None, True, False][n % 3] for n in integer_patterns(chance, 25_000)])
    table = table.append_column("tiny", tiny).append_column("flag", flags)
    source(table)
    folder = declare(
        "t", hive_columns(table.schema), format, f"'orc.row.index.stride'='3001', 'orc.compress'='{codec}'"
    )
    cursor.execute("insert into t select * from s")
    assert_holds(folder, format, table)


def test_strings_that_stop_or_start_repeating(cursor, declare, source, format):
    unique, repeated = [f"value number {n}" for n in range(20_000)], ["a" * 500, None, "", "b"] * 5000
    short = [text and text[0] for text in repeated]
    table = pa.table({"a": unique + repeated, "b": repeated + unique, "c": unique + short, "d": short + unique})
    source(table, n_files=2)
    folder = declare("t", hive_columns(table.schema), format, "'orc.compress'='none'")
    cursor.execute("insert into t select * from s")
    assert_holds(folder, format, table)
    assert data_files(folder)[0].stat().st_size < 2_500_000  # the long value alone would take twice that


@pytest.mark.parametrize("codec", ["lz4", "snappy", "zstd", None])
def test_strings_longer_than_a_block(cursor, declare, source, format, codec):
    chance = random.Random(1)
    table = pa.table({"a": [chance.randbytes(size).hex() for size in [0, 700_000, 3, 70_000, 2000] * 2]})
    table = table.append_column("b", pa.array([chance.randbytes(100_000) for _ in range(10)]))
    source(table, n_files=1)
    properties = f"'orc.compress'='{codec}', 'parquet.compression'='{codec}'" if codec else ""
    folder = declare("t", "a string, b binary", format, properties)
    cursor.execute("insert into t select * from s")
    assert read_folder(folder, format).equals(table)


def group_sizes(path, format):
    if format == "orc":
        file = orc.ORCFile(path)
        return [len(file.read_stripe(n)) for n in range(file.nstripes)]
    footer = parquet.read_metadata(path)
    return [footer.row_group(n).num_rows for n in range(footer.num_row_groups)]


def test_workers_keep_the_order_and_join_small_morsels(start_server, tmp_path, format):
    table = pa.table({"n": range(120_000), "s": [f"{n % 3000:030}" for n in range(120_000)]})
    edges = [*range(0, 40_000, 250), *range(40_000, 100_000, 30_000), *range(100_000, 120_001, 500)]
    for number, (start, end) in enumerate(itertools.pairwise(edges)):
        write_file(table[start:end], tmp_path / "s" / f"{number:03}", "parquet")
    server = start_server("--threads", 6)
    cursor = server.cursor()
    location = skep.literal(tmp_path / "s")
    cursor.execute(f"create external table s (n bigint, s string) stored as parquet location {location}")
    sizes = "tblproperties ('orc.stripe.size'='200000', 'parquet.block.size'='200000')"
    for name, step, most_groups in [("every", 1, 40), ("few", 97, 1)]:
        cursor.execute(f"create table {name} stored as {format} {sizes} as select * from s where n % {step} = 0")
        [path] = data_files(server.warehouse / name)
        assert read_file(path, format).equals(table[::step])
        assert min(most_groups, 3) <= len(group_sizes(path, format)) <= most_groups


def test_long_and_unordered_values_have_safe_bounds_in_parquet(cursor, declare, source):
    texts = ["城" * 400, "城" * 400 + "z"]
    table = pa.table({"a": texts, "b": [b"\xff" * 2000] * 2, "nan": [1.0, math.nan], "zero": [0.0, 0.0]})
    source(table, n_files=1)
    folder = declare("t", hive_columns(table.schema), "parquet")
    cursor.execute("insert into t select * from s")
    group = parquet.read_metadata(data_files(folder)[0]).row_group(0)
    text, binary, nan, zero = (group.column(n) for n in range(4))
    assert text.statistics.min < texts[0] and texts[1] < text.statistics.max and len(text.statistics.max) < 400
    assert not binary.statistics.has_min_max and not nan.statistics.has_min_max
    assert [math.copysign(1, bound) for bound in (zero.statistics.min, zero.statistics.max)] == [-1, 1]
    assert [column.has_column_index for column in (text, binary, nan, zero)] == [True, False, False, True]
    assert all(column.has_offset_index for column in (text, binary, nan, zero))


def test_duckdb_can_use_the_bloom_filters(cursor, declare, source):
    evens = range(0, 200, 2)
    source(pa.table({"a": evens, "b": [f"text {n}" for n in evens], "c": [n / 2 for n in evens], "d": evens}))
    properties = "'parquet.bloom.filter.enabled'='true', 'parquet.bloom.filter.enabled#d'='false'"
    folder = declare("t", "a int, b string, c double, d bigint", "parquet", properties)
    cursor.execute("insert into t select * from s")
    probe, path = "select bloom_filter_excludes from parquet_bloom_probe(?, ?, ?)", str(data_files(folder)[0])
    for column, spell in [("a", int), ("b", "text {}".format), ("c", lambda n: n / 2), ("d", int)]:
        excluded = [duckdb.execute(probe, [path, column, spell(n)]).fetchall()[0][0] for n in range(40)]
        assert not any(excluded[::2])
        assert sum(excluded[1::2]) == 0 if column == "d" else sum(excluded[1::2]) >= 18


@pytest.mark.parametrize("codec", ["none", "zlib"])
def test_filters_find_their_rows_through_the_indexes(cursor, declare, source, sample, format, codec):
    source(sample)
    properties = f"""'orc.compress'='{codec}', 'orc.compress.size'='300', 'orc.row.index.stride'='101',
        'orc.bloom.filter.columns'='*', 'parquet.page.row.count.limit'='101', 'parquet.bloom.filter.enabled'='true'"""
    folder = declare("t", hive_columns(sample.schema), format, properties)
    cursor.execute("insert into t select * from s")
    assert read_folder(folder, format).to_pylist() == sample.to_pylist()
    wanted = [*range(0, len(sample), 203), len(sample) - 1]
    found = rows(cursor, f"select * from t where id in ({', '.join(map(str, wanted))})")
    assert found == client_rows(sample.take(wanted))


def test_orc_pads_chars_as_hive_does(cursor, declare):
    folder = declare("t", "a char(4), b varchar(4), c array<char(2)>", "orc")
    cursor.execute("insert into t select '城x', 'y ', array(cast('' as char(2)))")
    assert read_folder(folder, "orc").to_pylist() == [{"a": "城x  ", "b": "y ", "c": ["  "]}]
    assert rows(cursor, "select length(a), b from t where a = '城x'") == [(2, "y ")]


def test_orc_holds_the_last_second_of_1969(cursor, declare):
    folder = declare("t", "a timestamp", "orc")
    seconds = [-86_400.5, 0.5, -0.5, -1.5, -3600.5, -7000.5]
    moments = pa.array([int(n * 10**9) for n in seconds] + [-1, -999_999_999], pa.timestamp("ns"))
    texts = moments.cast(pa.string()).to_pylist()
    cursor.execute("insert into t values " + ", ".join(f"('{text}')" for text in texts))
    # Hive and Spark read all of them so. No way to store the others suits both Java's reader and this one.
    assert read_folder(folder, "orc")["a"].combine_chunks()[:2].equals(moments[:2])
    assert rows(cursor, "select string(a) from t") == [(text.rstrip("0"),) for text in texts]


def test_wide_rows_and_huge_strings_within_a_small_memory_limit(start_server, format):
    server = start_server("--memory-limit", "128MB", "--threads", 64)
    cursor = server.cursor()
    numbers = "(select posexplode(split(space({} - 1), ' ')) as (i, x)) numbers".format
    columns = ", ".join(f"string(i + {n}) c{n}" for n in range(1000))
    cursor.execute(f"create table wide stored as {format} as select {columns} from {numbers(300)}")
    assert read_folder(server.warehouse / "wide", format)["c999"].to_pylist() == [str(i + 999) for i in range(300)]
    cursor.execute(f"create table huge stored as {format} as select repeat(string(i), 4000000) a from {numbers(10)}")
    assert read_folder(server.warehouse / "huge", format)["a"].to_pylist() == [str(i) * 4_000_000 for i in range(10)]


def test_a_cube_is_written_from_its_dictionaries(cursor, declare, source, format):
    table = pa.table({f"k{m}": [f"value {n % m}" for n in range(20_000)] for m in [7, 11, 400]} | {"u": range(20_000)})
    source(table)
    query = "select k7, k11, k400, count(distinct u % 100) from s group by cube (k7, k11, k400)"
    folder = declare("t", "a string, b string, c string, n bigint", format)
    cursor.execute(f"insert into t {query}")
    expected = duckdb.from_arrow(table).query("s", query).fetchall()
    assert sorted(client_rows(read_folder(folder, format)), key=str) == sorted(expected, key=str)


@pytest.mark.parametrize(
    ("format", "asked", "seen"),
    [("parquet", codec, codec.upper()) for codec in ["snappy", "GZIP", "zstd", "brotli", "uncompressed"]]
    + [("parquet", "lz4_raw", "LZ4"), ("parquet", None, "UNCOMPRESSED")]
    + [("orc", codec, codec.upper()) for codec in ["snappy", "ZLIB", "zstd", "lz4"]]
    + [("orc", "none", "UNCOMPRESSED"), ("orc", None, "ZLIB")],
)
def test_codecs(cursor, declare, format, asked, seen):
    key = "orc.compress" if format == "orc" else "parquet.compression"
    folder = declare("t", "a string, b int", format, f"'{key}'='{asked}'" if asked else "")
    cursor.execute("insert into t values ('x', null)")
    [path] = data_files(folder)
    described = orc.ORCFile(path) if format == "orc" else parquet.read_metadata(path).row_group(0).column(0)
    assert described.compression == seen
    assert client_rows(read_file(path, format)) == rows(cursor, "select * from t") == [("x", None)]


def test_the_session_chooses_a_codec_unless_the_table_does(cursor, declare):
    cursor.execute("set parquet.compression=snappy")
    for name, properties, seen in [("a", "", "SNAPPY"), ("b", "'parquet.compression'='gzip'", "GZIP")]:
        folder = declare(name, "a int", "parquet", properties)
        cursor.execute(f"insert into {name} values (1)")
        assert parquet.read_metadata(data_files(folder)[0]).row_group(0).column(0).compression == seen


@pytest.mark.parametrize(
    ("format", "column", "properties", "value", "message"),
    [
        ("parquet", "int", "'parquet.compression'='lzo'", "1", "parquet.compression is 'lzo', but Skep writes only"),
        ("orc", "int", "'orc.stripe.size'='big'", "1", "orc.stripe.size is 'big'"),
        ("orc", "int", "'orc.compress.size'='8388608'", "1", "orc.compress.size is '8388608', which is not a number"),
        ("orc", "int", "'orc.create.index'='no'", "1", "orc.create.index is 'no', which is neither true nor false"),
        ("orc", "int", "'orc.bloom.filter.columns'='a', 'orc.bloom.filter.fpp'='1'", "1", "between 0 and 1"),
        ("orc", "int", "'orc.encrypt'='pii:a'", "1", "orc.encrypt is set, but Skep does not encrypt"),
        ("parquet", "int", "'parquet.encryption.footer.key'='k'", "1", "Skep does not encrypt"),
        ("orc", "map<int,int>", "", "map(cast(null as int), 1)", "column a: a map has a NULL key"),
        ("parquet", "map<int,int>", "", "map(cast(null as int), 1)", "column a: a map has a NULL key"),
    ],
)
def test_refusals_leave_nothing(cursor, declare, format, column, properties, value, message):
    folder = declare("t", f"a {column}", format, properties)
    with pytest.raises(OperationalError, match=message.replace("'", ".{1,2}")):
        cursor.execute(f"insert into t select {value}")
    assert data_files(folder) == []


def test_timestamps_read_back_unchanged_in_any_zone(cursor, declare, format):
    folder = declare("t", "a timestamp", format)
    texts = ["2024-03-01 23:30:00", "1950-06-01 01:02:03", "1990-06-01 01:02:03.123456789"]
    texts += ["9999-12-31 23:59:59.999999999", "0001-01-01 00:00:00.5"]
    zones = ["Asia/Shanghai", "GMT-3", "UTC"]
    for zone in zones:
        cursor.execute(f"set hive.local.time.zone={zone}")
        cursor.execute("insert into t values " + ", ".join(f"('{text}')" for text in texts))
    cursor.execute("set hive.local.time.zone=America/New_York")
    assert rows(cursor, "select string(a), string(to_date(a)) from t") == [(t, t[:10]) for t in texts] * len(zones)
    cursor.execute("set hive.local.time.zone=Asia/Shanghai")
    cursor.execute(f"insert overwrite table t values ('{texts[0]}')")
    stored = read_folder(folder, format)["a"][0].as_py()
    assert stored == datetime.datetime(2024, 3, 1, 15 if format == "parquet" else 23, 30)


@pytest.mark.parametrize("tail", ["order by n desc", "group by n, s"])
def test_dynamic_partitions_within_a_small_memory_limit(start_server, tmp_path, format, tail):
    table = pa.table({"n": range(150_000), "s": [f"{n:0100}" for n in range(150_000)]})
    write_file(table, tmp_path / "s" / "data", "parquet", row_group_size=10_000)
    server = start_server("--memory-limit", "64MB", "--threads", 2)
    cursor = server.cursor(configuration={"hive.exec.dynamic.partition.mode": "nonstrict"})
    location = skep.literal(tmp_path / "s")
    cursor.execute(f"create external table s (n bigint, s string) stored as parquet location {location}")
    cursor.execute(f"create table t (n bigint, s string) partitioned by (p int) stored as {format}")
    cursor.execute(f"insert overwrite table t partition (p) select n, s, n % 5 from s {tail}")
    for part in range(5):
        written = read_folder(server.warehouse / "t" / f"p={part}", format)
        in_order = written if tail.startswith("order") else written.sort_by([("n", "descending")])
        assert in_order.equals(table[part::5][::-1])


def test_partitions_keep_the_order_of_mixed_and_unmixed_batches(cursor, source, server, format):
    numbers = range(30_000)
    parts = [n // 5000 % 3 if n // 5000 % 2 else n % 200 for n in numbers]
    source(pa.table({"n": numbers, "s": [[f"text {n % 50}"] for n in numbers], "p": parts}), n_files=5)
    cursor.execute("set hive.exec.dynamic.partition.mode=nonstrict")
    cursor.execute("set hive.exec.max.dynamic.partitions.pernode=200")
    cursor.execute(f"create table t (n bigint, s array<string>) partitioned by (p bigint) stored as {format}")
    cursor.execute("insert into t partition (p) select * from s")
    [(database,)] = rows(cursor, "select current_database()")
    for part in [0, 1, 2, 199]:
        [path] = data_files(server.warehouse / f"{database}.db" / "t" / f"p={part}")
        assert len(group_sizes(path, format)) == 1
        assert read_file(path, format).to_pylist() == [
            {"n": n, "s": [f"text {n % 50}"]} for n in numbers if parts[n] == part
        ]


def test_every_failed_allocation_is_an_error_that_changes_nothing(cursor, declare, format):
    declare("s", "a string, b array<timestamp>", format)
    cursor.execute("insert into s select 'x', array(timestamp '2024-01-01 00:00:00')")
    folder = declare("t", "a string, b array<timestamp>", format)
    failures = []
    for nth in fault_points(cursor, failures):
        before = data_files(folder)
        try:
            cursor.execute("insert overwrite table t select * from s where a = 'x'")
        except OperationalError as failure:
            assert "Fault injected" in str(failure)
            assert data_files(folder) == before
            failures.append(nth)
    assert len(failures) > 20
    assert rows(cursor, "select * from t") == rows(cursor, "select * from s")
