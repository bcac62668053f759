//! Audits, loads and replays on made-up times.

mod audit;
mod load;
mod replay;

use std::io::Cursor;
use std::time::Duration;

use rigd_frames::{CanFrame, MonoTime};
use rigd_logfiles::{Item, ReadOptions, Reader, candump};

fn frame(text: &str) -> CanFrame {
    candump::parse_frame(text).unwrap()
}

fn at(millis: u64) -> MonoTime {
    MonoTime::default() + Duration::from_millis(millis)
}

fn items(log: &str) -> impl Iterator<Item = Item> + use<> {
    Reader::new(Cursor::new(log.to_owned()), ReadOptions::default()).unwrap().map(Result::unwrap)
}
