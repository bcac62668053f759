//! A microcontroller that can be reset, flashed and debugged.

use std::ops::Range;
use std::time::Duration;

use rigd_base::target::Protocol;
use rigd_base::values::{AddressRange, Size, Span};
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program::Program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TargetDriver {
    #[default]
    #[serde(alias = "probe_rs")]
    ProbeRs,
    Virtual,
    Command,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TargetConfig {
    pub driver: TargetDriver,
    /// As probe-rs names it.
    pub chip: Option<String>,
    /// In place of `chip`, for a flasher whose chip probe-rs does not know.
    pub flash: Vec<AddressRange>,
    /// The probe's serial number.
    pub probe: Option<String>,
    pub protocol: Option<Protocol>,
    pub speed_khz: Option<u32>,
    pub connect_under_reset: bool,
    pub protected: Vec<AddressRange>,
    /// The port on which `until` is looked for.
    pub console: Option<Name>,
    pub timeout: Option<Span>,
    pub commands: Commands,
    /// What a debug session may look up and read. Left out, all.
    pub allowed_symbols: Option<Vec<String>>,
    pub max_symbol_size: Option<Size>,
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
    pub flash: Option<Program>,
    pub reset: Option<Program>,
    pub reset_halt: Option<Program>,
    pub mass_erase: Option<Program>,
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
