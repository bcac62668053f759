//! From a declaration to the places of a message's counter and checksum.

use std::sync::Arc;

use super::algorithm::{ChecksumAlgorithm, DataIdMode, Profile};
use super::config::{ProtectConfig, Wrong, require};
use super::crc::Crc;
use super::formula::Formula;
use super::{Checksum, Counter, HeaderField, Protection, vw};
use crate::field::{Field, Payload};
use crate::{Message, Signal};

#[derive(Default)]
struct Layout {
    counter: Option<Field>,
    checksum: Option<Field>,
    header: Vec<HeaderField>,
}

/// The bytes of `message` with the bits of `fields` set.
fn bits_of(message: &Message, fields: impl IntoIterator<Item = Field>) -> Vec<u8> {
    let mut bytes = vec![0; message.frame_len()];
    fields.into_iter().for_each(|field| field.write(&mut bytes, u64::MAX));
    bytes
}

fn ones_in(field: Field, bytes: &[u8]) -> u32 {
    field.read(&Payload::new(bytes)).map_or(0, u64::count_ones)
}

impl Protection {
    /// Finds the signals of `config` in `message`, and checks that they suit the algorithm. The error
    /// is a key of `config` and what is wrong with it. A rig file that has loaded has none.
    pub fn new(config: &ProtectConfig, message: &Message) -> Result<Self, Wrong> {
        config.check_keys()?;
        let fits = message.len <= rigd_frames::j1939::MAX_LEN;
        require(fits, "checksum", "no message is that long; mend the length in the DBC")?;
        let named = config.signals_in(message)?;
        let [counter, checksum] = named.map(|index| index.map(|index| &message.signals[index]));
        if let (Some(signal), Some(name)) = (checksum, config.algorithm) {
            let bits = name.bits().unwrap_or(signal.bit_length());
            let problem = format_args!("{name} needs {bits} bits, unlike {}", signal.name);
            require(signal.bit_length() == bits, "checksum", problem)?;
        }
        let layout = match config.profile() {
            Some(profile) => Layout::of_profile(profile, config, message, counter, checksum)?,
            None => Layout {
                counter: counter.map(|signal| signal.field),
                checksum: checksum.map(|signal| signal.field),
                header: Vec::new(),
            },
        };
        let all = bits_of(message, layout.fields());
        let apart = all.iter().map(|byte| byte.count_ones()).sum::<u32>()
            == layout.fields().map(Field::bits).sum::<u32>();
        require(apart, "counter", "it shares bits with the checksum or the rest of the header")?;
        for (key, is_used) in
            [("counter_max", config.counter_max.is_some()), ("expression", config.uses("counter"))]
        {
            require(!is_used || layout.counter.is_some(), key, "it needs a `counter`")?;
        }

        let inside = |bytes: Vec<u8>| {
            (0..message.signals.len()).filter(move |&index| {
                let field = message.signals[index].field;
                ones_in(field, &bytes) == field.bits()
            })
        };
        let signal_at = |field: Field| inside(bits_of(message, [field])).next();
        let counter = layout.counter.map(|field| {
            let last = last_count(config, field, counter)?;
            Ok::<_, Wrong>(Counter { signal: named[0].or_else(|| signal_at(field)), field, last })
        });
        let checksum = layout.checksum.map(|field| {
            let signal = named[1].or_else(|| signal_at(field));
            Checksum::new(config, message, signal, field, layout.header.clone())
        });
        let (counter, checksum) = (counter.transpose()?, checksum.transpose()?);
        let protection = Self { counter, checksum, filled: inside(all).collect() };
        // The frame is not all zeros, so that an expression which reads its own result is found.
        let mut frame = vec![0x5a; message.frame_len()];
        protection.write_checksum(&mut frame);
        let problem = format_args!("it reads itself, or past the end of {}", message.name);
        require(protection.verify(&frame).is_ok(), "checksum", problem).map(|()| protection)
    }
}

fn last_count(config: &ProtectConfig, field: Field, signal: Option<&Signal>) -> Result<u64, Wrong> {
    let profile = config.profile();
    let most = profile.map_or(u64::MAX >> (64 - field.bits()), |profile| profile.counter_max);
    let plain = signal.filter(|it| profile.is_none() && it.factor == 1.0 && it.offset == 0.0);
    let in_the_dbc = plain.and_then(|signal| Some(*signal.range.as_ref()?.end() as u64));
    // An editor gives a new signal the range [0|1], and real DBCs keep that for wider counters.
    let in_the_dbc = in_the_dbc.filter(|last| (2..most).contains(last));
    let last = config.counter_max.or(in_the_dbc).unwrap_or(most);
    let problem = format_args!("{last} is not from 1 to {most}");
    require((1..=most).contains(&last), "counter_max", problem).map(|()| last)
}

impl Layout {
    /// A profile has its own byte order, whatever that of the database's signals.
    fn of_profile(
        profile: Profile,
        config: &ProtectConfig,
        message: &Message,
        counter: Option<&Signal>,
        checksum: Option<&Signal>,
    ) -> Result<Self, Wrong> {
        let no_room = |key| (key, format!("{} has no room for the header there", message.name));
        let place = |key, bit: u32, bits| {
            let start = bit.saturating_add(if profile.big_endian { 7 } else { 0 });
            let field = Field::new(start, bits, profile.big_endian);
            field.filter(|field| field.end_byte() <= message.len).ok_or_else(|| no_room(key))
        };
        let bits = config.algorithm.and_then(ChecksumAlgorithm::bits).unwrap_or_default();
        let (key, start) = match checksum {
            Some(signal) => {
                let is_whole = signal.bytes().len() as u32 * 8 == bits;
                require(is_whole, "checksum", "that of an E2E profile begins at a byte")?;
                let start = (signal.bytes().start as u32).checked_sub(profile.checksum_at);
                ("checksum", start.ok_or_else(|| no_room("checksum"))?)
            }
            None => ("offset", config.offset.unwrap_or_default() / 8),
        };
        let bit_at = |byte: u32| (start + byte).saturating_mul(8);
        let checksum = place(key, bit_at(profile.checksum_at), bits)?;

        let mut counter_bit = bit_at(profile.counter_at);
        if let Some(signal) = counter {
            let problem = format_args!("this profile's has {} bits", profile.counter_bits);
            require(signal.bit_length() == profile.counter_bits, "counter", problem)?;
            let first = signal.bytes().start as u32 * 8;
            let is_in_place = !profile.big_endian || first == counter_bit;
            require(is_in_place, "counter", "it is not where this profile has its counter")?;
            counter_bit = first;
        }
        let counter = match counter.filter(|_| !profile.big_endian) {
            Some(signal) => signal.field,
            None => place("counter", counter_bit, profile.counter_bits)?,
        };

        let mut header = Vec::new();
        if let Some((byte, bits)) = profile.length {
            header.push(HeaderField::Length(place(key, bit_at(byte), bits)?));
        }
        if let Some(byte) = profile.data_id_at {
            header.push(HeaderField::DataId(place(key, bit_at(byte), 32)?));
        }
        if config.data_id_mode == Some(DataIdMode::Nibble) {
            header.push(HeaderField::DataIdNibble(place("counter", counter_bit + 4, 4)?));
        }
        Ok(Self { counter: Some(counter), checksum: Some(checksum), header })
    }

    fn fields(&self) -> impl Iterator<Item = Field> {
        use HeaderField::{DataId, DataIdNibble, Length};
        let header = self.header.iter().map(|&(Length(it) | DataId(it) | DataIdNibble(it))| it);
        self.counter.into_iter().chain(self.checksum).chain(header)
    }
}

impl Checksum {
    fn new(
        config: &ProtectConfig,
        message: &Message,
        signal: Option<usize>,
        field: Field,
        header: Vec<HeaderField>,
    ) -> Result<Self, Wrong> {
        let is_inside = |[first, last]: [usize; 2]| first <= last && last < message.len;
        let problem = format_args!("they are two of the {} bytes of {}", message.len, message.name);
        require(config.bytes.is_none_or(is_inside), "bytes", problem)?;
        let (mut text, mut data_ids) = (config.text(), config.data_ids.clone());
        if config.algorithm == Some(ChecksumAlgorithm::Vw) {
            let one = config.data_id.map(|id| vec![id as u8]);
            data_ids = data_ids.or(one).or_else(|| vw::data_ids(message.id.number()));
            if data_ids.is_none() {
                text = "crc(data[1..])";
            }
        }
        let crc = config.crc.or(config.algorithm.and_then(ChecksumAlgorithm::crc));
        let crc = crc.map(|crc| Crc::new(crc, field.bits()).map(Arc::new)).transpose();
        Ok(Self {
            signal,
            field,
            own_bits: bits_of(message, [field]),
            covered: config.bytes.map(|[first, last]| first..last + 1),
            header,
            formula: Formula::parse(text, message).map_err(|problem| ("expression", problem))?,
            crc: crc.map_err(|problem| ("crc", problem))?,
            data_id: config.data_id.unwrap_or_default(),
            data_ids: data_ids.unwrap_or_default(),
        })
    }
}
