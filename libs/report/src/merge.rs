//! One report of several runs. A project has them if some of its suites are pytest's or Robot's.

use rigd_api::runs::{Clock, Run, RunStatus, Totals};

use crate::report::Report;

impl Report {
    /// Adds a run that came later. The whole passes only if both did.
    pub fn absorb(&mut self, Self { run: later, results }: Self) {
        // A failure counts for more than a lost bench, and that for more than a pass.
        let gravity = |run: &Run| match &run.gate {
            Some(gate) if gate.passed => 0,
            Some(gate) if gate.no_verdict => 1,
            _ => 2,
        };
        let decides = gravity(&later) > gravity(&self.run);
        let run = &mut self.run;
        run.totals = sum(run.totals, later.totals);
        run.outcome = run.outcome.max(later.outcome);
        run.is_virtual |= later.is_virtual;
        run.pass_rate = run.totals.pass_rate();
        if decides {
            run.gate = later.gate;
        } else if let Some(gate) = run.gate.as_mut().filter(|gate| gate.passed) {
            gate.reason = "each of its runs passed".to_owned();
        }
        if run.status == RunStatus::Completed {
            (run.status, run.problem) = (later.status, later.problem);
        }
        if later.origin.clock == Clock::Simulated {
            run.origin.clock = Clock::Simulated;
        }
        for (names, name) in [
            (&mut run.origin.suite_name, later.origin.suite_name),
            (&mut run.origin.framework, later.origin.framework),
        ] {
            if !names.split(", ").any(|known| known == name) {
                *names += &format!(", {name}");
            }
        }
        run.completed_at = later.completed_at;
        run.duration_s = run.duration_s.into_iter().chain(later.duration_s).reduce(|a, b| a + b);
        self.results.absorb(results);
    }
}

const fn sum(a: Totals, b: Totals) -> Totals {
    Totals {
        total: a.total + b.total,
        passed: a.passed + b.passed,
        failed: a.failed + b.failed,
        blocked: a.blocked + b.blocked,
        errored: a.errored + b.errored,
        skipped: a.skipped + b.skipped,
        flaky: a.flaky + b.flaky,
        excused: a.excused + b.excused,
    }
}
