//! The job that keeps a diagnostic session alive.

use std::sync::Arc;

use rigd_api::ops::{JobId, JobKind};
use rigd_base::{ErrorType, Failure};
use rigd_bench::handlers::uds::{MOST_MISSES, send_tester_present};
use rigd_diag::UdsConfig;
use rigd_diag::uds::Session;
use rigd_frames::Name;
use rigd_rigfile::Permission;

use super::LiveBench;
use crate::control::Control;
use crate::control::jobs::Job;

pub fn keep(
    control: &Arc<Control>,
    ecu: &Name,
    config: UdsConfig,
    session: Session,
) -> Result<JobId, Failure> {
    let name = format!("{session} session");
    let job = Job::new(JobKind::TesterPresent, ecu.clone(), Permission::UdsRead, name);
    let keeping = keep_alive(Arc::clone(control), ecu.clone(), config);
    control.jobs.start(job, |_, stop| async move {
        tokio::select! {
            biased;
            () = stop.cancelled() => Ok(()),
            outcome = keeping => outcome,
        }
    })
}

/// This ends without a failure if a reload changes how the ECU is reached.
async fn keep_alive(control: Arc<Control>, ecu: Name, config: UdsConfig) -> Result<(), Failure> {
    let mut misses = 0;
    while misses < MOST_MISSES {
        tokio::time::sleep(config.tester_present.0).await;
        let _turn = control.ecu_turns.take(&ecu).await;
        let setup = control.hw.setup();
        if setup.file.uds.get(&ecu) != Some(&config) {
            return Ok(());
        }
        let bench = LiveBench::of_job(&control, &setup, Permission::UdsRead, &ecu);
        let has_answered = send_tester_present(&bench).await?;
        misses = if has_answered { 0 } else { misses + 1 };
    }
    Err(Failure::new(
        ErrorType::Timeout,
        format!("{ecu} left {MOST_MISSES} tester-presents unanswered, so its session is not kept"),
        "the ECU lost power or was reset; enter the session again",
    ))
}
