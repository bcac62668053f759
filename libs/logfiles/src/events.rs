//! A log of any format as a timeline, so that whatever reads a rig's history reads a log too.

use std::collections::BTreeMap;

use rigd_frames::{Name, Selection, Seq};

use crate::Error;
use crate::reader::Reader;
use crate::reading::{Item, Logged};
use crate::record::{Channel, MAX_CHANNELS, Record};

/// The selected events of a log, with warnings in their places. An error ends it.
///
/// A recording gives its own events. In another format, a frame's position is its number in the
/// log, and its time is the logged one, with a wall offset of zero.
pub struct Events {
    reader: Reader,
    selection: Selection,
    next: Seq,
    names: BTreeMap<Channel, Name>,
}

impl Events {
    /// Nothing may have been read from `reader` yet.
    pub fn new(mut reader: Reader, selection: Selection) -> Self {
        if let Some(recording) = reader.recording() {
            recording.narrow(&selection);
        }
        Self { reader, selection, next: Seq::FIRST, names: BTreeMap::new() }
    }

    pub const fn reader(&self) -> &Reader {
        &self.reader
    }

    fn selected(&mut self, record: &Record) -> Option<Logged> {
        let seq = self.next;
        self.next = seq.advanced(1);
        if !self.names.contains_key(&record.channel) {
            if self.names.len() == MAX_CHANNELS {
                self.names.clear();
            }
            self.names.insert(record.channel.clone(), record.channel.to_name());
        }
        let bus = &self.names[&record.channel];
        let is_selected = self.selection.selects_frame(bus, &record.frame);
        is_selected.then(|| Logged::Event(record.to_event(seq, bus.clone())))
    }
}

impl Iterator for Events {
    type Item = Result<Logged, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(recording) = self.reader.recording() {
            return recording.next_logged().map_err(Error::Io).transpose();
        }
        loop {
            let logged = match self.reader.next()? {
                Ok(Item::Frame(record)) => self.selected(&record).map(Ok),
                Ok(Item::Warning(warning)) => Some(Ok(Logged::Warning(warning))),
                Err(error) => Some(Err(error)),
            };
            if logged.is_some() {
                return logged;
            }
        }
    }
}
