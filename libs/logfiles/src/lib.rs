//! CAN logs, read and written as streams. `docs/reference/log-formats.md` says what each format keeps.

mod asc;
mod blf;
pub mod candump;
mod counted;
mod events;
mod format;
mod lines;
mod pcap;
mod problem;
mod reader;
mod reading;
mod record;
pub mod recording;
mod text;
mod time;
mod trc;
mod words;
mod writer;

pub use events::Events;
pub use format::Format;
pub use problem::{Error, RecordedGap, Warning};
pub use reader::Reader;
pub use reading::{Item, Logged, ReadOptions};
pub use record::{Channel, Direction, FdMark, Record};
pub use time::Zone;
pub use writer::{Writer, Written};
