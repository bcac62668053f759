//! `sim_start` and `signal_set`.

use std::collections::BTreeSet;
use std::time::Duration;

use rigd_api::ops::{BusState, JobId, SignalSet, SignalWasSet, SimStart, SimStarted};
use rigd_base::text::{counted, printable, shortened};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Origin};
use rigd_sim::restbus::{Planner, Wanted};
use rigd_timeline::{Query, StartAt};

use crate::gate::Permit;
use crate::hw::Setup;

/// How far back to look for somebody else who sends the same messages.
const OTHER_SENDERS_WINDOW: Duration = Duration::from_secs(1);

fn planner<'a>(setup: &'a Setup, permit: &Permit<'a>) -> Result<Planner<'a>, Failure> {
    let link = setup.bus(permit.resource)?.driver.link();
    if let Some(problem) = link.problem {
        let bus_off = link.state == BusState::BusOff;
        let error_type = if bus_off { ErrorType::BusOff } else { ErrorType::BusUnavailable };
        return Err(Failure::new(error_type, problem.what, problem.remedy));
    }
    Ok(Planner { rig: &setup.file, bus: permit.resource, carries_fd: link.fd })
}

/// Returns the job, and how many messages it started.
async fn apply(
    setup: &Setup,
    permit: &Permit<'_>,
    title: &str,
    wanted: &[Wanted<'_>],
) -> Result<(JobId, usize), Failure> {
    permit.still_holds()?;
    let title = printable(&shortened(title, 200));
    let applied = permit.control.restbus.apply(setup, permit.resource, title, wanted)?;
    let _ = applied.made.await;
    Ok((applied.job, applied.started))
}

/// The end of a summary, if others send the same ids. Two senders of one id corrupt each other.
async fn other_senders_warning(
    permit: &Permit<'_>,
    wanted: &[Wanted<'_>],
) -> Result<String, Failure> {
    let (timeline, mut ids) = (&permit.control.hw.timeline, BTreeSet::new());
    let end = timeline.end();
    let query = Query::new(StartAt::Ago(OTHER_SENDERS_WINDOW), end);
    let mut reader = timeline.reader(query.of(std::slice::from_ref(permit.resource)), None).await?;
    while let Some(batch) = reader.next(end).await? {
        for event in batch.iter() {
            if let Body::Can { frame, origin: Origin::Device | Origin::Local } = &event.body {
                ids.insert(frame.id());
            }
        }
    }
    let taken = wanted.iter().filter(|it| ids.contains(&it.message.id));
    Ok(match Vec::from_iter(taken.map(|it| &*it.message.name)).join(", ") {
        none if none.is_empty() => none,
        names => format!("; warning: another node also sends {}", shortened(&names, 300)),
    })
}

fn pace(wanted: &Wanted<'_>) -> String {
    let is_known = wanted.period_is_given || wanted.message.cycle_time == Some(wanted.period);
    let guessed = if is_known { "" } else { " (the DBC gives it no cycle time)" };
    format!("{} every {}{guessed}", wanted.message.name, Span(wanted.period))
}

pub(super) async fn start(
    setup: &Setup,
    request: &SimStart,
    permit: &Permit<'_>,
) -> Result<SimStarted, Failure> {
    let (bus, plan) = (permit.resource, planner(setup, permit)?.start(request)?);
    let messages = Vec::from_iter(plan.wanted.iter().map(|it| it.message.name.clone()));
    let title = match (&request.node, request.all_but.as_deref()) {
        (Some(node), _) => format!("node {}", node.trim()),
        (_, Some([])) => "all".to_owned(),
        (_, Some(nodes)) => format!("all but {}", nodes.join(", ")),
        _ => messages.concat(),
    };
    let (job, started) = apply(setup, permit, &title, &plan.wanted).await?;
    let mut summary = match plan.wanted.as_slice() {
        [only] if started == 1 || only.period_is_given => format!("sending {}", pace(only)),
        [only] => format!("already sending {}", only.message.name),
        all => format!("sending {}", counted(all.len(), "message")),
    };
    summary += &format!(" on {bus}, as job {}", job.0);
    if messages.len() > 1 && started < messages.len() {
        summary += &format!("; {} had been started before", messages.len() - started);
    }
    if !plan.skipped.is_empty() {
        summary += &format!("; left out {}", counted(plan.skipped.len(), "message"));
    }
    summary += &other_senders_warning(permit, &plan.wanted).await.unwrap_or_default();
    Ok(SimStarted { summary, job, messages, skipped: plan.skipped, cursor: permit.cursor })
}

pub(super) async fn set(
    setup: &Setup,
    request: &SignalSet,
    permit: &Permit<'_>,
) -> Result<SignalWasSet, Failure> {
    let plan = planner(setup, permit)?.set(request)?;
    let only = &plan.wanted[0];
    let (job, started) = apply(setup, permit, &only.message.name, &plan.wanted).await?;
    let (message, signal) = (&only.message.name, &only.message.signals[only.levels[0].0].name);
    let value = serde_json::to_string(&request.value).unwrap_or_default();
    let mut summary = format!("set {message}.{signal} to {}", printable(&shortened(&value, 200)));
    if started > 0 {
        summary +=
            &format!("; now sending {} on {}, as job {}", pace(only), permit.resource, job.0);
        summary += &other_senders_warning(permit, &plan.wanted).await.unwrap_or_default();
    }
    Ok(SignalWasSet { summary, job, cursor: permit.cursor })
}
