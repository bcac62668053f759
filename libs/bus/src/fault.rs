//! What can be made to go wrong with a cyclic message.

use std::time::Duration;

use rigd_api::ops::JobId;
use rigd_frames::MonoTime;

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
