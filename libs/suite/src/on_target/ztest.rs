//! Zephyr's ztest.
//!
//! ```text
//! Running TESTSUITE heater
//! START - test_heats
//!     Assertion failed at src/main.c:12: heater_test_heats: (on is false)
//!  FAIL - test_heats in 0.004 seconds
//! TESTSUITE heater failed.
//! SUITE FAIL -  50.00% [heater]: pass = 1, fail = 1, skip = 0, total = 2 duration = 0.005 seconds
//!  - FAIL - [heater.test_heats] duration = 0.004 seconds
//! PROJECT EXECUTION FAILED
//! ```

use std::collections::BTreeMap;

use rigd_api::ops::TestCase;
use rigd_api::runs::Status;

use super::cases::{Cases, Framework, Progress, count, number};

#[derive(Default)]
pub struct Ztest {
    is_active: bool,
    /// The suite that is running, and how many cases of the round came before it.
    suite: Option<(String, usize)>,
    /// Without `CONFIG_ZTEST_VERBOSE_OUTPUT`, only the summary names the cases.
    has_named_cases: bool,
    /// How many cases of each suite the summary counts as passed and as failed.
    summary: BTreeMap<String, [usize; 2]>,
}

fn status(word: &str) -> Status {
    match word {
        "PASS" => Status::Pass,
        "SKIP" => Status::Skip,
        _ => Status::Fail,
    }
}

impl Framework for Ztest {
    fn name(&self) -> &'static str {
        "ztest"
    }

    fn read(&mut self, line: &str, cases: &mut Cases) -> bool {
        if let Some(start) = regex!(r"Running (?:TESTSUITE|test suite) (\w+)").captures(line) {
            if self.suite.is_some() {
                cases.restart();
            }
            cases.go_on();
            self.is_active = true;
            self.suite = Some((start[1].to_owned(), cases.of_round().len()));
        } else if let Some(end) = regex!(r"PROJECT EXECUTION (SUCCESSFUL|FAILED)").captures(line) {
            std::mem::take(self).conclude(&end[1] == "FAILED", line, cases);
        } else if !self.is_active {
            return false;
        } else if line.contains("*** Booting ") && cases.progress == Progress::Running {
            cases.restart();
        } else {
            return self.read_case(line, cases) || self.read_totals(line, cases);
        }
        true
    }
}

impl Ztest {
    fn read_case(&mut self, line: &str, cases: &mut Cases) -> bool {
        let Some((suite, _)) = &self.suite else { return false };
        let result = regex!(r"\b(PASS|FAIL|SKIP) - (\S+)(?: in [\d.]+ seconds|$)");
        let assertion = regex!(r"(?:Assertion|Expectation|Assumption) failed at (\S+?:\d+).*");
        if let Some(start) = regex!(r"\bSTART - (\S+)$").captures(line) {
            cases.begin(&format!("{suite}.{}", &start[1]));
        } else if let Some(result) = result.captures(line) {
            cases.report(&format!("{suite}.{}", &result[2]), status(&result[1]));
        } else if let Some(assertion) = assertion.captures(line) {
            cases.explain(Some(&assertion[1]), &assertion[0]);
            return true;
        } else {
            return line.bytes().all(|byte| byte == b'=');
        }
        self.has_named_cases = true;
        true
    }

    fn read_totals(&mut self, line: &str, cases: &mut Cases) -> bool {
        let end = regex!(r"(?:TESTSUITE|Test suite) \w+ (succeeded|failed)");
        let totals = regex!(r"SUITE \w+ - .*\[(\w+)\]: pass = (\d+), fail = (\d+)");
        if let Some(end) = end.captures(line) {
            cases.expect_none_running();
            let first = self.suite.take().map_or(0, |(_, first)| first);
            let [_, failed, _] = count(cases.of_round().iter().skip(first));
            if &end[1] == "failed" && failed == 0 && self.has_named_cases {
                cases.fail_outside(line);
            }
        } else if let Some(totals) = totals.captures(line) {
            self.summary.insert(totals[1].to_owned(), [number(&totals[2]), number(&totals[3])]);
        } else if let Some(case) = regex!(r"- (PASS|FAIL|SKIP|FLAKY) - \[(\S+)\]").captures(line) {
            if !self.has_named_cases {
                cases.report(&case[2], status(&case[1]));
            }
        } else if line.contains("ERROR: Test ") && self.suite.is_none() {
            cases.fail_outside(line);
        } else {
            return false;
        }
        true
    }

    fn conclude(self, has_failed: bool, line: &str, cases: &mut Cases) {
        cases.go_on();
        cases.expect_none_running();
        for (suite, [passed, failed]) in self.summary {
            // The summary counts a case that was repeated once, and as failed if it ever did.
            let prefix = format!("{suite}.");
            let mut distinct = BTreeMap::<&str, &TestCase>::new();
            for case in cases.of_round().iter().filter(|case| case.name.starts_with(&prefix)) {
                let kept = distinct.entry(&case.name).or_insert(case);
                if case.status.is_bad() {
                    *kept = case;
                }
            }
            // It counts those that never began as skipped, so that count cannot be compared.
            let seen = count(distinct.into_values());
            cases.check_counts([passed, failed, seen[2]], seen);
        }
        match (has_failed, count(cases.of_round())) {
            (true, [_, 0, _]) => cases.fail_outside(line),
            (false, [_, (1..), _]) => {
                cases.doubt("it reports success, but a case failed".to_owned())
            }
            _ => {}
        }
        cases.finish();
    }
}
