//! The DoIP entity behind which virtual ECUs answer any tester.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::EcuState;
use rigd_diag::UdsConfig;
use rigd_diag::doip::{self, DoipConfig, Malformed, Message, Route};
use rigd_diag::uds::Did;
use rigd_frames::{Name, Origin};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::wire::{Site, Wire};
use crate::hw::ecus::Ecus;

const MOST_SOCKETS: u8 = 16;
/// The standard's times for a silent tester are 2 s before its routing is activated, and 5 minutes
/// after. The first is longer here, for a tester on a busy computer.
const INACTIVITY: [Duration; 2] = [Duration::from_secs(20), Duration::from_secs(300)];
/// An ECU that boots, or works on a request, is looked at this often.
const LOOK: Duration = Duration::from_millis(2);
/// A request waits this long for an ECU that is booting.
const LONGEST_BOOT: Duration = Duration::from_secs(1);
const INVALID_SOURCE: u8 = 0x02;
const UNKNOWN_TARGET: u8 = 0x03;
const UNREACHABLE: u8 = 0x06;

struct Gateway {
    site: Arc<Site>,
    vin: [u8; 17],
    ecus: Ecus,
    /// The ECUs that owe an answer, each with the tester that has asked it last.
    askers: Mutex<BTreeMap<Name, SocketAddr>>,
}

/// The VIN that an ECU's gateway announces. The standard has zeros for none.
pub fn vin_of(config: &UdsConfig) -> [u8; 17] {
    let stored = config.dids.get(&Did(0xf190)).and_then(|did| did.bytes().first_chunk());
    stored.copied().unwrap_or_default()
}

/// Adds the gateway to `tasks`, and returns where it listens.
pub async fn listen(
    endpoint: SocketAddr,
    site: &Arc<Site>,
    vin: [u8; 17],
    ecus: &Ecus,
    tasks: &mut JoinSet<()>,
) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(endpoint).await?;
    let (bound, datagrams) = (listener.local_addr()?, UdpSocket::bind(endpoint).await?);
    let gateway =
        Gateway { site: Arc::clone(site), vin, ecus: ecus.clone(), askers: Mutex::default() };
    tasks.spawn(Arc::new(gateway).serve(listener, datagrams));
    Ok(bound)
}

impl Gateway {
    async fn serve(self: Arc<Self>, listener: TcpListener, datagrams: UdpSocket) {
        let (mut sessions, mut buffer) = (JoinSet::new(), [0; 64]);
        loop {
            tokio::select! {
                biased;
                Some(_) = sessions.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok((stream, peer)) if sessions.len() < MOST_SOCKETS.into() => {
                        sessions.spawn(Arc::clone(&self).attend(stream, peer));
                    }
                    Ok(_) => {}
                    // The daemon is out of descriptors, and the tester is still waiting.
                    Err(_) => sleep(LONGEST_BOOT).await,
                },
                Ok((len, peer)) = datagrams.recv_from(&mut buffer) => {
                    self.site.record(&buffer[..len], Origin::Local).await;
                    let asked = Message::parse(&buffer[..len]).ok();
                    if let Some(answer) = asked.and_then(|asked| self.tell(&asked, sessions.len())) {
                        let bytes = answer.to_bytes(version_for(&buffer));
                        let _ = datagrams.send_to(&bytes, peer).await;
                        self.site.record(&bytes, Origin::Device).await;
                    }
                }
            }
        }
    }

    fn address(&self) -> u16 {
        self.site.ecus[0].1.address
    }

    /// The answer to a question about the entity itself.
    fn tell(&self, asked: &Message, open_sockets: usize) -> Option<Message> {
        let [high, low] = self.address().to_be_bytes();
        // It is a MAC address of the kind that is locally administered.
        let entity = [0x02, 0, 0, 0, high, low];
        match asked {
            Message::Identify(by) if by.is_empty() || *by == self.vin || *by == entity => {
                Some(Message::Announcement { vin: self.vin, address: self.address(), entity })
            }
            Message::StatusRequest => Some(Message::Status {
                most_sockets: MOST_SOCKETS,
                open_sockets: open_sockets as u8,
            }),
            Message::PowerModeRequest => Some(Message::PowerMode { is_ready: true }),
            _ => None,
        }
    }

    async fn attend(self: Arc<Self>, stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
        let wire = Wire::new(stream)?;
        let mut session =
            Session { gateway: &self, wire, peer, version: doip::VERSION, tester: None };
        let outcome = session.run().await;
        self.askers.lock().retain(|_, asker| *asker != peer);
        outcome
    }
}

/// An answer has the version of its request, unless that stands for any.
fn version_for(request: &[u8]) -> u8 {
    request.first().copied().filter(|&version| version != 0xff).unwrap_or(doip::VERSION)
}

/// One tester's connection.
struct Session<'a> {
    gateway: &'a Gateway,
    wire: Wire,
    peer: SocketAddr,
    version: u8,
    /// The tester's logical address, once its routing is active.
    tester: Option<u16>,
}

impl Session<'_> {
    async fn record(&self, bytes: &[u8], origin: Origin) {
        let is_own = self.gateway.site.own_ends.lock().contains(&self.peer);
        if !is_own {
            self.gateway.site.record(bytes, origin).await;
        }
    }

    async fn send(&mut self, message: Message) -> io::Result<()> {
        let bytes = message.to_bytes(self.version);
        self.record(&bytes, Origin::Device).await;
        self.wire.write(&bytes).await
    }

    async fn run(&mut self) -> io::Result<()> {
        loop {
            let is_waiting = self.pass_on_answers().await?;
            let wait =
                if is_waiting { LOOK } else { INACTIVITY[usize::from(self.tester.is_some())] };
            let read = match tokio::time::timeout(wait, self.wire.read()).await {
                Ok(read) => read?,
                Err(_) if is_waiting => continue,
                Err(_) => return Ok(()),
            };
            if let Ok(bytes) = &read {
                self.version = version_for(bytes);
                self.record(bytes, Origin::Local).await;
            }
            match read.and_then(|bytes| Message::parse(&bytes)) {
                Ok(Message::Activate { tester, .. }) => {
                    let is_same = *self.tester.get_or_insert(tester) == tester;
                    let code = if is_same { doip::ACTIVATED } else { INVALID_SOURCE };
                    self.send(Message::Activation { tester, entity: self.gateway.address(), code })
                        .await?;
                    if !is_same {
                        return Ok(());
                    }
                }
                Ok(Message::Diagnostic(route, request)) => {
                    let back = Route { source: route.target, target: route.source };
                    if self.tester != Some(route.source) {
                        return self.send(Message::Refused(back, INVALID_SOURCE)).await;
                    }
                    let refusal = self.deliver(route.target, &request).await;
                    self.send(
                        refusal
                            .map_or(Message::Accepted(back), |code| Message::Refused(back, code)),
                    )
                    .await?;
                }
                // The standard has only the entity ask this, but testers use it as a ping.
                Ok(Message::AliveCheck) => {
                    self.send(Message::Alive(self.tester.unwrap_or(0))).await?
                }
                Ok(other) => {
                    if let Some(answer) = self.gateway.tell(&other, 1) {
                        self.send(answer).await?;
                    }
                }
                Err(problem) => {
                    self.send(Message::HeaderRefusal(problem as u8)).await?;
                    if problem != Malformed::UnknownType {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Gives `request` to the ECUs that `target` stands for. Returns the code of a refusal.
    async fn deliver(&self, target: u16, request: &[u8]) -> Option<u8> {
        let Gateway { site, ecus, askers, .. } = self.gateway;
        let mut refusal = Some(UNKNOWN_TARGET);
        for (name, config) in &site.ecus {
            if ![config.address, config.functional_address()].contains(&target) {
                continue;
            }
            let began = tokio::time::Instant::now();
            while ecus.with(name, |ecu, _| ecu.state()) == Some(EcuState::Booting)
                && began.elapsed() < LONGEST_BOOT
            {
                sleep(LOOK).await;
            }
            let taken = ecus.with(name, |ecu, now| {
                let is_running = ecu.state() == EcuState::Running;
                let server = ecu.server().filter(|_| is_running)?;
                if askers.lock().insert(name.clone(), self.peer) != Some(self.peer) {
                    // Those are for a tester that has left, or that this one has pushed aside.
                    server.take_answers();
                }
                server.receive_request(request, target != config.address, now);
                Some(())
            });
            refusal = if taken.flatten().is_some() { None } else { refusal.map(|_| UNREACHABLE) };
        }
        refusal
    }

    /// Sends what the ECUs have for this tester. Returns whether more is to come.
    async fn pass_on_answers(&mut self) -> io::Result<bool> {
        let (Gateway { site, ecus, askers, .. }, mut is_waiting) = (self.gateway, false);
        for (name, DoipConfig { address, .. }) in &site.ecus {
            if askers.lock().get(name) != Some(&self.peer) {
                continue;
            }
            let owed = ecus.with(name, |ecu, _| {
                let is_running = ecu.state() == EcuState::Running;
                ecu.server().map(|server| {
                    (server.take_answers(), is_running && server.next_due().is_some())
                })
            });
            let (answers, is_working) = owed.flatten().unwrap_or_default();
            is_waiting |= is_working;
            for answer in answers {
                let route = Route { source: *address, target: self.tester.unwrap_or(0) };
                self.send(Message::Diagnostic(route, answer)).await?;
            }
        }
        Ok(is_waiting)
    }
}
