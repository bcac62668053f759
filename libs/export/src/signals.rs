//! Frames with their decoded signals.

mod lines;
mod rows;

use std::io;

use rigd_api::ops::TableFormat;
use rigd_frames::Pdu;
use rigd_logfiles::Record;
use rigd_signals::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignalFormat {
    /// A candump line for each frame, and then its signals.
    Text,
    /// A JSON object for each frame.
    Jsonl,
    /// A row for each value.
    Table(TableFormat),
}

/// A frame's message, with its index among those that the writer was made for and with its data. The
/// last frame of a long J1939 message stands for all of it.
pub type KnownMessage<'a> = (usize, &'a Message, Pdu<'a>);

pub trait SignalWriter: Send {
    fn add(
        &mut self,
        record: &Record,
        message: Option<KnownMessage<'_>>,
        out: &mut Vec<u8>,
    ) -> io::Result<()>;

    fn finish(self: Box<Self>, _out: &mut Vec<u8>) -> io::Result<()> {
        Ok(())
    }
}

impl SignalFormat {
    pub fn writer(self, messages: &[&Message]) -> Box<dyn SignalWriter> {
        match self {
            Self::Text => Box::new(lines::Text::new(messages)),
            Self::Jsonl => Box::new(lines::Json::new(messages)),
            Self::Table(format) => Box::new(rows::Rows::new(format, messages)),
        }
    }
}
