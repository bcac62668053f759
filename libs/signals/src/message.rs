//! Messages and signals, and decoding.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use rigd_frames::{CanId, FrameFormat, j1939};

use crate::field::{Field, Payload};
use crate::scale::Scale;
use crate::{RawType, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub name: String,
    pub id: CanId,
    /// The length in bytes that the database gives. A PDU may be shorter or longer.
    pub len: usize,
    /// Classic or FD.
    pub format: FrameFormat,
    /// Whether frames from other addresses match it by their PGN.
    pub j1939: bool,
    pub sender: Option<String>,
    /// The nodes that `BO_TX_BU_` names as sending it, among which `sender` may be.
    pub further_senders: Vec<String>,
    pub cycle_time: Option<Duration>,
    /// The signals are in the order of the file. No two have the same name.
    pub signals: Vec<Signal>,
    /// Why frames with its id may be of another message.
    pub doubt: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    pub name: String,
    pub unit: String,
    pub comment: String,
    /// The top bit of a big-endian signal, or else the bottom bit, counted as a DBC does.
    pub start_bit: u32,
    pub big_endian: bool,
    pub raw_type: RawType,
    pub factor: f64,
    pub offset: f64,
    /// The physical range that the DBC declares. Decoded values may lie outside it.
    pub range: Option<RangeInclusive<f64>>,
    /// The value table, in the order of its raw values.
    pub choices: Vec<(i128, String)>,
    /// What selects the signal, if it is not always present.
    pub selector: Option<Selector>,
    /// Why its bits may mean something else.
    pub(crate) doubt: Option<String>,
    pub(crate) field: Field,
    pub(crate) scale: Scale,
    pub(crate) start_bits: u64,
}

/// The raw values of a multiplexer for which a signal is present.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// The multiplexer's index in [`Message::signals`]. It may be multiplexed itself, but never in
    /// a circle.
    pub multiplexer: usize,
    pub values: Vec<RangeInclusive<u64>>,
}

impl Selector {
    #[inline]
    pub(crate) fn accepts(&self, bits: u64) -> bool {
        self.values.iter().any(|range| range.contains(&bits))
    }
}

impl Message {
    /// Its id with another last byte, which in J1939 is the sender's address.
    pub fn id_from(&self, source: u8) -> CanId {
        CanId::as_logged(self.id.number() & !0xff | u32::from(source), self.id.is_extended())
    }

    /// Visits each signal that is wholly in `data` and that the multiplexers select, with its index.
    #[inline]
    pub fn decode(&self, data: &[u8], mut visit: impl FnMut(usize, Value)) {
        let payload = Payload::new(data);
        for (index, signal) in self.signals.iter().enumerate() {
            if let Some(bits) = self.bits_of(signal, &payload) {
                visit(index, signal.scale.physical(bits));
            }
        }
    }

    /// What [`Self::decode`] gives for the signal at `index`.
    pub fn decode_signal(&self, index: usize, data: &[u8]) -> Option<Value> {
        let signal = self.signals.get(index)?;
        self.bits_of(signal, &Payload::new(data)).map(|bits| signal.scale.physical(bits))
    }

    #[inline]
    pub(crate) fn bits_of(&self, signal: &Signal, payload: &Payload<'_>) -> Option<u64> {
        for selector in self.selectors(signal) {
            if !selector.accepts(self.signals[selector.multiplexer].field.read(payload)?) {
                return None;
            }
        }
        signal.field.read(payload)
    }

    /// The signal's selector, that of its multiplexer, and so on.
    #[inline]
    pub(crate) fn selectors<'a>(
        &'a self,
        signal: &'a Signal,
    ) -> impl Iterator<Item = &'a Selector> {
        std::iter::successors(signal.selector.as_ref(), |selector| {
            self.signals[selector.multiplexer].selector.as_ref()
        })
    }

    /// The number of frames among which one has `signal`, if the pages come in turn.
    pub fn pages_around(&self, signal: &Signal) -> u32 {
        let pages_of = |selector: &Selector| {
            let all = self.signals.iter().filter_map(|other| other.selector.as_ref());
            let siblings = all.filter(|other| other.multiplexer == selector.multiplexer);
            let firsts = siblings.flat_map(|other| &other.values).map(|range| *range.start());
            // The database may list only some of the pages that are sent.
            BTreeSet::from_iter(firsts).len().max(2) as u32
        };
        self.selectors(signal).map(pages_of).fold(1, u32::saturating_mul)
    }

    pub fn senders(&self) -> impl Iterator<Item = &str> {
        self.sender.iter().chain(&self.further_senders).map(String::as_str)
    }

    pub fn is_sent_by(&self, node: &str) -> bool {
        self.senders().any(|sender| sender.eq_ignore_ascii_case(node.trim()))
    }

    /// The address of the node that has sent a frame with `id`, if this is a J1939 message.
    #[inline]
    pub fn source_of(&self, id: CanId) -> Option<u8> {
        self.j1939.then_some(id.number() as u8)
    }

    /// Whether it goes in several frames, by the transport protocol of J1939.
    pub fn needs_transport(&self) -> bool {
        self.j1939 && self.format == FrameFormat::Classic && self.len > j1939::FRAME_LEN
    }

    /// What a byte is sent as if no signal lies in it. J1939 wants unused bits to be ones.
    pub const fn unused_byte(&self) -> u8 {
        if self.j1939 { 0xff } else { 0 }
    }

    /// The length of the frames that [`Self::encode`] makes: FD has only some lengths above 8.
    pub fn frame_len(&self) -> usize {
        match self.len {
            len if self.needs_transport() => len,
            9..=24 => self.len.next_multiple_of(4),
            25..=64 => self.len.next_multiple_of(16),
            len => len,
        }
    }
}

impl Signal {
    /// Describes a number that no frame carries, so that it is judged and drawn as a signal is.
    pub fn of_channel(name: &str, unit: Option<&str>) -> Self {
        Self {
            name: name.to_owned(),
            unit: unit.unwrap_or_default().to_owned(),
            comment: String::new(),
            start_bit: 0,
            big_endian: false,
            raw_type: RawType::Double,
            factor: 1.0,
            offset: 0.0,
            range: None,
            choices: Vec::new(),
            selector: None,
            doubt: None,
            field: Field::new(0, 64, false).expect("a frame can hold it"),
            scale: Scale::new(RawType::Double, 64, Value::Float(1.0), Value::Float(0.0)),
            start_bits: 0,
        }
    }

    pub const fn bit_length(&self) -> u32 {
        self.field.bits()
    }

    /// Whether its factor and offset are whole and it is no float, so that its values are integers.
    pub const fn is_integer(&self) -> bool {
        self.scale.is_whole()
    }

    /// The physical value that is sent when no other is given.
    pub fn start_value(&self) -> Value {
        self.scale.physical(self.start_bits)
    }

    /// What the value table calls its value in `data`. Multiplexers are not looked at.
    pub fn label(&self, data: &[u8]) -> Option<&str> {
        if self.choices.is_empty() {
            return None;
        }
        let raw = self.scale.raw(self.field.read(&Payload::new(data))?).as_integer()?;
        let found = self.choices.binary_search_by_key(&raw, |&(raw, _)| raw).ok()?;
        Some(&self.choices[found].1)
    }
}
