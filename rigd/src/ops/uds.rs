//! `uds_request`, and the job that keeps a session alive.

mod conversation;

use std::sync::Arc;
use std::time::Duration;

use rigd_api::diagnosis;
use rigd_api::ops::{JobId, JobKind, UdsAnswer, UdsRequest};
use rigd_api::rig::{Permission, UdsConfig};
use rigd_api::uds::{Session, service};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_diag::Outcome;
use rigd_frames::Name;
use tokio::time::{Instant, sleep, timeout};

use self::conversation::Ecu;
use crate::control::Control;
use crate::control::jobs::Job;
use crate::gate::Permit;
use crate::gate::policy::check_policy;
use crate::hw::Setup;

const DEFAULT_TIMEOUT: Duration = UdsRequest::DEFAULT_TIMEOUT;
/// It asks for an answer, so that the job does not outlive the session without knowing.
const TESTER_PRESENT: [u8; 2] = [service::TESTER_PRESENT, 0];
/// Unanswered in a row, after which the session is taken to be over.
const MISSES: u32 = 2;

pub(super) async fn request(
    setup: &Setup,
    request: &UdsRequest,
    permit: &Permit<'_>,
) -> Result<UdsAnswer, Failure> {
    let (control, name, bytes) = (permit.control, permit.resource, request.bytes());
    let ecu = Ecu::named(control, setup, name)?;
    let (began, limit) = (Instant::now(), request.timeout.map_or(DEFAULT_TIMEOUT, |it| it.0));
    let _turn = timeout(limit, control.ecu_turns.take(name)).await.map_err(|_| {
        Failure::new(
            ErrorType::Timeout,
            format!("nothing was sent: {name} had other requests for all of {}", Span(limit)),
            "requests to one ECU take turns; ask again, or give a longer `timeout`",
        )
    })?;
    let left = limit.saturating_sub(began.elapsed());
    let heard = ecu.ask(&bytes, left, || permit.still_holds()).await?;

    let accepted = matches!(heard.outcome, Outcome::Positive(_) | Outcome::Suppressed);
    if accepted && request.ends_session() {
        let keeps_it = |_, job: &Job| job.kind == JobKind::TesterPresent && job.resource == *name;
        control.jobs.stop_where(keeps_it).await;
    }
    let asked = diagnosis::Ecu { name, config: ecu.config };
    let mut answer = diagnosis::answer(&asked, request, limit, heard, permit.cursor)?;
    if let Some(session) = request.kept_session() {
        permit.still_holds()?;
        let job = start_keeping(control, name, ecu.config, session)?;
        answer.summary += &format!("; job {} keeps it alive", job.0);
        answer.job = Some(job);
    }
    Ok(answer)
}

fn start_keeping(
    control: &Arc<Control>,
    name: &Name,
    config: &UdsConfig,
    session: Session,
) -> Result<JobId, Failure> {
    let job = Job {
        kind: JobKind::TesterPresent,
        resource: name.clone(),
        permission: Permission::UdsRead,
        name: format!("{session} session"),
        ends: None,
        fault: None,
    };
    let (shared, name, config) = (Arc::clone(control), name.clone(), config.clone());
    control.jobs.start(job, |stop| async move {
        tokio::select! {
            biased;
            () = stop.cancelled() => Ok(()),
            outcome = keep_alive(&shared, &name, &config) => outcome,
        }
    })
}

async fn keep_alive(control: &Control, name: &Name, config: &UdsConfig) -> Result<(), Failure> {
    let mut misses = 0;
    while misses < MISSES {
        sleep(config.tester_present.0).await;
        let _turn = control.ecu_turns.take(name).await;
        let setup = control.hw.setup();
        if setup.file.uds.get(name) != Some(config) {
            return Ok(());
        }
        let allowed = || check_policy(&control.hw.setup(), Permission::UdsRead, name);
        let ecu = Ecu::named(control, &setup, name)?;
        let heard = ecu.ask(&TESTER_PRESENT, DEFAULT_TIMEOUT, allowed).await?;
        let alive = matches!(heard.outcome, Outcome::Positive(_) | Outcome::Negative(_));
        misses = if alive { 0 } else { misses + 1 };
    }
    Err(Failure::new(
        ErrorType::Timeout,
        format!("{name} left {MISSES} tester-presents unanswered, so its session is not kept"),
        "the ECU lost power or was reset; enter the session again",
    ))
}
