//! Rolling counters and checksums: putting them into a frame, and checking those of a frame.

mod algorithm;
mod compile;
mod config;
mod crc;
mod formula;
mod infer;
mod vw;

use std::ops::Range;
use std::sync::Arc;

pub use self::algorithm::{ChecksumAlgorithm, DataIdMode};
pub use self::config::ProtectConfig;
use self::crc::Crc;
pub use self::crc::CrcConfig;
use self::formula::{Formula, Inputs};
pub use self::infer::{Inferred, infer};
use crate::field::{Field, Payload};

/// The counter and checksum of one message. The default has neither, and leaves frames alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Protection {
    counter: Option<Counter>,
    checksum: Option<Checksum>,
    /// The signals that lie wholly in what is filled in.
    filled: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
struct Counter {
    signal: Option<usize>,
    field: Field,
    last: u64,
}

#[derive(Clone, Debug, PartialEq)]
struct Checksum {
    signal: Option<usize>,
    field: Field,
    /// A message's worth of bytes, in which the bits of `field` are set.
    own_bits: Vec<u8>,
    /// The bytes that it protects, if not the whole frame.
    covered: Option<Range<usize>>,
    header: Vec<HeaderField>,
    formula: Formula,
    crc: Option<Arc<Crc>>,
    data_id: u32,
    data_ids: Vec<u8>,
}

/// What an E2E profile sends beside its counter and checksum.
#[derive(Clone, Copy, Debug, PartialEq)]
enum HeaderField {
    Length(Field),
    DataId(Field),
    DataIdNibble(Field),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChecksumError {
    #[error("the frame ends before its checksum or counter")]
    TooShort,
    #[error("the {what} is {found:#x}, and should be {expected:#x}")]
    Wrong { what: &'static str, found: u64, expected: u64 },
}

impl Protection {
    pub const fn has_counter(&self) -> bool {
        self.counter.is_some()
    }

    pub const fn has_checksum(&self) -> bool {
        self.checksum.is_some()
    }

    /// The counter's index in the message's signals. An E2E header may have no signals.
    pub fn counter_signal(&self) -> Option<usize> {
        self.counter.as_ref()?.signal
    }

    pub fn checksum_signal(&self) -> Option<usize> {
        self.checksum.as_ref()?.signal
    }

    /// Whether the signal at `index` is the counter, the checksum or a part of an E2E header.
    pub fn fills(&self, index: usize) -> bool {
        self.filled.contains(&index)
    }

    /// Returns `None` if there is no counter, or the data ends before it.
    pub fn counter_in(&self, data: &[u8]) -> Option<u64> {
        self.counter.as_ref()?.field.read(&Payload::new(data))
    }

    pub fn counter_after(&self, value: u64) -> u64 {
        self.counter.as_ref().filter(|counter| value < counter.last).map_or(0, |_| value + 1)
    }

    /// Writes the counter, and then the checksum.
    pub fn apply(&self, data: &mut [u8], counter: u64) {
        self.write_counter(data, counter);
        self.write_checksum(data);
    }

    pub fn write_counter(&self, data: &mut [u8], value: u64) {
        if let Some(counter) = &self.counter {
            counter.field.write(data, value);
        }
    }

    /// Writes the rest of an E2E header too.
    pub fn write_checksum(&self, data: &mut [u8]) {
        let Some(checksum) = &self.checksum else { return };
        for (_, field, value) in checksum.header(data.len()) {
            field.write(data, value);
        }
        if let Some(value) = self.expected(checksum, &Payload::new(data)) {
            checksum.field.write(data, value);
        }
    }

    /// Makes a right checksum wrong.
    pub fn spoil_checksum(&self, data: &mut [u8]) {
        let own_bits = self.checksum.iter().flat_map(|checksum| &checksum.own_bits);
        data.iter_mut().zip(own_bits).for_each(|(byte, own)| *byte ^= own);
    }

    /// A message without a checksum passes. The counter takes two frames: see [`Self::counter_after`].
    pub fn verify(&self, data: &[u8]) -> Result<(), ChecksumError> {
        let Some(checksum) = &self.checksum else { return Ok(()) };
        let payload = Payload::new(data);
        let expected = self.expected(checksum, &payload).ok_or(ChecksumError::TooShort)?;
        // A frame with the data id of another message has a checksum that fits it.
        let all = [("checksum", checksum.field, expected)].into_iter();
        for (what, field, expected) in all.chain(checksum.header(data.len())) {
            let found = field.read(&payload).ok_or(ChecksumError::TooShort)?;
            if found != expected {
                return Err(ChecksumError::Wrong { what, found, expected });
            }
        }
        Ok(())
    }

    /// Returns `None` if the frame ends before anything that goes into the checksum.
    fn expected(&self, checksum: &Checksum, payload: &Payload<'_>) -> Option<u64> {
        let whole = payload.data().get(..checksum.field.end_byte()).and(Some(payload.data()))?;
        let covered = checksum.covered.clone().unwrap_or(0..whole.len());
        let inputs = Inputs {
            payload,
            own_bits: checksum.own_bits.get(covered.start..)?,
            data: whole.get(covered)?,
            counter: self.counter.as_ref().map_or(Some(0), |it| it.field.read(payload))?,
            data_id: checksum.data_id,
            data_ids: &checksum.data_ids,
            crc: checksum.crc.as_deref(),
        };
        Some(checksum.formula.value(&inputs)? as u64 & u64::MAX >> (64 - checksum.field.bits()))
    }
}

impl Checksum {
    /// The name, place and value of each field of the header, in a frame of `len` bytes.
    fn header(&self, len: usize) -> impl Iterator<Item = (&'static str, Field, u64)> {
        let len = self.covered.as_ref().map_or(len, Range::len);
        self.header.iter().map(move |part| match *part {
            HeaderField::Length(field) => ("length in the E2E header", field, len as u64),
            HeaderField::DataId(field) => ("data id", field, self.data_id.into()),
            HeaderField::DataIdNibble(field) => {
                ("data id's nibble", field, (self.data_id >> 8).into())
            }
        })
    }
}
