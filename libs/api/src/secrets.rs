//! Keeping the keys of security access out of the audit trail and the steps of results.

use rigd_diag::uds::service::SECURITY_ACCESS;
use rigd_frames::{CanFrame, Name};
use rigd_rigfile::RigFile;
use serde_json::Value;

use crate::requirement::{after_address, ecus_addressed_by, start_of_request};

const AUTHENTICATION: u8 = 0x29;
const CONCEALED: &str = "(concealed)";

/// An odd level of security access asks for a seed, and an even one gives the key.
const fn has_key(request: &[u8]) -> bool {
    match *request {
        [SECURITY_ACCESS, level, ..] => level % 2 == 0,
        [AUTHENTICATION, ..] => true,
        _ => false,
    }
}

/// Conceals all but the first `shown` bytes of `data` among the `arguments`.
fn conceal(data: &[u8], shown: usize, arguments: &mut Value) {
    let Some(arguments) = arguments.as_object_mut() else { return };
    if let Some(signals) = arguments.get_mut("signals") {
        *signals = CONCEALED.into();
    }
    let start = hex::encode(&data[..shown.min(data.len())]);
    arguments.insert("data".to_owned(), format!("{start} {CONCEALED}").into());
}

/// Takes the key out of the `arguments` of a call that sends `request`. Its service and level stay.
pub fn conceal_in_request(request: &[u8], arguments: &mut Value) {
    if has_key(request) {
        conceal(request, 2, arguments);
    }
}

/// Does the same for a call that sends a raw frame. A consecutive frame does not tell what it
/// continues, so it is always concealed.
pub fn conceal_in_frame(rig: &RigFile, bus: &Name, frame: &CanFrame, arguments: &mut Value) {
    let data = frame.data();
    for ecu in ecus_addressed_by(rig, bus, frame.id()).map(|name| &rig.uds[name]) {
        match (start_of_request(ecu, frame), after_address(ecu, frame)) {
            (Some(request), _) if has_key(request) => {
                conceal(data, data.len() - request.len() + 2, arguments);
            }
            (None, [0x20..=0x2f, rest @ ..]) => conceal(data, data.len() - rest.len(), arguments),
            _ => {}
        }
    }
}

/// Takes the steps and the texts of suites out of the `arguments`, since a step may have a key. Each
/// step that drives gets an entry of its own when it runs.
pub fn conceal_steps(arguments: &mut Value) {
    for key in ["steps", "params", "text"] {
        if let Some(value) = arguments.get_mut(key) {
            *value = CONCEALED.into();
        }
    }
    let files = arguments.get_mut("files").and_then(Value::as_array_mut);
    files.into_iter().flatten().for_each(conceal_steps);
}
