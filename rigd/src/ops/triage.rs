//! The toolset `triage`, and the questions about measurements. Most of it is the history's own work.

mod blocks;
mod console;
mod suites;

use rigd_api::ops::{EventList, Request};
use rigd_api::runs::DEFAULT_PROJECT;
use rigd_base::{Failure, Reply};
use rigd_history::History;
use tokio::sync::Semaphore;

pub use self::suites::trigger;
use super::reply;
use crate::gate::Caller;
use crate::hw::Setup;
use crate::rig::Rig;

/// Calls that go through much of the history must leave a core, and the database, to the runs.
static SCANS: Semaphore = Semaphore::const_new(2);

pub async fn read(rig: &Rig, setup: &Setup, request: &Request) -> Result<Reply, Failure> {
    let history = &rig.history;
    let _turn = match request {
        Request::SearchHistory(_)
        | Request::SearchConsole(_)
        | Request::GetFlakeStats(_)
        | Request::Metrics(_)
        | Request::QueryMeasurements(_)
        | Request::CompareRuns(_) => Some(SCANS.acquire().await),
        _ => None,
    };
    match request {
        Request::ListProjects(it) => reply(history.answer(it, History::list_projects).await),
        Request::ListSuites(it) => reply(history.answer(it, History::list_suites).await),
        Request::ListBlocks(it) => reply(history.answer(it, blocks::list).await),
        Request::GetBlock(it) => reply(history.answer(it, blocks::get).await),
        Request::ListSchedules(it) => reply(history.answer(it, History::list_schedules).await),
        Request::ListQuarantine(it) => reply(history.answer(it, History::list_quarantine).await),
        Request::GetFlakeStats(it) => reply(history.answer(it, History::flake_stats).await),
        Request::CompareRuns(it) => reply(history.answer(it, History::compare).await),
        Request::SearchHistory(it) => reply(history.answer(it, History::search).await),
        Request::QuerySteps(it) => reply(history.answer(it, History::query_steps).await),
        Request::QueryMeasurements(it) => {
            reply(history.answer(it, History::query_measurements).await)
        }
        Request::Metrics(it) => reply(history.answer(it, History::metrics).await),
        Request::SearchConsole(it) => reply(console::search(rig, setup, it).await),
        Request::PollEvents(it) => {
            let is_news = |list: &EventList| !list.events.is_empty();
            reply(history.await_answer(it, it.wait, History::poll_events, is_news).await)
        }
        Request::ClaimEvent(it) => reply(history.answer(it, History::claim_event).await),
        Request::ResolveEvent(it) => reply(history.answer(it, History::resolve_event).await),
        other => unreachable!("{} has no arm here", other.spec().name),
    }
}

/// The calls that decide what runs and what gates.
pub async fn govern(rig: &Rig, caller: &Caller, request: &Request) -> Result<Reply, Failure> {
    let (history, by) = (&rig.history, caller.to_string());
    match request.clone() {
        Request::CreateProject(it) => reply(history.answer(&it, History::save_project).await),
        Request::QuarantineCase(it) => reply(history.with(move |db| db.quarantine(&it, &by)).await),
        Request::CreateBlock(it) => reply(history.answer(&it, blocks::create).await),
        Request::CreateSuite(it) => reply(suites::create(rig, caller, it).await),
        Request::CreateSchedule(it) => reply(suites::schedule(rig, caller, it).await),
        Request::DeleteSchedule(it) => {
            reply(history.with(move |db| db.delete_schedule(it.schedule_id)).await)
        }
        Request::DeleteSuite(it) => {
            let project = it.project.unwrap_or_else(|| DEFAULT_PROJECT.to_owned());
            reply(history.with(move |db| db.delete_suite(&project, &it.suite_name)).await)
        }
        other => unreachable!("{} has no arm here", other.spec().name),
    }
}
