//! A microcontroller that can be reset, flashed and debugged.

use std::ops::Range;
use std::time::Duration;

use rigd_base::values::{AddressRange, Size, Span};
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Program, RigFile, UartConfig, UartDriver};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TargetDriver {
    #[default]
    #[serde(alias = "probe_rs")]
    ProbeRs,
    Virtual,
    Command,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    #[serde(alias = "SWD")]
    Swd,
    #[serde(alias = "JTAG")]
    Jtag,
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

    pub(super) fn all_mut(&mut self) -> [&mut Option<Program>; 5] {
        let Self { flash, reset, reset_halt, mass_erase, probe } = self;
        [flash, reset, reset_halt, mass_erase, probe]
    }
}

impl RigFile {
    /// The ports that exist only through `target`: its RTT channels, and a virtual MCU's UART.
    pub fn ports_of(&self, target: &Name) -> impl Iterator<Item = (&Name, &UartConfig)> {
        self.uart.iter().filter(move |(_, port)| port.target.as_ref() == Some(target))
    }

    /// Where `until` is looked for, unless a call names a port.
    pub fn console_of(&self, target: &Name) -> Option<&Name> {
        let own_uart = self.ports_of(target).find(|(_, port)| port.driver == UartDriver::Virtual);
        let only_port = self.uart.keys().next().filter(|_| self.uart.len() == 1);
        self.target.get(target)?.console.as_ref().or(own_uart.map(|(name, _)| name)).or(only_port)
    }
}
