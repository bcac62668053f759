//! Unity, plain and with its fixture extension.
//!
//! ```text
//! test/heater.c:12:test_heats:FAIL: Expected 1 Was 0       plain
//! TEST(Heater, Idles) PASS                                 the fixture with -v
//! TEST(Heater, Heats)test/heater.c:12::FAIL: Expected 1
//! ..!.test/heater.c:12:TEST(Heater, Heats):FAIL: Expected  the fixture without it
//! 5 Tests 1 Failures 1 Ignored
//! ```

use rigd_api::runs::Status;
use rigd_base::text::counted;

use super::cases::{Cases, Framework, Progress, count, number};

/// The one result of the cases that the fixture reports only as dots.
const UNNAMED: &str = "unnamed";

#[derive(Default)]
pub struct Unity {
    /// The fixture's rounds that are still to come after this one.
    rounds_left: usize,
    /// The dots and exclamation marks so far, if the fixture is printing those in place of names.
    marks: Option<usize>,
    /// Whether the latest summary has counted no failure.
    has_passed: bool,
}

impl Framework for Unity {
    fn name(&self) -> &'static str {
        "Unity"
    }

    fn read(&mut self, line: &str, cases: &mut Cases) -> bool {
        if let Some(header) = regex!(r"Unity test run (\d+) of (\d+)").captures(line) {
            if number(&header[1]) == 1 {
                cases.announce();
            }
            cases.go_on();
            self.rounds_left = number(&header[2]).saturating_sub(number(&header[1]));
            self.marks = Some(0);
            return true;
        }
        let mut rest = line;
        if let Some(marks) = &mut self.marks {
            rest = line.trim_start_matches(['.', '!']);
            *marks += line.len() - rest.len();
        }
        // After a colon, the name is that of a result or a message, and begins no case.
        if let Some(head) = regex!(r"(?:^|[^:\w])(IGNORE_)?TEST\((\w+), (\w+)\)").captures(rest) {
            self.marks = None;
            cases.begin(&format!("{}.{}", &head[2], &head[3]));
            if head.get(1).is_some() {
                cases.end(Status::Skip);
            }
            rest = &rest[head.get(0).map_or(0, |whole| whole.end())..];
        }
        if let Some(summary) = regex!(r"(\d+) Tests (\d+) Failures (\d+) Ignored").captures(rest) {
            self.conclude([1, 2, 3].map(|group| number(&summary[group])), cases);
        } else if read_result(rest, cases) {
            self.has_passed = false;
        } else if cases.running().is_some() && regex!(r" PASS( ?\(\d+ ms\))?$").is_match(rest) {
            cases.end(Status::Pass);
        } else if rest == "FAIL" && self.has_passed && cases.progress == Progress::Ended {
            cases.doubt("its summary counts no failure, but its last word is FAIL".to_owned());
        } else if rest.len() == line.len() {
            return false;
        } else if !rest.is_empty() {
            cases.hear(rest);
        }
        true
    }
}

/// Reads `file:line:name:STATUS: message`. A name does not begin with a digit, which keeps the
/// timestamp of a log from looking like that.
fn read_result(line: &str, cases: &mut Cases) -> bool {
    let pattern = regex!(
        r"([^\s:]*:\d+):((?:[^\d:](?:[^:(]|::|\(.*?\))*)?):(PASS|FAIL|IGNORE)(?::(.*)|$|\s)"
    );
    let Some(result) = pattern.captures(line) else { return false };
    let name = regex!(r"^TEST\((\w+), (\w+)\)$").replace(&result[2], "$1.$2");
    if name.is_empty() {
        // A log that ended in PASS may have been taken for this case's result.
        cases.reopen();
        if cases.running().is_none() && &result[3] == "FAIL" {
            cases.fail_outside(line);
        }
    } else {
        cases.turn_to(&name);
    }
    cases.explain(Some(&result[1]), result.get(4).map_or("", |message| message.as_str()));
    cases.end(match &result[3] {
        "PASS" => Status::Pass,
        "IGNORE" => Status::Skip,
        _ => Status::Fail,
    });
    true
}

impl Unity {
    fn conclude(&mut self, [total, failed, ignored]: [usize; 3], cases: &mut Cases) {
        cases.go_on();
        cases.expect_none_running();
        let mut seen = count(cases.of_round());
        let passed = total.checked_sub(failed.saturating_add(ignored));
        match (passed, self.marks.take()) {
            (None, _) => cases.doubt("its summary counts more results than tests".to_owned()),
            (Some(_), Some(marks)) if marks < total => cases.doubt(format!(
                "its summary counts {total} tests, but its output shows {marks}; give UnityMain -v"
            )),
            (Some(passed), Some(_)) => {
                (seen[0], seen[2]) = (passed, seen[2].max(ignored));
                cases.check_counts([passed, failed, ignored], seen);
                if passed > 0 {
                    cases.begin(UNNAMED);
                    let passed = counted(passed, "case");
                    cases.explain(None, &format!("{passed} passed; with -v, UnityMain names them"));
                    cases.end(Status::Pass);
                }
            }
            (Some(passed), None) => cases.check_counts([passed, failed, ignored], seen),
        }
        self.has_passed = failed == 0;
        cases.finish();
        if std::mem::take(&mut self.rounds_left) > 0 {
            cases.go_on();
        }
    }
}
