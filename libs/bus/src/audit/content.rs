//! What can be wrong with one frame, taken by itself.

use rigd_api::ops::FindingKind;
use rigd_base::text::counted;
use rigd_frames::{CanFrame, WallTime};
use rigd_signals::protect::{ChecksumError, Protection};
use rigd_signals::{Message, RawType, Signal};

use super::findings::{Findings, Key, example};

/// `key` names the message; its kind and signal are filled in here.
pub fn check(
    findings: &mut Findings,
    key: Key,
    (message, protection): (&Message, &Protection),
    (stamp, frame): (WallTime, &CanFrame),
) {
    let data = frame.data();
    let mut found = |kind, signal, what: &dyn Fn() -> String| {
        findings.add(Key { kind, signal, ..key }, || example(stamp, Some(frame), &what()));
    };
    if ![message.len, message.frame_len()].contains(&data.len()) {
        let what = || format!("{}, and the DBC says {}", counted(data.len(), "byte"), message.len);
        found(FindingKind::WrongLength, None, &what);
    }
    if let Err(error @ ChecksumError::Wrong { .. }) = protection.verify(data) {
        found(FindingKind::Checksum, protection.checksum_signal(), &|| error.to_string());
    }
    message.decode(data, |index, value| {
        let signal = &message.signals[index];
        // "Not available" and its like usually lie outside the range, and are no fault.
        if let Some(range) = signal.range.as_ref().filter(|_| is_outside(signal, value.as_f64()))
            && signal.label(data).is_none()
        {
            let unit = if signal.unit.is_empty() { "" } else { " " };
            let (min, max) = (range.start(), range.end());
            let what = || format!("{value}{unit}{} is outside {min} to {max}", signal.unit);
            found(FindingKind::OutOfRange, Some(index), &what);
        }
    });
}

fn is_outside(signal: &Signal, number: f64) -> bool {
    let Some(range) = &signal.range else { return false };
    // Declared limits are often rounded, so the nearest value that the field has is within them.
    let slack = match signal.raw_type {
        RawType::Float => number.abs() * f64::from(f32::EPSILON),
        RawType::Double => 0.0,
        RawType::Signed | RawType::Unsigned => signal.factor.abs() / 2.0,
    };
    let beyond = (range.start() - number).max(number - range.end());
    number.is_nan() || (beyond > 0.0 && beyond >= slack)
}
