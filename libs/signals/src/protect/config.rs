//! `[can.BUS.protect.MESSAGE]`: a message's rolling counter and checksum, as they are declared.

use std::collections::BTreeMap;
use std::fmt;

use rigd_base::suggest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::algorithm::{ChecksumAlgorithm, DataIdMode, Profile};
use super::crc::CrcConfig;
use super::formula::tokens;
use crate::{Message, Signal, names};

/// The usual names of the two signals, from the most telling.
pub(super) const CHECKSUM_NAMES: &str = "checksum|*checksum|*crc|*chksum|*_chk|*_crc?|*_crc??";
pub(super) const COUNTER_NAMES: &str = "counter|*counter|*_bz|*alive*|*alvcnt*|*_cnt|*_ctr";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ProtectConfig {
    /// The signal that counts the frames, or a pattern for it.
    pub counter: Option<String>,
    /// The raw value after which the counter starts again at 0. Default: the largest that its
    /// field, the profile and the DBC allow.
    pub counter_max: Option<u64>,
    /// The signal that holds the checksum, or a pattern for it. Default: it and the counter are
    /// found by their usual names.
    pub checksum: Option<String>,
    /// The name of the way in which the checksum is computed.
    pub algorithm: Option<ChecksumAlgorithm>,
    /// In place of `algorithm`, the parameters of a CRC.
    pub crc: Option<CrcConfig>,
    /// In place of `algorithm`, an expression such as `"sum(data, id) + length"`. Default: with
    /// `crc`, `"crc(data)"`.
    pub expression: Option<String>,
    /// The data id of an E2E profile, of `vw` or of an expression.
    pub data_id: Option<u32>,
    /// Which bytes of the data id go into the checksum of E2E profile 1 or 11. Default: `"both"`.
    pub data_id_mode: Option<DataIdMode>,
    /// The 16 data ids of E2E profile 2 or 22 or of `vw`, one for each value of the counter.
    pub data_ids: Option<Vec<u8>>,
    /// In place of `checksum`, the bit of the frame at which the header of an E2E profile begins.
    pub offset: Option<u32>,
    /// The first and the last byte that are protected, counted from 0. Default: all.
    pub bytes: Option<[usize; 2]>,
}

/// The key that is wrong, and what is wrong with it.
pub(super) type Wrong = (&'static str, String);

pub(super) fn require(
    holds: bool,
    key: &'static str,
    problem: impl fmt::Display,
) -> Result<(), Wrong> {
    if holds { Ok(()) } else { Err((key, problem.to_string())) }
}

/// The signals that every frame has and that the first alternative of `pattern` with any matches.
fn matching(message: &Message, pattern: &str, suits: impl Fn(&Signal) -> bool) -> Vec<usize> {
    let found = pattern.split('|').map(|alternative| {
        Vec::from_iter((0..message.signals.len()).filter(|&index| {
            let signal = &message.signals[index];
            message.always_has(signal) && suits(signal) && names::matches(alternative, &signal.name)
        }))
    });
    found.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

impl Message {
    pub(super) fn always_has(&self, signal: &Signal) -> bool {
        signal.selector.is_none() && signal.bytes().end <= self.len
    }
}

pub(super) fn find(message: &Message, key: &'static str, typed: &str) -> Result<usize, Wrong> {
    let plain = typed.trim();
    let plain = plain.strip_prefix(&format!("{}.", message.name)).unwrap_or(plain);
    let all = message.signals.iter().map(|signal| &*signal.name);
    let found = match all.clone().position(|name| name == plain) {
        Some(index) => vec![index],
        None => matching(message, plain, |_| true),
    };
    let index = sole(message, key, &found)?.ok_or_else(|| {
        (
            key,
            format!("{} has no signal {plain}{}", message.name, suggest::did_you_mean(plain, all)),
        )
    })?;
    let signal = &message.signals[index];
    require(signal.selector.is_none(), key, "it is multiplexed, and must be in every frame")?;
    let fits = signal.bytes().end <= message.len;
    require(fits, key, "it lies past the end of its message; mend the length in the DBC")?;
    Ok(index)
}

fn sole(message: &Message, key: &'static str, found: &[usize]) -> Result<Option<usize>, Wrong> {
    let names = Vec::from_iter(found.iter().take(5).map(|&index| &*message.signals[index].name));
    let problem = format_args!("in {} it could be {}; name one", message.name, names.join(" or "));
    require(found.len() < 2, key, problem).map(|()| found.first().copied())
}

impl ProtectConfig {
    /// What `tables` declare for `message`, with the key of the table. Of a pattern's table only that
    /// is left for which the message has signals.
    pub fn declared<'a>(
        tables: &'a BTreeMap<String, Self>,
        message: &Message,
    ) -> Option<(&'a str, Self)> {
        let own = tables.get_key_value(&message.name);
        own.map(|(key, config)| (&**key, config.clone())).or_else(|| {
            let mut entries = names::entries_for(tables, &message.name).into_iter();
            entries.find_map(|(key, config)| Some((key, config.narrowed_to(message)?)))
        })
    }

    fn narrowed_to(&self, message: &Message) -> Option<Self> {
        let has = |typed: &String| !matching(message, typed, |_| true).is_empty();
        let counter = self.counter.clone().filter(has);
        let counter_max = self.counter_max.filter(|_| counter.is_some() || self.counter.is_none());
        let has_checksum = match &self.checksum {
            Some(typed) => has(typed),
            None => self.offset.is_some() || !self.usual_checksums(message).is_empty(),
        };
        if has_checksum {
            return Some(Self { counter, counter_max, ..self.clone() });
        }
        // With no checksum beside it, only this name tells a rolling counter from any other.
        let is_by_name = self.computes() && self.checksum.is_none() && self.counter.is_none();
        let usual = Some("counter".to_owned()).filter(|name| is_by_name && has(name));
        Some(Self { counter: Some(counter.or(usual)?), counter_max, ..Self::default() })
    }

    fn usual_checksums(&self, message: &Message) -> Vec<usize> {
        let bits = self.algorithm.and_then(ChecksumAlgorithm::bits);
        let suits = |signal: &Signal| bits.is_none_or(|bits| bits == signal.bit_length());
        if self.computes() { matching(message, CHECKSUM_NAMES, suits) } else { Vec::new() }
    }

    /// The indices of the counter's signal and of the checksum's.
    pub(super) fn signals_in(&self, message: &Message) -> Result<[Option<usize>; 2], Wrong> {
        let index_of = |key, typed: &Option<String>| {
            typed.as_ref().map(|typed| find(message, key, typed)).transpose()
        };
        let counter = index_of("counter", &self.counter)?;
        if self.checksum.is_some() || self.offset.is_some() || !self.computes() {
            return Ok([counter, index_of("checksum", &self.checksum)?]);
        }
        let checksum = sole(message, "checksum", &self.usual_checksums(message))?;
        let problem =
            format_args!("name its signal, since {} has none of a usual name", message.name);
        require(checksum.is_some(), "checksum", problem)?;
        if counter.is_some() || self.profile().is_some() {
            return Ok([counter, checksum]);
        }
        let counters = matching(message, COUNTER_NAMES, |signal| signal.bit_length() <= 8);
        Ok([sole(message, "counter", &counters)?, checksum])
    }

    /// Whether it declares a checksum.
    pub const fn computes(&self) -> bool {
        self.algorithm.is_some() || self.crc.is_some() || self.expression.is_some()
    }

    pub(super) fn profile(&self) -> Option<Profile> {
        self.algorithm?.profile()
    }

    /// The expression that gives the checksum.
    pub(super) fn text(&self) -> &str {
        match self.algorithm {
            Some(algorithm) => algorithm.expression(self.data_id_mode.unwrap_or_default()),
            None => self.expression.as_deref().unwrap_or("crc(data)"),
        }
    }

    pub(super) fn uses(&self, word: &str) -> bool {
        self.computes() && tokens(self.text()).contains(&word)
    }

    /// Refuses keys that are missing, and those that would be ignored.
    pub(super) fn check_keys(&self) -> Result<(), Wrong> {
        use ChecksumAlgorithm::{E2eP01, E2eP11, Vw};
        let is_named = self.algorithm.is_some();
        let is_empty = !self.computes() && self.counter.is_none() && self.checksum.is_none();
        require(!is_empty, "counter", "name the signal of a counter or a checksum")?;
        let is_known = self.computes() || self.checksum.is_none();
        require(is_known, "algorithm", "a checksum needs this, or `crc` or `expression`")?;
        let is_twice = is_named && (self.crc.is_some() || self.expression.is_some());
        require(!is_twice, "algorithm", "it goes with neither `crc` nor `expression`")?;
        let has_its_crc = is_named || self.crc.is_some() == self.uses("crc");
        require(has_its_crc, "crc", "an expression has it exactly if it calls crc()")?;
        require(self.computes() || self.bytes.is_none(), "bytes", "it needs a checksum")?;

        let is_sent = self.profile().is_some_and(|profile| profile.data_id_at.is_some());
        let way = self.algorithm.map_or("this checksum".to_owned(), |name| name.to_string());
        if self.algorithm == Some(Vw) {
            require(
                self.data_id.is_none() || self.data_ids.is_none(),
                "data_id",
                "give it or `data_ids`, and not both",
            )?;
        } else {
            for (key, is_needed, is_given) in [
                ("data_id", is_sent || self.uses("data_id"), self.data_id.is_some()),
                ("data_ids", self.uses("data_ids"), self.data_ids.is_some()),
            ] {
                let verb = if is_needed { "needs" } else { "does not take" };
                require(is_needed == is_given, key, format_args!("{way} {verb} it"))?;
            }
        }
        let is_whole = self.data_ids.as_ref().is_none_or(|ids| ids.len() == 16);
        require(is_whole, "data_ids", "it is a list of 16")?;
        let is_nibble = self.data_id_mode == Some(DataIdMode::Nibble);
        let most = match self.algorithm {
            Some(Vw) => 0xff,
            _ if is_nibble => 0xfff,
            Some(_) if !is_sent => 0xffff,
            _ => u32::MAX,
        };
        require(self.data_id <= Some(most), "data_id", format_args!("it is at most {most:#x}"))?;

        let has_mode = match self.data_id_mode {
            Some(DataIdMode::Alt | DataIdMode::Low) => self.algorithm == Some(E2eP01),
            mode => mode.is_none() || matches!(self.algorithm, Some(E2eP01 | E2eP11)),
        };
        require(has_mode, "data_id_mode", "it is for e2e_p01, or `both` or `nibble` for e2e_p11")?;
        let may_begin =
            |bit: u32| self.profile().is_some() && self.checksum.is_none() && bit.is_multiple_of(8);
        let problem = "it is a multiple of 8, for an E2E profile with no `checksum`";
        require(self.offset.is_none_or(may_begin), "offset", problem)
    }
}
