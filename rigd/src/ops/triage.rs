//! Managing tests over many runs. Most of that is the history's own work.

mod console;
mod suites;

use rigd_api::ops::{
    ClaimEvent, CompareRuns, CreateBlock, CreateProject, EventList, GetBlock, GetFlakeStats,
    ListBlocks, ListProjects, ListQuarantine, PollEvents, QuarantineCase, RecordBaseline,
    ResolveEvent, SearchHistory,
};
use rigd_history::History;

use super::prelude::*;

answers! { |request, call|
    ListProjects => call.history.answer(request, History::list_projects),
    ListBlocks => call.history.answer(request, History::list_blocks),
    GetBlock => call.history.answer(request, History::block),
    ListQuarantine => call.history.answer(request, History::list_quarantine),
    GetFlakeStats => call.history.scan(request, History::flake_stats),
    CompareRuns => call.history.scan(request, History::compare),
    SearchHistory => call.history.scan(request, History::search),
    ClaimEvent => call.history.answer(request, History::claim_event),
    ResolveEvent => call.history.answer(request, History::resolve_event),
}

governs! { |request, call|
    CreateProject => call.history.answer(request, History::save_project),
    CreateBlock => call.history.answer(request, History::create_block),
    RecordBaseline => call.history.answer(request, History::record_baseline),
    QuarantineCase => {
        let (request, by) = (request.clone(), call.caller.to_string());
        call.history.with(move |history| history.quarantine(&request, &by))
    },
}

impl Answer for PollEvents {
    async fn answer(&self, call: &Call<'_>) -> Result<EventList, Failure> {
        let is_news = |list: &EventList| !list.events.is_empty();
        call.history.await_answer(self, self.wait, History::poll_events, is_news).await
    }
}
