//! What can be made to go wrong with a cyclic message.

use std::time::Duration;

use rigd_api::ops::JobId;
use rigd_frames::MonoTime;
use rigd_signals::Message;

use crate::wave::random;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Frames are made and lost, so the counter goes on.
    Dropout,
    /// Each frame goes out so much later. Those that still wait when the fault ends are lost.
    Delay(Duration),
    /// The signal at this index keeps these bits, or else those that it has. The checksum is right.
    Stuck {
        signal: usize,
        bits: Option<u64>,
    },
    /// One bit of each frame is flipped once its checksum is made: any bit, or one of this signal.
    BitNoise {
        signal: Option<usize>,
        seed: u64,
    },
    /// Each bit is flipped with this `chance`, out of `u64::MAX`.
    BitErrors {
        chance: u64,
        seed: u64,
    },
    WrongChecksum,
    /// The counter repeats its last value, under a right checksum.
    FrozenCounter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub job: JobId,
    pub effect: Effect,
    /// A frame of this time is no longer touched.
    pub until: MonoTime,
}

impl Effect {
    /// Flips bits in the `data` of the fault's frame with this `number`, if it is a kind of noise.
    pub(crate) fn add_noise(self, message: &Message, number: u64, data: &mut [u8]) {
        match self {
            Self::BitNoise { signal: Some(index), seed }
                if message.decode_signal(index, data).is_some() =>
            {
                let signal = &message.signals[index];
                let bits = signal.read_bits(data).unwrap_or_default();
                let bit = random(seed, number) % u64::from(signal.bit_length());
                signal.write_bits(data, bits ^ 1 << bit);
            }
            Self::BitNoise { signal: None, seed } if !data.is_empty() => {
                let bit = (random(seed, number) % (8 * data.len() as u64)) as usize;
                data[bit / 8] ^= 1 << (bit % 8);
            }
            Self::BitErrors { chance, seed } => {
                let of_frame = random(seed, number);
                for bit in (0..data.len() * 8).filter(|&bit| random(of_frame, bit as u64) <= chance)
                {
                    data[bit / 8] ^= 1 << (bit % 8);
                }
            }
            _ => {}
        }
    }
}
