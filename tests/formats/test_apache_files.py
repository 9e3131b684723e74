"""The test files of apache/orc and apache/parquet-testing, if SKEP_FORMAT_FILES names a folder of them.

It has the subfolders orc and parquet, and is looked for beside the checkout by default.
"""

import gzip
import json
import os
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from tests.formats.columnar import FORMATS, client_rows, hive_columns, read_file
from tests.support import skep
from tests.support.skep import rows

BESIDE = [folder for folder in sorted(skep.ROOT.parent.glob("*/formats")) if (folder / "orc").is_dir()]
FOLDER = Path(os.environ.get("SKEP_FORMAT_FILES", BESIDE[0] if BESIDE else skep.ROOT.parent / "formats"))
SPECIAL = ["zero.orc", "TestOrcFile.testTimestamp.orc", "int96_from_spark.parquet"]
FILES = [path for format in FORMATS for path in sorted(FOLDER.glob(f"{format}/*.{format}")) if path.name not in SPECIAL]
MOST_ROWS = 10_000

pytestmark = pytest.mark.skipif(not FILES, reason="SKEP_FORMAT_FILES names no folder of Apache's test files")


@pytest.fixture
def over(declare):
    def create(name, columns):
        format = name.rsplit(".", 1)[1]
        link = declare("t", columns, format) / "data"
        link.unlink(missing_ok=True)
        link.symlink_to(FOLDER.resolve() / format / name)

    return create


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_values_are_those_of_pyarrow(cursor, over, path):
    table = read_file(path, path.suffix[1:])
    over(path.name, hive_columns(table.schema))
    assert rows(cursor, f"select * from t limit {MOST_ROWS}") == client_rows(table[:MOST_ROWS])
    counts = ", ".join(f"count(`{name}`)" for name in table.column_names)
    assert rows(cursor, f"select {counts} from t") == [tuple(len(c) - c.null_count for c in table.columns)]


def test_placeholder_names_against_the_expected_file(cursor, over):
    over("decimal.orc", "amount decimal(10,5)")
    with gzip.open(FOLDER / "orc/expected/decimal.jsn.gz") as lines:
        expected = [(json.loads(line, parse_float=Decimal)["_col0"],) for line in lines]
    assert rows(cursor, "select * from t") == expected


def test_int96_beyond_nanoseconds(cursor, over):
    over("int96_from_spark.parquet", "a timestamp")
    moments = read_file(FOLDER / "parquet/int96_from_spark.parquet", "parquet")["a"][:5]
    assert rows(cursor, "select * from t limit 5") == client_rows(pa.table({"a": moments}))


def test_a_file_of_no_bytes(cursor, over):
    over("zero.orc", "a int")
    assert rows(cursor, "select * from t") == []


def test_values_with_no_struct_around_them(cursor, over):
    over("TestOrcFile.testTimestamp.orc", "a timestamp")
    with gzip.open(FOLDER / "orc/expected/TestOrcFile.testTimestamp.jsn.gz") as lines:
        expected = [(json.loads(line).removesuffix(".0"),) for line in lines]
    assert rows(cursor, "select cast(a as string) from t") == expected
