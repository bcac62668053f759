use std::collections::BTreeMap;
use std::num::NonZeroU32;

use rigd_api::ops::{
    BusLink, BusStatus, LastError, LatestError, PortStatus, Problem, RecorderState, RigStatus,
    Status,
};
use rigd_api::view::GapView;
use rigd_frames::wire::WireBits;
use rigd_frames::{FrameFormat, Origin};
use rigd_rigfile::RigFile;
use rigd_rigfile::condition::{Condition, TermKind};
use rigd_timeline::{Query, StartAt, Timeline};

use super::channels;
use super::prelude::*;

const RATE_WINDOW: Duration = Duration::from_secs(1);
/// Status is what one asks when capture has stalled, so it does not wait long for it.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
struct Traffic {
    /// The number of frames or bytes.
    items: u32,
    bits: WireBits,
}

/// What the buses and ports carried in the last second.
pub struct RecentTraffic {
    by_resource: BTreeMap<Name, Traffic>,
    window: Duration,
    uptime: Duration,
    /// The end of the timeline.
    cursor: Seq,
    /// Whether capture had reached the present.
    caught_up: bool,
}

impl RecentTraffic {
    pub async fn measure(timeline: &Timeline) -> Self {
        let settled = tokio::time::timeout(SETTLE_TIMEOUT, timeline.settle()).await;
        let cursor = timeline.end();
        let uptime = timeline.clock.now().since(timeline.started);
        // Over a few milliseconds a rate would be mostly chance.
        let window = uptime.clamp(RATE_WINDOW / 10, RATE_WINDOW);
        // After a flood, the last second may be on a disk that does not answer.
        let counting = count(timeline, window.min(uptime), cursor);
        let counted = tokio::time::timeout(SETTLE_TIMEOUT, counting).await;
        let by_resource = counted.ok().and_then(Result::ok).unwrap_or_default();
        Self { by_resource, window, uptime, cursor, caught_up: matches!(settled, Ok(Ok(_))) }
    }

    fn of(&self, resource: &Name) -> Traffic {
        self.by_resource.get(resource).copied().unwrap_or_default()
    }

    /// The frames or bytes per second.
    pub fn rate(&self, resource: &Name) -> f64 {
        rounded(f64::from(self.of(resource).items) / self.window.as_secs_f64())
    }

    /// Returns `None` if the bitrate is not known.
    pub fn load_percent(&self, bus: &Name, link: &BusLink) -> Option<f64> {
        let bitrate = NonZeroU32::new(link.bitrate?)?;
        let data_bitrate = link.data_bitrate.and_then(NonZeroU32::new).unwrap_or(bitrate);
        let busy = self.of(bus).bits.seconds(bitrate, data_bitrate);
        Some(rounded(busy / self.window.as_secs_f64() * 100.0))
    }
}

async fn count(
    timeline: &Timeline,
    window: Duration,
    end: Seq,
) -> Result<BTreeMap<Name, Traffic>, Failure> {
    let mut all = BTreeMap::<Name, Traffic>::new();
    let mut reader = timeline.reader(Query::new(StartAt::Ago(window), end), None).await?;
    while let Some(batch) = reader.next(end).await? {
        for event in batch.iter() {
            let traffic = all.entry(event.resource.clone()).or_default();
            match &event.body {
                Body::Can { frame, .. } if frame.format() != FrameFormat::Error => {
                    let bits = WireBits::of(frame);
                    traffic.items += 1;
                    traffic.bits.nominal = traffic.bits.nominal.saturating_add(bits.nominal);
                    traffic.bits.fast = traffic.bits.fast.saturating_add(bits.fast);
                }
                Body::Uart { bytes, origin: Origin::Device } => traffic.items += bytes.len() as u32,
                _ => {}
            }
        }
    }
    Ok(all)
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

impl Answer for RigStatus {
    async fn answer(&self, call: &Call<'_>) -> Result<Status, Failure> {
        let traffic = RecentTraffic::measure(&call.hw.timeline).await;
        let buses = call.setup.buses.iter().map(|(name, bus)| {
            let (link, counts) = (bus.driver.link(), bus.tally.get());
            BusStatus {
                name: name.clone(),
                driver: bus.config.driver,
                writable: check_policy(call.setup, Permission::CanWrite, name).is_ok(),
                frame_rate: traffic.rate(name),
                bus_load_percent: traffic.load_percent(name, &link),
                frames: counts.items + link.merged_error_frames,
                error_frames: counts.error_frames + link.merged_error_frames,
                link,
                gaps: counts.gaps,
                lost: counts.lost,
            }
        });
        let ports = call.setup.ports.iter().map(|(name, port)| {
            let ((state, problem), counts) = (port.driver.state(), port.tally.get());
            let (kernel_driver, sees) = port.driver.sight();
            PortStatus {
                name: name.clone(),
                driver: port.config.driver,
                writable: check_policy(call.setup, Permission::UartWrite, name).is_ok(),
                state,
                device: port.config.device.as_ref().map(|device| device.display().to_string()),
                kernel_driver,
                sees,
                baud: port.config.baud,
                problem,
                byte_rate: traffic.rate(name),
                bytes: counts.items,
                gaps: counts.gaps,
                lost: counts.lost,
            }
        });
        let gaps = GapView::all_in(call.hw.timeline.memory().lock().gaps());
        let mut status = Status {
            summary: String::new(),
            name: call.setup.file.name.clone(),
            version: rigd_base::VERSION.to_owned(),
            uptime: rounded(traffic.uptime.as_secs_f64()),
            buses: buses.collect(),
            ports: ports.collect(),
            channels: channels::channel_statuses(call.setup),
            adapters: channels::adapter_statuses(call.setup),
            targets: super::target::statuses(call.setup),
            ecus: call.hw.doip.with_problems(call.hw.ecus.statuses(&call.setup.file)),
            gateways: call.hw.ecus.gateway_statuses(),
            lease: call.control.leases.status(),
            stopped: call.control.stop_latch.status(),
            runs: call.runs.statuses(),
            jobs: super::jobs::statuses(call.control, call.setup),
            restbus: call.control.restbus.statuses(),
            recorder: call.hw.recorder_status(),
            triggers: call.control.triggers.status(&call.setup.file),
            gaps,
            shortfalls: call.setup.shortfalls(),
            cursor: traffic.cursor,
        };
        warn_of_blind_triggers(&mut status, &call.setup.file);
        status.summary = summary(&status, traffic.caught_up);
        Ok(status)
    }
}

/// A trigger on error frames would wait in vain on a bus that hides them.
fn warn_of_blind_triggers(status: &mut Status, file: &RigFile) {
    for trigger in status.triggers.iter_mut().filter(|trigger| trigger.problem.is_none()) {
        let Ok(Condition { terms, .. }) = Condition::parse(&trigger.when, file) else { continue };
        let of_errors = terms.iter().filter(|term| matches!(term.kind, TermKind::ErrorFrame));
        let mut watched = status
            .buses
            .iter()
            .filter(|bus| of_errors.clone().any(|term| term.resource == bus.name));
        trigger.problem = watched.find_map(|bus| {
            let Problem { what, remedy } = bus.link.hides_errors()?;
            let what = format!("trigger {} can miss errors on {}: {what}", trigger.name, bus.name);
            Some(Problem { what, remedy })
        });
    }
}

fn summary(status: &Status, caught_up: bool) -> String {
    let Status { name, buses, ports, recorder, shortfalls, .. } = status;
    let recording = match recorder.state {
        RecorderState::Recording => "recording",
        RecorderState::Off => "recorder off",
        RecorderState::Failed | RecorderState::Stalled => "not recording",
    };
    let mut parts = vec![format!(
        "{name}: {}, {}, {recording}",
        counted(buses.len(), "bus"),
        counted(ports.len(), "port")
    )];
    if !caught_up {
        parts.push("capture is more than a second behind".to_owned());
    }
    let problems =
        buses.iter().map(|bus| &bus.link.problem).chain(ports.iter().map(|port| &port.problem));
    let problems = problems
        .chain(status.channels.iter().map(|channel| &channel.problem))
        .chain(status.restbus.iter().map(|job| &job.problem))
        .chain(status.adapters.iter().map(|adapter| &adapter.problem))
        .chain(status.ecus.iter().map(|ecu| &ecu.problem))
        .chain(status.gateways.iter().map(|gateway| &gateway.problem))
        .chain(status.targets.iter().map(|target| &target.problem));
    parts.extend(status.stopped.as_ref().map(ToString::to_string));
    parts.extend(status.lease.as_ref().map(|lease| format!("leased to {}", lease.holder)));
    parts.extend((!status.runs.is_empty()).then(|| counted(status.runs.len(), "run")));
    parts.extend((!status.jobs.is_empty()).then(|| counted(status.jobs.len(), "job")));
    for problem in problems.chain([&recorder.problem]).flatten() {
        // A target's ports have its problem too.
        if !parts.contains(&problem.what) {
            parts.push(problem.what.clone());
        }
    }
    if recorder.losses > 0 {
        parts.push(format!("history was lost unrecorded, {}", counted(recorder.losses, "time")));
    }
    let trigger_problems = status.triggers.iter().flat_map(|trigger| &trigger.problem);
    parts.extend(trigger_problems.map(|problem| problem.what.clone()));
    let kept: usize = status.triggers.iter().map(|trigger| trigger.captures).sum();
    parts.extend((kept > 0).then(|| format!("{} kept by triggers", counted(kept, "capture"))));
    let gaps: u64 =
        buses.iter().map(|bus| bus.gaps).chain(ports.iter().map(|port| port.gaps)).sum();
    parts.extend((gaps > 0).then(|| format!("{} since the start", counted(gaps, "gap"))));
    parts.extend((!shortfalls.is_empty()).then(|| counted(shortfalls.len(), "tuning shortfall")));
    parts.join("; ")
}

impl Answer for LastError {
    async fn answer(&self, call: &Call<'_>) -> Result<LatestError, Failure> {
        Ok(call.control.last_error.get().unwrap_or_else(|| LatestError {
            summary: "nothing has failed since the daemon started".to_owned(),
            ..LatestError::default()
        }))
    }
}
