"""DuckDB on one thread.

duckdb_query.py FILE       makes FILE, as Parquet with zstd, of the CSV on standard input.
duckdb_query.py FILE SQL   runs SQL on it as the view `events`, and prints the best time and the rows.
"""

import json
import sys
import time

import duckdb  # type: ignore[import-not-found]

ROUNDS = 5
COLUMNS = {
    "time": "BIGINT",
    "resource": "VARCHAR",
    "id": "UINTEGER",
    "data": "UBIGINT",
    "text": "VARCHAR",
    "tool": "VARCHAR",
}

database = duckdb.connect(config={"threads": 1})
database.execute("SET enable_progress_bar = false")
if len(sys.argv) == 2:
    rows = f"SELECT * FROM read_csv('/dev/stdin', auto_detect = false, columns = {COLUMNS})"
    database.sql(rows).write_parquet(sys.argv[1], compression="zstd")
else:
    database.read_parquet(sys.argv[1]).create_view("events")
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        found = database.execute(sys.argv[2]).fetchall()
        times.append(time.perf_counter() - began)
    count = sum(row[0] for row in found)
    print(json.dumps({"seconds": min(times), "count": count, "version": duckdb.__version__}))
