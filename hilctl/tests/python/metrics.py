"""Prints the monthly metrics of a Parquet export, computed from their definitions."""

import json
import math
import statistics
import sys
from collections import Counter, defaultdict

import pyarrow.parquet


def grouped(rows, *columns):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return dict(sorted(groups.items()))


def having(runs, outcome):
    return [run for run in runs if run["run_outcome"] == outcome]


def seconds(runs):
    return sum(run["run_duration_s"] for run in runs)


table = pyarrow.parquet.read_table(sys.argv[1]).to_pylist()
rows = [row for row in table if not row["virtual"] and row["phase"] != "development"]
metrics = defaultdict(list)

for (phase,), measured in grouped(rows, "phase").items():
    runs = list({row["run_id"]: row for row in measured}.values())
    units = list(grouped(runs, "serial").values())
    first = having([unit[0] for unit in units], "passed")
    last = having([unit[-1] for unit in units], "passed")
    durations = [run["run_duration_s"] for run in runs]
    passed, failed, errored = (having(runs, it) for it in ("passed", "failed", "errored"))
    retested = sum(len(unit) > 1 for unit in units)
    group = {"phase": phase, "period": f"{runs[0]['run_started_at']:%Y-%m}-01"}
    columns = {
        "summary": {
            "total_runs": len(runs),
            "passed": len(passed),
            "failed": len(failed),
            "errored": len(errored),
            "unique_serials": len(units),
            "first_pass_total": len(units),
            "first_pass_passed": len(first),
            "final_passed": len(last),
            "first_pass_yield": len(first) / len(units),
            "final_yield": len(last) / len(units),
            "dpmo": 1e6 * sum(row["outcome"] == "failed" for row in measured) / len(measured),
            "dppm": 1e6 * len(failed) / len(runs),
            "avg_duration_s": statistics.mean(durations),
            "p95_duration_s": statistics.quantiles(durations, n=20, method="inclusive")[-1],
        },
        "trend": {"total": len(runs), "yield_pct": 100 * len(passed) / len(runs)},
        "retest": {
            "retested_count": retested,
            "retest_rate": 100 * retested / len(units),
            "avg_retries": statistics.mean(len(unit) - 1 for unit in units),
        },
        "time_loss": {
            "total_time_s": seconds(runs),
            "pass_time_s": seconds(passed),
            "fail_time_s": seconds(failed),
            "error_time_s": seconds(errored),
        },
    }
    for action, row in columns.items():
        metrics[action].append(group | row)

for row in metrics["summary"]:
    row["rty"] = math.prod(each["first_pass_yield"] for each in metrics["summary"])

totals = Counter((row["step_name"], row["name"]) for row in rows)
failures = Counter((row["step_name"], row["name"]) for row in rows if row["outcome"] == "failed")
for (step, name), count in failures.most_common():
    counts = {"fail_count": count, "fail_rate": 100 * count / totals[step, name]}
    metrics["pareto"].append({"step_name": step, "measurement_name": name} | counts)

for (name,), measured in grouped(rows, "name").items():
    values = [row["value"] for row in measured]
    mean, sigma = statistics.mean(values), statistics.stdev(values)
    low = min((row["limit_low"] for row in measured if row["limit_low"] is not None), default=None)
    high = max(row["limit_high"] for row in measured)
    cpk = min(high - mean, math.inf if low is None else mean - low) / (3 * sigma)
    cp = None if low is None else (high - low) / (6 * sigma)
    row = {"measurement_name": name, "n": len(values), "mean": mean, "sigma": sigma}
    metrics["cpk"].append(row | {"lsl": low, "usl": high, "cp": cp, "cpk": cpk, "ppk": cpk})
metrics["cpk"].sort(key=lambda row: row["cpk"])

print(json.dumps(metrics))
