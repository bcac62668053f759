//! One exchange on a live bus. It reads the timeline, so it is the same on every driver, sees
//! every gap, and judges waits by the times of frames and not by when it got to look.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::diagnosis::Heard;
use rigd_api::rig::{ResourceKind, UdsConfig};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_diag::{Exchange, Outcome};
use rigd_frames::{Body, CanFrame, MonoTime, Name, Origin};
use rigd_timeline::StartAt;
use serde_json::json;
use tokio::time::sleep;

use crate::control::Control;
use crate::hw::{Bus, Setup};
use crate::ops::can::{NO_ACKNOWLEDGEMENT, link_failure};
use crate::ops::reading::Scan;

/// Frames queued before their echoes are waited for. Few go out after the call has been stopped.
const BURST: usize = 8;
/// The timeline is looked at soon after a frame, and less often the longer nothing happens.
const FIRST_LOOK: Duration = Duration::from_millis(1);
const LAST_LOOK: Duration = Duration::from_millis(10);
/// An adapter may report our frame this much later than the answer to it.
const LATE_ECHO: Duration = Duration::from_millis(50);

pub struct Ecu<'a> {
    control: &'a Control,
    pub name: &'a Name,
    pub config: &'a UdsConfig,
    pub bus_name: &'a Name,
    bus: &'a Bus,
}

impl<'a> Ecu<'a> {
    pub fn named(control: &'a Control, setup: &'a Setup, name: &'a Name) -> Result<Self, Failure> {
        let unknown = || setup.unknown(name, Some(ResourceKind::Ecu));
        let config = setup.file.uds.get(name).ok_or_else(unknown)?;
        let bus_name = config.bus.as_ref().expect("the rig file's check requires it");
        let bus = setup.bus(bus_name)?;
        let link = bus.driver.link();
        if config.fd && !link.fd && link.problem.is_none() {
            return Err(Failure::new(
                ErrorType::BusUnavailable,
                format!("{bus_name} carries classic CAN only, and {name} is reached with FD"),
                format!("set `data_bitrate` under [can.{bus_name}], or take `fd` from the ECU"),
            ));
        }
        Ok(Self { control, name, config, bus_name, bus })
    }

    /// The caller has the ECU's turn. `allowed` is asked before each write.
    pub async fn ask(
        &self,
        request: &[u8],
        limit: Duration,
        allowed: impl Fn() -> Result<(), Failure>,
    ) -> Result<Heard, Failure> {
        let timeline = &self.control.hw.timeline;
        let buses = std::slice::from_ref(self.bus_name);
        let scan = Scan::begin(timeline, buses, StartAt::Now, None).await?;
        // What befell an earlier call is no news to this one.
        self.send_failure();
        let now = timeline.clock.now();
        let mut talk = Conversation {
            ecu: self,
            scan,
            exchange: Exchange::new(self.config, request, now, limit),
            unconfirmed: VecDeque::new(),
            queued: 0,
            held: Vec::new(),
            progressed: now,
        };
        let outcome = talk.run(allowed).await;
        let (exchange, gaps) = (talk.exchange, talk.scan.gaps());
        let outcome = outcome.map_err(|failure| failure.with_details(&json!({"gaps": gaps})))?;
        Ok(Heard::of(&exchange, outcome, gaps))
    }

    /// While a `can_send` is under way, the failure is left for it to find.
    fn send_failure(&self) -> Option<Failure> {
        self.bus.turn.try_lock().ok().and_then(|_turn| self.bus.driver.take_send_failure())
    }
}

struct Conversation<'a> {
    ecu: &'a Ecu<'a>,
    scan: Scan<'a>,
    exchange: Exchange,
    /// Our frames that have not been seen on the bus, of which the first `queued` are on their way.
    unconfirmed: VecDeque<CanFrame>,
    queued: usize,
    /// The ECU's frames, which wait until all of ours have been seen.
    held: Vec<(CanFrame, MonoTime)>,
    progressed: MonoTime,
}

impl Conversation<'_> {
    async fn run(&mut self, allowed: impl Fn() -> Result<(), Failure>) -> Result<Outcome, Failure> {
        let clock = &self.ecu.control.hw.timeline.clock;
        // All frames up to this time have been read.
        let mut known = clock.now();
        loop {
            if self.unconfirmed.is_empty() {
                let due = std::iter::from_fn(|| self.exchange.poll(known));
                self.unconfirmed.extend(due.take(BURST));
                match self.exchange.outcome() {
                    _ if !self.unconfirmed.is_empty() => self.progressed = clock.now(),
                    Some(outcome) => return Ok(outcome.clone()),
                    None => {}
                }
            }
            if !self.queue(known, &allowed)? {
                let now = clock.now();
                let mut pause = (now.since(self.progressed) / 8).clamp(FIRST_LOOK, LAST_LOOK);
                if self.unconfirmed.is_empty() {
                    pause = pause.min(self.exchange.next_due().since(now));
                }
                sleep(pause).await;
            }
            known = clock.now();
            self.listen().await?;
        }
    }

    /// Returns whether the driver took a frame.
    fn queue(
        &mut self,
        known: MonoTime,
        allowed: impl Fn() -> Result<(), Failure>,
    ) -> Result<bool, Failure> {
        if self.unconfirmed.is_empty() {
            return Ok(false);
        }
        allowed()?;
        self.ecu.send_failure().map_or(Ok(()), Err)?;
        let (driver, before) = (&self.ecu.bus.driver, self.queued);
        let patience =
            driver.send_timeout().unwrap_or_default().max(self.ecu.config.frame_timeout.0);
        if known.since(self.progressed) >= patience {
            return Err(self.stuck(Span(patience)));
        }
        while let Some(frame) = self.unconfirmed.get(self.queued)
            && driver.try_send(frame)?
        {
            self.queued += 1;
        }
        Ok(self.queued > before)
    }

    async fn listen(&mut self) -> Result<(), Failure> {
        let [request_id, response_id] = self.ecu.config.ids();
        self.scan.catch_up().await?;
        let reading = self.scan.run(|event| {
            let Body::Can { frame, origin } = &event.body else { return ControlFlow::Continue(()) };
            let awaited = self.queued > 0 && self.unconfirmed.front() == Some(frame);
            if awaited && *origin == Origin::Rig {
                self.unconfirmed.pop_front();
                self.queued -= 1;
                self.progressed = event.time;
                self.exchange.confirm(event.time);
                // What came well before our frame was on the bus is no answer to it.
                self.held.retain(|&(_, time)| time + LATE_ECHO >= event.time);
            } else if frame.id() == request_id {
                self.exchange.overhear(frame);
            } else if frame.id() == response_id {
                self.held.push((*frame, event.time));
            }
            if self.unconfirmed.is_empty() {
                for (frame, time) in self.held.drain(..) {
                    self.exchange.receive(&frame, time);
                    self.progressed = time;
                }
            }
            ControlFlow::Continue(())
        });
        // It stops early only after many gaps, and those are reported.
        reading.await.map(drop)
    }

    fn stuck(&self, waited: Span) -> Failure {
        let Ecu { name, bus_name, bus, .. } = self.ecu;
        let state = format!("a frame for {name} did not go out on {bus_name} within {waited}");
        let error_type =
            if self.queued == 0 { ErrorType::SendQueueFull } else { ErrorType::SendUnconfirmed };
        link_failure(bus, &state)
            .unwrap_or_else(|| Failure::new(error_type, state, NO_ACKNOWLEDGEMENT))
    }
}
