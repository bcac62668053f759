//! Whether a run has passed.

use rigd_api::runs::{Gate, Run, RunStatus};
use rigd_base::json::word;
use rigd_base::text::counted;

/// The verdict of a run that is over.
pub fn judge(run: &Run) -> Gate {
    let totals = &run.totals;
    let tests = |count: u64| counted(count, "test");
    let gating = (totals.failed + totals.errored).saturating_sub(totals.excused);
    let mut against = Vec::new();
    if run.status != RunStatus::Completed {
        let problem =
            run.problem.as_ref().map_or_else(String::new, |problem| format!(": {problem}"));
        against.push(format!("the run was {}{problem}", word(&run.status)));
    }
    if gating > 0 {
        let how = match (totals.failed, totals.errored) {
            (_, 0) => "failed",
            (0, _) => "could not be judged",
            _ => "failed or could not be judged",
        };
        against.push(format!("{} {how}", tests(gating)));
    }
    if totals.blocked > 0 {
        let verb = if totals.blocked == 1 { "was" } else { "were" };
        against.push(format!("{} {verb} blocked", tests(totals.blocked)));
    }
    if against.is_empty() && totals.passed == 0 {
        against.push(match (totals.excused, totals.skipped) {
            (0, 0) => "no test was executed".to_owned(),
            (0, skipped) => format!("no test was executed: {skipped} skipped"),
            _ => "no test passed, and only excused tests ran, so nothing was judged".to_owned(),
        });
    }
    if !against.is_empty() {
        return Gate { passed: false, reason: against.join("; ") };
    }
    let mut reason = format!("{} passed", tests(totals.passed));
    if totals.flaky > 0 {
        reason += &format!(", {} only after a retry", totals.flaky);
    }
    if totals.excused > 0 {
        reason += &format!("; {} excused", counted(totals.excused, "failure"));
    }
    Gate { passed: true, reason }
}
