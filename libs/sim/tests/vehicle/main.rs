//! Virtual ECUs, on the simulated clock.

mod demo;
mod mistakes;
mod models;
mod nodes;

use std::path::Path;
use std::time::Duration;

use rigd_api::ops::Request;
use rigd_base::Failure;
use rigd_frames::{Body, Event};
use rigd_rigfile::{RigFile, RigFileError};
use rigd_sim::simulation::Simulation;
use serde_json::Value;

fn call(simulation: &mut Simulation<'_>, tool: &str, arguments: Value) -> Result<Value, Failure> {
    simulation.call(&Request::parse(tool, arguments).unwrap()).parse()
}

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A virtual bus with the demo's DBC and a virtual port, on two lines, and then `text`.
fn parse(text: &str) -> Result<RigFile, RigFileError> {
    let start =
        "can.can0 = { driver = 'virtual', dbc = ['demo.dbc'] }\nuart.tty.driver = 'virtual'";
    let beside_the_dbc = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../rigs/test.toml");
    RigFile::parse(&format!("{start}\n{text}"), &beside_the_dbc)
}

/// The signal in each frame of its message, after the frame's time in milliseconds.
fn trace(rig: &RigFile, events: &[Event], signal: &str) -> Vec<(i64, f64)> {
    let found = rig.catalog.signal(None, signal).unwrap();
    let values = events.iter().filter_map(|event| match &event.body {
        Body::Can { frame, .. } if frame.id() == found.owner.message.id => {
            let value = found.owner.message.decode_signal(found.index, frame.data())?;
            Some((event.time.as_micros() / 1000, value.as_f64()))
        }
        _ => None,
    });
    values.collect()
}

/// As [`trace`], without the frames that repeat a value.
fn changes(rig: &RigFile, events: &[Event], signal: &str) -> Vec<(i64, f64)> {
    let mut values = trace(rig, events, signal);
    values.dedup_by_key(|(_, value)| *value);
    values
}

fn printed(events: &[Event]) -> String {
    let texts = events.iter().filter_map(|event| match &event.body {
        Body::Uart { bytes, origin: rigd_frames::Origin::Device } => Some(bytes.as_slice()),
        _ => None,
    });
    String::from_utf8(Vec::from_iter(texts).concat()).unwrap()
}
