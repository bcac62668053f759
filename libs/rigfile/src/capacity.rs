//! Whether a bus and its transmit thread can carry what the restbus is asked to send.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::time::Duration;

use rigd_base::{Failure, limits};
use rigd_frames::wire::WireBits;
use rigd_frames::{CanId, Name};
use rigd_signals::Message;

use crate::file::RigFile;

/// What one bus can carry.
#[derive(Clone, Copy)]
pub struct Capacity<'a> {
    pub rig: &'a RigFile,
    pub bus: &'a Name,
    pub bitrate: Option<u32>,
    pub data_bitrate: Option<u32>,
}

impl<'a> Capacity<'a> {
    /// With no link to ask, the bitrates are those of the rig file.
    pub fn as_configured(rig: &'a RigFile, bus: &'a Name) -> Self {
        let config = rig.can.get(bus);
        let bitrate = config.and_then(|config| config.bitrate);
        Self { rig, bus, bitrate, data_bitrate: config.and_then(|config| config.data_bitrate) }
    }

    /// Refuses messages with these `periods` if they are too much.
    pub fn check(self, periods: &HashMap<CanId, Duration>) -> Result<(), Failure> {
        let bus = self.bus;
        let refuse = |summary: String| {
            Err(Failure::invalid_argument(
                summary,
                "send fewer messages, or give a longer `period`",
            ))
        };
        // A real-time thread that is given more than any bus can carry would starve the rest.
        let rate = periods.values().map(|period| period.as_secs_f64().recip()).sum::<f64>().round();
        let (count, most, fastest) = (periods.len(), limits::CYCLIC_MESSAGES, limits::CYCLIC_RATE);
        if count > most || rate > f64::from(fastest) {
            return refuse(format!(
                "{bus} would carry {count} cyclic messages and {rate} frames a second; the limits \
                 are {most} and {fastest}"
            ));
        }
        let Some(bitrate) = self.bitrate.and_then(NonZeroU32::new) else { return Ok(()) };
        let share = self.share_of_time(bitrate, periods);
        if share > 1.0 {
            let percent = (share * 100.0).ceil();
            return refuse(format!(
                "{bus} cannot carry that: at {bitrate} bit/s, the cyclic messages would load it to \
                 {percent}%"
            ));
        }
        Ok(())
    }

    /// The messages of virtual ECUs are left out, as a real device's are.
    fn share_of_time(self, bitrate: NonZeroU32, periods: &HashMap<CanId, Duration>) -> f64 {
        let data_bitrate = self.data_bitrate.and_then(NonZeroU32::new).unwrap_or(bitrate);
        let mut periods = periods.clone();
        let mut share_of = |message: &Message| {
            let period = periods.remove(&message.id)?;
            let bits = WireBits::of(&message.encode(&[]).ok()?);
            Some(bits.seconds(bitrate, data_bitrate) / period.as_secs_f64())
        };
        self.rig.catalog.messages(Some(self.bus)).filter_map(|found| share_of(found.message)).sum()
    }
}
