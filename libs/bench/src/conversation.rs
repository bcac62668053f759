//! Speaking a protocol on a CAN bus. This reads the timeline, so it is the same on every driver,
//! sees every gap, and judges waits by the times of frames and not by when it got to look.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::stream::Start;
use rigd_api::view::GapView;
use rigd_base::{ErrorType, Failure};
use rigd_bus::echoes::{self, Acknowledgement, Echoes, Stall};
use rigd_diag::Dialogue;
use rigd_frames::{Body, CanFrame, Event, MonoTime, Name, Origin, Seq};
use serde_json::json;

use crate::bench::{Bench, Bus};
use crate::scan::{Scan, Stop};

/// The timeline is looked at soon after a frame, and less often the longer nothing happens.
const FIRST_LOOK: Duration = Duration::from_millis(1);
const LAST_LOOK: Duration = Duration::from_millis(10);
/// An adapter may report our frame this much later than the answer to it.
const LATE_ECHO: Duration = Duration::from_millis(50);

/// Where and how a dialogue is held.
#[derive(Clone, Copy)]
pub struct Venue<'a> {
    pub bench: &'a dyn Bench,
    pub bus: &'a Name,
    /// Whom the frames are for, as a failure names them.
    pub partner: &'a str,
    /// How long a frame may take to go out.
    pub frame_timeout: Duration,
    /// This many frames are queued before their echoes are waited for. As many can go out after
    /// the call has been stopped.
    pub burst: usize,
    pub start: Start,
}

/// What became of the capture during a dialogue.
pub struct Held {
    pub gaps: Vec<GapView>,
    /// The position up to which the dialogue has heard.
    pub cursor: Seq,
}

impl<'a> Venue<'a> {
    pub fn new(bench: &'a dyn Bench, bus: &'a Name, partner: &'a str) -> Self {
        let frame_timeout = echoes::DEFAULT_TIMEOUT;
        Self { bench, bus, partner, frame_timeout, burst: 8, start: Start::Now }
    }

    /// Runs `dialogue` until it is over. This fails only if the bus or the rig does.
    pub async fn hold(self, dialogue: &mut dyn Dialogue) -> Result<Held, Failure> {
        let bus = self.bench.bus(self.bus)?;
        let mut scan =
            Scan::begin(self.bench, std::slice::from_ref(self.bus), self.start, None).await?;
        // What befell an earlier call is no news to this one.
        bus.take_send_failure();
        let now = self.bench.now();
        let mut conversation = Conversation {
            venue: self,
            bus: &*bus,
            dialogue,
            unsent: VecDeque::new(),
            echoes: Echoes::new(bus.echo_timeout().unwrap_or_default().max(self.frame_timeout)),
            held: Vec::new(),
            progressed: now,
            has_ended: false,
        };
        let outcome = conversation.run(&mut scan, now).await;
        conversation.has_ended = true;
        // A reset or an erase that has timed out must not reach the ECU when it is switched on.
        if outcome.is_err() {
            bus.withdraw_all().await;
        }
        let gaps = scan.gaps();
        outcome.map_err(|failure| failure.with_details(&json!({"gaps": gaps})))?;
        Ok(Held { gaps, cursor: scan.cursor })
    }
}

struct Conversation<'a> {
    venue: Venue<'a>,
    bus: &'a dyn Bus,
    dialogue: &'a mut dyn Dialogue,
    /// Our frames that the driver has not taken yet.
    unsent: VecDeque<CanFrame>,
    echoes: Echoes,
    /// The other side's frames, which wait until all of ours have been seen.
    held: Vec<(CanFrame, MonoTime)>,
    progressed: MonoTime,
    has_ended: bool,
}

/// Withdraws the frames of a dialogue that is cancelled.
impl Drop for Conversation<'_> {
    fn drop(&mut self) {
        let is_out = self.is_sending() || self.acknowledgement() != Acknowledgement::Given;
        if !self.has_ended && is_out {
            self.bus.withdraw();
        }
    }
}

impl Conversation<'_> {
    fn is_sending(&self) -> bool {
        !self.unsent.is_empty() || !self.echoes.is_empty()
    }

    async fn run(&mut self, scan: &mut Scan<'_>, began: MonoTime) -> Result<(), Failure> {
        let bench = self.venue.bench;
        let mut read_until = began;
        loop {
            if !self.is_sending() {
                let due = std::iter::from_fn(|| self.dialogue.poll(read_until));
                self.unsent.extend(due.take(self.venue.burst));
                if self.is_sending() {
                    self.progressed = bench.now();
                } else if self.dialogue.is_over() {
                    // An adapter that echoes early must not have the device blamed for its silence.
                    match self.acknowledgement() {
                        Acknowledgement::Given => return Ok(()),
                        Acknowledgement::Missing => return Err(self.stalled(Stall::Unconfirmed)),
                        Acknowledgement::Awaited => {
                            bench.sleep_until(bench.now() + FIRST_LOOK).await
                        }
                    }
                }
            }
            if self.is_sending() && self.queue(read_until)? {
                scan.catch_up().await?;
            } else {
                scan.catch_up_by(self.next_look(bench.now())).await?;
            }
            read_until = scan.complete_until();
            let mut observe = |event: &Event| {
                self.observe(event);
                ControlFlow::Continue(())
            };
            if scan.run(&mut observe).await? == Stop::Early {
                return Err(Failure::new(
                    ErrorType::Inconclusive,
                    format!("{} has too many gaps to talk on it", self.venue.bus),
                    "rig_status tells why frames are lost",
                ));
            }
        }
    }

    fn acknowledgement(&self) -> Acknowledgement {
        self.bus.acknowledgement(self.echoes.last_seen())
    }

    fn next_look(&self, now: MonoTime) -> MonoTime {
        let look = now + (now.since(self.progressed) / 8).clamp(FIRST_LOOK, LAST_LOOK);
        if self.is_sending() { look } else { look.min(self.dialogue.next_due().max(now)) }
    }

    /// Returns whether the driver took a frame.
    fn queue(&mut self, read_until: MonoTime) -> Result<bool, Failure> {
        let (bench, bus) = (self.venue.bench, self.bus);
        bench.check_access()?;
        bus.take_send_failure().map_or(Ok(()), Err)?;
        if let Some(stall) = self.echoes.stall(read_until) {
            return Err(self.stalled(stall));
        }
        let (now, before) = (bench.now(), self.unsent.len());
        while let Some(frame) = self.unsent.front()
            && self.echoes.offer(frame, now, now, |frame| bus.try_send(frame))?
        {
            self.unsent.pop_front();
        }
        Ok(self.unsent.len() < before)
    }

    fn observe(&mut self, event: &Event) {
        let Body::Can { frame, origin } = &event.body else { return };
        if *origin == Origin::Rig && self.echoes.saw(event.time, frame) {
            self.progressed = event.time;
            self.dialogue.confirm(event.time);
            if self.dialogue.hears_only_answers() {
                // What came well before our frame was on the bus is no answer to it.
                self.held.retain(|&(_, time)| time + LATE_ECHO >= event.time);
            }
        } else if event.pdu().is_some() && self.dialogue.hears(frame) {
            self.held.push((*frame, event.time));
        } else {
            self.dialogue.overhear(frame);
        }
        if !self.is_sending() {
            for (frame, time) in self.held.drain(..) {
                self.dialogue.receive(&frame, time);
                self.progressed = time;
            }
        }
    }

    fn stalled(&self, stall: Stall) -> Failure {
        let Venue { partner, bus, .. } = self.venue;
        stall.failure(format!("a frame for {partner} did not go out on {bus}"), self.bus.link())
    }
}
