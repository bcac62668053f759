//! GoogleTest.
//!
//! ```text
//! [==========] Running 2 tests from 1 test suite.
//! [ RUN      ] Heater.Heats
//! test/heater.cc:12: Failure
//! [  FAILED  ] Heater.Heats (0 ms)
//! [==========] 2 tests from 1 test suite ran. (1 ms total)
//! [  PASSED  ] 1 test.
//! [  FAILED  ] 1 test, listed below:
//! ```

use rigd_api::runs::Status;

use super::cases::{Cases, Framework, Progress, count, number};

#[derive(Default)]
pub struct GoogleTest {
    /// How many cases its first line has promised.
    planned: Option<usize>,
    /// The disabled cases, which it lists and does not count.
    disabled: usize,
    /// How many cases its summary says have run. From there on, it lists some of them again.
    ran: Option<usize>,
}

impl Framework for GoogleTest {
    fn name(&self) -> &'static str {
        "GoogleTest"
    }

    fn read(&mut self, line: &str, cases: &mut Cases) -> bool {
        let tagged = regex!(r"\[ *(={10}|-{10}|RUN|OK|FAILED|SKIPPED|DISABLED|PASSED) *\] (.*)");
        if let Some(found) = tagged.captures(line).filter(|found| is_padded(&found[0])) {
            return self.read_tagged(&found[1], &found[2], cases);
        }
        let assertion = regex!(r"(\S+:\d+|unknown file): (Failure|Skipped)$").captures(line);
        match assertion.filter(|_| self.planned.is_some() && cases.progress == Progress::Running) {
            Some(found) if cases.running().is_some() => cases.explain(Some(&found[1]), ""),
            Some(found) if &found[2] == "Failure" => cases.fail_outside(line),
            _ => return false,
        }
        true
    }
}

/// Every tag has the same width, which tells it from the `[OK]` or `[FAILED]` of a log.
fn is_padded(tagged: &str) -> bool {
    tagged.find(']') == Some(11)
}

impl GoogleTest {
    fn read_tagged(&mut self, tag: &str, text: &str, cases: &mut Cases) -> bool {
        let name = text.split([' ', ',']).next().unwrap_or_default();
        let counted = regex!(r"^(Running )?(\d+) tests?\b").captures(text);
        let counted = counted.map(|found| (found.get(1).is_some(), number(&found[2])));
        match (tag, counted) {
            ("==========", Some((true, planned))) => {
                *self = Self { planned: Some(planned), ..Self::default() };
                cases.announce();
            }
            ("==========", Some((false, ran))) => {
                cases.go_on();
                cases.expect_none_running();
                self.ran = Some(ran);
            }
            ("PASSED", Some((_, passed))) => self.conclude(passed, cases),
            ("FAILED", Some((_, failed))) => {
                let seen = count(cases.of_round());
                cases.check_counts([seen[0], failed, seen[2]], seen);
            }
            ("FAILED", None) if name.ends_with(':') => cases.fail_outside(text),
            _ if self.ran.is_some() => {}
            ("RUN", _) => cases.begin(name),
            ("OK", _) => cases.report(name, Status::Pass),
            ("FAILED", _) => cases.report(name, Status::Fail),
            ("SKIPPED", _) => cases.report(name, Status::Skip),
            ("DISABLED", _) => {
                self.disabled += 1;
                cases.report(name, Status::Skip);
            }
            _ => return self.planned.is_some(),
        }
        true
    }

    fn conclude(&self, passed: usize, cases: &mut Cases) {
        cases.go_on();
        let seen = count(cases.of_round());
        let came = cases.of_round().len().saturating_sub(self.disabled);
        let mut promises = self.planned.into_iter().chain(self.ran);
        if self.ran.is_none() {
            cases.doubt("the line that counts the tests that ran is missing".to_owned());
        } else if let Some(promised) = promises.find(|&promised| promised != came) {
            cases.doubt(format!("it counts {promised} tests, but its output shows {came}"));
        }
        cases.check_counts([passed, seen[1], seen[2]], seen);
        cases.finish();
    }
}
