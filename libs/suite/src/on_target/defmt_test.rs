//! defmt-test. It reports no results: a case has passed once the next begins, and one that fails
//! panics, which ends them all.
//!
//! ```text
//! (1/3) running `heats`...
//! (2/3) ignoring `cools`...
//! (3/3) running `idles`...
//! all tests passed!
//! ```

use rigd_api::runs::Status;
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};

use super::cases::{Cases, Framework, number};

#[derive(Default)]
pub struct DefmtTest {
    /// The number of the latest case, and how many there are.
    latest: Option<(usize, usize)>,
    has_panicked: bool,
}

impl Framework for DefmtTest {
    fn name(&self) -> &'static str {
        "defmt-test"
    }

    fn read(&mut self, line: &str, cases: &mut Cases) -> bool {
        let (previous, total) = self.latest.unwrap_or_default();
        let start = regex!(r"\((\d+)/(\d+)\) (running|ignoring) `([^`]+)`\.\.\.").captures(line);
        let panic = regex!(r"panicked at (?:.*?([^\s':]+\.rs:\d+))?.*").captures(line);
        if let Some(start) = start {
            let (index, all) = (number(&start[1]), number(&start[2]));
            self.latest = Some((index, all));
            if index <= previous || self.has_panicked {
                cases.restart();
                return true;
            }
            cases.end(Status::Pass);
            if index - 1 != previous {
                cases.doubt(format!("case {index} of {all} came after case {previous}"));
            }
            cases.begin(&start[4]);
            if &start[3] == "ignoring" {
                cases.end(Status::Skip);
            }
        } else if line.ends_with("all tests passed!") && !self.has_panicked {
            cases.go_on();
            cases.end(Status::Pass);
            if previous != total {
                cases.doubt(format!("it counts {total} tests, but its output shows {previous}"));
            }
            cases.finish();
        } else if let Some(panic) = panic.filter(|_| self.latest.is_some() && !self.has_panicked) {
            self.has_panicked = true;
            cases.explain(panic.get(1).map(|place| place.as_str()), &panic[0]);
            if cases.running().is_none() {
                cases.fail_outside(line);
            } else if previous < total {
                let left = counted(total - previous, "case");
                cases.problem.get_or_insert(Failure::new(
                    ErrorType::Inconclusive,
                    format!("the panic has kept {left} from running"),
                    "mend the case that panics, or give it #[ignore]",
                ));
            }
            cases.finish();
        } else {
            return false;
        }
        true
    }
}
