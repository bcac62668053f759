//! Whether a run has passed.

use rigd_api::runs::{Gate, GateMode, Run, RunStatus};
use rigd_base::json::word;
use rigd_base::text::counted;

/// The verdict of a run that is over. `has_failure` tells whether a `fail` is not excused.
pub fn judge(run: &Run, has_failure: bool) -> Gate {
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
        let is_ratchet = run.origin.gate_mode == GateMode::Ratchet;
        let beyond = if is_ratchet { ", outside the ratchet's recorded baseline" } else { "" };
        against.push(format!("{} {how}{beyond}", tests(gating)));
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
    let moved = String::from_iter(run.origin.moved.iter().map(|note| format!("; {note}")));
    if !against.is_empty() {
        // What had failed before the bench was lost is a verdict all the same.
        let was_lost = matches!(run.status, RunStatus::Aborted | RunStatus::Interrupted);
        let no_verdict = was_lost && !has_failure && !run.origin.firmware_refused;
        return Gate { passed: false, reason: against.join("; ") + &moved, no_verdict };
    }
    let mut reason = format!("{} passed", tests(totals.passed));
    if totals.flaky > 0 {
        reason += &format!(", {} only after a retry", totals.flaky);
    }
    if totals.excused > 0 {
        reason += &format!("; {} excused", counted(totals.excused, "failure"));
    }
    Gate { passed: true, reason: reason + &moved, no_verdict: false }
}
