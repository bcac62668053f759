// Validates a report with the CTRF project's package, and prints the totals that it works out.
const { readFileSync } = require("node:fs");
const { calculateSummary, validateStrict } = require("ctrf");

const report = JSON.parse(readFileSync(process.argv[2], "utf8"));
validateStrict(report);
console.log(JSON.stringify(calculateSummary(report.results.tests)));
