//! A capture's frames with their signals, as `hilctl decode` writes them.

use std::collections::BTreeMap;

use rigd_base::text::counted;
use rigd_frames::j1939::Reassembler;
use rigd_frames::{CanFrame, ChannelChange, Event, MonoTime, Name, Origin};
use rigd_logfiles::Record;
use rigd_signals::catalog::Catalog;

use super::encoder::{Encoder, Records};
use crate::signals::{SignalFormat, SignalWriter};

pub struct Decoding {
    catalog: Catalog,
    /// This says where the messages of each bus begin among those that the writer knows.
    first_message: BTreeMap<Name, usize>,
    /// There is none once the output is finished.
    writer: Option<Box<dyn SignalWriter>>,
    /// This takes serial text and channels. Rows have no place for those, nor for frames with no
    /// message.
    plain: Option<Box<dyn Encoder>>,
    transfers: Reassembler,
    told_of_serial: bool,
    frames: u64,
    any_described: bool,
}

impl Decoding {
    pub fn new(format: SignalFormat, catalog: Catalog, plain: Option<Box<dyn Encoder>>) -> Self {
        let mut messages = Vec::new();
        let mut first_message = BTreeMap::new();
        for (bus, database) in catalog.databases() {
            first_message.insert(bus.clone(), messages.len());
            messages.extend(database.messages());
        }
        let writer = format.writer(&messages);
        Self {
            catalog,
            first_message,
            writer: Some(writer),
            plain,
            transfers: Reassembler::default(),
            told_of_serial: false,
            frames: 0,
            any_described: false,
        }
    }
}

impl Encoder for Decoding {
    fn frame(&mut self, event: &Event, frame: &CanFrame, origin: Origin, out: &mut Records) {
        let whole = self.transfers.see(event).and_then(Result::ok);
        let message = self.catalog.of(&event.resource).and_then(|database| {
            let (index, pdu) = database.identify(whole, frame.pdu(origin))?;
            Some((self.first_message[&event.resource] + index, &database.messages()[index], pdu))
        });
        self.frames += 1;
        self.any_described |= message.is_some();
        let has_place = message.is_some() || self.plain.is_some();
        let Some(writer) = self.writer.as_mut().filter(|_| has_place) else { return };
        let record = Record::of_event(event, *frame, origin);
        let mut written = Ok(());
        out.push(|bytes| written = writer.add(&record, message, bytes));
        if let Err(cause) = written {
            out.failure = Some(cause);
        }
    }

    fn serial(&mut self, event: &Event, bytes: &[u8], origin: Origin, out: &mut Records) {
        if let Some(plain) = &mut self.plain {
            plain.serial(event, bytes, origin, out);
        } else if !std::mem::replace(&mut self.told_of_serial, true) {
            out.warnings.push("the rows hold only signals, so serial text is left out".to_owned());
        }
    }

    fn channel(&mut self, event: &Event, change: &ChannelChange, out: &mut Records) {
        self.plain.iter_mut().for_each(|plain| plain.channel(event, change, out));
    }

    fn notice(&mut self, event: &Event, _: &mut Records) {
        self.transfers.see(event);
    }

    fn release(&mut self, resource: &Name, out: &mut Records) {
        self.plain.iter_mut().for_each(|plain| plain.release(resource, out));
    }

    fn awaits_idle(&self) -> bool {
        self.plain.as_ref().is_some_and(|plain| plain.awaits_idle())
    }

    fn advance(&mut self, now: MonoTime, out: &mut Records) {
        self.plain.iter_mut().for_each(|plain| plain.advance(now, out));
    }

    fn finish(&mut self, out: &mut Records) {
        self.plain.iter_mut().for_each(|plain| plain.finish(out));
        if let Some(Err(cause)) = self.writer.take().map(|writer| writer.finish(&mut out.bytes)) {
            out.failure = Some(cause);
        }
        if self.frames > 0 && !self.any_described {
            out.warnings.push(format!(
                "the DBC describes none of the {}; is it for this bus?",
                counted(self.frames, "frame")
            ));
        }
    }
}
