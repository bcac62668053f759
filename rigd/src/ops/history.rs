//! Looking back at runs, their results and their measurements.

mod channel;
mod trace;

use rigd_api::ops::{
    DescribeFailure, GetResults, GetRunReport, ListRuns, Metrics, QueryMeasurements, QuerySteps,
    ResultList, RunList,
};
use rigd_history::History;

use super::prelude::*;

answers! { |request, call|
    GetRunReport => call.history.answer(request, History::report),
    QuerySteps => call.history.answer(request, History::query_steps),
    QueryMeasurements => call.history.scan(request, History::query_measurements),
    Metrics => call.history.scan(request, History::metrics),
    DescribeFailure =>
        call.runs.history_of(request.run_id).answer(request, History::describe_failure),
}

impl Answer for ListRuns {
    async fn answer(&self, call: &Call<'_>) -> Result<RunList, Failure> {
        call.setup.file.check_is_called(self.rig_name.as_deref())?;
        // Its runs are the rig's own, whatever it was called at the time.
        call.history.answer(&Self { rig_name: None, ..self.clone() }, History::list_runs).await
    }
}

impl Answer for GetResults {
    async fn answer(&self, call: &Call<'_>) -> Result<ResultList, Failure> {
        let (history, asked) = (call.runs.history_of(self.run_id), self.run_id);
        // Another run may become the latest while this call waits.
        let run = history.with(move |history| history.run(asked)).await?;
        let request = Self { run_id: run.run_id.into(), ..self.clone() };
        let is_news = |list: &ResultList| !list.results.is_empty() || list.run_status.is_over();
        history.await_answer(&request, self.wait, History::list_results, is_news).await
    }
}
