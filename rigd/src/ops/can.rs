use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rigd_api::ops::{BusLink, BusState, CanFrames, CanRead, CanSend, CanSent};
use rigd_api::view::FrameView;
use rigd_base::text::counted;
use rigd_base::values::{IdFilter, Span};
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::{Body, CanFrame, MonoTime, Origin};
use rigd_sim::protect::frames_of;
use rigd_timeline::{Query, Reader, StartAt};
use tokio::time::{Instant, sleep, timeout};

use super::handler::{Answer, Call};
use super::reading::{self, Scan, Stop};
use crate::control::restbus::Running;
use crate::gate::{Permit, trial};
use crate::hw::drivers::SendCounts;
use crate::hw::{Bus, Setup};

const LOOK_BACK: Duration = Duration::from_secs(1);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);
/// A full CAN queue cannot be waited for with poll, so it is tried again: soon at first, and less
/// often the longer the bus has stood still.
const FIRST_RETRY: Duration = Duration::from_millis(1);
const LAST_RETRY: Duration = Duration::from_millis(50);
/// Frames queued before other calls get a turn.
const BURST: u32 = 256;
pub(super) const NO_ACKNOWLEDGEMENT: &str =
    "no other node acknowledges: check its power, the bitrate, the wiring and the termination";

impl Answer for CanRead {
    async fn answer(&self, call: &Call<'_>) -> Result<CanFrames, Failure> {
        let CanRead { bus, since, cursor, wait, limit, ids } = self;
        call.setup.bus(bus)?;
        let limit = limit.unwrap_or(reading::DEFAULT_ITEMS);
        let start = reading::start_of(
            *since,
            *cursor,
            wait.is_some_and(|wait| !wait.0.is_zero()),
            LOOK_BACK,
        );
        let mut scan =
            Scan::begin(&call.hw.timeline, std::slice::from_ref(bus), start, *wait).await?;
        let database = call.setup.file.catalog.of(bus);
        let (mut frames, mut values) = (Vec::new(), 0);
        let stop = scan.collect(&mut frames, |frames, event| {
            if let Body::Can { frame, origin } = &event.body
                && IdFilter::any_selects(ids, frame)
            {
                if frames.len() == limit || values >= limits::RESULT_VALUES {
                    return ControlFlow::Break(event.seq);
                }
                let mut view = FrameView::new(event, frame, *origin);
                values += database.map_or(0, |database| view.decode(frame, database));
                frames.push(view);
            }
            ControlFlow::Continue(())
        });
        let truncated = stop.await? == Stop::Early;
        let gaps = scan.gaps();
        let found = match (frames.len(), ids.is_empty()) {
            (0, true) => "no frames".to_owned(),
            (0, false) => "no frames with these ids".to_owned(),
            (count, _) => counted(count, "frame"),
        };
        let summary = format!("{found} on {bus}{}", reading::caveats(&gaps, truncated));
        Ok(CanFrames { summary, frames, gaps, truncated, cursor: scan.cursor })
    }
}

pub(super) async fn send(
    setup: &Setup,
    request: &CanSend,
    permit: &Permit<'_>,
) -> Result<CanSent, Failure> {
    let (name, frame) = (&request.bus, request.frame_in(&setup.file.catalog)?);
    let bus = setup.bus(name)?;
    let link = bus.driver.link();
    if frame.is_fd() && !link.fd && link.problem.is_none() {
        return Err(request.fd_refusal());
    }
    let mut sending = Sending {
        permit,
        bus,
        request,
        frames: frames_of(
            &setup.file,
            request,
            frame,
            &mut permit.control.restbus.next_counters.lock(),
        )?,
        cyclic: None,
        count: request.count.unwrap_or(1),
        patience: request
            .timeout
            .map(|Span(it)| it)
            .or(bus.driver.send_timeout())
            .unwrap_or(DEFAULT_TIMEOUT),
        queued: 0,
        seen: 0,
    };
    let outcome = sending.run().await;
    let summary =
        format!("sent {} with id {} on {name}", counted(sending.seen, "frame"), frame.id());
    let data = request.message.is_some().then(|| hex::encode(sending.frames[0].data()));
    let sent = CanSent { summary, sent: sending.seen, data, cursor: permit.cursor };
    outcome.map_err(|failure| failure.with_details(&sent)).map(|()| sent)
}

/// Keeps the restbus's frames of the same id from passing for the echoes of a call.
struct CyclicEchoes {
    counts: Arc<SendCounts>,
    since: MonoTime,
    sent_before: u64,
    /// Frames of the rig with this id since then, whoever sent them.
    all_seen: u64,
}

impl CyclicEchoes {
    /// How many of the frames seen cannot be the restbus's.
    fn others(&self) -> u32 {
        let sent = self.counts.sent.load(Ordering::SeqCst).saturating_sub(self.sent_before);
        self.all_seen.saturating_sub(sent).try_into().unwrap_or(u32::MAX)
    }
}

struct Sending<'a> {
    permit: &'a Permit<'a>,
    bus: &'a Bus,
    request: &'a CanSend,
    /// One that is repeated, or one for each send if the message has a counter.
    frames: Vec<CanFrame>,
    cyclic: Option<CyclicEchoes>,
    count: u32,
    /// How long the bus may make no progress.
    patience: Duration,
    queued: u32,
    seen: u32,
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        if self.queued > self.seen {
            self.bus.driver.withdraw();
        }
    }
}

impl Sending<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        let timeline = &self.permit.control.hw.timeline;
        let mut turn = std::pin::pin!(self.bus.turn.lock());
        let _turn = loop {
            let before = self.bus.tally.get().own_frames;
            match timeout(self.patience.max(DEFAULT_TIMEOUT), &mut turn).await {
                Ok(turn) => break turn,
                Err(_) if self.bus.tally.get().own_frames > before => {}
                Err(_) => return Err(self.stuck()),
            }
        };
        // What befell an earlier call is no news to this one.
        self.bus.driver.take_send_failure();
        let mut echoes =
            timeline.reader(Query::new(StartAt::Now, timeline.end()), trial::reader_lens()).await?;
        let running = self.permit.control.restbus.running(&self.request.bus, self.frames[0].id());
        self.cyclic = running.map(|Running { counts, .. }| {
            let (since, sent_before) = (timeline.clock.now(), counts.sent.load(Ordering::SeqCst));
            CyclicEchoes { counts, since, sent_before, all_seen: 0 }
        });
        let mut progressed = Instant::now();
        loop {
            let before = (self.queued, self.seen);
            // Read before the last look, so that a stall of our own is not blamed on the bus.
            let overdue = progressed.elapsed() >= self.patience;
            let queueing = self.queue_burst();
            self.count_echoes(&mut echoes).await?;
            queueing?;
            if self.seen >= self.count {
                return Ok(());
            } else if (self.queued, self.seen) != before {
                progressed = Instant::now();
            } else if overdue {
                return Err(self.stuck());
            } else {
                sleep((progressed.elapsed() / 4).clamp(FIRST_RETRY, LAST_RETRY)).await;
            }
        }
    }

    fn queue_burst(&mut self) -> Result<(), Failure> {
        self.permit.still_holds()?;
        self.bus
            .driver
            .take_send_failure()
            .filter(|_| self.seen < self.count)
            .map_or(Ok(()), Err)?;
        let end = self.count.min(self.queued + BURST);
        while self.queued < end
            && self.bus.driver.try_send(&self.frames[self.queued as usize % self.frames.len()])?
        {
            self.queued += 1;
        }
        Ok(())
    }

    async fn count_echoes(&mut self, echoes: &mut Reader<'_>) -> Result<(), Failure> {
        let end = self.permit.control.hw.timeline.settle().await?;
        let (first, varies) = (self.frames[0], self.frames.len() > 1);
        while let Some(batch) = echoes.next(end).await? {
            for event in batch.iter().filter(|event| event.resource == self.request.bus) {
                let Body::Can { frame, origin: Origin::Rig } = &event.body else { continue };
                match &mut self.cyclic {
                    _ if frame.id() != first.id() => {}
                    Some(cyclic) => cyclic.all_seen += u64::from(event.time >= cyclic.since),
                    None if varies || *frame == first => self.seen = self.queued.min(self.seen + 1),
                    None => {}
                }
            }
        }
        if let Some(cyclic) = &self.cyclic {
            self.seen = cyclic.others().clamp(self.seen, self.queued);
        }
        Ok(())
    }

    fn stuck(&self) -> Failure {
        let (name, seen, count, waited) =
            (&self.request.bus, self.seen, self.count, Span(self.patience));
        let state = format!("{seen} of {} went out on {name}", counted(count, "frame"));
        let failure = if self.queued < count {
            let summary = format!("{state}: the send queue stayed full for {waited}");
            Failure::new(ErrorType::SendQueueFull, summary, NO_ACKNOWLEDGEMENT)
        } else {
            let summary = format!(
                "{state}: the rest was queued, was not seen within {waited}, and may yet go out"
            );
            Failure::new(ErrorType::SendUnconfirmed, summary, NO_ACKNOWLEDGEMENT)
        };
        link_failure(self.bus, &state)
            .unwrap_or_else(|| failure.or_cause("frames of higher priority fill the bus"))
    }
}

/// What is wrong with the bus itself, as the reason for `state`.
pub(super) fn link_failure(bus: &Bus, state: &str) -> Option<Failure> {
    let BusLink { problem, state: link, .. } = bus.driver.link();
    let error_type =
        if link == BusState::BusOff { ErrorType::BusOff } else { ErrorType::BusUnavailable };
    problem.map(|problem| {
        Failure::new(error_type, format!("{state}: {}", problem.what), problem.remedy)
    })
}
