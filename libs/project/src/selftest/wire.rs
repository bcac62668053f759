//! Sending on one bus, and seeing what another that is wired to it records.

use std::time::Duration;

use rigd_api::ops::{BusStatus, CanSend, JobStop, Operation, SimStart};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, limits};
use rigd_client::Bench;
use rigd_frames::{Body, CanFrame, CanId, Event, FrameFormat, Name, Origin, Seq};
use serde::Serialize;

use super::figures::{Delivery, Numbered, Spread, delays};
use super::watching::{events_from, gaps_in};

/// The frames of calls have this id. Like the restbus's, it has the lowest priority there is.
const CALL_ID: u32 = SimStart::SELFTEST_ID - 1;
const SINGLE_SENDS: u64 = 20;
const RESTBUS_PERIOD: Duration = Duration::from_millis(10);
/// A frame of the test has at most this many bits.
const FRAME_BITS: u32 = 160;
/// A bus with no bitrate is driven as if it had this one.
const USUAL_BITRATE: u32 = 500_000;
const MOST_IN_A_BURST: u32 = 10_000;

/// What one bus has received of another's frames.
#[derive(Clone, Debug, Serialize)]
pub struct Wire {
    pub from: Name,
    pub to: Name,
    pub delivery: Delivery,
    /// The time from a call of `can_send` to the frame's timestamp on the other bus.
    pub latency: Option<Spread>,
    /// How much later the other bus stamps a frame than the one that sent it.
    pub timestamp_offset: Option<Spread>,
    /// How far that offset strays from its median.
    pub timestamp_jitter: Option<Spread>,
    /// The period of the restbus, in seconds.
    pub restbus_period: f64,
    /// How far the intervals that the other bus saw are from that period.
    pub restbus_error: Option<Spread>,
}

struct Sender<'a> {
    bench: &'a Bench,
    bus: &'a Name,
    /// The sending bus, and those that may hear it.
    watched: Vec<Name>,
}

/// The test's frames on `bus`: those that the rig sent there if `own`, and else those that came.
fn frames_on(events: &[Event], bus: &Name, own: bool) -> Vec<Numbered> {
    let numbered = |event: &Event| {
        let Body::Can { frame, origin } = &event.body else { return None };
        let is_ours = [CALL_ID, SimStart::SELFTEST_ID].contains(&frame.id().number());
        let number = u64::from_le_bytes(frame.data().try_into().ok()?);
        (is_ours && event.resource == *bus && (*origin == Origin::Rig) == own)
            .then_some(Numbered { number, time: event.time })
    };
    events.iter().filter_map(numbered).collect()
}

impl Sender<'_> {
    async fn send(&self, number: u64, count: u32) -> Result<Seq, Failure> {
        let id = CanId::as_logged(CALL_ID, true);
        let frame = CanFrame::new(id, FrameFormat::Classic, &number.to_le_bytes());
        let send = CanSend::of(self.bus.clone(), &frame.expect("it has eight bytes"));
        Ok(self.bench.call(&CanSend { count: Some(count), ..send }).await?.cursor)
    }

    async fn cycle(&self, period: Duration, duration: Duration) -> Result<Vec<Event>, Failure> {
        let start = SimStart {
            message: Some(SimStart::SELFTEST.to_owned()),
            bus: Some(self.bus.clone()),
            period: Some(Span(period)),
            ..SimStart::default()
        };
        let started = self.bench.call(&start).await?;
        tokio::time::sleep(duration.max(period * 3)).await;
        self.bench.call(&JobStop { job: Some(started.job), message: None, bus: None }).await?;
        self.events_from(started.cursor).await
    }

    fn others(&self) -> impl Iterator<Item = &Name> {
        self.watched.iter().filter(|name| *name != self.bus)
    }

    async fn events_from(&self, cursor: Seq) -> Result<Vec<Event>, Failure> {
        let all_came = |events: &[Event]| {
            let sent = frames_on(events, self.bus, true).len();
            self.others().all(|other| frames_on(events, other, false).len() == sent)
        };
        events_from(self.bench, &self.watched, cursor, all_came).await
    }

    /// Sends one frame, and keeps only the buses that hear it.
    async fn find_receivers(&mut self) -> Result<(), Failure> {
        let unwired =
            |why: String| Failure::new(ErrorType::NothingMeasured, why, "check the wiring");
        if self.others().next().is_none() {
            return Err(unwired("the rig has no second bus to hear it".to_owned()));
        }
        let cursor = self.send(0, 1).await.map_err(|failure| match failure.error_type {
            ErrorType::SendUnconfirmed => unwired(failure.summary),
            _ => failure,
        })?;
        let events = self.events_from(cursor).await?;
        self.watched.retain(|name| name == self.bus || !frames_on(&events, name, false).is_empty());
        if self.others().next().is_none() {
            return Err(unwired("no other bus has heard its frame".to_owned()));
        }
        Ok(())
    }
}

/// Gives a result for each of `receivers` that is wired to `bus`.
pub async fn measure(
    bench: &Bench,
    bus: &BusStatus,
    receivers: &[Name],
    duration: Duration,
) -> Result<Vec<Wire>, Failure> {
    let mut sender = Sender { bench, bus: &bus.name, watched: receivers.to_vec() };
    sender.find_receivers().await?;
    let bitrate = bus.link.bitrate.unwrap_or(USUAL_BITRATE).max(1);
    let frame_time = Duration::from_secs(FRAME_BITS.into()) / bitrate;

    let first = sender.send(1, 1).await?;
    for number in 2..=SINGLE_SENDS {
        sender.send(number, 1).await?;
    }
    let singles = sender.events_from(first).await?;
    let back_to_back = (duration.div_duration_f64(frame_time) as u32).clamp(1, MOST_IN_A_BURST);
    let burst = sender.events_from(sender.send(0, back_to_back).await?).await?;
    let fast = sender.cycle((frame_time * 2).max(limits::SHORTEST_PERIOD), duration).await?;
    let period = (frame_time * 4).max(RESTBUS_PERIOD);
    let steady = sender.cycle(period, duration).await?;

    let is_call = |event: &&Event| matches!(&event.body, Body::Action(action) if action.tool == CanSend::SPEC.name);
    let calls = (1..).zip(singles.iter().filter(is_call));
    let calls = Vec::from_iter(calls.map(|(number, call)| Numbered { number, time: call.time }));
    let wire = |to: &Name| {
        let sent = |events: &[Event]| frames_on(events, &bus.name, true);
        let came = |events: &[Event]| frames_on(events, to, false);
        let mut delivery = Delivery::default();
        for part in [&singles, &burst, &fast, &steady] {
            delivery.add(&sent(part), &came(part));
            delivery.gaps += gaps_in(part, &[&bus.name, to]);
        }
        let offsets = [&fast, &steady].map(|part| delays(&sent(part), &came(part))).concat();
        let error = |pair: &[Numbered]| {
            pair[1].time.since(pair[0].time).abs_diff(period).as_micros() as i64
        };
        Wire {
            from: bus.name.clone(),
            to: to.clone(),
            delivery,
            latency: Spread::of_micros(delays(&calls, &came(&singles))),
            timestamp_offset: Spread::of_micros(offsets.clone()),
            timestamp_jitter: Spread::of_deviations(offsets),
            restbus_period: period.as_secs_f64(),
            restbus_error: Spread::of_micros(came(&steady).windows(2).map(error).collect()),
        }
    };
    Ok(sender.others().map(wire).collect())
}
