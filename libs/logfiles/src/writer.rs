//! Writing a log of any format. The bytes are appended to a buffer, which the caller sends on.

mod vector;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::rc::Rc;

use rigd_frames::{Body, Event, Name, Seq};

use self::vector::VectorWriter;
use crate::pcap::PcapWriter;
use crate::record::MAX_CHANNELS;
use crate::{Channel, Direction, Format, Record, Zone, candump, recording};

pub struct Writer {
    encoder: Encoder,
    names: BTreeMap<Channel, Name>,
    written: Written,
}

enum Encoder {
    Candump,
    Jsonl,
    Vector(Box<VectorWriter>),
    Pcapng(Box<PcapWriter>),
    Mcap(Box<recording::Writer<Shared>>, Shared),
}

#[derive(Debug, Default)]
pub struct Written {
    pub frames: u64,
    /// Frames with a standard id above 0x7FF, which the format can hold only as extended ones.
    pub widened_ids: u64,
    /// Bytes to put over the start of the output, if it is a file: BLF has its totals there.
    pub final_header: Option<Vec<u8>>,
}

impl Writer {
    /// `zone` is that of the start time in an ASC or BLF header.
    pub fn new(format: Format, zone: Zone, out: &mut Vec<u8>) -> io::Result<Self> {
        let encoder = match format {
            Format::Candump => Encoder::Candump,
            Format::Jsonl => Encoder::Jsonl,
            Format::Asc | Format::Blf => Encoder::Vector(VectorWriter::new(format, zone).into()),
            Format::Pcapng => Encoder::Pcapng(PcapWriter::new(out)?.into()),
            Format::Mcap => {
                let bytes = Shared::default();
                Encoder::Mcap(recording::Writer::new(bytes.clone(), BTreeMap::new())?.into(), bytes)
            }
            Format::Trc => return Err(io::Error::other("TRC is only read")),
        };
        Ok(Self { encoder, names: BTreeMap::new(), written: Written::default() })
    }

    pub fn write(&mut self, record: &Record, out: &mut Vec<u8>) -> io::Result<()> {
        if !self.names.contains_key(&record.channel) {
            if self.names.len() == MAX_CHANNELS {
                return Err(io::Error::other(format!(
                    "a log holds at most {MAX_CHANNELS} channels"
                )));
            }
            self.names.insert(record.channel.clone(), record.channel.to_name());
        }
        let bus = &self.names[&record.channel];
        let mut socketcan_frame = || {
            let frame = record.socketcan_frame().map_err(io::Error::other)?;
            let widened = frame.id().is_extended() && !record.frame.id().is_extended();
            self.written.widened_ids += u64::from(widened);
            io::Result::Ok(frame)
        };
        match &mut self.encoder {
            Encoder::Candump => {
                candump::write_line(out, record.time, bus, &socketcan_frame()?);
                if record.direction == Direction::Tx {
                    out.pop();
                    out.extend_from_slice(b" T\n");
                }
            }
            Encoder::Jsonl => {
                out.push(b'{');
                record.write_json_fields(out);
                out.extend_from_slice(b"}\n");
            }
            Encoder::Vector(writer) => match record.widened_frame() {
                Some(frame) if writer.is_text() => {
                    self.written.widened_ids += 1;
                    writer.write(&Record { frame, ..record.clone() }, out)?;
                }
                _ => writer.write(record, out)?,
            },
            Encoder::Pcapng(writer) => writer.write(out, record, bus, &socketcan_frame()?)?,
            Encoder::Mcap(writer, bytes) => {
                writer.write(&record.to_event(Seq(self.written.frames), bus.clone()))?;
                bytes.move_to(out);
            }
        }
        self.written.frames += 1;
        Ok(())
    }

    /// MCAP keeps any event whole, and the other formats only frames. Events come in the order of
    /// their sequence numbers, and are not mixed with records.
    pub fn write_event(&mut self, event: &Event, out: &mut Vec<u8>) -> io::Result<()> {
        match (&mut self.encoder, &event.body) {
            (Encoder::Mcap(writer, bytes), body) => {
                writer.write(event)?;
                bytes.move_to(out);
                self.written.frames += u64::from(matches!(body, Body::Can { .. }));
                Ok(())
            }
            (_, Body::Can { frame, origin }) => {
                self.write(&Record::of_event(event, *frame, *origin), out)
            }
            _ => Ok(()),
        }
    }

    /// Appends all that is held back, so that the log can be read up to here.
    pub fn flush(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        match &mut self.encoder {
            Encoder::Vector(writer) => writer.flush(out)?,
            Encoder::Mcap(writer, bytes) => {
                writer.flush()?;
                bytes.move_to(out);
            }
            Encoder::Candump | Encoder::Jsonl | Encoder::Pcapng(_) => {}
        }
        Ok(())
    }

    pub fn finish(mut self, out: &mut Vec<u8>) -> io::Result<Written> {
        match self.encoder {
            Encoder::Vector(writer) => self.written.final_header = writer.finish(out)?,
            Encoder::Mcap(writer, bytes) => {
                writer.finish()?;
                bytes.move_to(out);
            }
            Encoder::Candump | Encoder::Jsonl | Encoder::Pcapng(_) => {}
        }
        Ok(self.written)
    }
}

/// The MCAP writer owns its output and does not lend it.
#[derive(Clone, Default)]
struct Shared(Rc<RefCell<Vec<u8>>>);

impl Shared {
    fn move_to(&self, out: &mut Vec<u8>) {
        out.append(&mut self.0.borrow_mut());
    }
}

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
