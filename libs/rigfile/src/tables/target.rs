//! A microcontroller that can be reset, flashed and debugged.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use rigd_base::target::Protocol;
use rigd_base::values::{AddressRange, Size, Span};
use rigd_diag::uds::sequence::FlashStep;
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::channels::NumberConfig;
use super::program::Program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TargetDriver {
    #[default]
    #[serde(alias = "probe_rs")]
    ProbeRs,
    Virtual,
    Command,
    Uds,
}

impl TargetDriver {
    /// Whether a probe of rigd's own leads to the chip.
    pub const fn has_probe(self) -> bool {
        matches!(self, Self::ProbeRs | Self::Virtual)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TargetConfig {
    /// `command` runs a flasher of your choice, `uds` talks to an ECU's bootloader, and `virtual` is
    /// an nRF51822 in QEMU.
    pub driver: TargetDriver,
    /// The chip, as probe-rs names it. The status reports a name that it does not know.
    pub chip: Option<String>,
    /// The address ranges of the flash, in place of `chip`, for a flasher or an ECU whose chip
    /// probe-rs does not know.
    pub flash: Vec<AddressRange>,
    /// The probe's serial number, as `rigd --discover` lists it. No other probe stands in for it.
    /// One with no number goes by its USB id. Default: the only probe that is no FTDI chip or CH347.
    pub probe: Option<String>,
    /// The protocol between the probe and the chip. Default: the probe's.
    pub protocol: Option<Protocol>,
    /// The clock between the probe and the chip. Default: the probe's.
    pub speed_khz: Option<u32>,
    /// Hold the reset pin while connecting to flash or reset, for firmware that sleeps or uses the
    /// debug pins.
    pub connect_under_reset: bool,
    /// Address ranges that are never erased, such as `"0x08000000..0x08008000"`. The end is not
    /// part of the range.
    pub protected: Vec<AddressRange>,
    /// Ranges of one-time memory (OTP), or of words that lock the chip, that an image may write. Default: none.
    pub one_time: Vec<AddressRange>,
    /// Whether rigd looks at a Cortex-M through the probe unasked, to notice crashes and resets.
    /// Default: true.
    pub watch: Option<bool>,
    /// The port on which `until` is looked for. Default: the only port.
    pub console: Option<Name>,
    /// How long one flash, reset or command may take. Default: `"2m"`.
    pub timeout: Option<Span>,
    /// The programs that `driver = "command"` runs.
    pub commands: Commands,
    /// The ECU that `driver = "uds"` flashes. Default: the one of the target's name, or the only one.
    pub ecu: Option<Name>,
    /// The steps of that flash. Default: the standard's sessions, erase, download and check.
    pub sequence: Option<Vec<FlashStep>>,
    /// The symbols, members, locals and registers that may be looked up and read. Default: all.
    pub allowed_symbols: Option<Vec<String>>,
    /// The largest symbol that a debug session may read. Default: `"1MiB"`.
    pub max_symbol_size: Option<Size>,
    /// The chip's CMSIS-SVD file, by whose names its peripherals' registers can be read.
    pub svd: Option<PathBuf>,
    /// Variables that are sampled while the core runs. Clients know each as `TARGET.NAME`.
    pub channels: BTreeMap<Name, SampledConfig>,
}

/// A variable of the firmware that is recorded as a channel.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SampledConfig {
    /// A number at a fixed address, such as `"cfg.setpoint"`, or a register of the SVD.
    pub variable: String,
    /// How often it is read, from `"5ms"` to `"1s"`. Default: `"50ms"`.
    pub period: Option<Span>,
    /// The channel's value is the variable's times this. Default: 1.
    pub scale: Option<f64>,
    /// The unit of the channel's value.
    pub unit: Option<String>,
}

impl SampledConfig {
    pub fn period(&self) -> Duration {
        self.period.map_or(Duration::from_millis(50), |period| period.0)
    }

    pub(crate) fn as_number(&self) -> NumberConfig {
        NumberConfig { unit: self.unit.clone(), read_only: true, ..NumberConfig::default() }
    }
}

impl TargetConfig {
    /// How long the probe or a command may take over one thing.
    pub fn timeout(&self) -> Span {
        self.timeout.unwrap_or(Span(Duration::from_secs(120)))
    }

    pub fn max_symbol_size(&self) -> Size {
        self.max_symbol_size.unwrap_or(Size::mebibytes(1))
    }

    pub fn protected(&self) -> impl Iterator<Item = &Range<u64>> {
        self.protected.iter().map(|AddressRange(range)| range)
    }
}

/// What `driver = "command"` runs.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Commands {
    /// It must program and verify, and not start the firmware. A whole argument can be `{hex}`,
    /// `{file}` or `{address}`.
    pub flash: Option<Program>,
    /// It must reset the chip and let it run. Without it, flash with `--no-reset`.
    pub reset: Option<Program>,
    /// It must reset the chip and leave it halted.
    pub reset_halt: Option<Program>,
    /// It must erase the whole chip.
    pub mass_erase: Option<Program>,
    /// It must fail unless the chip answers. It needs no permission, so it must not disturb the
    /// chip.
    pub probe: Option<Program>,
}

impl Commands {
    /// Each stands for a whole argument of `flash`, and is in its environment under this name.
    pub const PLACEHOLDERS: [(&str, &str); 3] =
        [("{hex}", "RIGD_HEX"), ("{file}", "RIGD_FILE"), ("{address}", "RIGD_ADDRESS")];

    pub fn by_key(&self) -> impl Iterator<Item = (&'static str, &Program)> {
        let Self { flash, reset, reset_halt, mass_erase, probe } = self;
        let keys = ["flash", "reset", "reset_halt", "mass_erase", "probe"];
        let programs = [flash, reset, reset_halt, mass_erase, probe];
        keys.into_iter().zip(programs).filter_map(|(key, program)| Some((key, program.as_ref()?)))
    }

    pub(crate) fn all_mut(&mut self) -> [&mut Option<Program>; 5] {
        let Self { flash, reset, reset_halt, mass_erase, probe } = self;
        [flash, reset, reset_halt, mass_erase, probe]
    }
}
