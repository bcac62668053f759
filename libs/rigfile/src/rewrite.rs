//! Changing signals in frames that somebody else has made, as a gateway and a replay do.

use std::f64::consts::PI;
use std::time::Duration;

use rigd_frames::CanFrame;
use rigd_signals::catalog::FoundMessage;
use rigd_signals::protect::Protection;
use rigd_signals::{Message, SignalValue};

use crate::expression::{Expression, Flag, Scope, Slot};
use crate::model::TIME;

const ONLY_THE_FRAME: &str = "a change can read only `time` and the signals of its own frame";

/// The changes to one message.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    message: Message,
    protection: Protection,
    changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq)]
struct Change {
    signal: usize,
    value: NewValue,
}

#[derive(Clone, Debug, PartialEq)]
enum NewValue {
    Bits(u64),
    /// The slots after [`TIME`] hold the signals of `reads`.
    Computed {
        expression: Expression,
        reads: Vec<usize>,
    },
}

impl Rewrite {
    pub fn new(message: &Message, protection: Protection) -> Self {
        Self { message: message.clone(), protection, changes: Vec::new() }
    }

    /// Gives `signal` of `found`, which is its message, a number, a label or an expression.
    pub fn add(&mut self, found: FoundMessage<'_>, signal: &str, text: &str) -> Result<(), String> {
        let target = found.signal(signal).map_err(|failure| failure.summary)?;
        if self.protection.fills(target.index) {
            return Err(format!("{target} is a counter or checksum, which the rig keeps right"));
        } else if self.changes.iter().any(|change| change.signal == target.index) {
            return Err(format!("{target} is changed twice"));
        }
        let is_label = !target.signal.values_called(text).is_empty();
        let value = if is_label || text.trim().parse::<f64>().is_ok() {
            let bits = target.signal.bits_for(&SignalValue::Text(text.to_owned()));
            NewValue::Bits(bits.map_err(|error| error.to_string())?)
        } else {
            let mut scope = FrameScope { found, reads: Vec::new() };
            let expression = Expression::parse(text, &mut scope)?;
            NewValue::Computed { expression, reads: scope.reads }
        };
        self.changes.push(Change { signal: target.index, value });
        Ok(())
    }

    /// A change is left out of a frame that lacks its signal, or one that it reads. Every
    /// expression sees the frame as it came.
    pub fn apply(&self, frame: &CanFrame, time: Duration) -> Result<CanFrame, String> {
        let value_of = |signal: usize| self.message.decode_signal(signal, frame.data());
        edit_data(frame, &self.protection, |data| {
            for change in self.changes.iter().filter(|change| value_of(change.signal).is_some()) {
                let signal = &self.message.signals[change.signal];
                let bits = match &change.value {
                    NewValue::Bits(bits) => *bits,
                    NewValue::Computed { expression, reads } => {
                        let read = reads.iter().map(|&index| Some(value_of(index)?.as_f64()));
                        let slots = std::iter::once(Some(time.as_secs_f64())).chain(read);
                        let Some(slots) = slots.collect::<Option<Vec<f64>>>() else { continue };
                        signal.nearest_bits(expression.evaluate(&slots).map_err(|why| {
                            format!("{}.{} has no value: {why}", self.message.name, signal.name)
                        })?)
                    }
                };
                signal.write_bits(data, bits);
            }
            Ok(())
        })
    }
}

/// Has `edit` change the bytes of `frame`, and mends the checksum. One that came wrong stays wrong,
/// so that the rig does not hide a device's fault.
pub fn edit_data<Error>(
    frame: &CanFrame,
    protection: &Protection,
    edit: impl FnOnce(&mut [u8]) -> Result<(), Error>,
) -> Result<CanFrame, Error> {
    let mut buffer = [0; CanFrame::MAX_LEN];
    let data = &mut buffer[..frame.data().len()];
    data.copy_from_slice(frame.data());
    edit(data)?;
    if *data == *frame.data() {
        return Ok(*frame);
    }
    protection.write_checksum(data);
    if protection.verify(frame.data()).is_err() {
        protection.spoil_checksum(data);
    }
    Ok(CanFrame::with_dlc(frame.id(), frame.format(), frame.dlc(), data).unwrap_or(*frame))
}

struct FrameScope<'a> {
    found: FoundMessage<'a>,
    reads: Vec<usize>,
}

impl Scope for FrameScope<'_> {
    fn value(&mut self, name: &str) -> Result<Expression, String> {
        match (self.found.signal(name), name) {
            (_, "time") => Ok(Expression::Slot(TIME)),
            (_, "pi") => Ok(Expression::Number(PI)),
            (Ok(signal), _) => {
                self.reads.push(signal.index);
                Ok(Expression::Slot(Slot(self.reads.len())))
            }
            (Err(failure), _) => Err(format!("{}; {ONLY_THE_FRAME}", failure.summary)),
        }
    }

    fn flag(&mut self, _: Flag, _: &str) -> Result<Slot, String> {
        Err(ONLY_THE_FRAME.to_owned())
    }

    fn delayed(&mut self, _: Expression, _: Option<Duration>) -> Result<Slot, String> {
        Err(ONLY_THE_FRAME.to_owned())
    }
}
