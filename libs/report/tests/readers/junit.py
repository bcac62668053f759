"""Prints what junitparser finds in a report, as JSON."""

import json
import sys

from junitparser import JUnitXml

report = JUnitXml.fromfile(sys.argv[1])
stated = [report.tests, report.failures, report.errors, report.skipped]
report.update_statistics()
assert stated == [report.tests, report.failures, report.errors, report.skipped]
cases = {
    case.name: {
        "outcome": [type(result).__name__ for result in case.result],
        "message": [result.message for result in case.result],
        "output": case.system_out,
    }
    for suite in report
    for case in suite
}
print(json.dumps(cases))
