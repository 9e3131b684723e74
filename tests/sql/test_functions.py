"""Functions against Python's own answers, on awkward values, and at their limits."""

import datetime
import decimal
import json
import operator
import os
import random
import re
import struct
import subprocess
import sys
import zoneinfo
from pathlib import Path

import numpy
import pytest
from pyhive import exc

from tests.support import skep
from tests.support.skep import literal, rows

EXACT = decimal.Context(prec=200, rounding=decimal.ROUND_HALF_UP)


@pytest.fixture
def evaluate(cursor, tmp_path):
    """Gives the values of expressions over a table of the records, in their order."""

    def run(columns, records, expressions):
        folder = tmp_path / f"t{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        lines = ("\x01".join(map(str, [i, *record])) + "\n" for i, record in enumerate(records))
        (folder / "data").write_text("".join(lines), encoding="utf-8")
        cursor.execute(f"create external table {folder.name} (id int, {columns}) location {literal(folder)}")
        return rows(cursor, f"select {expressions} from {folder.name} order by id")

    return run


def test_the_manual_is_current():
    manual = subprocess.check_output([sys.executable, skep.ROOT / "scripts" / "functions_manual.py", skep.BINARY])
    assert (skep.ROOT / "docs" / "functions.md").read_bytes() == manual, "run `make docs`"


def random_decimal(generator, precision, scale):
    digits = generator.randint(0, precision)
    unscaled = generator.choice([generator.randrange(10**digits), 10**digits - 1, 10**digits // 2])
    return EXACT.scaleb(decimal.Decimal(unscaled * generator.choice([1, -1])), -scale)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        *[((12, 2), (5, 3)), ((15, 15), (16, 15)), ((18, 0), (18, 18)), ((18, 4), (18, 4)), ((19, 0), (19, 19))],
        *[((37, 2), (37, 2)), ((38, 2), (38, 2)), ((38, 0), (38, 38)), ((38, 38), (38, 0)), ((38, 18), (38, 10))],
    ],
)
def test_decimal_arithmetic_is_exact(cursor, evaluate, left, right):
    generator = random.Random(1)
    pairs = [(random_decimal(generator, *left), random_decimal(generator, *right)) for _ in range(1000)]
    operations = {"+": EXACT.add, "-": EXACT.subtract, "*": EXACT.multiply, "/": EXACT.divide, "%": EXACT.remainder}
    columns = f"a decimal{left}, b decimal{right}"
    for symbol, operation in operations.items():
        got = evaluate(columns, pairs, f"cast(a {symbol} b as string), typeof(a {symbol} b)")
        precision, scale = map(int, re.findall(r"\d+", got[0][1]))
        for (a, b), (text, _) in zip(pairs, got, strict=True):
            want = None
            if b or symbol not in "/%":
                want = EXACT.quantize(operation(a, b), EXACT.scaleb(1, -scale))
                want = want if want.copy_abs() < 10 ** (precision - scale) else None
            assert (text and decimal.Decimal(text)) == want, f"{a} {symbol} {b}"
    want = [(operator.lt(a, b), operator.ne(a, b), float(a)) for a, b in pairs]
    assert evaluate(columns, pairs, "a < b, a <> b, cast(a as double)") == want


@pytest.mark.parametrize("source", [(1, 0), (15, 3), (16, 0), (18, 0), (18, 18), (19, 1), (30, 8), (38, 30), (38, 31)])
def test_decimal_casts_and_sums_are_exact(cursor, evaluate, source):
    generator = random.Random(2)
    values = [random_decimal(generator, *source) for _ in range(300)]
    targets = [(18, 0), (18, 2), (19, 1), (20, 18), (36, 18), (37, 19), (38, 0), (38, 16), (38, 20)]

    def cast(value, precision, scale):
        rounded = EXACT.quantize(value, EXACT.scaleb(1, -scale))
        return rounded if rounded.copy_abs() < 10 ** (precision - scale) else None

    casts = ", ".join(f"cast(cast(a as decimal{target}) as string)" for target in targets)
    got = evaluate(f"a decimal{source}", [[value] for value in values], f"cast(a as double), {casts}")
    for value, (double, *texts) in zip(values, got, strict=True):
        assert double == float(value)
        assert [text and decimal.Decimal(text) for text in texts] == [cast(value, *target) for target in targets]
    with decimal.localcontext(EXACT):
        want = [
            total if abs(total) < 10 ** (38 - source[1]) else None for total in (sum(values), sum(map(abs, values)))
        ]
    [totals] = rows(cursor, "select cast(sum(a) as string), cast(sum(abs(a)) as string) from t0")
    assert [text and decimal.Decimal(text) for text in totals] == want


def java_text(shortest):
    number = decimal.Decimal(shortest).normalize()
    if decimal.Decimal("0.001") <= abs(number) < 10**7:
        text, exponent = f"{number:f}", ""
    else:
        text, exponent = f"{number.scaleb(-number.adjusted()):f}", f"E{number.adjusted()}"
    return text + ("" if "." in text else ".0") + exponent


def test_doubles_and_floats_print_their_shortest_digits(evaluate):
    generator = random.Random(2)
    values = [2.0**power for power in range(-100, 100)] + [10.0**power for power in range(-30, 30)]
    values += [generator.uniform(-1, 1) * 10 ** generator.randint(-30, 30) for _ in range(8000)]
    values += [round(generator.uniform(1, 1000), generator.randint(0, 8)) for _ in range(4000)]
    values += [struct.unpack("f", struct.pack("f", value))[0] for value in values]
    got = evaluate("d double", [[value] for value in values], "cast(d as string), cast(cast(d as float) as string)")
    assert got == [(java_text(repr(value)), java_text(str(numpy.float32(value)))) for value in values]


def test_the_calendar_agrees_with_python(evaluate):
    generator = random.Random(3)
    ordinals = [generator.randint(1, datetime.date.max.toordinal()) for _ in range(3000)]
    days = [datetime.date.fromordinal(n) for n in [*ordinals, *range(729_000, 731_000)]]
    parts = "year(d), month(d), day(d), weekofyear(d), dayofyear(d), weekday(d), datediff(d, '0001-01-01') + 1"
    got = evaluate("d date", [[day] for day in days], f"cast(d as string), {parts}")
    assert got == [
        (str(d), d.year, d.month, d.day, d.isocalendar().week, d.timetuple().tm_yday, d.weekday(), d.toordinal())
        for d in days
    ]
    far = [(d, generator.choice([-14690, -6, 14670])) for d in days[:200]]  # in cycles of 400 years
    parts = ", ".join(f"{part}(date_add(d, n * 146097))" for part in ["year", "quarter", "month", "day"])
    assert evaluate("d date, n int", far, parts) == [
        (d.year + 400 * n, (d.month + 2) // 3, d.month, d.day) for d, n in far
    ]


def test_searches_agree_with_python(evaluate):
    generator = random.Random(4)

    def text(alphabet, longest):
        return "".join(generator.choices(alphabet, k=generator.randint(1, longest)))

    records = [(text("ab中", generator.choice([4, 60])), text("ab中_%%", 6), text("ab中", 5)) for _ in range(5000)]
    got = evaluate("s string, p string, t string", records, "s like p, instr(s, t), replace(s, t, '-'), split(s, t)")
    assert [(*row[:3], json.loads(row[3])) for row in got] == [
        (bool(re.fullmatch(p.replace("%", ".*").replace("_", "."), s)), s.find(t) + 1, s.replace(t, "-"), s.split(t))
        for s, p, t in records
    ]
    cuts = [(text("abcdefg中", 12), generator.randint(1, 10), generator.randint(0, 9)) for _ in range(1000)]
    assert evaluate("s string, i int, n int", cuts, "substr(s, i, n)") == [(s[i - 1 :][:n],) for s, i, n in cuts]


def test_regular_expressions_agree_with_python(evaluate):
    generator = random.Random(6)
    atoms = ["a", "中", ".", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", "[^a]", r"[\W1]", "(?:a|😀)"]

    def pattern():
        return "".join(generator.choice(atoms) + generator.choice(["", "+", "{2}", "+?"]) for _ in range(2))

    def subject():
        return "".join(generator.choices("a1 中é😀", k=generator.choice([8, 200])))

    records = [(subject(), chosen) for chosen in [pattern() for _ in range(300)] for _ in range(4)]
    got = evaluate("s string, p string", records, "regexp_replace(s, p, '<$0>')")
    assert got == [(re.sub(p, r"<\g<0>>", s, flags=re.ASCII),) for s, p in records]


def test_a_regular_expression_takes_a_broken_byte_as_one_character(cursor):
    sql = r"select hex(regexp_replace(cast(unhex('61FFE4B8AD8062') as string), '\\W', '-$0'))"
    assert rows(cursor, sql) == [("612DFF2DE4B8AD2D8062",)]


AWKWARD = {
    "bigint": ["0", "-1", "2", "37", "2147483647", "-2147483648", "9223372036854775807", "-9223372036854775807 - 1"],
    "tinyint": ["0", "1", "-128", "127", "3"],
    "double": ["'-0.0'", "2.5", "'NaN'", "'-Infinity'", "1e308", "4.9e-324"],
    "decimal(38,0)": ["0", literal("9" * 38), literal("-" + "9" * 38)],
    "decimal(38,38)": ["0.5", literal("-." + "9" * 38)],
    "string": ["''", "'中😀'", "unhex('80E4B8FF00')", "'%_'", "'2024-02-29 01:02:03'", "'{\"a\":[1]}'", "'$.a[0]'"],
    "varchar(30)": ["'yyyy-MM'", "'UTF-16'", "'http://h/?a'", "'HOST'", "'-12'", "'Asia/Tokyo'", "'%5s'", "'#.0'"],
    "date": ["'0000-01-01'", "'9999-12-31'"],
    "timestamp": ["'1969-12-31 23:59:59.999999999'", "'0000-01-01'"],
    "boolean": ["true", "false"],
}
TRIES = 4  # calls of each function
NESTED = [
    "array(c0, c0, c1)",
    "split(c5, '')",
    "map(c5, c2)",
    "array(struct(c5, c7))",
    "c8 - c8",
    "date_add(c7, c0)",
    "null",
    "2",
    "'a'",
]


def outcome(cursor, sql):
    try:
        return repr(rows(cursor, sql))
    except exc.OperationalError:
        return None


def usages(cursor):
    """The functions that are called by name, each with its usage."""
    for (name,) in rows(cursor, "show functions"):
        usage = rows(cursor, f"describe function `{name}`")[0][0].partition(" - ")[0]
        if usage.startswith(name + "("):
            yield name, usage


def scalar_calls(cursor, generator, tries):
    columns = [f"c{i}" for i in range(len(AWKWARD))]
    choices = columns * 2 + ["c0", "c5", "c6"] * 5 + NESTED
    for name, usage in usages(cursor):
        for _ in range(0 if re.match("rand|uuid|unix_timestamp", name) else tries):
            arguments = generator.choices(choices, k=generator.randint(1, usage.count(",") + 1))
            yield f"{name}({', '.join(arguments)})"
    for symbol in ["+", "-", "*", "/", "%", "div", "<", "<=>", "like", "rlike"] * tries:
        yield f" {symbol} ".join(f"({operand})" for operand in generator.choices(columns + NESTED, k=2))


def test_awkward_values_give_the_same_answers_alone_and_in_a_batch(cursor):
    generator = random.Random(5)
    records = (
        ", ".join(
            f"cast({generator.choice([*values, 'null'])} as {kind}) c{i}"
            for i, (kind, values) in enumerate(AWKWARD.items())
        )
        for _ in range(40)
    )
    union = " union all ".join(f"select {i} id, {record}" for i, record in enumerate(records))
    cursor.execute(f"create table awkward as {union}")
    queries = sorted({f"select id, hash({call}) from awkward" for call in scalar_calls(cursor, generator, TRIES)})
    answers = {sql: answer for sql in queries if (answer := outcome(cursor, sql))}
    assert len(answers) > len(queries) / 5
    cursor.execute("set skep.test.batch.rows=1")
    assert {sql: outcome(cursor, sql) for sql in answers} == answers


def times(text, count):
    return ", ".join([text] * count)


def nested_many_times(function):
    """Ten thousand times one text of a megabyte, which takes little memory as it is shared."""
    inner = "space(1000000 + x) v from (select 1 x union all select 2) t"
    for _ in range(2):
        inner = f"{function}({times('v', 100)}) v from (select {inner}) t"
    return f"hash(v) from (select {inner}) t"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        pytest.param(nested_many_times("array"), "limit of 4 GB", id="arrays"),
        pytest.param(nested_many_times("struct"), "limit of 4 GB", id="structs"),
        ("named_struct(space(5000000), 1)", "names take over 4 MB"),
        ("repeat('ab', 9223372036854775807)", "limit of 1073741824 bytes"),
        ("lpad('a', 2000000000, 'b')", "limit of 1073741824 bytes"),
        ("space(500000000)", "memory"),
        ("printf('%500000000d', 1)", "memory"),
        ("printf('%1234567890d', 1)", "width or precision of more than 9 digits"),
        ("printf('%.1234567890f', 1.5)", "width or precision of more than 9 digits"),
        ("printf('%c', 4294967361)", "the code of no character"),
        ("size(split(space(8000000), ' '))", "memory"),
        ("replace(space(20000), ' ', space(20000))", "memory"),
        ("concat(repeat('a', 50), '!') rlike '^(a|aa)+$'", "backtracks too much"),
        ("'a' rlike repeat('(', 60000)", "is not valid"),
        ("'a' rlike repeat('[', 60000)", "is not valid"),
        ("'a' rlike repeat('a', 70000)", "at most 65536 bytes"),
    ],
)
def test_a_call_past_a_limit_names_the_cause(embedded, call, cause):
    done = embedded(f"select {call}", "--memory-limit", "64MB")
    assert done.returncode != 0
    assert cause in done.stderr


def test_rows_that_share_a_text_may_pass_the_limit_on_a_nested_value_together(cursor):
    sql = "select sum(size(array(x, space(9000000)))) from (select posexplode(split(space(999), ' ')) as (x, s)) t"
    assert rows(cursor, sql) == [(2000,)]


def test_patterns_count_in_the_budget(embedded):
    tests = " or ".join(f"concat(x, {i}) rlike space(60000)" for i in range(1000))
    done = embedded(f"select x from (select 1 x union all select 2) t where {tests}", "--memory-limit", "64MB")
    assert "Out of memory" in done.stderr


def test_percentiles_agree_with_numpy(cursor):
    fractions = [i / 500 for i in range(501)]
    values = "(select x * x % 1009 v from (select posexplode(split(space(4999), ' ')) as (x, s)) t) t"
    ((got,),) = rows(cursor, f"select percentile(v, array({', '.join(map(str, fractions))})) from {values}")
    assert json.loads(got) == pytest.approx(numpy.quantile([x * x % 1009 for x in range(5000)], fractions))


def test_each_row_may_name_another_zone(evaluate):
    names = ["Asia/Tokyo", "Europe/Paris", "America/St_Johns"]
    noon = datetime.datetime(2020, 7, 1, 12, tzinfo=datetime.UTC)
    shown = {name: f"{noon.astimezone(zoneinfo.ZoneInfo(name)):%F %T}" for name in names}
    for minutes in range(-1070, 1070):
        name = f"GMT{'-' if minutes < 0 else '+'}{abs(minutes) // 60}:{abs(minutes) % 60:02}"
        shown[name] = f"{noon + datetime.timedelta(minutes=minutes):%F %T}"
    records = [[name] for i, other in enumerate(shown) for name in (names[i % 3], other)]
    got = evaluate("z string", records, "cast(from_utc_timestamp('2020-07-01 12:00:00', z) as string)")
    assert got == [(shown[name],) for (name,) in records]


def test_deep_json_is_null(cursor):
    nested = "get_json_object(concat(repeat('[', {0}), repeat(']', {0})), '$')".format
    assert rows(cursor, f"select length({nested(1000)}), {nested(1000000)}") == [(2000, None)]


EACH_ROW = "from (select posexplode(split(space(2000), ' ')) as (x, blank)) t"
LONG_TEXT = "from (select space(50000000 + x) s from (select 1 x union all select 2) t) t"


@pytest.mark.parametrize(
    "call",
    [
        f"x {EACH_ROW} where length(if(x >= 0, space(100000000), 'a')) = 0",
        f"x {EACH_ROW} where cast(if(x >= 0, space(100000000), 'a') as double) = 0",
        f"x {EACH_ROW} where substr(space(100000000), x + 1) < substr(space(100000000), x + 2)",
        f"hash({times('s', 5000)}) {LONG_TEXT}",
        f"length(greatest({', '.join(f'substr(s, {i})' for i in range(2, 9000))})) {LONG_TEXT}",
        f"context_ngrams(split(space(2000000), ' '), array({times(literal(''), 50000)}, 'a', null), 1)",
        "levenshtein(space(1000000), repeat('a', 1000000))",
        "repeat('ab', 2000000) rlike '(?:a|b){1,999}?(?:a|b){1,999}?\\\\d'",
        "repeat('a', 9000000) like concat('%', repeat('a_', 10000), 'b%')",
        "trim(repeat('a', 9000000), concat(repeat('b', 9000000), 'a'))",
    ],
    ids=lambda call: call[:120],
)
def test_a_slow_call_can_time_out(cursor, call):
    cursor.execute("set hive.query.timeout.seconds=1")
    with pytest.raises(exc.OperationalError, match="(?i)timed out"):
        rows(cursor, f"select {call}")


@pytest.mark.parametrize(
    "pattern",
    ["|".join(f"word{i}x" for i in range(2000)), r"w\w+?9{3}x", r"(?i)W[a-z]++\d{2,}X$", r"\Qd19\E9*}?9{1}x"],
    ids=["many words", "lazy", "possessive", "quoted"],
)
def test_a_pattern_matches_at_the_end_of_a_long_text(cursor, pattern):
    for ending, found in (("word1999x", True), ("word1999y", False)):
        assert rows(cursor, f"select concat(repeat('wo  rd ', 9000), '{ending}') rlike {literal(pattern)}") == [
            (found,)
        ]


def test_every_function_is_in_a_test_file(cursor):
    words = set(
        re.findall(r"\w+", " ".join(path.read_text() for path in Path(__file__).parent.rglob("*.test")).lower())
    )
    assert [name for name, _ in usages(cursor) if name not in words] == []


def test_unknown_local_zone_stops_the_start(embedded):
    done = embedded("select 1", env={**os.environ, "TZ": "Asia/Shangai"})
    assert done.returncode != 0 and "TZ names an unknown time zone, 'Asia/Shangai'" in done.stderr


def test_local_zone_comes_from_the_environment(embedded):
    sql = """set hive.strict.timestamp.conversion=false;
        select cast(timestamp '1970-01-01 00:00:10' as decimal(15,0)), from_unixtime(0, 'HH z')"""
    assert embedded(sql, env={**os.environ, "TZ": "Asia/Bangkok"}).stdout.split() == ["10", "07", "ICT"]
