//! What ASC and BLF share: numbered channels, and times that count from a start in the header.

use std::collections::BTreeMap;
use std::io;

use rigd_frames::WallTime;

use crate::blf::BlfWriter;
use crate::{Channel, Format, Record, Zone, asc};

/// No time may lie before the start, and the frames of several buses come a little out of order.
/// So the start is the earliest of this many.
const HELD_RECORDS: usize = 16_384;
/// A time before 1990 counts from the start of a measurement, and stays as it is.
const FIRST_DATE: WallTime = WallTime::from_timespec(631_152_000, 0);

#[derive(Default)]
pub struct VectorWriter {
    format: Format,
    zone: Zone,
    held: Vec<Record>,
    /// The log's start, which is known once the header is written.
    start: Option<WallTime>,
    latest: WallTime,
    blf: Option<BlfWriter>,
    numbers: BTreeMap<Channel, u16>,
}

impl VectorWriter {
    pub fn new(format: Format, zone: Zone) -> Self {
        Self { format, zone, ..Self::default() }
    }

    pub fn is_text(&self) -> bool {
        !self.format.is_binary()
    }

    pub fn write(&mut self, record: &Record, out: &mut Vec<u8>) -> io::Result<()> {
        let Some(start) = self.start else {
            self.held.push(record.clone());
            return if self.held.len() == HELD_RECORDS { self.begin(out) } else { Ok(()) };
        };
        if record.time < start {
            return Err(io::Error::other(format!(
                "the frame at {} lies before the start of the log at {start}, which {} cannot \
                 hold; candump and mcap can",
                record.time, self.format
            )));
        }
        self.latest = self.latest.max(record.time);
        let micros = record.time.as_micros() - start.as_micros();
        let channel = self.number(&record.channel);
        match &mut self.blf {
            Some(blf) => blf.write(out, record, micros, channel),
            None => asc::write_record(out, record, micros, channel),
        }
    }

    fn begin(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        let earliest =
            self.held.iter().map(|record| record.time).min().filter(|&time| time >= FIRST_DATE);
        // Both headers hold whole milliseconds.
        let start =
            WallTime::from_micros(earliest.map_or(0, |time| time.as_micros() / 1000 * 1000));
        let date = self.zone.civil(start)?;
        // In the hour that comes twice when clocks go back, a reader takes the date as the first.
        self.start = Some(self.zone.instant(date).unwrap_or(start));
        match self.format {
            Format::Blf => self.blf = Some(BlfWriter::new(out, earliest.map(|_| date))),
            _ => asc::write_header(out, date)?,
        }
        std::mem::take(&mut self.held).iter().try_for_each(|record| self.write(record, out))
    }

    /// `can0` is Vector's channel 1. A name with no number, or a taken one, gets the first free.
    fn number(&mut self, channel: &Channel) -> u16 {
        if let Some(&number) = self.numbers.get(channel) {
            return number;
        }
        let wanted = match channel {
            Channel::Number(number) => Some(*number),
            Channel::Name(name) => {
                let digits = name.rsplit(|character: char| !character.is_ascii_digit()).next();
                digits.and_then(|digits| digits.parse::<u8>().ok()).map(u16::from)
            }
        };
        let mut candidates = wanted.and_then(|number| number.checked_add(1)).into_iter().chain(1..);
        let number = candidates
            .find(|number| !self.numbers.values().any(|taken| taken == number))
            .expect("there are fewer channels than numbers");
        self.numbers.insert(channel.clone(), number);
        number
    }

    pub fn flush(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        if !self.held.is_empty() {
            self.begin(out)?;
        }
        self.blf.as_mut().map_or(Ok(()), |blf| blf.flush(out))
    }

    /// Returns BLF's final header.
    pub fn finish(mut self, out: &mut Vec<u8>) -> io::Result<Option<Vec<u8>>> {
        if self.start.is_none() {
            self.begin(out)?;
        }
        self.flush(out)?;
        if self.blf.is_none() {
            asc::write_footer(out);
        }
        Ok(self.blf.map(|blf| blf.header(self.zone.civil(self.latest).ok())))
    }
}
