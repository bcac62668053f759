//! What every output format has in common.

use std::io;
use std::path::Path;
use std::time::Duration;

use clap::ValueEnum;
use rigd_api::catalog::Catalog;
use rigd_frames::{CanFrame, ChannelChange, Event, MonoTime, Name, Origin};
use rigd_logfiles::Format as LogFormat;

use super::candump::Candump;
use super::decoding::Decoding;
use super::jsonl::Jsonl;
use super::log_file::LogFile;
use crate::commands::decode::Format as Decoded;

/// How long a port may pause before its unfinished line, such as a prompt, is shown.
pub const IDLE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Format {
    #[value(alias = "text")]
    Candump,
    Jsonl,
    Asc,
    Blf,
    Pcapng,
    Mcap,
    Csv,
    Parquet,
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }

    pub const fn is_binary(self) -> bool {
        matches!(self, Self::Blf | Self::Pcapng | Self::Mcap | Self::Parquet)
    }

    /// With a catalog that is not empty, frames are decoded.
    pub fn encoder(self, catalog: Catalog) -> Box<dyn Encoder> {
        let plain = || Some(self.encoder(Catalog::default()));
        match self {
            Self::Candump if !catalog.is_empty() => {
                Box::new(Decoding::new(Decoded::Text, catalog, plain()))
            }
            Self::Jsonl if !catalog.is_empty() => {
                Box::new(Decoding::new(Decoded::Jsonl, catalog, plain()))
            }
            Self::Csv => Box::new(Decoding::new(Decoded::Csv, catalog, None)),
            Self::Parquet => Box::new(Decoding::new(Decoded::Parquet, catalog, None)),
            Self::Candump => Box::<Candump>::default(),
            Self::Jsonl => Box::<Jsonl>::default(),
            Self::Asc => Box::new(LogFile::new(LogFormat::Asc)),
            Self::Blf => Box::new(LogFile::new(LogFormat::Blf)),
            Self::Pcapng => Box::new(LogFile::new(LogFormat::Pcapng)),
            Self::Mcap => Box::new(LogFile::new(LogFormat::Mcap)),
        }
    }
}

/// Turns events into records. Serial bytes may be held back until more of them have come.
pub trait Encoder {
    fn frame(&mut self, event: &Event, frame: &CanFrame, origin: Origin, out: &mut Records);

    fn serial(&mut self, event: &Event, bytes: &[u8], origin: Origin, out: &mut Records);

    fn channel(&mut self, _event: &Event, _change: &ChannelChange, _out: &mut Records) {}

    /// Takes a gap or a step of the clock, which the user is told of in any case.
    fn notice(&mut self, _event: &Event, _out: &mut Records) {}

    /// Writes all that is held back of `resource`, which may be the whole rig: no more will join it.
    fn release(&mut self, resource: &Name, out: &mut Records);

    /// Whether something held back would be written after [`IDLE`].
    fn awaits_idle(&self) -> bool {
        false
    }

    /// Tells that nothing more has come until `now`.
    fn advance(&mut self, _now: MonoTime, _out: &mut Records) {}

    /// Ends the output.
    fn finish(&mut self, out: &mut Records) {
        self.release(&Name::rig(), out);
    }
}

/// Output that is not written yet. It takes no more records than `--count` allows.
pub struct Records {
    pub bytes: Vec<u8>,
    pub count: u64,
    /// Why the format cannot take any more.
    pub failure: Option<io::Error>,
    /// What belongs over the start of a file, once it is finished.
    pub final_header: Option<Vec<u8>>,
    limit: Option<u64>,
}

impl Records {
    pub const fn new(limit: Option<u64>) -> Self {
        Self { bytes: Vec::new(), count: 0, failure: None, final_header: None, limit }
    }

    pub fn is_full(&self) -> bool {
        Some(self.count) == self.limit
    }

    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        if !self.is_full() {
            write(&mut self.bytes);
            self.count += 1;
        }
    }
}
