//! Checking a message, and working out once all that decoding needs.

use std::time::Duration;

use can_dbc::{AttributeValue, ByteOrder, MultiplexIndicator, NumericValue, ValueType};
use rigd_frames::{CanFrame, FrameFormat, j1939};
use rustc_hash::FxHashMap;

use super::draft::{Attribute, Attributes, MessageDraft, Network, SignalDraft, check_name, number};
use crate::field::Field;
use crate::scale::Scale;
use crate::warning::Warnings;
use crate::{Message, RawType, Selector, Signal, Value, limits};

impl Network {
    fn value<'a>(
        &'a self,
        own: &'a Attributes,
        attribute: Attribute,
    ) -> Option<&'a AttributeValue> {
        own.get(&attribute).or_else(|| self.defaults.get(&attribute))
    }

    /// An enumeration's value is a number, but its default is a name.
    fn name<'a>(&'a self, own: &'a Attributes, attribute: Attribute) -> Option<&'a str> {
        let index = match self.value(own, attribute)? {
            AttributeValue::String(name) => {
                return Some(name.as_str()).filter(|name| !name.is_empty());
            }
            value => usize::try_from(number(value)?.as_integer()?).ok()?,
        };
        match (self.enumerations.get(&attribute), attribute, index) {
            (Some(names), ..) => names.get(index).map(String::as_str),
            // Vector's numbers, for files that define the attribute as an integer or not at all.
            (None, Attribute::FrameFormat, 0 | 1) => Some("CAN"),
            (None, Attribute::FrameFormat, 3) => Some("J1939PG"),
            (None, Attribute::FrameFormat, 14 | 15) => Some("CAN_FD"),
            (None, Attribute::BitRateSwitch, 0) => Some("0"),
            _ => None,
        }
    }
}

impl MessageDraft {
    pub fn compile(self, network: &Network, warnings: &mut Warnings<'_>) -> Message {
        let own = &self.attributes;
        let len = usize::try_from(self.parsed.size).unwrap_or(usize::MAX);
        let frame_format = network.name(own, Attribute::FrameFormat);
        let protocol = network.name(&network.attributes, Attribute::Protocol);
        let j1939 = self.id.is_extended()
            && frame_format.or(protocol).is_some_and(|name| name.to_uppercase().contains("J1939"));
        // A long J1939 message goes in several classic frames.
        let fd = frame_format.is_some_and(|name| name.ends_with("FD")) || len > 8 && !j1939;
        let brs = network.name(own, Attribute::BitRateSwitch) != Some("0");
        let millis = network.value(own, Attribute::CycleTime).and_then(number);
        let seconds = millis.map_or(0.0, |millis| millis.as_f64() / 1e3);
        if seconds > limits::CYCLE_TIME.as_secs_f64() {
            let name = &self.parsed.name;
            warnings.add(self.line, format!("skipped the cycle time of {name}: it is over a day"));
        }
        let cycle_time = Duration::try_from_secs_f64(seconds)
            .ok()
            .filter(|&time| !time.is_zero() && time <= limits::CYCLE_TIME);
        rigd_base::work::checkpoint();
        Message {
            name: long_name(own).unwrap_or(self.parsed.name),
            id: self.id,
            len,
            format: if fd { FrameFormat::Fd { brs, esi: false } } else { FrameFormat::Classic },
            j1939,
            sender: self.parsed.transmitter,
            further_senders: self.further_senders,
            cycle_time,
            signals: compile_signals(self.signals, len, network, warnings),
            doubt: None,
        }
    }
}

fn long_name(attributes: &Attributes) -> Option<String> {
    match attributes.get(&Attribute::LongName)? {
        AttributeValue::String(name) if check_name(name).is_ok() => Some(name.clone()),
        _ => None,
    }
}

fn compile_signals(
    drafts: Vec<SignalDraft>,
    len: usize,
    network: &Network,
    warnings: &mut Warnings<'_>,
) -> Vec<Signal> {
    let is_top = |draft: &SignalDraft| {
        draft.parsed.multiplexer_indicator == MultiplexIndicator::Multiplexor
            && draft.selected_by.is_none()
    };
    let mut tops = (0..drafts.len()).filter(|&index| is_top(&drafts[index]));
    let sole_multiplexer = tops.next().filter(|_| tops.next().is_none());
    let lines: Vec<usize> = drafts.iter().map(|draft| draft.line).collect();
    let mut slots: Vec<Option<Signal>> = Vec::with_capacity(drafts.len());
    let mut by_name = FxHashMap::default();
    for draft in drafts {
        let line = draft.line;
        let mut warn = |problem| warnings.add(line, problem);
        let mut signal = draft.compile(len, sole_multiplexer, network, &mut warn);
        if let Some(signal) = &mut signal {
            let name = signal.name.clone();
            if signal.field.end_byte() > len {
                warn(format!(
                    "{name} lies past the {len} bytes of its message; only a longer frame has it"
                ));
            }
            if let Some(earlier) = by_name.insert(name.clone(), slots.len()) {
                warn(format!("{name} replaces the signal of that name on line {}", lines[earlier]));
                let twin = slots[earlier].take();
                if twin.is_some_and(|twin| twin.doubt.is_some() || !twin.is_laid_out_as(signal)) {
                    signal.doubt = Some(format!("its message has two signals called {name}"));
                }
            }
        }
        slots.push(signal);
    }
    let faults: Vec<_> =
        slots.iter().map(|slot| multiplexing_fault(slot.as_ref()?, &slots)).collect();
    for ((slot, fault), line) in slots.iter_mut().zip(faults).zip(lines) {
        if let Some(fault) = fault {
            warnings.add(line, fault);
            *slot = None;
        }
    }
    without_empty_slots(slots)
}

fn multiplexing_fault<'a>(signal: &'a Signal, slots: &'a [Option<Signal>]) -> Option<String> {
    let (name, mut below) = (&signal.name, signal);
    for _ in 0..=limits::MULTIPLEXER_DEPTH {
        match &slots[below.selector.as_ref()?.multiplexer] {
            Some(multiplexer) => below = multiplexer,
            None => return Some(format!("skipped {name}: its multiplexer was skipped")),
        }
    }
    let depth = limits::MULTIPLEXER_DEPTH;
    Some(format!("skipped {name}: its multiplexers form a circle, or nest more than {depth} deep"))
}

/// Drops the empty slots, and keeps each selector pointing at its multiplexer.
fn without_empty_slots(slots: Vec<Option<Signal>>) -> Vec<Signal> {
    let kept: Vec<usize> = (0..slots.len()).filter(|&index| slots[index].is_some()).collect();
    let mut signals: Vec<Signal> = slots.into_iter().flatten().collect();
    for selector in signals.iter_mut().filter_map(|signal| signal.selector.as_mut()) {
        selector.multiplexer = kept.partition_point(|&index| index < selector.multiplexer);
    }
    signals
}

impl SignalDraft {
    fn compile(
        self,
        len: usize,
        sole_multiplexer: Option<usize>,
        network: &Network,
        warn: &mut impl FnMut(String),
    ) -> Option<Signal> {
        let parsed = self.parsed;
        let name = long_name(&self.attributes).unwrap_or(parsed.name);
        let big_endian = parsed.byte_order == ByteOrder::BigEndian;
        let [start_bit, bits] =
            [parsed.start_bit, parsed.size].map(|n| n.try_into().unwrap_or(u32::MAX));
        let room = len.clamp(CanFrame::MAX_LEN, j1939::MAX_LEN);
        let field = Field::new(start_bit, bits, big_endian);
        let Some(field) = field.filter(|field| field.end_byte() <= room) else {
            warn(format!(
                "skipped {name}: a signal has 1 to 64 bits, within the first {room} bytes"
            ));
            return None;
        };
        let raw_type = match (self.float, bits, parsed.value_type) {
            (None, _, ValueType::Signed) => RawType::Signed,
            (None, _, ValueType::Unsigned) => RawType::Unsigned,
            // The width decides, since files mix the two up.
            (Some(_), 32, _) => RawType::Float,
            (Some(_), 64, _) => RawType::Double,
            (Some(_), ..) => {
                warn(format!("skipped {name}: a float has 32 or 64 bits, not {bits}"));
                return None;
            }
        };
        let (factor, offset) = (parsed.factor, parsed.offset);
        if !(factor.is_finite() && offset.is_finite()) {
            warn(format!("skipped {name}: its factor or offset is out of range"));
            return None;
        }
        let scale = Scale::new(raw_type, bits, Value::Float(factor), Value::Float(offset));
        let simple = match parsed.multiplexer_indicator {
            MultiplexIndicator::MultiplexedSignal(value)
            | MultiplexIndicator::MultiplexorAndMultiplexedSignal(value) => Some(value),
            MultiplexIndicator::Multiplexor | MultiplexIndicator::Plain => None,
        };
        let by_the_only = simple.zip(sole_multiplexer);
        let selected_by = (self.selected_by)
            .or(by_the_only.map(|(value, multiplexer)| (multiplexer, vec![value..=value])));
        let doubt = (simple.is_some() && selected_by.is_none())
            .then(|| format!("{name} is multiplexed, but by which signal is not said"));
        if let Some(doubt) = &doubt {
            warn(format!("{doubt}; it is decoded as always present, and cannot be judged"));
        }
        let start = network.value(&self.attributes, Attribute::StartValue).and_then(number);
        let start_bits = start.and_then(|raw| {
            scale.bits_of_raw(
                raw.as_integer().map_or(raw, |raw| Value::from_integer(in_own_sign(raw, &scale))),
            )
        });
        let mut choices: Vec<_> = (self.choices.into_iter().rev())
            .map(|choice| (in_own_sign(choice.id.into(), &scale), unescaped(choice.description)))
            .collect();
        // Reversed above, so that the last of two entries for a value is the one that stays.
        choices.sort_by_key(|&(raw, _)| raw);
        choices.dedup_by_key(|&mut (raw, _)| raw);
        let [min, max] = [parsed.min, parsed.max].map(|limit| match limit {
            NumericValue::Uint(number) => number as f64,
            NumericValue::Int(number) => number as f64,
            NumericValue::Double(number) => number,
        });
        Some(Signal {
            name,
            unit: unescaped(parsed.unit),
            comment: unescaped(self.comment),
            start_bit,
            big_endian,
            raw_type,
            factor,
            offset,
            range: (min != 0.0 || max != 0.0).then(|| min.min(max)..=min.max(max)),
            choices,
            selector: selected_by.map(|(multiplexer, values)| Selector { multiplexer, values }),
            doubt,
            field,
            scale,
            start_bits: start_bits.unwrap_or_default(),
        })
    }
}

/// Files write the same bits as 255 or as -1, whatever the signal's sign.
fn in_own_sign(raw: i128, scale: &Scale) -> i128 {
    let Some(range) = scale.raw_range() else { return raw };
    let count = range.end() - range.start() + 1;
    if (-count / 2..count).contains(&raw) {
        (raw - range.start()).rem_euclid(count) + range.start()
    } else {
        raw
    }
}

fn unescaped(text: String) -> String {
    if text.contains('\\') { text.replace("\\\"", "\"") } else { text }
}
