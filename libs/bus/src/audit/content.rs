//! What can be wrong with one frame, taken by itself.

use rigd_api::ops::FindingKind;
use rigd_base::text::counted;
use rigd_frames::{CanFrame, WallTime};
use rigd_signals::Message;
use rigd_signals::protect::{ChecksumError, Protection};

use super::findings::{Findings, Key, example};

/// `key` names the message; its kind and signal are filled in here.
pub fn check(
    findings: &mut Findings,
    key: Key,
    (message, protection): (&Message, &Protection),
    (stamp, frame): (WallTime, &CanFrame),
) {
    if message.doubt.is_some() {
        return;
    }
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
        if let Some(range) = signal.range.as_ref().filter(|_| signal.is_out_of_range(value))
            && message.doubt_about(signal).is_none()
            && signal.label(data).is_none()
        {
            let unit = if signal.unit.is_empty() { "" } else { " " };
            let (min, max) = (range.start(), range.end());
            let what = || format!("{value}{unit}{} is outside {min} to {max}", signal.unit);
            found(FindingKind::OutOfRange, Some(index), &what);
        }
    });
}

/// Why something that is checked of `message` could be checked only by a guess.
pub fn doubt_in(message: &Message) -> Option<&String> {
    let mut with_a_range = message.signals.iter().filter(|signal| signal.range.is_some());
    message.doubt.as_ref().or_else(|| with_a_range.find_map(|signal| message.doubt_about(signal)))
}
