use std::fmt;
use std::str::FromStr;

use rigd_base::values::{Typed, ValueError, typed};

macro_rules! numbered {
    ($(#[$doc:meta])* $type:ident, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub u32);

        typed!($type, "integer", $expected);

        impl FromStr for $type {
            type Err = ValueError;

            fn from_str(text: &str) -> Result<Self, ValueError> {
                text.trim().parse().map(Self).map_err(|_| Self::refuse(text))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

numbered!(
    /// Runs are numbered from 1 on each rig. In JSON the number is a string.
    RunId,
    "the id of a run, such as \"12\""
);
numbered!(ScheduleId, "the id of a schedule, such as \"2\"");
numbered!(EventId, "the id of an event, such as \"31\"");

/// A run as a user names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunRef {
    #[default]
    Latest,
    Id(RunId),
}

typed!(RunRef, "integer", "the id of a run, such as \"12\", or \"latest\"");

impl From<RunId> for RunRef {
    fn from(id: RunId) -> Self {
        Self::Id(id)
    }
}

impl FromStr for RunRef {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        if text.trim().eq_ignore_ascii_case("latest") {
            return Ok(Self::Latest);
        }
        text.parse().map(Self::Id).map_err(|_| Self::refuse(text))
    }
}

impl fmt::Display for RunRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Id(id) => id.fmt(f),
        }
    }
}

/// One run, or all those on a firmware.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunsRef {
    Run(RunRef),
    /// The start of its SHA-256, in lower case.
    Firmware(String),
}

typed!(RunsRef, "integer", "the id of a run, \"latest\", or 12 or more digits of a SHA-256");

impl FromStr for RunsRef {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let digits = text.trim();
        if (12..=64).contains(&digits.len())
            && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        {
            return Ok(Self::Firmware(digits.to_ascii_lowercase()));
        }
        text.parse().map(Self::Run).map_err(|_| Self::refuse(text))
    }
}

impl fmt::Display for RunsRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(run) => run.fmt(f),
            Self::Firmware(digits) => f.write_str(digits),
        }
    }
}
