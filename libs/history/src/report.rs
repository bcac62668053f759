//! A run's report, as far as it fits in the result of a call.

use std::ops::ControlFlow;

use rigd_api::ops::{GetRunReport, RunReport};
use rigd_base::{Failure, limits};
use rigd_report::{Report, Results, is_notable};

use crate::database::History;
use crate::tables::results::Numbered;

/// How many results are loaded that need a look, and how many others. Both are more than fit in a
/// result.
const NOTABLE: usize = 200;
const PLAIN: usize = 2000;

impl History {
    pub fn report(&self, request: &GetRunReport) -> Result<RunReport, Failure> {
        if request.path.is_some() {
            return Err(Failure::invalid_argument(
                "rigd writes no files for its clients",
                "leave out `path`, or call through `hilctl mcp` or `hilctl call`",
            ));
        }
        let run = self.run(request.run_id)?;
        let mut results = Results::default();
        let totals = run.totals;
        let notable = (totals.failed + totals.blocked + totals.errored + totals.flaky) as usize;
        let mut room = [PLAIN, NOTABLE.min(notable)];
        self.each_result(run.run_id, 0, |Numbered { number, result }| {
            // A run that goes on has more results by now than its totals count.
            if number > totals.total || room == [0, 0] {
                return ControlFlow::Break(());
            }
            let room = &mut room[usize::from(is_notable(&result))];
            if *room > 0 {
                *room -= 1;
                results.push(result);
            }
            ControlFlow::Continue(())
        })?;
        let mut report = Report { run, results };
        let format = request.format.unwrap_or_default();
        let content = report.render_within(format, limits::RESULT_BYTES);
        Ok(RunReport::new(&report.run, format, content, None, report.left_out()))
    }
}
