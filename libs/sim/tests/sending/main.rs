//! Checksums, waves and cyclic senders, on a clock that the tests turn.

mod cyclic;
mod protect;

use rigd_api::rig::ProtectConfig;
use rigd_signals::{Database, Message};
use rigd_sim::protect::Protection;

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
