//! Rolling counters and checksums: putting them into a frame, and checking those of a frame.

mod config;

use crc::{Algorithm, CRC_8_AUTOSAR, CRC_8_SAE_J1850, CRC_16_IBM_3740, Crc};

pub use self::config::{ChecksumAlgorithm, DataIdMode, ProtectConfig};
use crate::message::Signal;

static J1850: Crc<u8> = Crc::<u8>::new(&CRC_8_SAE_J1850);
static H2F: Crc<u8> = Crc::<u8>::new(&CRC_8_AUTOSAR);
/// Profile 1 undoes the start value and the final XOR of J1850.
static PROFILE_1: Crc<u8> =
    Crc::<u8>::new(&Algorithm { init: 0, xorout: 0, check: 0x37, residue: 0, ..CRC_8_SAE_J1850 });
static CCITT: Crc<u16> = Crc::<u16>::new(&CRC_16_IBM_3740);

/// The counter and checksum of one message. The default has neither, and leaves frames alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Protection {
    counter: Option<Counter>,
    checksum: Option<Checksum>,
}

#[derive(Clone, Debug, PartialEq)]
struct Counter {
    index: usize,
    signal: Signal,
    last: u64,
}

#[derive(Clone, Debug, PartialEq)]
struct Checksum {
    index: usize,
    first_byte: usize,
    algorithm: ChecksumAlgorithm,
    data_id: u16,
    mode: DataIdMode,
    data_ids: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChecksumError {
    #[error("the frame ends before its checksum or counter")]
    TooShort,
    #[error("the checksum is {found:#x}, and should be {expected:#x}")]
    Wrong { found: u16, expected: u16 },
}

impl Protection {
    /// The counter's index in the message's signals.
    pub fn counter_signal(&self) -> Option<usize> {
        self.counter.as_ref().map(|counter| counter.index)
    }

    pub fn checksum_signal(&self) -> Option<usize> {
        self.checksum.as_ref().map(|checksum| checksum.index)
    }

    /// Whether the signal at `index` is the counter or the checksum.
    pub fn fills(&self, index: usize) -> bool {
        [self.counter_signal(), self.checksum_signal()].contains(&Some(index))
    }

    /// Returns `None` if there is no counter, or the data ends before it.
    pub fn counter_in(&self, data: &[u8]) -> Option<u64> {
        self.counter.as_ref()?.signal.read_bits(data)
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
            counter.signal.write_bits(data, value);
        }
    }

    pub fn write_checksum(&self, data: &mut [u8]) {
        let Some(checksum) = &self.checksum else { return };
        if let Some(byte) = self.nibble_byte().and_then(|index| data.get_mut(index)) {
            *byte = *byte & 0x0f | checksum.high_nibble();
        }
        if let Ok(value) = self.expected(checksum, data) {
            let bytes = checksum.bytes();
            data[bytes.clone()].copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
        }
    }

    /// Makes a right checksum wrong.
    pub fn spoil_checksum(&self, data: &mut [u8]) {
        let bytes = self.checksum.as_ref().and_then(|checksum| data.get_mut(checksum.bytes()));
        bytes.into_iter().flatten().for_each(|byte| *byte = !*byte);
    }

    /// A message without a checksum passes. The counter takes two frames: see [`Self::counter_after`].
    pub fn verify(&self, data: &[u8]) -> Result<(), ChecksumError> {
        let Some(checksum) = &self.checksum else { return Ok(()) };
        let expected = self.expected(checksum, data)?;
        let found = data[checksum.bytes()].iter().rfold(0, |sum, &byte| sum << 8 | u16::from(byte));
        // That half of the data id is sent, and so a frame for another id has a checksum that fits.
        let own_id = self.nibble_byte().is_none_or(|at| data[at] & 0xf0 == checksum.high_nibble());
        if found == expected && own_id {
            Ok(())
        } else {
            Err(ChecksumError::Wrong { found, expected })
        }
    }

    /// The byte in which profile 1 sends a part of the data id, beside the counter.
    fn nibble_byte(&self) -> Option<usize> {
        self.checksum.as_ref().filter(|checksum| checksum.mode == DataIdMode::Nibble)?;
        Some(self.counter.as_ref()?.signal.bytes().start)
    }

    fn expected(&self, checksum: &Checksum, data: &[u8]) -> Result<u16, ChecksumError> {
        let after = data.get(checksum.bytes().end..).ok_or(ChecksumError::TooShort)?;
        let counter = match &self.counter {
            Some(counter) => counter.signal.read_bits(data).ok_or(ChecksumError::TooShort)?,
            None => 0,
        };
        Ok(checksum.over(&data[..checksum.first_byte], after, counter as usize))
    }
}

impl Checksum {
    fn bytes(&self) -> std::ops::Range<usize> {
        self.first_byte..self.first_byte + self.algorithm.bytes()
    }

    const fn high_nibble(&self) -> u8 {
        (self.data_id >> 4) as u8 & 0xf0
    }

    /// Computes the checksum of the bytes before it and after it.
    fn over(&self, before: &[u8], after: &[u8], counter: usize) -> u16 {
        let crc8 = |crc: &Crc<u8>, first: &[u8], last: &[u8]| {
            let mut digest = crc.digest();
            [first, before, after, last].into_iter().for_each(|part| digest.update(part));
            digest.finalize()
        };
        let (bytes, id) = (before.iter().chain(after), self.data_id.to_le_bytes());
        u16::from(match self.algorithm {
            ChecksumAlgorithm::Xor => bytes.fold(0, |sum, byte| sum ^ byte),
            ChecksumAlgorithm::Sum => bytes.fold(0, |sum: u8, &byte| sum.wrapping_add(byte)),
            ChecksumAlgorithm::Crc8SaeJ1850 => crc8(&J1850, &[], &[]),
            ChecksumAlgorithm::Crc8H2f => crc8(&H2F, &[], &[]),
            ChecksumAlgorithm::E2eP01 => match self.mode {
                DataIdMode::Both => crc8(&PROFILE_1, &id, &[]),
                DataIdMode::Alt => crc8(&PROFILE_1, &[id[counter % 2]], &[]),
                DataIdMode::Low => crc8(&PROFILE_1, &[id[0]], &[]),
                DataIdMode::Nibble => crc8(&PROFILE_1, &[id[0], 0], &[]),
            },
            ChecksumAlgorithm::E2eP02 => crc8(&H2F, &[], &[self.data_ids[counter % 16]]),
            ChecksumAlgorithm::E2eP05 => {
                let mut digest = CCITT.digest();
                [before, after, &id].into_iter().for_each(|part| digest.update(part));
                return digest.finalize();
            }
        })
    }
}
