//! One exchange with an ECU. It reads the timeline, so it is the same on every driver, sees every
//! gap, and judges waits by the times of frames and not by when it got to look.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::stream::Start;
use rigd_api::view::GapView;
use rigd_base::{ErrorType, Failure};
use rigd_bus::echoes::{Acknowledgement, Echoes, Stall};
use rigd_diag::{Exchange, Outcome, UdsConfig};
use rigd_frames::{Body, CanFrame, Event, MonoTime, Name, Origin};
use rigd_rigfile::ResourceKind;
use serde_json::json;

use crate::bench::{Bench, Bus};
use crate::scan::Scan;

/// This many frames are queued before their echoes are waited for, so that few go out after the
/// call has been stopped.
const BURST: usize = 8;
/// The timeline is looked at soon after a frame, and less often the longer nothing happens.
const FIRST_LOOK: Duration = Duration::from_millis(1);
const LAST_LOOK: Duration = Duration::from_millis(10);
/// An adapter may report our frame this much later than the answer to it.
const LATE_ECHO: Duration = Duration::from_millis(50);

/// The ECU that a call acts on.
pub struct Ecu<'a> {
    pub bench: &'a dyn Bench,
    pub name: &'a Name,
    pub config: &'a UdsConfig,
    pub bus_name: &'a Name,
    bus: Box<dyn Bus + 'a>,
}

/// An exchange that has ended, and the gaps in the capture meanwhile.
pub struct Heard {
    pub exchange: Exchange,
    pub outcome: Outcome,
    pub gaps: Vec<GapView>,
}

impl<'a> Ecu<'a> {
    pub fn of(bench: &'a dyn Bench) -> Result<Self, Failure> {
        let (rig, name) = (bench.rig(), bench.resource());
        let config = rig.uds.get(name).ok_or_else(|| rig.unknown(name, Some(ResourceKind::Ecu)))?;
        let bus_name = config.bus.as_ref().expect("the rig file's check requires it");
        let bus = bench.bus(bus_name)?;
        let link = bus.link();
        if config.fd && !link.fd && link.problem.is_none() {
            return Err(Failure::new(
                ErrorType::BusUnavailable,
                format!("{bus_name} carries classic CAN only, and {name} is reached with FD"),
                format!("set `data_bitrate` under [can.{bus_name}], or take `fd` from the ECU"),
            ));
        }
        Ok(Self { bench, name, config, bus_name, bus })
    }

    /// The caller has the ECU's turn.
    pub async fn ask(&self, request: &[u8], limit: Duration) -> Result<Heard, Failure> {
        let buses = std::slice::from_ref(self.bus_name);
        let mut scan = Scan::begin(self.bench, buses, Start::Now, None).await?;
        // What befell an earlier call is no news to this one.
        self.bus.take_send_failure();
        let now = self.bench.now();
        let echo_timeout = self.bus.echo_timeout().unwrap_or_default();
        let mut conversation = Conversation {
            ecu: self,
            exchange: Exchange::new(self.config, request, now, limit),
            unsent: VecDeque::new(),
            echoes: Echoes::new(echo_timeout.max(self.config.frame_timeout.0)),
            held: Vec::new(),
            progressed: now,
        };
        let mut unsent = Unsent(Some(&*self.bus));
        let outcome = conversation.run(&mut scan, now).await;
        unsent.0 = None;
        // A reset or an erase that has timed out must not reach the ECU when it is switched on.
        if outcome.is_err() {
            self.bus.withdraw_all().await;
        }
        let gaps = scan.gaps();
        let outcome = outcome.map_err(|failure| failure.with_details(&json!({"gaps": gaps})))?;
        Ok(Heard { exchange: conversation.exchange, outcome, gaps })
    }
}

/// Withdraws the frames of an exchange that is cancelled.
struct Unsent<'a>(Option<&'a dyn Bus>);

impl Drop for Unsent<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|bus| bus.withdraw());
    }
}

struct Conversation<'a> {
    ecu: &'a Ecu<'a>,
    exchange: Exchange,
    /// Our frames that the driver has not taken yet.
    unsent: VecDeque<CanFrame>,
    echoes: Echoes,
    /// The ECU's frames, which wait until all of ours have been seen.
    held: Vec<(CanFrame, MonoTime)>,
    progressed: MonoTime,
}

impl Conversation<'_> {
    fn is_sending(&self) -> bool {
        !self.unsent.is_empty() || !self.echoes.is_empty()
    }

    async fn run(&mut self, scan: &mut Scan<'_>, began: MonoTime) -> Result<Outcome, Failure> {
        let bench = self.ecu.bench;
        let mut read_until = began;
        loop {
            if !self.is_sending() {
                let due = std::iter::from_fn(|| self.exchange.poll(read_until));
                self.unsent.extend(due.take(BURST));
                if self.is_sending() {
                    self.progressed = bench.now();
                } else if let Some(outcome) = self.exchange.outcome() {
                    // An adapter that echoes early must not have the ECU blamed for its silence.
                    match self.acknowledgement() {
                        Acknowledgement::Given => return Ok(outcome.clone()),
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
            // The scan stops early only after many gaps, and those are reported.
            scan.run(&mut |event| {
                self.observe(event);
                ControlFlow::Continue(())
            })
            .await?;
        }
    }

    fn acknowledgement(&self) -> Acknowledgement {
        self.ecu.bus.acknowledgement(self.echoes.last_seen())
    }

    fn next_look(&self, now: MonoTime) -> MonoTime {
        let look = now + (now.since(self.progressed) / 8).clamp(FIRST_LOOK, LAST_LOOK);
        if self.is_sending() { look } else { look.min(self.exchange.next_due()) }
    }

    /// Returns whether the driver took a frame.
    fn queue(&mut self, read_until: MonoTime) -> Result<bool, Failure> {
        let Ecu { bench, bus, .. } = self.ecu;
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
        let [request_id, response_id] = self.ecu.config.ids();
        if *origin == Origin::Rig && self.echoes.saw(event.time, frame) {
            self.progressed = event.time;
            self.exchange.confirm(event.time);
            // What came well before our frame was on the bus is no answer to it.
            self.held.retain(|&(_, time)| time + LATE_ECHO >= event.time);
        } else if frame.id() == request_id {
            self.exchange.overhear(frame);
        } else if frame.id() == response_id {
            self.held.push((*frame, event.time));
        }
        if !self.is_sending() {
            for (frame, time) in self.held.drain(..) {
                self.exchange.receive(&frame, time);
                self.progressed = time;
            }
        }
    }

    fn stalled(&self, stall: Stall) -> Failure {
        let Ecu { name, bus_name, bus, .. } = self.ecu;
        stall.failure(format!("a frame for {name} did not go out on {bus_name}"), bus.link())
    }
}
