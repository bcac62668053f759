//! The one list of log formats.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// Calls name only formats to write, so serde and the schema skip those that are only read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ExportFormat")]
pub enum Format {
    #[default]
    Candump,
    Jsonl,
    Asc,
    Blf,
    // Its reader takes classic pcap as well.
    Pcapng,
    Mcap,
    #[serde(skip)]
    Trc,
}

impl Format {
    pub const READ: [Self; 6] =
        [Self::Candump, Self::Asc, Self::Blf, Self::Trc, Self::Pcapng, Self::Mcap];
    pub const WRITTEN: [Self; 6] =
        [Self::Candump, Self::Asc, Self::Blf, Self::Pcapng, Self::Mcap, Self::Jsonl];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Candump => "candump",
            Self::Asc => "asc",
            Self::Blf => "blf",
            Self::Trc => "trc",
            Self::Pcapng => "pcapng",
            Self::Mcap => "mcap",
            Self::Jsonl => "jsonl",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        let mut all = Self::READ.into_iter().chain(Self::WRITTEN);
        all.find(|format| format.name().eq_ignore_ascii_case(name))
    }

    pub fn of_extension(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        if extension.eq_ignore_ascii_case("log") {
            Some(Self::Candump)
        } else {
            Self::from_name(extension)
        }
    }

    pub const fn is_binary(self) -> bool {
        matches!(self, Self::Blf | Self::Pcapng | Self::Mcap)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
