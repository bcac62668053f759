//! `can_send`.

use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{CanSend, CanSent, Confirmation, J1939Send, J1939Sent};
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_bus::echoes::{self, Acknowledgement, Echoes, Stall};
use rigd_bus::restbus::Planner;
use rigd_frames::{Body, CanFrame, Event, MonoTime, Name, Origin};
use rigd_rigfile::RigFile;

use crate::bench::{Bench, Bus, SentCount};
use crate::handler::Handler;

/// A full CAN queue cannot be waited for with poll, so it is tried again: soon at first, and less
/// often the longer the bus has stood still.
const FIRST_RETRY: Duration = Duration::from_millis(1);
const LAST_RETRY: Duration = Duration::from_millis(50);
/// This many frames are queued before other calls get to run.
const BURST: u32 = 256;

#[async_trait]
impl Handler for CanSend {
    fn check_offline(&self, rig: &RigFile, bus: &Name) -> Result<(), Failure> {
        if let Some(long) = J1939Send::in_place_of(self, rig) {
            return long.check_offline(rig, bus);
        }
        if self.frame_in(&rig.catalog)?.is_fd() && !Planner::as_configured(rig, bus).carries_fd {
            return Err(self.fd_refusal());
        }
        Ok(())
    }

    async fn run(&self, bench: &dyn Bench) -> Result<CanSent, Failure> {
        if let Some(long) = J1939Send::in_place_of(self, bench.rig()) {
            let sent = self.count.unwrap_or(1);
            for _ in 1..sent {
                long.run(bench).await?;
            }
            let J1939Sent { summary, data, cursor } = long.run(bench).await?;
            let confirmed = bench.bus(&self.bus)?.link().sees.sends;
            return Ok(CanSent { summary, sent, confirmed, data: Some(data), cursor });
        }
        let frame = self.frame_in(&bench.rig().catalog)?;
        let bus = bench.bus(&self.bus)?;
        let link = bus.link();
        if frame.is_fd() && !link.fd && link.problem.is_none() {
            return Err(self.fd_refusal());
        }
        let timeout = self.timeout.map(|timeout| timeout.0).or(bus.echo_timeout());
        let mut sending = Sending {
            bench,
            bus,
            request: self,
            frames: bench.counters().frames_of(bench.rig(), self, frame)?,
            echoes: Echoes::new(timeout.unwrap_or(echoes::DEFAULT_TIMEOUT)),
            cyclic: None,
            count: self.count.unwrap_or(1),
            queued: 0,
            delivered: 0,
            began: bench.now(),
            interrupted: false,
        };
        let mut outcome = sending.run().await;
        // Whoever is told of the failure may switch the device on next.
        if let Err(failure) = &mut outcome
            && sending.has_frames_out()
            && !sending.bus.withdraw_all().await
        {
            failure.summary += "; what was queued may yet go out";
        }
        let frames = format!("{} with id {}", counted(sending.delivered, "frame"), frame.id());
        let sent = CanSent {
            summary: echoes::sent_summary(&frames, &self.bus, link.sees.sends),
            sent: sending.delivered,
            confirmed: link.sees.sends,
            data: self.message.is_some().then(|| hex::encode(sending.frames[0].data())),
            cursor: bench.cursor(),
        };
        outcome.map_err(|failure| failure.with_details(&sent)).map(|()| sent)
    }
}

/// Keeps the restbus's frames of the same id from passing for the echoes of a call.
struct CyclicEchoes {
    sent: SentCount,
    since: MonoTime,
    sent_before: u64,
    /// The rig's frames with this id since then, whether the call or the restbus sent them.
    all_seen: u64,
}

struct Sending<'a> {
    bench: &'a dyn Bench,
    bus: Box<dyn Bus + 'a>,
    request: &'a CanSend,
    /// One frame that is repeated, or one for each send if the message has a counter.
    frames: Vec<CanFrame>,
    echoes: Echoes,
    cyclic: Option<CyclicEchoes>,
    count: u32,
    queued: u32,
    /// How many of the frames that were seen are known to have been acknowledged.
    delivered: u32,
    began: MonoTime,
    /// Whether the link has been out since then, which discards what an adapter holds.
    interrupted: bool,
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        if self.has_frames_out() {
            self.bus.withdraw();
        }
    }
}

impl Sending<'_> {
    fn seen(&self) -> u32 {
        self.echoes.counts.seen as u32
    }

    const fn has_frames_out(&self) -> bool {
        self.delivered < self.queued
    }

    async fn run(&mut self) -> Result<(), Failure> {
        let bench = self.bench;
        if !self.bus.take_turn(self.echoes.timeout.max(echoes::DEFAULT_TIMEOUT)).await {
            return Err(self.stalled());
        }
        // What befell an earlier call is no news to this one.
        self.bus.take_send_failure();
        let mut reader = bench.reader(Start::Now, bench.end()).await?;
        self.cyclic = self.bus.cyclic_count(self.frames[0].id()).map(|sent| CyclicEchoes {
            since: bench.now(),
            sent_before: sent(),
            sent,
            all_seen: 0,
        });
        let mut progressed = bench.now();
        loop {
            let before = (self.queued, self.seen());
            // The time is read before the look, so that a stall of our own is not blamed on the
            // bus.
            let now = bench.now();
            let queueing = self.queue_burst(now);
            let end = bench.settle().await?;
            while let Some(batch) = reader.next(end).await? {
                batch.iter().for_each(|event| self.observe(event));
            }
            if let Some(cyclic) = &self.cyclic {
                // Only the frames that cannot be the restbus's are echoes.
                let by_the_restbus = (cyclic.sent)().saturating_sub(cyclic.sent_before);
                self.echoes.saw_at_least(cyclic.all_seen.saturating_sub(by_the_restbus), now);
            }
            let acknowledgement = self.acknowledgement();
            if acknowledgement == Acknowledgement::Given {
                self.delivered = self.seen();
            }
            queueing?;
            if self.delivered == self.count {
                return Ok(());
            } else if (self.queued, self.seen()) != before {
                progressed = now;
            } else if self.echoes.stall_with(now, acknowledgement).is_some() {
                return Err(self.stalled());
            } else {
                let pause = (now.since(progressed) / 4).clamp(FIRST_RETRY, LAST_RETRY);
                bench.sleep_until(bench.now() + pause).await;
            }
        }
    }

    fn acknowledgement(&self) -> Acknowledgement {
        if self.interrupted && self.bus.link().sees.sends == Confirmation::Adapter {
            return Acknowledgement::Missing;
        }
        self.bus.acknowledgement(self.echoes.last_seen())
    }

    fn queue_burst(&mut self, now: MonoTime) -> Result<(), Failure> {
        self.bench.check_access()?;
        self.bus.take_send_failure().map_or(Ok(()), Err)?;
        for _ in 0..BURST.min(self.count - self.queued) {
            let frame = &self.frames[self.queued as usize % self.frames.len()];
            if !self.echoes.offer(frame, now, now, |frame| self.bus.try_send(frame))? {
                break;
            }
            self.queued += 1;
        }
        Ok(())
    }

    fn observe(&mut self, event: &Event) {
        if let Body::Gap(gap) = &event.body
            && gap.cause.is_outage()
            && event.resource == self.request.bus
        {
            self.interrupted |= self.has_frames_out() && gap.to.is_none() && gap.from >= self.began;
        }
        let Body::Can { frame, origin: Origin::Rig } = &event.body else { return };
        if event.resource != self.request.bus || frame.id() != self.frames[0].id() {
            return;
        }
        match &mut self.cyclic {
            Some(cyclic) => cyclic.all_seen += u64::from(event.time >= cyclic.since),
            None => _ = self.echoes.saw(event.time, frame),
        }
    }

    fn stalled(&self) -> Failure {
        let (frames, waited) = (counted(self.count, "frame"), Span(self.echoes.timeout));
        let progress = format!("{} of {frames} went out on {}", self.delivered, self.request.bus);
        let (stall, how) = if self.queued < self.count {
            (Stall::QueueFull, format!("the send queue stayed full for {waited}"))
        } else {
            (Stall::Unconfirmed, format!("the rest was not confirmed within {waited}"))
        };
        stall.failure(format!("{progress}: {how}"), self.bus.link())
    }
}
