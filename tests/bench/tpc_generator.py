"""Writes the tables of TPC-H or TPC-DS as Snappy Parquet, and their columns and the queries as JSON.

Runs with the packages of requirements/tpc.txt.
Usage: python -m tests.bench.tpc_generator PACKAGES tpch|tpcds SCALE FOLDER
"""

import json
import math
import sys
from pathlib import Path

import duckdb

from tests.bench.storage import PARQUET_SNAPPY, SPLIT_BYTES, write_file

GENERATORS = {"tpch": "dbgen", "tpcds": "dsdgen"}
HIVE_TYPES = {"VARCHAR": "string", "INTEGER": "int"}
SMALL_TABLE_BYTES = 8 << 20


def write_table(connection: duckdb.DuckDBPyConnection, table: str, folder: Path) -> None:
    """In files of equal length. All but small tables get an even number, so that any engine can use two threads."""
    rows = connection.sql(f"from {table}").to_arrow_table()
    files = 1 if rows.nbytes < SMALL_TABLE_BYTES else 2 * math.ceil(rows.nbytes / SPLIT_BYTES / 2)
    length = math.ceil(len(rows) / files)
    folder.mkdir()
    for number in range(files):
        write_file(rows.slice(number * length, length), folder / f"{number:06}_0", PARQUET_SNAPPY)


def main() -> None:
    packages, name, scale, folder = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), Path(sys.argv[4])
    connection = duckdb.connect()
    connection.load_extension(str(next(packages.resolve().rglob(f"{name}.duckdb_extension"))))
    connection.execute("set enable_progress_bar = false")
    connection.execute(f"call {GENERATORS[name]}(sf = ?)", [scale])
    tables = {}
    for (table,) in connection.execute("show tables").fetchall():
        columns = connection.execute(f"describe {table}").fetchall()
        tables[table] = {column: HIVE_TYPES.get(kind, kind.lower()) for column, kind, *_ in columns}
        write_table(connection, table, folder / table)
    queries = connection.execute(f"select query from {name}_queries() order by query_nr").fetchall()
    described = {"tables": tables, "queries": [query.rstrip("; \n") for (query,) in queries]}
    (folder / "workload.json").write_text(json.dumps(described))


if __name__ == "__main__":
    main()
