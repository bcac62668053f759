//! The formats that a capture can be written in.

use std::path::Path;

use rigd_api::ops::TableFormat;
use rigd_logfiles::Format as LogFormat;
use rigd_signals::catalog::Catalog;

use super::candump::Candump;
use super::decoding::Decoding;
use super::encoder::Encoder;
use super::jsonl::Jsonl;
use super::log_file::LogFile;
use crate::signals::SignalFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Log(LogFormat),
    /// A row for each decoded value.
    Table(TableFormat),
}

impl Format {
    pub fn all() -> impl Iterator<Item = Self> {
        let tables = [TableFormat::Csv, TableFormat::Parquet].map(Self::Table);
        LogFormat::WRITTEN.into_iter().map(Self::Log).chain(tables)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Log(format) => format.name(),
            Self::Table(TableFormat::Csv) => "csv",
            Self::Table(TableFormat::Parquet) => "parquet",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|format| format.name().eq_ignore_ascii_case(name))
    }

    /// The format that a file's name asks for. `None` is a name that fits any text, such as
    /// `drive.log`, `/dev/stdout` or `drive.2024-03-05`. The error is the extension.
    pub fn of_file(path: &Path) -> Result<Option<Self>, String> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let fits_any_text = ["log", "txt", "text", "out", "tmp"].contains(&&*extension)
            || !extension.starts_with(char::is_alphabetic);
        if fits_any_text {
            Ok(None)
        } else {
            Self::from_name(&extension).map(Some).ok_or(extension)
        }
    }

    pub fn is_binary(self) -> bool {
        match self {
            Self::Log(format) => format.is_binary(),
            Self::Table(format) => format == TableFormat::Parquet,
        }
    }

    /// Says how this format shows decoded signals, if it has a place for them.
    pub const fn of_signals(self) -> Option<SignalFormat> {
        match self {
            Self::Log(LogFormat::Candump) => Some(SignalFormat::Text),
            Self::Log(LogFormat::Jsonl) => Some(SignalFormat::Jsonl),
            Self::Log(_) => None,
            Self::Table(format) => Some(SignalFormat::Table(format)),
        }
    }

    pub(super) fn encoder(self, catalog: Catalog) -> Box<dyn Encoder> {
        let plain: Box<dyn Encoder> = match self {
            Self::Log(LogFormat::Candump) => Box::<Candump>::default(),
            Self::Log(LogFormat::Jsonl) => Box::<Jsonl>::default(),
            Self::Log(format) => Box::new(LogFile::new(format)),
            Self::Table(format) => {
                return Box::new(Decoding::new(SignalFormat::Table(format), catalog, None));
            }
        };
        match self.of_signals() {
            Some(format) if !catalog.is_empty() => {
                Box::new(Decoding::new(format, catalog, Some(plain)))
            }
            _ => plain,
        }
    }
}
