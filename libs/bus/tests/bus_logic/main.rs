//! Cyclic senders, audits, loads and replays on made-up times.

mod audit;
mod cyclic;
mod learn;
mod load;
mod protect;
mod replay;

use std::io::Cursor;
use std::time::Duration;

use rigd_frames::{CanFrame, MonoTime};
use rigd_logfiles::{Item, ReadOptions, Reader, candump};
use rigd_signals::protect::{ProtectConfig, Protection};
use rigd_signals::{Database, Message};

fn frame(text: &str) -> CanFrame {
    candump::parse_frame(text).unwrap()
}

fn at(millis: u64) -> MonoTime {
    MonoTime::default() + Duration::from_millis(millis)
}

fn items(log: &str) -> impl Iterator<Item = Item> + use<> {
    Reader::new(Cursor::new(log.to_owned()), ReadOptions::default()).unwrap().map(Result::unwrap)
}

/// `signals` are `NAME START|BITS`, unsigned and little-endian.
fn message(len: usize, signals: &[&str]) -> Message {
    let line = |signal: &&str| {
        let (name, place) = signal.rsplit_once(' ').unwrap();
        format!(" SG_ {name} : {place}@1+ (1,0) [0|0] \"\" N\n")
    };
    let dbc = format!("BO_ 1 M: {len} N\n{}", String::from_iter(signals.iter().map(line)));
    Database::parse(dbc.as_bytes(), "test".as_ref()).unwrap().0.messages()[0].clone()
}

fn config(keys: &str) -> ProtectConfig {
    toml::from_str(&keys.replace("; ", "\n")).unwrap()
}

fn protection(message: &Message, keys: &str) -> Protection {
    Protection::new(&config(keys), message).unwrap()
}
