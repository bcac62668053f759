//! What the reader of every format takes and gives.

use rigd_frames::Event;

use crate::format::Format;
use crate::problem::Warning;
use crate::record::Record;
use crate::time::Zone;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// If no format is given, the content decides, and then the extension.
    pub format: Option<Format>,
    pub zone: Zone,
    /// Adds the date in an ASC log's header to its times.
    pub absolute_times: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Frame(Record),
    Warning(Warning),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Logged {
    Event(Event),
    Warning(Warning),
}

/// What the parser of a text format makes of one line.
pub(crate) enum Parsed {
    Frame(Record),
    /// A header, a comment, or an event that is no CAN frame.
    Nothing,
    /// Text that is no part of the format, and does not look like a frame.
    Foreign,
    Warning(Warning),
    /// A header without which no frame would be read right.
    Fatal(String),
}
