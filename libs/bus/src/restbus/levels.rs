//! Turns the value that a user gives into one that the signal can have.

use std::time::Duration;

use rigd_api::ops::{Stimulus, Waveform};
use rigd_base::Failure;
use rigd_base::text::{printable, shortened};
use rigd_frames::{CanFrame, MonoTime};
use rigd_signals::catalog::FoundSignal;
use rigd_signals::protect::Protection;
use rigd_signals::{EncodeError, Signal, SignalValue, Value};

use super::PlannedMessage;
use crate::cyclic::Level;
use crate::wave::value_at;

fn refusal(summary: &str) -> Failure {
    let summary = printable(&shortened(summary, 1000));
    Failure::invalid_argument(summary, "list_signals shows ranges and labels")
}

pub(super) fn bits_of(signal: &Signal, value: &SignalValue) -> Result<u64, Failure> {
    signal.bits_for(value).map_err(|error| {
        let labels = Vec::from_iter(signal.choices.iter().map(|(_, label)| label.as_str()));
        match error {
            EncodeError::UnknownLabel { .. } if !labels.is_empty() => {
                refusal(&format!("{error} ({})", labels.join(", ")))
            }
            _ => refusal(&error.to_string()),
        }
    })
}

pub(super) fn refuse_filled(
    found: FoundSignal<'_>,
    protection: &Protection,
) -> Result<(), Failure> {
    if !protection.fills(found.index) {
        return Ok(());
    }
    Err(Failure::invalid_argument(
        format!("{found} is a counter or checksum, which the rig fills in"),
        "the faults frozen_counter and wrong_checksum make it wrong",
    ))
}

pub(super) fn level_of(
    found: FoundSignal<'_>,
    protection: &Protection,
    stimulus: &Stimulus,
) -> Result<Level, Failure> {
    refuse_filled(found, protection)?;
    let wave = match stimulus {
        Stimulus::Constant(value) => return bits_of(found.signal, value).map(Level::Bits),
        Stimulus::Wave(wave) => wave,
    };
    let extremes = match wave {
        Waveform::Ramp { from, to, .. } => &[*from, *to],
        Waveform::Steps { values, .. } => values.as_slice(),
        Waveform::Sine { min, max, .. } | Waveform::Noise { min, max, .. } => &[*min, *max],
    };
    for number in extremes {
        bits_of(found.signal, &SignalValue::Number(Value::Float(*number)))?;
    }
    Ok(Level::Wave(wave.clone()))
}

/// Refuses values of one call that no frame can hold together, since one would be dropped.
pub(super) fn check_together(planned: &PlannedMessage<'_>) -> Result<(), Failure> {
    let mut sender = planned.sender(MonoTime::default());
    let turns = 0..planned.declared.pages.len().max(1);
    let frames = Vec::from_iter(turns.filter_map(|_| sender.take_due(sender.next_due())));
    for (index, level) in &planned.levels {
        let signal = &planned.message.signals[*index];
        let bits = match level {
            Level::Bits(bits) => *bits,
            Level::Wave(wave) => signal.saturated_bits(value_at(wave, Duration::ZERO, 0)),
        };
        let holds_it = |(turn, frame): (usize, &CanFrame)| {
            let has_moved_on = turn > 0 && matches!(level, Level::Wave(_));
            planned.message.decode_signal(*index, frame.data()).is_some()
                && (has_moved_on || signal.read_bits(frame.data()) == Some(bits))
        };
        if !frames.iter().enumerate().any(holds_it) {
            let message = &planned.message.name;
            return Err(Failure::invalid_argument(
                format!("no frame of {message} can hold this value of {}", signal.name),
                "it shares bits or a multiplexer with another value, lies past the frame's end, or is on \
                 none of the rig file's `pages`",
            ));
        }
    }
    Ok(())
}
