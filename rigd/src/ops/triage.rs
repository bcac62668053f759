//! Managing tests over many runs. Most of that is the history's own work.

mod blocks;
mod console;
mod suites;

use rigd_api::ops::{
    ClaimEvent, CompareRuns, Comparison, CreateProject, EventClaimed, EventList, EventResolved,
    FlakeStats, GetFlakeStats, HistoryMatches, ListProjects, ListQuarantine, PollEvents,
    ProjectList, ProjectSaved, QuarantineCase, QuarantineList, QuarantineSet, ResolveEvent,
    SearchHistory,
};
use rigd_base::Failure;
use rigd_history::History;

use super::handler::{Answer, Call, Govern};
use crate::gate::Audit;

impl Answer for ListProjects {
    async fn answer(&self, call: &Call<'_>) -> Result<ProjectList, Failure> {
        call.history.answer(self, History::list_projects).await
    }
}

impl Govern for CreateProject {
    async fn govern(&self, call: &Call<'_>, audit: Audit<'_>) -> Result<ProjectSaved, Failure> {
        audit.around(call.history.answer(self, History::save_project)).await
    }
}

impl Answer for ListQuarantine {
    async fn answer(&self, call: &Call<'_>) -> Result<QuarantineList, Failure> {
        call.history.answer(self, History::list_quarantine).await
    }
}

impl Govern for QuarantineCase {
    async fn govern(&self, call: &Call<'_>, audit: Audit<'_>) -> Result<QuarantineSet, Failure> {
        let (request, by) = (self.clone(), call.caller.to_string());
        audit.around(call.history.with(move |history| history.quarantine(&request, &by))).await
    }
}

impl Answer for GetFlakeStats {
    async fn answer(&self, call: &Call<'_>) -> Result<FlakeStats, Failure> {
        call.history.scan(self, History::flake_stats).await
    }
}

impl Answer for CompareRuns {
    async fn answer(&self, call: &Call<'_>) -> Result<Comparison, Failure> {
        call.history.scan(self, History::compare).await
    }
}

impl Answer for SearchHistory {
    async fn answer(&self, call: &Call<'_>) -> Result<HistoryMatches, Failure> {
        call.history.scan(self, History::search).await
    }
}

impl Answer for PollEvents {
    async fn answer(&self, call: &Call<'_>) -> Result<EventList, Failure> {
        let is_news = |list: &EventList| !list.events.is_empty();
        call.history.await_answer(self, self.wait, History::poll_events, is_news).await
    }
}

impl Answer for ClaimEvent {
    async fn answer(&self, call: &Call<'_>) -> Result<EventClaimed, Failure> {
        call.history.answer(self, History::claim_event).await
    }
}

impl Answer for ResolveEvent {
    async fn answer(&self, call: &Call<'_>) -> Result<EventResolved, Failure> {
        call.history.answer(self, History::resolve_event).await
    }
}
