//! `--decode`: frames as `hilctl decode` writes them.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rigd_api::catalog::Catalog;
use rigd_base::text::counted;
use rigd_frames::{CanFrame, ChannelChange, Event, MonoTime, Name, Origin};
use rigd_logfiles::Record;

use super::format::{Encoder, Format, Records};
use crate::commands::decode::{self, Decoded};
use crate::error::{Error, Result};
use crate::target::Target;
use crate::{dbcs, output};

const UNPOISONED: &str = "one thread uses it";

#[derive(Debug, clap::Args)]
pub struct DecodeArgs {
    /// Add the signals of each frame, by the DBCs of the rig; csv and parquet imply it
    #[arg(long)]
    decode: bool,

    /// Decode with this DBC instead of the rig's; give the option once for each
    #[arg(long = "dbc", value_name = "FILE")]
    databases: Vec<PathBuf>,
}

impl DecodeArgs {
    /// It is empty if nothing is to be decoded.
    pub async fn catalog(
        &self,
        format: Format,
        output: Option<&Path>,
        target: &Target,
        resources: &[Name],
    ) -> Result<Catalog> {
        let asked = self.decode || !self.databases.is_empty();
        match format {
            Format::Csv | Format::Parquet => {}
            _ if !asked => return Ok(Catalog::default()),
            Format::Candump | Format::Jsonl => {}
            Format::Asc | Format::Blf | Format::Pcapng | Format::Mcap => {
                return Err(Error::input(
                    "asc, blf, pcapng and mcap hold frames, and have no place for signals",
                    "decode to text, jsonl, csv or parquet, or leave out --decode and --dbc",
                ));
            }
        }
        if let Some(path) = output.and_then(|path| fs::canonicalize(path).ok())
            && self.databases.iter().any(|dbc| fs::canonicalize(dbc).is_ok_and(|dbc| dbc == path))
        {
            let summary = format!("cannot write to {}: it is the input", path.display());
            return Err(Error::input(summary, "name another file"));
        }
        dbcs::required(target, resources, &self.databases).await
    }
}

/// Takes what a writer writes, which must own its output.
#[derive(Clone, Default)]
struct Outlet(Arc<Mutex<Vec<u8>>>);

impl Outlet {
    fn drain_to(&self, out: &mut Vec<u8>) {
        out.append(&mut self.0.lock().expect(UNPOISONED));
    }
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().expect(UNPOISONED).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Decoding {
    catalog: Catalog,
    /// Where the messages of each bus begin among those that the writer knows.
    first_message: BTreeMap<Name, usize>,
    /// `None` once it is finished.
    writer: Option<Box<dyn Decoded>>,
    outlet: Outlet,
    /// For serial text and channels. Rows have no place for those, nor for frames with no message.
    plain: Option<Box<dyn Encoder>>,
    told_of_serial: bool,
    frames: u64,
    any_described: bool,
}

impl Decoding {
    pub fn new(format: decode::Format, catalog: Catalog, plain: Option<Box<dyn Encoder>>) -> Self {
        let (mut messages, mut first_message) = (Vec::new(), BTreeMap::new());
        for (bus, database) in catalog.databases() {
            first_message.insert(bus.clone(), messages.len());
            messages.extend(database.messages());
        }
        let outlet = Outlet::default();
        let writer = format.writer(&messages, outlet.clone()).expect("it writes to memory");
        Self {
            catalog,
            first_message,
            writer: Some(writer),
            outlet,
            plain,
            told_of_serial: false,
            frames: 0,
            any_described: false,
        }
    }
}

impl Encoder for Decoding {
    fn frame(&mut self, event: &Event, frame: &CanFrame, origin: Origin, out: &mut Records) {
        let message = self.catalog.of(&event.resource).and_then(|database| {
            let index = database.index_of(frame)?;
            Some((self.first_message[&event.resource] + index, &database.messages()[index]))
        });
        self.frames += 1;
        self.any_described |= message.is_some();
        let has_place = message.is_some() || self.plain.is_some();
        let Some(writer) = self.writer.as_mut().filter(|_| has_place) else { return };
        let record = Record::of_event(event, *frame, origin);
        match writer.add(&record, message).and_then(|()| writer.flush()) {
            Ok(()) => out.push(|bytes| self.outlet.drain_to(bytes)),
            Err(cause) => out.failure = Some(cause),
        }
    }

    fn serial(&mut self, event: &Event, bytes: &[u8], origin: Origin, out: &mut Records) {
        if let Some(plain) = &mut self.plain {
            plain.serial(event, bytes, origin, out);
        } else if !std::mem::replace(&mut self.told_of_serial, true) {
            output::warn("the rows hold only signals, so serial text is left out");
        }
    }

    fn channel(&mut self, event: &Event, change: &ChannelChange, out: &mut Records) {
        self.plain.iter_mut().for_each(|plain| plain.channel(event, change, out));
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
        if let Some(Err(cause)) = self.writer.take().map(Decoded::finish) {
            out.failure = Some(cause);
        }
        self.outlet.drain_to(&mut out.bytes);
        if self.frames > 0 && !self.any_described {
            output::warn(&format!(
                "the DBC describes none of the {}; is it for this bus?",
                counted(self.frames, "frame")
            ));
        }
    }
}
