//! The live rig's virtual ECUs and gateways, and the virtual buses and ports that they are on.
//!
//! The models have no thread. Whoever touches them first runs them up to the present, and what they
//! have sent meanwhile gets the times at which it was due. So load does not change a recording.

mod firmware;
mod gateways;
mod socket;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rigd_bus::cyclic::Cyclic;
use rigd_frames::{Body, CanFrame, CanId, ChannelValue, Gap, GapCause, MonoTime, Name, Origin};
use rigd_rigfile::{CanDriver, RigFile};
use rigd_sim::network::Network;
use rigd_timeline::{Arrival, Arrivals, Notes, Poll, Source};
use rt_core::Clock;
use tokio::task::AbortHandle;

use self::firmware::Firmware;
use self::gateways::Forwarder;
use self::socket::Socket;

/// The frames or bytes that a virtual bus or port takes between two polls; a tty takes as many.
const QUEUE: usize = 4096;
/// What may wait in a lane for the next poll. The models can make more only when they catch up
/// after the daemon has been stopped for a while.
const LANE_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Ecus {
    clock: Clock,
    notes: Notes,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    network: Network,
    wiring: Wiring,
}

/// Where frames and text go.
#[derive(Default)]
struct Wiring {
    /// Each virtual bus and port has a lane.
    lanes: BTreeMap<Name, Lane>,
    /// Each real bus that has a node of the network on it has a socket.
    sockets: BTreeMap<Name, Socket>,
    /// The gateways between two real buses, by their names.
    forwarders: BTreeMap<Name, Arc<Mutex<Forwarder>>>,
    /// How many lost frames of each gateway the audit trail has, and the task that adds to it.
    reported: BTreeMap<Name, u64>,
    reporter: Option<AbortHandle>,
    /// The ECUs that are programs, by their names.
    firmware: BTreeMap<Name, Firmware>,
    /// Whether the ECUs and gateways are kept off the real buses, as the safe state does.
    is_muted: bool,
}

#[derive(Default)]
struct Lane {
    arrivals: Arrivals,
    /// How much of [`QUEUE`] the rig has used.
    queued: usize,
    /// The size of the arrivals.
    bytes: usize,
    /// What has been dropped since those passed [`LANE_BYTES`].
    overrun: Option<Gap>,
}

impl Lane {
    fn push(&mut self, time: MonoTime, body: Body) {
        let length = if let Body::Uart { bytes, .. } = &body { bytes.len() } else { 1 };
        if self.bytes < LANE_BYTES {
            self.bytes += size_of::<Arrival>() + length;
            return self.arrivals.push_back(Arrival { time, body });
        }
        let cause = GapCause::RingOverrun;
        let gap = self.overrun.get_or_insert(Gap { cause, from: time, to: None, lost: Some(0) });
        (gap.to, gap.lost) = (Some(time), gap.lost.map(|lost| lost + length as u64));
    }

    fn empty_into(&mut self, arrivals: &mut Arrivals) {
        arrivals.append(&mut self.arrivals);
        if let Some(gap) = self.overrun.take() {
            arrivals.push_back(Arrival { time: gap.to.unwrap_or(gap.from), body: Body::Gap(gap) });
            self.arrivals = Arrivals::default();
        }
        (self.queued, self.bytes) = (0, 0);
    }
}

impl Wiring {
    /// `sender` is the firmware that it comes from, which does not hear itself.
    fn carry(&mut self, time: MonoTime, resource: &Name, body: Body, sender: Option<&Name>) {
        if let Body::Can { frame, .. } = &body {
            let others = self.firmware.iter_mut().filter(|(name, _)| Some(*name) != sender);
            others.for_each(|(_, firmware)| firmware.hear(resource, frame));
            if let Some(socket) = self.sockets.get_mut(resource).filter(|_| !self.is_muted) {
                socket.queue(time, *frame);
            }
        }
        if let Some(lane) = self.lanes.get_mut(resource) {
            lane.push(time, body);
        }
    }
}

impl Shared {
    /// Takes up to `wanted` of the room in a lane, and returns how much that is.
    fn take_room(&mut self, resource: &Name, wanted: usize) -> usize {
        let Some(lane) = self.wiring.lanes.get_mut(resource) else { return 0 };
        let taken = wanted.min(QUEUE - lane.queued);
        lane.queued += taken;
        taken
    }

    fn put_on_bus(&mut self, bus: &Name, frame: CanFrame, origin: Origin, sender: Option<&Name>) {
        self.wiring.carry(self.network.now(), bus, Body::Can { frame, origin }, sender);
        self.network.hear(bus, &frame);
    }
}

impl Ecus {
    pub fn new(clock: Clock, notes: Notes) -> Self {
        Self { clock, notes, shared: Arc::default() }
    }

    /// The clock is read under the lock, so that times never go back.
    fn present(&self) -> MutexGuard<'_, Shared> {
        let mut shared = self.shared.lock();
        let (Shared { network, wiring }, now) = (&mut *shared, self.clock.now());
        network.advance(now, |time, resource, body| wiring.carry(time, resource, body, None));
        for (bus, socket) in &mut wiring.sockets {
            socket.exchange(now, |frame| network.hear(bus, frame));
        }
        shared
    }

    /// Puts the ECUs of `file` in force. Those that are described as before go on undisturbed.
    pub async fn configure(&self, file: &RigFile) {
        self.report_losses();
        let gone = {
            let Shared { network, wiring } = &mut *self.present();
            network.configure(file);
            wiring.configure_forwarders(file, &self.clock);
            let report = || tokio::spawn(self.clone().keep_reporting_losses()).abort_handle();
            let reporter = (!file.routings.is_empty()).then(report);
            std::mem::replace(&mut wiring.reporter, reporter).iter().for_each(AbortHandle::abort);
            let joined = network.gateways().iter().flat_map(|gateway| &gateway.routing().buses);
            let buses = file.models.values().flat_map(|model| model.buses()).chain(joined);
            let real = buses.filter(|&bus| file.can[bus].driver == CanDriver::Socketcan);
            let real = BTreeMap::from_iter(real.map(|bus| (bus, file.can[bus].interface(bus))));
            wiring.sockets.retain(|bus, socket| real.get(bus) == Some(&socket.interface()));
            for (bus, interface) in real {
                let start = || Socket::start(bus, interface, self);
                wiring.sockets.entry(bus.clone()).or_insert_with(start);
            }
            Vec::from_iter(
                wiring.firmware.extract_if(.., |name, firmware| !firmware.fits(name, file)),
            )
        };
        futures::future::join_all(gone.into_iter().map(|(_, firmware)| firmware.stop())).await;
        let Shared { network, wiring } = &mut *self.present();
        for (name, _) in file.ecu.iter().filter(|(_, ecu)| ecu.command.is_some()) {
            let start = || Firmware::start(name, file, self);
            wiring.firmware.entry(name.clone()).or_insert_with(start).follow(network.channels());
        }
    }

    pub async fn stop(&self) {
        self.configure(&RigFile::default()).await;
    }

    /// A muted ECU runs on, and what it sends on a real bus goes nowhere.
    pub fn set_muted(&self, is_muted: bool) {
        let wiring = &mut self.shared.lock().wiring;
        wiring.is_muted = is_muted;
        wiring.forwarders.values().for_each(|forwarder| forwarder.lock().set_muted(is_muted));
        if is_muted {
            wiring.sockets.values_mut().for_each(Socket::discard_queued);
        }
    }

    pub fn set_channel(&self, name: &Name, value: ChannelValue) {
        let Shared { network, wiring } = &mut *self.present();
        network.set_channel(name, value);
        wiring.firmware.values_mut().for_each(|firmware| firmware.follow(network.channels()));
    }

    /// The reading of a virtual instrument.
    pub fn computed(&self, channel: &str) -> Result<ChannelValue, rigd_base::Failure> {
        self.shared.lock().network.channels().computed(channel)
    }

    /// What sends this message for a virtual ECU, if one does. Every ECU waits while it is held.
    pub fn sender(&self, bus: &Name, id: CanId) -> Option<MappedMutexGuard<'_, Cyclic>> {
        MutexGuard::try_map(self.present(), |shared| shared.network.sender(bus, id)).ok()
    }

    /// Shows `visit` a virtual ECU as it is at present, and that time. Every ECU waits meanwhile.
    pub fn with<T>(
        &self,
        name: &Name,
        visit: impl FnOnce(&mut rigd_sim::ecu::Ecu, MonoTime) -> T,
    ) -> Option<T> {
        let network = &mut self.present().network;
        let now = network.now();
        network.ecu_mut(name).map(|ecu| visit(ecu, now))
    }

    /// Makes `resource` a virtual bus or port, until the source is finished.
    pub fn connect(&self, resource: &Name) -> Box<dyn Source> {
        self.present().wiring.lanes.insert(resource.clone(), Lane::default());
        Box::new(LaneSource { ecus: self.clone(), resource: resource.clone() })
    }

    /// Returns false if the queue is full.
    pub fn send(&self, bus: &Name, frame: &CanFrame) -> bool {
        let mut shared = self.present();
        let fits = shared.take_room(bus, 1) == 1;
        if fits {
            shared.put_on_bus(bus, *frame, Origin::Rig, None);
        }
        // What a gateway passes on must not wait for the next turn of a real bus's thread.
        if shared.network.next_due() <= shared.network.now() {
            drop(shared);
            drop(self.present());
        }
        fits
    }

    /// Returns how many bytes were taken.
    pub fn write(&self, port: &Name, bytes: &[u8], loopback: bool) -> usize {
        let mut shared = self.present();
        let taken = &bytes[..shared.take_room(port, bytes.len())];
        let answer = if loopback { taken.to_vec() } else { shared.network.type_in(port, taken) };
        let now = shared.network.now();
        for (bytes, origin) in [(taken.to_vec(), Origin::Rig), (answer, Origin::Device)] {
            if !bytes.is_empty() {
                shared.wiring.carry(now, port, Body::Uart { bytes, origin }, None);
            }
        }
        taken.len()
    }
}

struct LaneSource {
    ecus: Ecus,
    resource: Name,
}

impl Source for LaneSource {
    fn poll(&mut self, Poll { now, .. }: Poll, arrivals: &mut Arrivals) -> MonoTime {
        if let Some(lane) = self.ecus.present().wiring.lanes.get_mut(&self.resource) {
            lane.empty_into(arrivals);
        }
        now
    }

    fn finish(self: Box<Self>, _: MonoTime, arrivals: &mut Arrivals) {
        let lane = self.ecus.present().wiring.lanes.remove(&self.resource);
        lane.into_iter().for_each(|mut lane| lane.empty_into(arrivals));
    }
}
