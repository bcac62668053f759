//! The analysis, from source files to its result.

mod frames;
mod generators;
mod names;
mod styles;

use std::fs;
use std::path::Path;

use rigd_analysis::{Dbc, Request, analyze};
use rigd_base::contract::{ComponentAnalysis, SignalMatch};
use rigd_signals::Database;

const MESSAGES: &[(&str, &str)] = &[
    ("VehicleState", "VehicleSpeed YawRate Counter"),
    ("EngineData", "RPM CoolantTemp"),
    ("BrakeDemand", "Value Counter"),
    ("BrakeStatus", "Pressure ABSActive"),
    ("WheelSpeeds", "WheelSpeedFL WheelSpeedFR"),
    ("Motor", "TorqueRequest"),
    ("Doors", "DoorOpen"),
];

/// The component is the folder `swc`, and all the rest is a dependency.
fn analysed(files: &[(&str, &str)]) -> ComponentAnalysis {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut dbc = String::new();
    for (id, (message, signals)) in MESSAGES.iter().enumerate() {
        dbc += &format!("BO_ {} {message}: 8 Node\n", id + 1);
        for (at, name) in signals.split(' ').enumerate() {
            dbc += &format!(" SG_ {name} : {}|8@1+ (1,0) [0|0] \"\" Node\n", at * 8);
        }
    }
    analysed_in(folder.path(), "BrakeController", dbc.as_bytes())
}

/// One of the folders in `tests/firmware`, which share a DBC.
fn firmware(name: &str, component: &str) -> ComponentAnalysis {
    let all = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/firmware");
    analysed_in(&all.join(name), component, &fs::read(all.join("car.dbc")).unwrap())
}

fn analysed_in(folder: &Path, component: &str, dbc: &[u8]) -> ComponentAnalysis {
    let database = Database::parse(dbc, Path::new("car.dbc")).unwrap().0;
    let request = Request {
        component,
        source: &folder.join("swc"),
        dependencies: &[folder.to_owned()],
        defines: &[],
        dbcs: &[Dbc::new("car.dbc".into(), "CAN", database, dbc)],
        may_read: &|_| true,
    };
    analyze(&request).unwrap()
}

/// A match that needs review has a `?`.
#[track_caller]
fn assert_finds(analysis: &ComponentAnalysis, inputs: &str, outputs: &str, unmatched: &str) {
    let names = |all: &[SignalMatch]| {
        let name = |matched: &SignalMatch| {
            matched.signal.clone() + if matched.review_required { "?" } else { "" }
        };
        Vec::from_iter(all.iter().map(name)).join(" ")
    };
    let found = [
        names(&analysis.inputs),
        names(&analysis.outputs),
        analysis.unmatched_identifiers.join(", "),
    ];
    assert_eq!(found, [inputs, outputs, unmatched], "{:?}", analysis.parse_errors);
}
