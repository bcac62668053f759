//! Which driver a serial port has, and what can be known through it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use nix::sys::stat::{major, minor};
use rigd_api::ops::PortSight;
use rigd_rigfile::{FlowControl, Parity, UartConfig};
use rt_core::uart;

use crate::hw::drivers::kernel::{Counts, SerialTraits};

/// The major numbers of the far ends of pseudo-terminals.
const PSEUDO_TERMINALS: std::ops::RangeInclusive<u64> = 136..=143;

pub struct Sight {
    pub driver: Option<String>,
    pub sees: PortSight,
    pub latency_timer: bool,
}

/// Nothing is known of a device that has never been opened.
impl Default for Sight {
    fn default() -> Self {
        let sees = PortSight { errors: false, overruns: false, ..PortSight::LOSSLESS };
        Self { driver: None, sees, latency_timer: false }
    }
}

impl Sight {
    pub fn of(port: &File, config: &UartConfig) -> io::Result<Self> {
        let number = port.metadata()?.rdev();
        if PSEUDO_TERMINALS.contains(&major(number)) {
            // It has no line, and makes its writer wait.
            return Ok(Self { sees: PortSight::LOSSLESS, ..Self::default() });
        }
        let link = format!("/sys/dev/char/{}:{}/device/driver", major(number), minor(number));
        let driver = fs::read_link(link).ok();
        let driver = driver.as_deref().and_then(Path::file_name).and_then(|name| name.to_str());
        let traits = SerialTraits::of(driver.unwrap_or_default());
        let counts = uart::has_counts(port)
            && match traits.counts {
                Counts::IfItAnswers => true,
                Counts::WithParity => config.parity != Parity::None,
                Counts::Unreliable => false,
            };
        Ok(Self {
            driver: driver.map(str::to_owned),
            sees: PortSight { errors: counts, overruns: counts, ..PortSight::LOSSLESS },
            latency_timer: traits.latency_timer,
        })
    }

    /// The time that a character takes, if the port can overrun without saying so.
    pub fn uncounted_character(&self, config: &UartConfig) -> Option<Duration> {
        if self.sees.overruns || config.flow_control != FlowControl::None {
            return None;
        }
        let bits =
            1 + config.data_bits + u8::from(config.parity != Parity::None) + config.stop_bits;
        Duration::from_secs(bits.into()).checked_div(config.baud)
    }
}
