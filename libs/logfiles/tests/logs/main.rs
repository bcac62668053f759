//! Every log format, through the public reader and writer.

mod asc;
mod blf;
mod candump;
mod expected;
mod mcap;
mod pcap;
mod properties;
mod trc;

use std::io::Cursor;

use rigd_logfiles::{Error, Format, Item, ReadOptions, Reader, Record, Warning, Writer, Zone};

#[derive(Debug, Default, PartialEq)]
struct Log {
    records: Vec<Record>,
    warnings: Vec<Warning>,
}

impl Log {
    fn of(reader: Result<Reader, Error>) -> Result<Self, Error> {
        let mut log = Self::default();
        for item in reader? {
            match item? {
                Item::Frame(record) => log.records.push(record),
                Item::Warning(warning) => log.warnings.push(warning),
            }
        }
        Ok(log)
    }

    /// The records as candump lines, of a log that gave no warning.
    #[track_caller]
    fn clean_lines(&self) -> Vec<String> {
        assert_eq!(self.warnings, []);
        let text = String::from_utf8(write(Format::Candump, &self.records)).unwrap();
        text.lines().map(str::to_owned).collect()
    }

    fn lost_lines(&self) -> Vec<u64> {
        self.warnings
            .iter()
            .filter(|warning| warning.lost_data())
            .filter_map(Warning::line)
            .collect()
    }

    #[track_caller]
    fn assert_warns(&self, text: &str, lost_data: bool) {
        let matches = |warning: &Warning| {
            warning.to_string().contains(text) && warning.lost_data() == lost_data
        };
        assert!(self.warnings.iter().any(matches), "{:?}", self.warnings);
    }
}

fn read_with(bytes: impl AsRef<[u8]>, options: ReadOptions) -> Result<Log, Error> {
    Log::of(Reader::new(Cursor::new(bytes.as_ref().to_vec()), options))
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> Log {
    read_with(bytes, ReadOptions::default()).unwrap()
}

fn in_zone(zone: &str) -> ReadOptions {
    ReadOptions { zone: zone.parse().unwrap(), ..ReadOptions::default() }
}

fn write_in(zone: Zone, format: Format, records: &[Record]) -> std::io::Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut writer = Writer::new(format, zone, &mut out)?;
    for record in records {
        writer.write(record, &mut out)?;
    }
    let header = writer.finish(&mut out)?.final_header.unwrap_or_default();
    out[..header.len()].copy_from_slice(&header);
    Ok(out)
}

fn write(format: Format, records: &[Record]) -> Vec<u8> {
    write_in(Zone::default(), format, records).unwrap()
}

/// Frames a millisecond apart that differ in their data.
fn drive(count: u64) -> Vec<Record> {
    let line = |n: u64| {
        let data = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        format!("({}.{:03}) can0 123#{data:016X}\n", 1_700_000_000 + n / 1000, n % 1000)
    };
    read((0..count).map(line).collect::<String>()).records
}

fn frames(records: &[Record]) -> Vec<rigd_frames::CanFrame> {
    records.iter().map(|record| record.frame).collect()
}
