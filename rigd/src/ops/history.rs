//! Looking back at runs, their results and their measurements.

mod channel;
mod trace;

use rigd_api::ops::{
    DescribeFailure, FailureDescription, GetResults, ListRuns, MeasurementList, MetricTable,
    Metrics, QueryMeasurements, QuerySteps, ResultList, RunList, StepList,
};
use rigd_base::Failure;
use rigd_history::History;

use super::handler::{Answer, Call};

impl Answer for ListRuns {
    async fn answer(&self, call: &Call<'_>) -> Result<RunList, Failure> {
        call.setup.file.check_is_called(self.rig_name.as_deref())?;
        call.history.answer(self, History::list_runs).await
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

impl Answer for DescribeFailure {
    async fn answer(&self, call: &Call<'_>) -> Result<FailureDescription, Failure> {
        call.runs.history_of(self.run_id).answer(self, History::describe_failure).await
    }
}

impl Answer for QuerySteps {
    async fn answer(&self, call: &Call<'_>) -> Result<StepList, Failure> {
        call.history.answer(self, History::query_steps).await
    }
}

impl Answer for QueryMeasurements {
    async fn answer(&self, call: &Call<'_>) -> Result<MeasurementList, Failure> {
        call.history.scan(self, History::query_measurements).await
    }
}

impl Answer for Metrics {
    async fn answer(&self, call: &Call<'_>) -> Result<MetricTable, Failure> {
        call.history.scan(self, History::metrics).await
    }
}
