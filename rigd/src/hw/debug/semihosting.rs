//! Semihosting on a Cortex-M, by which firmware asks a debugger for a service. The numbers are those
//! of Arm's specification.
//!
//! rigd serves none of it. A call halts the core, or is a fault if no debugger may halt it.

use rigd_api::ops::{Stop, StopReason};
use rigd_firmware::program::Snapshot;

use crate::hw::artifacts::Artifact;

/// The high byte of Thumb's `BKPT`, and the low byte that makes a call of it.
const BKPT: u8 = 0xbe;
const CALL: u8 = 0xab;
const SYS_EXIT: u64 = 0x18;
const SYS_EXIT_EXTENDED: u64 = 0x20;
/// This is ADP_Stopped_ApplicationExit. Every other reason for an exit is an error.
const APPLICATION_EXIT: u64 = 0x2_0026;

fn from_hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

/// The operand of the `BKPT` at the place of `stop`, if one is there.
pub async fn bkpt_at(stop: &Stop, firmware: &Artifact) -> Option<u8> {
    let address = from_hex(&stop.place.address)?;
    let image = firmware.image(None).await.ok()?;
    let segment = image.segments.iter().find(|segment| segment.range().contains(&address))?;
    match segment.data[(address - segment.range().start) as usize..] {
        [operand, BKPT, ..] => Some(operand),
        _ => None,
    }
}

/// Makes an exit of a stop that is one, and names any other call as the cause of its fault.
pub(super) async fn recognise(stop: &mut Stop, stacks: &Snapshot, firmware: &Artifact) {
    if bkpt_at(stop, firmware).await != Some(CALL) {
        return;
    }
    let [operation, argument] = ["r0", "r1"].map(|name| from_hex(stop.registers.get(name)?));
    if let Some(code) = operation.zip(argument).and_then(|call| exit_code(call, stacks)) {
        (stop.reason, stop.exit_code, stop.fault) = (StopReason::Exit, Some(code), None);
    } else if let Some(fault) = &mut stop.fault {
        fault.causes.insert(0, "a semihosting call, which rigd does not serve".to_owned());
    }
}

/// An error with no code of its own has the code 1, as has an exit whose code is not on a stack.
fn exit_code((operation, argument): (u64, u64), stacks: &Snapshot) -> Option<i64> {
    let (reason, code) = match operation {
        SYS_EXIT => (Some(argument), Some(0)),
        SYS_EXIT_EXTENDED => (stacks.word(argument), stacks.word(argument + 4)),
        _ => return None,
    };
    let code = code.filter(|_| reason == Some(APPLICATION_EXIT));
    Some(code.map_or(1, |code| (code as u32).cast_signed().into()))
}
