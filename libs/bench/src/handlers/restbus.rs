//! `sim_start` and `signal_set`.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{BusLink, JobId, SignalSet, SignalWasSet, SimStart, SimStarted};
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_base::text::{counted, printable, shortened};
use rigd_base::values::Span;
use rigd_bus::restbus::{PlannedMessage, Planner, periods_with};
use rigd_frames::{Body, Name, Origin};
use rigd_rigfile::{Capacity, RigFile};

use crate::bench::Bench;
use crate::handler::Handler;

/// How far back to look for another node that sends the same messages.
const OTHER_SENDERS_WINDOW: Duration = Duration::from_secs(1);

#[async_trait]
impl Handler for SimStart {
    fn check_offline(&self, rig: &RigFile, bus: &Name) -> Result<(), Failure> {
        let plan = Planner::as_configured(rig, bus).start(self)?;
        Capacity::as_configured(rig, bus).check(&periods_with(HashMap::new(), &plan.messages))
    }

    async fn run(&self, bench: &dyn Bench) -> Result<SimStarted, Failure> {
        let plan = planner(bench)?.start(self)?;
        let names =
            Vec::from_iter(plan.messages.iter().map(|planned| planned.message.name.clone()));
        let title = match (&self.node, self.all_but.as_deref()) {
            (Some(node), _) => format!("node {}", node.trim()),
            (None, Some([])) => "all".to_owned(),
            (None, Some(nodes)) => format!("all but {}", nodes.join(", ")),
            (None, None) => names.concat(),
        };
        let (job, started) = apply(bench, &title, &plan.messages).await?;
        let mut summary = match plan.messages.as_slice() {
            [only] if started == 1 || only.period_is_given || only.is_event() => {
                format!("sending {}", pace(only))
            }
            [only] => format!("already sending {}", only.message.name),
            all => format!("sending {}", counted(all.len(), "message")),
        };
        summary += &format!(" on {}, as job {}", bench.resource(), job.0);
        if names.len() > 1 && started < names.len() {
            summary += &format!("; {} had been started before", names.len() - started);
        }
        if !plan.skipped.is_empty() {
            summary += &format!("; left out {}", counted(plan.skipped.len(), "message"));
        }
        summary += &warn_of_other_senders(bench, &plan.messages).await.unwrap_or_default();
        let cursor = bench.cursor();
        Ok(SimStarted { summary, job, messages: names, skipped: plan.skipped, cursor })
    }
}

#[async_trait]
impl Handler for SignalSet {
    fn check_offline(&self, rig: &RigFile, bus: &Name) -> Result<(), Failure> {
        Planner::as_configured(rig, bus).set(self).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<SignalWasSet, Failure> {
        let messages = [planner(bench)?.set(self)?];
        let [planned] = &messages;
        let message = planned.message;
        let (job, started) = apply(bench, &message.name, &messages).await?;
        let signal = &message.signals[planned.levels[0].0].name;
        let value = serde_json::to_string(&self.value).unwrap_or_default();
        let value = printable(&shortened(&value, 200));
        let mut summary = format!("set {}.{signal} to {value}", message.name);
        if started > 0 {
            let bus = bench.resource();
            summary += &format!("; now sending {} on {bus}, as job {}", pace(planned), job.0);
            summary += &warn_of_other_senders(bench, &messages).await.unwrap_or_default();
        }
        Ok(SignalWasSet { summary, job, cursor: bench.cursor() })
    }
}

fn planner(bench: &dyn Bench) -> Result<Planner<'_>, Failure> {
    let bus = bench.resource();
    let link = rigd_bus::echoes::usable(bench.bus(bus)?.link())?;
    Ok(Planner { rig: bench.rig(), bus, carries_fd: link.fd })
}

/// Returns the job, and how many of the messages were not being sent before.
async fn apply(
    bench: &dyn Bench,
    title: &str,
    messages: &[PlannedMessage<'_>],
) -> Result<(JobId, usize), Failure> {
    let bus = bench.resource();
    let running = bench.cyclic_messages(bus);
    let running: HashMap<_, _> =
        running.iter().map(|message| (message.id, message.period)).collect();
    let BusLink { bitrate, data_bitrate, .. } = bench.bus(bus)?.link();
    let new = messages.iter().filter(|planned| !running.contains_key(&planned.message.id)).count();
    let capacity = Capacity { rig: bench.rig(), bus, bitrate, data_bitrate };
    capacity.check(&periods_with(running, messages))?;
    let job = bench.change_restbus(bus, printable(&shortened(title, 200)), messages).await?;
    Ok((job, new))
}

/// The end of a summary, if other nodes send the same ids. Two senders of one id corrupt each
/// other.
async fn warn_of_other_senders(
    bench: &dyn Bench,
    messages: &[PlannedMessage<'_>],
) -> Result<String, Failure> {
    let (bus, end) = (bench.resource(), bench.end());
    let start = Start::Since(OTHER_SENDERS_WINDOW);
    let mut reader = bench.reader(start, end).await?;
    let mut their_ids = BTreeSet::new();
    while let Some(batch) = reader.next(end).await? {
        for event in batch.iter().filter(|event| event.resource == *bus) {
            if let Body::Can { frame, origin: Origin::Device | Origin::Local } = &event.body {
                their_ids.insert(frame.id());
            }
        }
    }
    let ours = messages.iter().map(|planned| planned.message);
    let shared = ours.filter(|message| their_ids.contains(&message.id));
    let names = Vec::from_iter(shared.map(|message| message.name.as_str()));
    if names.is_empty() {
        return Ok(String::new());
    }
    Ok(format!("; warning: another node also sends {}", shortened(&names.join(", "), 300)))
}

fn pace(planned: &PlannedMessage<'_>) -> String {
    if planned.is_event() {
        return format!("{} once, and whenever a signal of it is set", planned.message.name);
    }
    let is_known = planned.period_is_given || planned.declared.period.is_some();
    let remark = if is_known { "" } else { " (the DBC gives it no cycle time)" };
    format!("{} every {}{remark}", planned.message.name, Span(planned.period))
}
