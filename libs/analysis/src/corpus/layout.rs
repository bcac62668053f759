//! Finding a message by its id, and its signals by their bits.

use std::collections::HashMap;

use rigd_signals::{Message, Signal};

use super::{Corpus, SignalId};
use crate::access::FrameId;
use crate::words::{self, is_among};

const ID_MASK: i64 = 0x1fff_ffff;
const PGN_MASK: u32 = 0x3_ffff;
/// What the name of an id has beside that of its message.
const AROUND_NAME: &str = "can canid id msg message frame rx tx k";

pub struct Layout<'a> {
    pub message: &'a Message,
    /// The signals, in the order in which the message has them.
    pub signals: Vec<SignalId>,
}

#[derive(Default)]
pub struct Layouts<'a> {
    all: Vec<Layout<'a>>,
    by_number: HashMap<u32, Vec<usize>>,
    by_pgn: HashMap<u32, Vec<usize>>,
    by_name: HashMap<String, Vec<usize>>,
}

fn telling_words(name: &str) -> Vec<String> {
    let all = words::split(crate::program::unscoped(name));
    let telling = all.iter().filter(|word| !is_among(word, AROUND_NAME));
    telling.map(|word| words::meaning(word).collect()).collect()
}

impl<'a> Layouts<'a> {
    pub(super) fn add(&mut self, layout: Layout<'a>) {
        let (at, Message { id, name, .. }) = (self.all.len(), layout.message);
        let same = self.by_number.entry(id.number()).or_default();
        if same.iter().any(|&index| self.all[index].signals == layout.signals) {
            return;
        }
        same.push(at);
        if id.is_extended() {
            self.by_pgn.entry(id.number() >> 8 & PGN_MASK).or_default().push(at);
        }
        self.by_name.entry(telling_words(name).concat()).or_default().push(at);
        self.all.push(layout);
    }

    /// Several, if the DBCs are of several buses.
    pub fn of(&self, frame: &FrameId) -> Vec<&Layout<'a>> {
        let found = match (frame.number, &frame.name) {
            (Some(number), _) => {
                let number = (number & ID_MASK) as u32;
                let as_pgn = || self.by_pgn.get(&number).filter(|_| number > 0x7ff);
                self.by_number.get(&number).or_else(as_pgn)
            }
            // The header with its number is missing. The first word may be a prefix.
            (None, Some(name)) => {
                let words = telling_words(name);
                (0..words.len().min(2)).find_map(|from| self.by_name.get(&words[from..].concat()))
            }
            (None, None) => None,
        };
        found.into_iter().flatten().map(|&index| &self.all[index]).collect()
    }
}

impl Layout<'_> {
    /// The signals that have some of `bits` in `byte`.
    pub fn at(&self, byte: usize, bits: u8) -> impl Iterator<Item = (SignalId, &Signal)> {
        let all = self.signals.iter().copied().zip(&self.message.signals);
        all.filter(move |(_, signal)| {
            signal.bytes().contains(&byte) && {
                let mut data = vec![0; signal.bytes().end];
                data[byte] = bits;
                signal.read_bits(&data).is_some_and(|read| read != 0)
            }
        })
    }
}

impl Corpus<'_> {
    /// Replaces each id in `text`, as in dbcc's `can_0x123_Speed`, by the name of its message.
    pub(super) fn with_message_names(&self, text: &str) -> String {
        let named = |part: &str| {
            let number = i64::from_str_radix(part.strip_prefix("0x")?, 16).ok();
            match self.layouts.of(&FrameId { number: Some(number?), name: None, depth: None })[..] {
                [only] => Some(only.message.name.clone()),
                _ => None,
            }
        };
        let parts =
            text.split(['_', ' ']).map(|part| named(part).unwrap_or_else(|| part.to_owned()));
        Vec::from_iter(parts).join("_")
    }
}
