//! What is known of a rig, and which messages are those of its device.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rigd_api::ops::{EcuStatus, Status};
use rigd_base::text::{printable, shortened};
use rigd_base::{Failure, suggest};
use rigd_frames::{ChannelValue, Name};
use rigd_rigfile::{RAIL_CHANNEL, RigFile};
use rigd_signals::catalog::{Catalog, FoundMessage};
use rigd_signals::protect::ProtectConfig;
use serde_json::json;

use crate::suite::{Step, identifier};

/// What DBCs call the test bench's own node, and the device's.
const BENCH_NODES: [&str; 7] = ["rig", "tester", "test", "bench", "hil", "host", "sim"];
const DEVICE_NODES: [&str; 3] = ["dut", "device", "ecu"];

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub name: String,
    pub buses: Vec<Name>,
    pub catalog: Catalog,
    pub ecus: Vec<Ecu>,
    pub rails: Vec<Rail>,
    pub channels: Vec<Name>,
    /// The protection of each message. A daemon tells neither this nor `periods`.
    pub protect: BTreeMap<String, ProtectConfig>,
    /// The periods at which virtual ECUs send their messages.
    pub periods: BTreeMap<String, Duration>,
}

#[derive(Clone, Debug)]
pub struct Ecu {
    pub name: Name,
    pub power: Option<Name>,
    /// The messages that it sends. They are not known for an ECU that is a program.
    pub sends: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Rail {
    pub name: Name,
    pub is_on_when_safe: bool,
}

impl Rail {
    pub(crate) fn switch(&self, on: bool) -> Step {
        let channel = format!("{}.{RAIL_CHANNEL}", self.name);
        Step::call("channel_set", json!({"channel": channel, "value": on}))
    }
}

/// The messages that the device sends. The rig may send all the others.
pub(crate) struct Device {
    sends: Vec<String>,
    /// How it was told from the rest, if that was a guess.
    pub guess: Option<String>,
}

impl Device {
    pub fn sends(&self, found: FoundMessage<'_>) -> bool {
        self.sends.binary_search(&found.message.name).is_ok()
    }
}

impl Facts {
    pub fn of_file(rig: &RigFile) -> Self {
        let ecus = rig.ecu.iter().map(|(name, ecu)| {
            let outputs = rig.models.get(name).into_iter().flat_map(|model| &model.outputs);
            let sends = outputs.map(|output| output.message.name.clone()).collect();
            Ecu { name: name.clone(), power: ecu.power.clone(), sends }
        });
        let rails = rig
            .power
            .iter()
            .map(|(name, rail)| Rail { name: name.clone(), is_on_when_safe: rail.safe });
        let outputs = rig.models.values().flat_map(|model| &model.outputs);
        Self {
            name: rig.name.clone(),
            buses: rig.can.keys().cloned().collect(),
            catalog: rig.catalog.clone(),
            ecus: ecus.collect(),
            rails: rails.collect(),
            channels: rig.channels.keys().cloned().collect(),
            protect: rig.can.values().flat_map(|bus| bus.protect.clone()).collect(),
            periods: outputs.map(|output| (output.message.name.clone(), output.period)).collect(),
        }
    }

    pub fn of_status(status: Status, catalog: Catalog) -> Self {
        let rails = status.channels.iter().filter(|channel| channel.rail).map(|channel| {
            let name = channel.name.strip_suffix(".on").and_then(|rail| rail.parse().ok());
            let is_on_when_safe = channel.safe == Some(ChannelValue::Switch(true));
            Rail { name: name.unwrap_or(channel.name.clone()), is_on_when_safe }
        });
        let ecu = |EcuStatus { name, power, sends, .. }| Ecu { name, power, sends };
        Self {
            name: status.name,
            buses: status.buses.into_iter().map(|bus| bus.name).collect(),
            catalog,
            ecus: status.ecus.into_iter().map(ecu).collect(),
            rails: rails.collect(),
            channels: status.channels.iter().map(|channel| channel.name.clone()).collect(),
            ..Self::default()
        }
    }

    /// One line for each signal, ECU and channel.
    pub fn context(&self) -> Vec<String> {
        let signals = self.catalog.messages(None).flat_map(FoundMessage::signals);
        (signals.map(|signal| signal.to_string()))
            .chain(self.ecus.iter().map(|ecu| format!("ECU: {}", ecu.name)))
            .chain(self.rails.iter().map(|rail| format!("power rail: {}", rail.name)))
            .chain(self.channels.iter().map(|name| format!("channel: {name}")))
            .collect()
    }

    /// The rail of the ECU which sends `message`, or else the only one.
    pub(crate) fn rail_of(&self, message: &str) -> Option<&Rail> {
        match self.ecus.iter().find(|ecu| ecu.sends.iter().any(|sent| sent == message)) {
            Some(ecu) => self.rails.iter().find(|rail| Some(&rail.name) == ecu.power.as_ref()),
            None => self.rails.first().filter(|_| self.rails.len() == 1),
        }
    }

    /// Finds the device by the name that was `typed`, or guesses. `hint` is prose that may name it.
    pub(crate) fn device(&self, typed: Option<&str>, hint: &str) -> Result<Device, Failure> {
        let mut nodes = BTreeMap::<&str, Vec<String>>::new();
        for found in self.catalog.messages(None) {
            let message = found.message;
            let senders = message.sender.iter().chain(&message.further_senders);
            let mut senders = BTreeSet::from_iter(senders.map(String::as_str));
            if senders.is_empty() {
                senders.insert("");
            }
            for node in senders {
                nodes.entry(node).or_default().push(message.name.clone());
            }
        }
        let of_node = |name: &str| {
            let found = nodes.iter().find(|(node, _)| identifier(node) == identifier(name));
            found.map(|(_, sends)| sends.clone())
        };
        let of_ecu = |ecu: &Ecu| match &*ecu.sends {
            [] => of_node(&ecu.name).unwrap_or_default(),
            sends => sends.to_vec(),
        };
        let device = |mut sends: Vec<String>, guess| {
            sends.sort();
            Device { sends, guess }
        };
        if let Some(typed) = typed {
            let ecu = self.ecus.iter().find(|ecu| ecu.name.eq_ignore_ascii_case(typed));
            let sends = of_node(typed).or(ecu.map(of_ecu)).filter(|sends| !sends.is_empty());
            return sends.map(|sends| device(sends, None)).ok_or_else(|| {
                let senders = || nodes.keys().copied().filter(|node| !node.is_empty());
                let (shown, guess) =
                    (shortened(typed, 64), suggest::did_you_mean(typed, senders()));
                let all = shortened(&Vec::from_iter(senders()).join(", "), 400);
                Failure::invalid_argument(
                    printable(&format!("no node called `{shown}` sends a message{guess}")),
                    printable(&format!("the DBC's senders are: {all}")),
                )
            });
        }
        let of_ecus = device(self.ecus.iter().flat_map(of_ecu).collect(), None);
        if self.catalog.messages(None).any(|found| of_ecus.sends(found)) {
            return Ok(of_ecus);
        }
        let words = Vec::from_iter(hint.split_whitespace().map(identifier));
        let words = format!("_{}_", words.join("_"));
        let likeliest = nodes.iter().max_by_key(|(node, sends)| {
            let name = identifier(node);
            let is_bench = BENCH_NODES.contains(&&*name);
            let is_named = words.contains(&format!("_{name}_"));
            (!node.is_empty(), !is_bench, is_named, DEVICE_NODES.contains(&&*name), sends.len())
        });
        Ok(likeliest.map_or(of_ecus, |(node, sends)| {
            let guess = match *node {
                "" => "the DBC names no senders, so every message is taken for the device's"
                    .to_owned(),
                node => {
                    format!("the node {node} is taken for the device; if it is not, give `device`")
                }
            };
            device(sends.clone(), Some(guess))
        }))
    }
}
