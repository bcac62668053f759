//! `hilctl run --dry-run`

use rigd_api::ops::{DryRun, PlannedTest, RunStarted, RunTestSuite};
use rigd_api::runs::{Clock, GateMode};
use rigd_project::run::work::Work;

use crate::prelude::*;

pub async fn show(
    connection: &mut Connection,
    work: &Work,
    request: &RunTestSuite,
    json: bool,
) -> Result<()> {
    let mut plan = DryRun {
        summary: "no manifest has tests of its own".to_owned(),
        clock: Clock::Real,
        gate_mode: GateMode::Strict,
        tests: Vec::new(),
    };
    if !request.suites.is_empty() {
        let RunStarted::Dry(answer) = connection.call(request).await? else {
            return Err(Error::Local("rigd has queued a run in place of a dry run".into()));
        };
        plan = answer;
    }
    if !work.foreign.is_empty() {
        plan.summary += &format!("; {} of pytest or Robot", counted(work.foreign.len(), "suite"));
    }
    plan.tests.extend(work.foreign.iter().map(|suite| PlannedTest {
        suite_name: suite.name.clone(),
        test_id: "*".to_owned(),
        runs: suite.blocked.is_none(),
        gates: true,
        depends_on: Vec::new(),
        times: 1,
        reason: suite.blocked.clone().or_else(|| {
            Some(format!("{} finds them in {}", suite.framework.module(), suite.tests.display()))
        }),
    }));
    let yes = |is_so| if is_so { Cell::plain("yes") } else { Cell::styled("no", DOUBTFUL) };
    let row = |test: &PlannedTest| {
        let why = Cell::plain(test.reason.as_deref().unwrap_or_default());
        let [suite, id] = [&test.suite_name, &test.test_id].map(Cell::plain);
        [suite, id, yes(test.runs), yes(test.gates), why]
    };
    let tests = table(["SUITE", "TEST", "RUNS", "GATES", "WHY"], plan.tests.iter().map(row));
    output::print_table(&Reply::success(&plan), &tests, json)
}
