//! probe-rs's errors, as failures.

use std::error::Error;

use probe_rs::architecture::arm::ArmError;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure};

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// The error with its causes, on one line.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    let sentences = chain(error).map(ToString::to_string);
    // These only say in which module the next one arose.
    let telling = sentences.filter(|text| !text.contains("specific error"));
    let mut parts: Vec<String> = telling
        .map(|text| text.lines().next().unwrap_or_default().trim_end_matches('.').to_owned())
        .collect();
    parts.dedup();
    printable(&shortened(&parts.join(": "), 600))
}

/// The failure for any error in talking to the chip.
pub fn not_answering(error: impl Into<probe_rs::Error>) -> Failure {
    let error = error.into();
    if matches!(
        error,
        probe_rs::Error::MissingPermissions(_)
            | probe_rs::Error::Arm(ArmError::MissingPermissions(_))
    ) {
        return read_protected();
    }
    Failure::new(
        ErrorType::TargetNotDetected,
        format!("the chip does not answer the probe: {}", describe(&error)),
        "the board has no power, or the debug cable is loose",
    )
    .or_cause("its firmware sleeps or uses the debug pins: set `connect_under_reset = true`")
    .or_cause("`chip` or `protocol` is wrong, or `speed_khz` is too high for the cable")
}

pub(crate) fn read_protected() -> Failure {
    Failure::new(
        ErrorType::ReadProtected,
        "the chip is read-protected, and has been left as it is",
        "unlocking erases all of it: allow `mass_erase` in the rig file, and flash with `mass_erase`",
    )
    .or_cause("if that does not unlock it, as on an STM32, its vendor's tool must clear the protection")
}
