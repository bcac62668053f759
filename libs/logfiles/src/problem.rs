//! What can be wrong with a log. Neither type names the file: the caller knows it.

use std::{fmt, io};

use rigd_frames::{Name, WallTime};

/// Reading cannot begin, or cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a candump, ASC, BLF, TRC, pcap, pcapng or rigd MCAP log")]
    UnknownFormat,
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub const fn remedy(&self) -> &'static str {
        match self {
            Self::Io(_) => "name a log file that you may read, or - for standard input",
            _ => "check the file, or name its format with --input-format",
        }
    }
}

/// Something that the user should hear of, after which reading goes on if it can.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    line: Option<u64>,
    text: String,
    lost_data: bool,
    gap: Option<RecordedGap>,
}

/// A span in which a recording says that frames are missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordedGap {
    pub resource: Name,
    pub from: WallTime,
    /// This is `None` for an outage, which lasts no longer than until the resource's next frame.
    pub to: Option<WallTime>,
}

impl Warning {
    pub(crate) fn note(text: impl Into<String>) -> Self {
        Self { line: None, text: text.into(), lost_data: false, gap: None }
    }

    pub(crate) fn loss(text: impl Into<String>) -> Self {
        Self { lost_data: true, ..Self::note(text) }
    }

    /// The usual end of a log whose writer was killed, or is still at work.
    pub(crate) fn torn() -> Self {
        Self::note("the log is cut short in its last record; all before that was read")
    }

    pub(crate) fn at_line(self, line: u64) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(crate) fn of_gap(self, gap: RecordedGap) -> Self {
        Self { gap: Some(gap), ..self }
    }

    /// Other losses lie between the frames that come before and after the warning.
    pub const fn gap(&self) -> Option<&RecordedGap> {
        self.gap.as_ref()
    }

    pub const fn line(&self) -> Option<u64> {
        self.line
    }

    /// Whether frames may be missing before the end: one was unreadable, or the log tells of a gap.
    pub const fn lost_data(&self) -> bool {
        self.lost_data
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.text),
            None => f.write_str(&self.text),
        }
    }
}

/// Why one record cannot be read.
#[derive(Debug)]
pub(crate) struct Unreadable(pub String);

impl<Cause: ToString> From<Cause> for Unreadable {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(cause.to_string())
    }
}
