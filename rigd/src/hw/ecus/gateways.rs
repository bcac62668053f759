//! Gateways on the live rig. One that has a virtual bus is a node of the ECUs' network. One between
//! two interfaces has a thread for each, which waits in `read` and writes the frame out at once.
//!
//! Each side is read and written through one socket, so a gateway never hears its own frames.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, ppoll};
use parking_lot::Mutex;
use rigd_api::ops::{GatewayStatus, JobId, Problem};
use rigd_base::{ErrorType, Failure};
use rigd_bus::fault::Fault;
use rigd_bus::gateway::{Gateway, Tally};
use rigd_frames::{CanFrame, MonoTime};
use rigd_judge::blame::SENDS_LOST;
use rigd_rigfile::RigFile;
use rigd_rigfile::routing::Routing;
use rigd_signals::catalog::FoundMessage;
use rt_core::{Clock, schedule_sending_thread};
use serde_json::json;

use super::socket::{REOPEN_AFTER, Socket};
use super::{Ecus, Shared, Wiring};
use crate::hw::{actions, scheduling_of};

/// A full CAN queue cannot be waited for, so it is tried again after about one frame's time.
const RETRY: Duration = Duration::from_micros(200);
const REPORT_EVERY: Duration = Duration::from_millis(250);
const REMEDY: &str =
    "each bus must be up, have a node that acknowledges, and carry what the other does";

/// A gateway between two interfaces. Its threads end when it is dropped.
pub(super) struct Forwarder {
    pub gateway: Gateway,
    pub sockets: [Socket; 2],
    is_muted: bool,
}

impl Forwarder {
    fn start(
        routing: &Arc<Routing>,
        file: &RigFile,
        clock: &Clock,
        is_muted: bool,
    ) -> Arc<Mutex<Self>> {
        let sockets =
            routing.buses.each_ref().map(|bus| Socket::open(file.can[bus].interface(bus)));
        let gateway = Gateway::new(routing, clock.now());
        let forwarder = Arc::new(Mutex::new(Self { gateway, sockets, is_muted }));
        for (side, bus) in routing.buses.iter().enumerate() {
            let (forwarder, clock) = (Arc::downgrade(&forwarder), clock.clone());
            let scheduling = scheduling_of(file, bus);
            let spawned = thread::Builder::new().name(format!("gw-{bus}")).spawn(move || {
                schedule_sending_thread(scheduling);
                forward(&forwarder, side, &clock);
            });
            spawned.expect("cannot start a thread");
        }
        forwarder
    }

    fn fits(&self, file: &RigFile) -> bool {
        let routing = self.gateway.routing();
        let mut sides = routing.buses.iter().zip(&self.sockets);
        file.routings.contains(routing)
            && sides.all(|(bus, socket)| file.can[bus].interface(bus) == socket.interface())
    }

    pub fn set_muted(&mut self, is_muted: bool) {
        self.is_muted = is_muted;
        if is_muted {
            self.gateway.discard();
            self.sockets.iter_mut().for_each(Socket::discard_queued);
        }
    }

    /// Takes what was heard on `side`, sends what is due, and returns how soon more may be.
    fn turn(&mut self, side: usize, heard: Option<CanFrame>, now: MonoTime) -> Option<Duration> {
        match heard {
            Some(_) if self.is_muted => self.gateway.tally.dropped += 1,
            Some(frame) => self.gateway.hear(side, &frame, now),
            None => self.sockets[side].reopen_if_gone(),
        }
        while let Some((to, frame)) = self.gateway.take_due(now) {
            self.sockets[to].queue(now, frame);
        }
        // The other side comes first, since that is where a frame which was just heard goes.
        let is_flushed = self.sockets[1 - side].flush(now) & self.sockets[side].flush(now);
        let due = self.gateway.next_due();
        if is_flushed { (due < MonoTime::MAX).then(|| due.since(now)) } else { Some(RETRY) }
    }
}

fn forward(forwarder: &Weak<Mutex<Forwarder>>, side: usize, clock: &Clock) {
    let mut heard = None;
    while let Some(shared) = forwarder.upgrade() {
        let (pause, socket) = {
            let mut forwarder = shared.lock();
            (forwarder.turn(side, heard, clock.now()), forwarder.sockets[side].descriptor())
        };
        drop(shared);
        heard = next_frame(socket.as_deref(), pause);
    }
}

/// Waits for no longer than `pause`, and never for longer than [`REOPEN_AFTER`].
fn next_frame(socket: Option<&OwnedFd>, pause: Option<Duration>) -> Option<CanFrame> {
    if pause.is_some() || socket.is_none() {
        let mut readable = socket.map(|socket| PollFd::new(socket.as_fd(), PollFlags::POLLIN));
        let pause = pause.unwrap_or(REOPEN_AFTER).min(REOPEN_AFTER);
        ppoll(readable.as_mut_slice(), Some(pause.into()), None).ok().filter(|&ready| ready > 0)?;
    }
    let mut buffer = [0; CanFrame::FD_MTU];
    let length = nix::unistd::read(socket?, &mut buffer).ok()?;
    CanFrame::from_socketcan(&buffer[..length])
}

impl Wiring {
    /// A gateway that is described as before goes on undisturbed.
    pub(super) fn configure_forwarders(&mut self, file: &RigFile, clock: &Clock) {
        self.forwarders.retain(|_, forwarder| forwarder.lock().fits(file));
        for routing in file.routings.iter().filter(|routing| routing.is_real) {
            let start = || Forwarder::start(routing, file, clock, self.is_muted);
            self.forwarders.entry(routing.name.clone()).or_insert_with(start);
        }
    }
}

impl Shared {
    fn each_gateway(&mut self, mut visit: impl FnMut(&mut Gateway)) {
        self.network.gateways_mut().iter_mut().for_each(&mut visit);
        self.wiring.forwarders.values().for_each(|forwarder| visit(&mut forwarder.lock().gateway));
    }

    fn gateway_statuses(&self) -> Vec<GatewayStatus> {
        let Wiring { sockets, forwarders, is_muted, .. } = &self.wiring;
        let in_network = self.network.gateways().iter().map(|gateway| {
            let own = gateway.routing().buses.iter().filter_map(|bus| sockets.get(bus));
            status(gateway, &Vec::from_iter(own), *is_muted)
        });
        let real = forwarders.values().map(|forwarder| {
            let forwarder = forwarder.lock();
            status(&forwarder.gateway, &forwarder.sockets.each_ref(), *is_muted)
        });
        in_network.chain(real).collect()
    }
}

fn status(gateway: &Gateway, sockets: &[&Socket], is_muted: bool) -> GatewayStatus {
    let Routing { name, buses, .. } = &**gateway.routing();
    let Tally { mut passed, dropped, mut lost, mut cause } = gateway.tally.clone();
    for socket in sockets {
        let (interface, unheard) = (socket.interface(), socket.unheard());
        passed = passed.saturating_sub(socket.unsent);
        lost += socket.unsent + unheard;
        if let Some(refusal) = &socket.refusal {
            cause = Some(format!("{interface} takes no frames ({refusal})"));
        } else if socket.unsent > 0 {
            cause = Some(format!("{interface} did not take them"));
        } else if unheard > 0 {
            cause = Some(format!("they came on {interface} faster than it could read them"));
        }
    }
    let problem = if is_muted && !sockets.is_empty() {
        Some(Problem {
            what: format!("gateway {name} sends nothing on real buses since the safe state"),
            remedy: "it goes on with the next lease or driving call, or `hilctl resume`".to_owned(),
        })
    } else {
        let loss = Tally { passed, dropped, lost, cause }.loss(name);
        loss.map(|what| Problem { what, remedy: REMEDY.to_owned() })
    };
    GatewayStatus { name: name.clone(), buses: buses.clone(), passed, dropped, lost, problem }
}

impl Ecus {
    pub fn gateway_statuses(&self) -> Vec<GatewayStatus> {
        self.present().gateway_statuses()
    }

    /// Puts `fault` on the gateways that pass the message.
    pub fn inject_on_gateways(&self, rig: &RigFile, found: FoundMessage<'_>, fault: Fault) {
        self.present().each_gateway(|gateway| gateway.inject(rig, found, fault));
    }

    pub fn clear_on_gateways(&self, job: JobId) {
        self.present().each_gateway(|gateway| gateway.clear(job));
    }

    /// Puts the frames that gateways have lost since the last time into the audit trail, where a
    /// test finds that the device may not be to blame.
    pub fn report_losses(&self) {
        let mut shared = self.shared.lock();
        for GatewayStatus { name, buses, lost, problem, .. } in shared.gateway_statuses() {
            let reported = shared.wiring.reported.insert(name.clone(), lost).unwrap_or(0);
            if let Some(Problem { what, remedy }) = problem.filter(|_| lost > reported) {
                let failure = Failure::new(ErrorType::SendUnconfirmed, what, remedy);
                let counts = json!({"gateway": name, "refused": lost - reported});
                drop(actions::record_own(
                    &self.notes,
                    &buses[1],
                    SENDS_LOST,
                    counts,
                    Some(&failure),
                ));
            }
        }
    }

    pub(super) async fn keep_reporting_losses(self) {
        loop {
            tokio::time::sleep(REPORT_EVERY).await;
            self.report_losses();
        }
    }
}
