//! Storing a project's suites, and the schedules that run them.

use rigd_api::ops::{
    CreateSchedule, CreateSuite, DeleteSchedule, DeleteSuite, ListSchedules, ListSuites, Operation,
    RunTestSuite, ScheduleCreated, SuiteStored,
};
use rigd_api::runs::DEFAULT_PROJECT;
use rigd_history::{History, now};

use crate::history::Submission;
use crate::ops::prelude::*;

answers! { |request, call|
    ListSuites => call.history.answer(request, History::list_suites),
    ListSchedules => call.history.answer(request, History::list_schedules),
}

governs! { |request, call|
    CreateSuite => store_suite(call, request.clone()),
    DeleteSuite => call.history.answer(request, |history, DeleteSuite { project, suite_name }| {
        history.delete_suite(project.as_deref().unwrap_or(DEFAULT_PROJECT), suite_name)
    }),
    CreateSchedule => store_schedule(call, request.clone()),
    DeleteSchedule =>
        call.history.answer(&request.schedule_id, |history, &id| history.delete_schedule(id)),
}

async fn store_suite(call: &Call<'_>, asked: CreateSuite) -> Result<SuiteStored, Failure> {
    let run = RunTestSuite::from(asked);
    let submission = call.history.answer(&run, Submission::with_kept_files).await?;
    let sources = call.runs.prepare(call.caller, submission).await?.sources;
    let suite_name = sources.suites[0].name.clone();
    let test_count = sources.suites[0].tests.len();
    let project = run.project.unwrap_or_else(|| DEFAULT_PROJECT.to_owned());
    let tests = counted(test_count, "test");
    let summary =
        printable(&format!("stored {suite_name}, with {tests}, in the project {project}"));
    call.history.with(move |history| history.pin(&project, &sources)).await?;
    Ok(SuiteStored { summary, suite_name, test_count })
}

/// What could not be run now is refused now, and not at two in the morning.
async fn store_schedule(
    call: &Call<'_>,
    mut asked: CreateSchedule,
) -> Result<ScheduleCreated, Failure> {
    let files = std::mem::take(&mut asked.files);
    let brings_suites = !files.is_empty();
    let submission = if brings_suites {
        let run = RunTestSuite { files, ..asked.run().into() };
        run.check()?;
        call.history.answer(&run, Submission::with_kept_files).await?
    } else {
        call.history.answer(&asked.run(), Submission::of_kept_suites).await?
    };
    let sources = call.runs.prepare(call.caller, submission).await?.sources;
    let by = call.caller.to_string();
    let replanned = call.history.replanned.clone();
    let create = move |history: &History| {
        // The suites come last, since other schedules run them too.
        let created = history.create_schedule(&asked, &by, now())?;
        let project = asked.project.as_deref().unwrap_or(DEFAULT_PROJECT);
        if brings_suites && let Err(failure) = history.pin(project, &sources) {
            history.delete_schedule(created.schedule_id)?;
            return Err(failure);
        }
        replanned.notify_one();
        Ok(created)
    };
    call.history.with(create).await
}
