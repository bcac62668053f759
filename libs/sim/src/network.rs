//! All virtual ECUs of a rig, and its gateways that have a virtual bus, run in order of time. Those
//! on one bus hear each other.

use rigd_bus::cyclic::Cyclic;
use rigd_bus::gateway::Gateway;
use rigd_frames::{Body, CanFrame, CanId, ChannelValue, MonoTime, Name, Origin};
use rigd_rigfile::RigFile;

use crate::ecu::{Design, Ecu, Emitted};
use crate::rail::Channels;

/// What is done to it happens at the time that it was last advanced to.
#[derive(Default)]
pub struct Network {
    ecus: Vec<Ecu>,
    gateways: Vec<Gateway>,
    channels: Channels,
    now: MonoTime,
    emitted: Emitted,
}

impl Network {
    /// An ECU that is described as before goes on undisturbed.
    pub fn configure(&mut self, rig: &RigFile) {
        self.channels.follow(rig);
        let mut earlier = std::mem::take(&mut self.ecus);
        for design in rig.models.values().map(|model| Design::of(model, rig)) {
            let kept = earlier.extract_if(.., |ecu| *ecu.design() == design).next();
            let mut ecu = kept.unwrap_or_else(|| Ecu::new(design, &self.channels, self.now));
            ecu.follow(&self.channels, self.now);
            self.ecus.push(ecu);
        }
        let mut earlier = std::mem::take(&mut self.gateways);
        for routing in rig.routings.iter().filter(|routing| !routing.is_real) {
            let kept = earlier.extract_if(.., |gateway| gateway.routing() == routing).next();
            self.gateways.push(kept.unwrap_or_else(|| Gateway::new(routing, self.now)));
        }
    }

    pub const fn now(&self) -> MonoTime {
        self.now
    }

    pub fn ecus(&self) -> &[Ecu] {
        &self.ecus
    }

    pub fn ecu_mut(&mut self, name: &Name) -> Option<&mut Ecu> {
        self.ecus.iter_mut().find(|ecu| ecu.model().name == *name)
    }

    pub fn gateways(&self) -> &[Gateway] {
        &self.gateways
    }

    pub fn gateways_mut(&mut self) -> &mut [Gateway] {
        &mut self.gateways
    }

    pub const fn channels(&self) -> &Channels {
        &self.channels
    }

    /// Returns [`MonoTime::MAX`] if nothing is due.
    pub fn next_due(&self) -> MonoTime {
        self.dues().fold(MonoTime::MAX, Ord::min)
    }

    /// Those of the ECUs, and then those of the gateways.
    fn dues(&self) -> impl Iterator<Item = MonoTime> {
        self.ecus.iter().map(Ecu::next_due).chain(self.gateways.iter().map(Gateway::next_due))
    }

    /// Gives `emit` all that the nodes send and print up to `until`, each with its exact time.
    pub fn advance(&mut self, until: MonoTime, mut emit: impl FnMut(MonoTime, &Name, Body)) {
        while let Some((due, index)) = self.dues().zip(0_usize..).min()
            && due <= until
            && due < MonoTime::MAX
        {
            self.now = self.now.max(due);
            match index.checked_sub(self.ecus.len()) {
                None => self.run_ecu(index, &mut emit),
                Some(index) => self.run_gateway(index, &mut emit),
            }
        }
        self.now = self.now.max(until);
    }

    fn run_ecu(&mut self, index: usize, emit: &mut impl FnMut(MonoTime, &Name, Body)) {
        let (origin, now) = (Origin::Device, self.now);
        let (before, rest) = self.ecus.split_at_mut(index);
        let Some((ecu, after)) = rest.split_first_mut() else { return };
        ecu.run(now, &mut self.emitted);
        let (model, Emitted { outputs, frames, text }) = (ecu.model(), &mut self.emitted);
        if let Some(console) = model.console.as_ref().filter(|_| !text.is_empty()) {
            emit(now, &console.port, Body::Uart { bytes: std::mem::take(text), origin });
        }
        let outputs = outputs.drain(..).map(|(index, frame)| (frame, &model.outputs[index].bus));
        for (frame, bus) in outputs.chain(frames.drain(..).zip(model.bus.iter().cycle())) {
            emit(now, bus, Body::Can { frame, origin });
            let others = before.iter_mut().chain(&mut *after);
            deliver(others, &mut self.gateways, bus, &frame, now);
        }
    }

    fn run_gateway(&mut self, index: usize, emit: &mut impl FnMut(MonoTime, &Name, Body)) {
        let (before, rest) = self.gateways.split_at_mut(index);
        let Some((gateway, after)) = rest.split_first_mut() else { return };
        let Some((side, frame)) = gateway.take_due(self.now) else { return };
        let bus = &gateway.routing().buses[side];
        emit(self.now, bus, Body::Can { frame, origin: Origin::Device });
        deliver(&mut self.ecus, before.iter_mut().chain(after), bus, &frame, self.now);
    }

    /// Takes a frame that none of them has sent.
    pub fn hear(&mut self, bus: &Name, frame: &CanFrame) {
        deliver(&mut self.ecus, &mut self.gateways, bus, frame, self.now);
    }

    /// Returns what the ECU on that port answers at once.
    pub fn type_in(&mut self, port: &Name, keys: &[u8]) -> Vec<u8> {
        let is_there = |ecu: &&mut Ecu| {
            ecu.model().console.as_ref().is_some_and(|console| console.port == *port)
        };
        let ecu = self.ecus.iter_mut().find(is_there);
        ecu.map(|ecu| ecu.type_in(keys, self.now)).unwrap_or_default()
    }

    pub fn set_channel(&mut self, name: &Name, value: ChannelValue) {
        self.channels.set(name, value);
        self.ecus.iter_mut().for_each(|ecu| ecu.follow(&self.channels, self.now));
    }

    /// What sends this message for an ECU, if one does. Faults are put on it.
    pub fn sender(&mut self, bus: &Name, id: CanId) -> Option<&mut Cyclic> {
        self.ecus.iter_mut().find_map(|ecu| ecu.sender(bus, id))
    }
}

fn deliver<'a>(
    ecus: impl IntoIterator<Item = &'a mut Ecu>,
    gateways: impl IntoIterator<Item = &'a mut Gateway>,
    bus: &Name,
    frame: &CanFrame,
    now: MonoTime,
) {
    ecus.into_iter().for_each(|ecu| ecu.hear(bus, frame, now));
    for gateway in gateways {
        if let Some(side) = gateway.routing().side_of(bus) {
            gateway.hear(side, frame, now);
        }
    }
}
