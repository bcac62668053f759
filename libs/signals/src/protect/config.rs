//! `[can.BUS.protect.MESSAGE]`: a message's rolling counter and checksum.

use std::fmt;

use rigd_base::suggest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Checksum, Counter, Protection};
use crate::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChecksumAlgorithm {
    Crc8SaeJ1850,
    #[serde(rename = "crc8_h2f")]
    Crc8H2f,
    E2eP01,
    E2eP02,
    E2eP05,
    Xor,
    Sum,
}

rigd_base::display_as_serialized!(ChecksumAlgorithm);

impl ChecksumAlgorithm {
    pub const fn bytes(self) -> usize {
        if matches!(self, Self::E2eP05) { 2 } else { 1 }
    }

    /// The width and the last value of the counter, where the profile lays them down.
    const fn counter(self) -> Option<(u32, u64)> {
        match self {
            Self::E2eP01 => Some((4, 14)),
            Self::E2eP02 => Some((4, 15)),
            Self::E2eP05 => Some((8, 255)),
            _ => None,
        }
    }
}

/// Which bytes of the data id go into the checksum of E2E profile 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DataIdMode {
    #[default]
    Both,
    Alt,
    Low,
    Nibble,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ProtectConfig {
    /// The signal that counts the frames.
    pub counter: Option<String>,
    /// The raw value after which the counter starts again at 0. Default: the largest that its
    /// field, the profile and the DBC allow.
    pub counter_max: Option<u64>,
    /// The signal that holds the checksum.
    pub checksum: Option<String>,
    /// How the checksum is computed.
    pub algorithm: Option<ChecksumAlgorithm>,
    /// The data id of E2E profile 1 or 5.
    pub data_id: Option<u16>,
    /// Which bytes of the data id go into the checksum of E2E profile 1. Default: `"both"`.
    pub data_id_mode: Option<DataIdMode>,
    /// The 16 data ids of E2E profile 2, one for each value of the counter.
    pub data_ids: Option<Vec<u8>>,
}

/// The key that is wrong, and what is wrong with it.
type Wrong = (&'static str, String);

fn require(holds: bool, key: &'static str, problem: impl fmt::Display) -> Result<(), Wrong> {
    if holds { Ok(()) } else { Err((key, problem.to_string())) }
}

fn find(message: &Message, key: &'static str, typed: &str) -> Result<usize, Wrong> {
    let plain = typed.trim();
    let plain = plain.strip_prefix(&format!("{}.", message.name)).unwrap_or(plain);
    let names = message.signals.iter().map(|signal| &*signal.name);
    let index = names.clone().position(|name| name == plain).ok_or_else(|| {
        let guess = suggest::did_you_mean(plain, names);
        (key, format!("{} has no signal {plain}{guess}", message.name))
    })?;
    let signal = &message.signals[index];
    require(signal.selector.is_none(), key, "it is multiplexed, and must be in every frame")?;
    let fits = signal.bytes().end <= message.len;
    require(fits, key, "it lies past the end of its message; mend the length in the DBC")?;
    Ok(index)
}

impl Protection {
    /// Finds the signals of `config` in `message`, and checks that they suit the algorithm. The error
    /// is a key of `config` and what is wrong with it. A rig file that has loaded has none.
    pub fn new(config: &ProtectConfig, message: &Message) -> Result<Self, Wrong> {
        config.check_keys()?;
        let index_of = |key, typed: &Option<String>| {
            typed.as_ref().map(|typed| find(message, key, typed)).transpose()
        };
        let counter = index_of("counter", &config.counter)?;
        let checksum = index_of("checksum", &config.checksum)?;
        let counter_signal = counter.map(|index| &message.signals[index]);
        let counter_bits = counter_signal.map_or(1, |signal| signal.bit_length());
        let mut most = u64::MAX >> (64 - counter_bits);
        if let Some((index, algorithm)) = checksum.zip(config.algorithm) {
            let (signal, bytes) = (&message.signals[index], algorithm.bytes());
            let whole = signal.bytes().len() == bytes && signal.bit_length() as usize == 8 * bytes;
            let needs = format!("{algorithm} needs {} bits that begin at a byte", 8 * bytes);
            require(whole, "checksum", needs)?;
            let apart = counter_signal
                .is_none_or(|counter| counter.bytes().all(|byte| !signal.bytes().contains(&byte)));
            require(apart, "counter", "it shares bits with the checksum")?;
            if let Some((bits, last)) = algorithm.counter() {
                let needs = format!("{algorithm} needs a counter of {bits} bits");
                require(counter_bits == bits, "counter", needs)?;
                most = last;
            }
        }
        if config.data_id_mode == Some(DataIdMode::Nibble) {
            let aligned = counter_signal.is_some_and(|signal| {
                signal.start_bit % 8 == if signal.big_endian { 3 } else { 0 }
            });
            require(aligned, "counter", "in nibble mode it must be the low half of a byte")?;
        }
        let in_the_dbc =
            counter_signal.filter(|signal| signal.factor == 1.0 && signal.offset == 0.0);
        let in_the_dbc = in_the_dbc.and_then(|signal| Some(*signal.range.as_ref()?.end() as u64));
        // A profile fixes its own.
        let is_free = config.algorithm.is_none_or(|algorithm| algorithm.counter().is_none());
        let in_the_dbc = in_the_dbc.filter(|last| is_free && (1..most).contains(last));
        let counter_max = config.counter_max.or(in_the_dbc).unwrap_or(most);
        let range = format!("{counter_max} is not from 1 to {most}");
        require((1..=most).contains(&counter_max), "counter_max", range)?;
        let counter = counter.zip(counter_signal.cloned());
        Ok(Self {
            counter: counter.map(|(index, signal)| Counter { index, signal, last: counter_max }),
            checksum: checksum.zip(config.algorithm).map(|(index, algorithm)| Checksum {
                index,
                first_byte: message.signals[index].bytes().start,
                algorithm,
                data_id: config.data_id.unwrap_or_default(),
                mode: config.data_id_mode.unwrap_or_default(),
                data_ids: config.data_ids.clone().unwrap_or_default(),
            }),
        })
    }
}

impl ProtectConfig {
    fn check_keys(&self) -> Result<(), Wrong> {
        use ChecksumAlgorithm::{E2eP01, E2eP02, E2eP05};
        let (counter, checksum) = (self.counter.is_some(), self.checksum.is_some());
        require(counter || checksum, "counter", "name the signal of a counter or a checksum")?;
        require(counter || self.counter_max.is_none(), "counter_max", "it needs a `counter`")?;
        require(checksum || self.algorithm.is_none(), "checksum", "name its signal")?;
        require(
            !checksum || self.algorithm.is_some(),
            "algorithm",
            "a checksum needs one of crc8_sae_j1850, crc8_h2f, e2e_p01, e2e_p02, e2e_p05, xor, sum",
        )?;
        require(
            matches!(self.algorithm, Some(E2eP01 | E2eP05)) == self.data_id.is_some(),
            "data_id",
            "e2e_p01 and e2e_p05 need one, and no other algorithm takes one",
        )?;
        require(
            (self.algorithm == Some(E2eP02)).then_some(16) == self.data_ids.as_ref().map(Vec::len),
            "data_ids",
            "e2e_p02 needs a list of 16, and no other algorithm takes one",
        )?;
        let takes_mode = self.algorithm == Some(E2eP01);
        require(takes_mode || self.data_id_mode.is_none(), "data_id_mode", "it is for e2e_p01")?;
        let fits = self.data_id_mode != Some(DataIdMode::Nibble) || self.data_id <= Some(0xfff);
        require(fits, "data_id", "in nibble mode it is at most 0xfff")
    }
}
