//! All virtual ECUs of a rig, run in order of time. Those on one bus hear each other.

use rigd_bus::cyclic::Cyclic;
use rigd_frames::{Body, CanFrame, CanId, ChannelValue, MonoTime, Name, Origin};
use rigd_rigfile::RigFile;

use crate::ecu::{Design, Ecu, Emitted};
use crate::rail::Channels;

/// What is done to it happens at the time that it was last advanced to.
#[derive(Default)]
pub struct Network {
    ecus: Vec<Ecu>,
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
    }

    pub const fn now(&self) -> MonoTime {
        self.now
    }

    pub fn ecus(&self) -> &[Ecu] {
        &self.ecus
    }

    pub const fn channels(&self) -> &Channels {
        &self.channels
    }

    /// Returns [`MonoTime::MAX`] if nothing is due.
    pub fn next_due(&self) -> MonoTime {
        self.ecus.iter().map(Ecu::next_due).fold(MonoTime::MAX, Ord::min)
    }

    /// Gives `emit` all that the ECUs send and print up to `until`, each with its exact time.
    pub fn advance(&mut self, until: MonoTime, mut emit: impl FnMut(MonoTime, &Name, Body)) {
        let origin = Origin::Device;
        while let Some((due, index)) = self.ecus.iter().map(Ecu::next_due).zip(0..).min()
            && due <= until
            && due < MonoTime::MAX
        {
            self.now = self.now.max(due);
            let (before, rest) = self.ecus.split_at_mut(index);
            let Some((ecu, after)) = rest.split_first_mut() else { break };
            ecu.run(self.now, &mut self.emitted);
            let model = ecu.model();
            if let Some(console) = model.console.as_ref().filter(|_| !self.emitted.text.is_empty())
            {
                let bytes = std::mem::take(&mut self.emitted.text);
                emit(self.now, &console.port, Body::Uart { bytes, origin });
            }
            for (frame, bus) in self.emitted.frames.drain(..).zip(model.bus.iter().cycle()) {
                emit(self.now, bus, Body::Can { frame, origin });
                let others = before.iter_mut().chain(&mut *after);
                for other in others.filter(|other| other.model().bus == model.bus) {
                    other.hear(&frame, self.now);
                }
            }
        }
        self.now = self.now.max(until);
    }

    /// Takes a frame that none of them has sent.
    pub fn hear(&mut self, bus: &Name, frame: &CanFrame) {
        for ecu in self.ecus.iter_mut().filter(|ecu| ecu.model().bus.as_ref() == Some(bus)) {
            ecu.hear(frame, self.now);
        }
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
        let mut on_bus = self.ecus.iter_mut().filter(|ecu| ecu.model().bus.as_ref() == Some(bus));
        on_bus.find_map(|ecu| ecu.sender(id))
    }
}
