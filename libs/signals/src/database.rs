//! The messages of a bus, whichever files they came from, and finding the one that describes a PDU.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rigd_frames::{CanId, FrameFormat, Pdu, j1939};
use rustc_hash::FxHashMap;

use crate::message::Message;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Database {
    messages: Vec<Message>,
    by_id: FxHashMap<CanId, usize>,
    /// The J1939 messages, under each of their [`j1939_keys`].
    by_pgn: [FxHashMap<u32, usize>; 3],
}

impl Database {
    /// Adds `message`. If it takes the place of a different one with its id, that is returned.
    /// Unless `is_meant_to`, that leaves the message in doubt.
    pub(crate) fn insert(&mut self, message: Message, is_meant_to: bool) -> Option<Message> {
        match self.by_id.entry(message.id) {
            Entry::Vacant(vacant) => {
                vacant.insert(self.messages.len());
                self.messages.push(message);
                None
            }
            Entry::Occupied(occupied) => {
                let slot = &mut self.messages[*occupied.get()];
                let old = std::mem::replace(slot, message);
                let old = (old != *slot).then_some(old)?;
                if !is_meant_to {
                    slot.doubt_for(&old);
                }
                Some(old)
            }
        }
    }

    /// This comes after the last [`Self::insert`], since a replaced message must leave no key.
    pub(crate) fn index_pgns(&mut self) {
        self.by_pgn = Default::default();
        for (index, message) in
            self.messages.iter().enumerate().filter(|(_, message)| message.j1939)
        {
            for (map, key) in self.by_pgn.iter_mut().zip(j1939_keys(message.id)) {
                map.entry(key).or_insert(index);
            }
        }
    }

    /// Makes a J1939 message of each that has a 29-bit id, whatever its file says.
    pub(crate) fn take_for_j1939(&mut self) {
        for message in self.messages.iter_mut().filter(|message| message.id.is_extended()) {
            if !std::mem::replace(&mut message.j1939, true) && message.len > j1939::FRAME_LEN {
                message.format = FrameFormat::Classic;
            }
        }
    }

    /// A copy in which J1939 messages have the source addresses that `sources` gives for their own
    /// names, or else for those of their senders.
    pub(crate) fn with_sources(&self, sources: &BTreeMap<String, u8>) -> Self {
        let mut database = Self::default();
        for mut message in self.messages.iter().cloned() {
            let of_sender = || sources.get(message.sender.as_ref()?);
            let source = sources.get(&message.name).or_else(of_sender);
            if let Some(&source) = source.filter(|_| message.j1939) {
                message.id = message.id_from(source);
            }
            database.insert(message, false);
        }
        database.index_pgns();
        database
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The index of the message with this id and width, or else of the J1939 message with its PGN.
    #[inline]
    pub fn index_of_id(&self, id: CanId) -> Option<usize> {
        let by_pgn = || {
            let mut levels = self.by_pgn.iter().zip(j1939_keys(id));
            id.is_extended().then(|| levels.find_map(|(map, key)| map.get(&key)))?
        };
        self.by_id.get(&id).or_else(by_pgn).copied()
    }

    /// The id that the database has for frames with `id`. It is another only for a J1939 message
    /// with other addresses or another priority.
    #[inline]
    pub fn listed_id(&self, id: CanId) -> CanId {
        let index = id.is_extended().then(|| self.index_of_id(id)).flatten();
        index.map_or(id, |index| self.messages[index].id)
    }

    /// The index of the message that describes `pdu`.
    #[inline]
    pub fn index_of(&self, pdu: Pdu<'_>) -> Option<usize> {
        self.index_of_id(pdu.id)
    }

    /// The index and the data of what a frame stands for. That is the `whole` J1939 message which
    /// it has completed if the database has that, and else its own message.
    #[inline]
    pub fn identify<'a>(
        &self,
        whole: Option<Pdu<'a>>,
        frame: Option<Pdu<'a>>,
    ) -> Option<(usize, Pdu<'a>)> {
        let described = |pdu: Pdu<'a>| Some((self.index_of(pdu)?, pdu));
        whole.and_then(described).or_else(|| described(frame?))
    }

    /// Whether frames with this id can carry the message at `index`, or a part of it. A J1939
    /// message may be longer than its database says, as a DM1 with several codes is.
    pub fn may_carry(&self, id: CanId, index: usize) -> bool {
        self.index_of_id(id) == Some(index) || self.messages[index].j1939 && j1939::is_transport(id)
    }

    /// Whether the database has a J1939 message with the PGN of `message` for another sender.
    pub(crate) fn shares_its_pgn(&self, message: &Message) -> bool {
        let [_, with_source, pgn] = j1939_keys(message.id);
        let mut others = self.messages.iter().filter(|other| other.j1939);
        message.j1939
            && others.any(|other| {
                let [_, other_with_source, other_pgn] = j1939_keys(other.id);
                other_pgn == pgn && other_with_source != with_source
            })
    }

    pub fn message_of(&self, pdu: Pdu<'_>) -> Option<&Message> {
        self.index_of(pdu).map(|index| &self.messages[index])
    }
}

/// The keys of an id, from the closest match to the loosest:
/// all but the priority, the PGN and source, the PGN.
fn j1939_keys(id: CanId) -> [u32; 3] {
    let number = id.number();
    // Below PDU format 240 the next byte is a destination, and no part of the PGN.
    let pgn_mask = if (number >> 16) as u8 >= 240 { 0x03ff_ff00 } else { 0x03ff_0000 };
    [0x03ff_ffff, pgn_mask | 0xff, pgn_mask].map(|mask| number & mask)
}
