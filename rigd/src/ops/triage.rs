//! Managing tests over many runs. Most of that is the history's own work.

mod blocks;
mod console;
mod suites;

use rigd_api::ops::{
    ClaimEvent, CompareRuns, CreateProject, EventList, GetFlakeStats, ListProjects, ListQuarantine,
    PollEvents, ProjectSaved, QuarantineCase, QuarantineSet, ResolveEvent, SearchHistory,
};
use rigd_base::Failure;
use rigd_history::History;

use super::handler::{Answer, Call, Govern};
use crate::gate::Audit;

answer_from_history! {
    ListProjects => answer(History::list_projects),
    ListQuarantine => answer(History::list_quarantine),
    GetFlakeStats => scan(History::flake_stats),
    CompareRuns => scan(History::compare),
    SearchHistory => scan(History::search),
    ClaimEvent => answer(History::claim_event),
    ResolveEvent => answer(History::resolve_event),
}

impl Govern for CreateProject {
    async fn govern(&self, call: &Call<'_>, audit: Audit<'_>) -> Result<ProjectSaved, Failure> {
        audit.around(call.history.answer(self, History::save_project)).await
    }
}

impl Govern for QuarantineCase {
    async fn govern(&self, call: &Call<'_>, audit: Audit<'_>) -> Result<QuarantineSet, Failure> {
        let (request, by) = (self.clone(), call.caller.to_string());
        audit.around(call.history.with(move |history| history.quarantine(&request, &by))).await
    }
}

impl Answer for PollEvents {
    async fn answer(&self, call: &Call<'_>) -> Result<EventList, Failure> {
        let is_news = |list: &EventList| !list.events.is_empty();
        call.history.await_answer(self, self.wait, History::poll_events, is_news).await
    }
}
