//! Looking back at runs and their results.

mod channel;
mod trace;

use rigd_api::ops::{
    DescribeFailure, FailureDescription, GetResults, ListRuns, ResultList, RunList,
};
use rigd_base::Failure;

pub use self::channel::channel_history;
pub use self::trace::signal_trace;
use crate::hw::Setup;
use crate::rig::Rig;

pub async fn list_runs(rig: &Rig, setup: &Setup, request: &ListRuns) -> Result<RunList, Failure> {
    setup.file.check_is_called(request.rig_name.as_deref())?;
    rig.history.answer(request, |history, request| history.list_runs(request)).await
}

pub async fn results(rig: &Rig, request: &GetResults) -> Result<ResultList, Failure> {
    let mut request = request.clone();
    // Another run may become the latest while this call waits.
    let history = rig.history_of(request.run_id);
    request.run_id = history.with(move |it| it.run(request.run_id)).await?.run_id.into();
    let is_news = |list: &ResultList| !list.results.is_empty() || list.run_status.is_over();
    history
        .await_answer(&request, request.wait, |it, request| it.list_results(request), is_news)
        .await
}

pub async fn failure(rig: &Rig, request: &DescribeFailure) -> Result<FailureDescription, Failure> {
    rig.history_of(request.run_id)
        .answer(request, |history, request| history.describe_failure(request))
        .await
}
