//! Storing a project's suites, and running them now or by a schedule.

use rigd_api::ops::{
    CreateSchedule, CreateSuite, LeaseToken, Operation, RunStarted, RunTestSuite, ScheduleCreated,
    SuiteStored, TriggerRun,
};
use rigd_api::runs::{DEFAULT_PROJECT, SuiteFile};
use rigd_base::Failure;
use rigd_base::text::{counted, printable};
use rigd_history::now;

use crate::gate::Caller;
use crate::gate::audit::Audit;
use crate::history::StoredRun;
use crate::rig::Rig;
use crate::runs;

pub async fn create(
    rig: &Rig,
    caller: &Caller,
    asked: CreateSuite,
) -> Result<SuiteStored, Failure> {
    let CreateSuite { project, suite_path, text, mut files } = asked;
    files.extend(text.map(|text| SuiteFile {
        path: suite_path.clone(),
        text: Some(text),
        artifact: None,
    }));
    let run = RunTestSuite {
        project: project.clone(),
        suites: vec![suite_path],
        files,
        ..Default::default()
    };
    let StoredRun { request, files } = rig.history.answer(&run, StoredRun::completed).await?;
    let sources = runs::prepare(rig, caller, &request, files).await?.sources;
    let (suite_name, test_count) = (sources.suites[0].name.clone(), sources.suites[0].tests.len());
    let project = project.unwrap_or_else(|| DEFAULT_PROJECT.to_owned());
    let tests = counted(test_count, "test");
    let summary =
        printable(&format!("stored {suite_name}, with {tests}, in the project {project}"));
    rig.history.with(move |history| history.pin(&project, &sources)).await?;
    Ok(SuiteStored { summary, suite_name, test_count })
}

pub async fn trigger(
    rig: &Rig,
    caller: &Caller,
    asked: &TriggerRun,
    token: Option<&LeaseToken>,
    audit: Audit<'_>,
) -> Result<RunStarted, Failure> {
    let StoredRun { request, files } = rig.history.answer(asked, StoredRun::of).await?;
    runs::run(rig, caller, &request, files, token, audit).await
}

/// What could not be run now is refused now, and not at two in the morning.
pub async fn schedule(
    rig: &Rig,
    caller: &Caller,
    mut asked: CreateSchedule,
) -> Result<ScheduleCreated, Failure> {
    let brought = std::mem::take(&mut asked.files);
    let brings_suites = !brought.is_empty();
    let StoredRun { request, files } = if brings_suites {
        let CreateSchedule { project, suites, firmware, target, address, clock, .. } =
            asked.clone();
        let run = RunTestSuite {
            project,
            suites,
            files: brought,
            firmware,
            target,
            address,
            clock,
            ..Default::default()
        };
        let run =
            RunTestSuite { tags: asked.tags.clone(), suite_type: asked.suite_type.clone(), ..run };
        run.check()?;
        rig.history.answer(&run, StoredRun::completed).await?
    } else {
        rig.history.answer(&asked.run(), StoredRun::of).await?
    };
    let sources = runs::prepare(rig, caller, &request, files).await?.sources;
    let (by, replanned) = (caller.to_string(), rig.history.replanned.clone());
    let create = move |history: &rigd_history::History| {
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
    rig.history.with(create).await
}
