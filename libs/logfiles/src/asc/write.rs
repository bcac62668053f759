//! Writing the lines of an ASC log.

use std::io::{self, Write};

use jiff::civil::DateTime;
use rigd_frames::{FrameFormat, WallTime};

use super::flag;
use crate::{Direction, Record};

pub fn write_header(out: &mut Vec<u8>, start: DateTime) -> io::Result<()> {
    // Vector's tools refuse a date with more than three decimals.
    let date = start.strftime("%a %b %d %I:%M:%S.%3f %P %Y");
    writeln!(out, "date {date}\nbase hex  timestamps absolute\ninternal events logged")?;
    writeln!(out, "// version 9.0.0\nBegin Triggerblock {date}\n   0.000000 Start of measurement")
}

pub fn write_footer(out: &mut Vec<u8>) {
    out.extend_from_slice(b"End TriggerBlock\n");
}

pub fn write_record(
    out: &mut Vec<u8>,
    record: &Record,
    micros: i64,
    channel: u16,
) -> io::Result<()> {
    let frame = &record.frame;
    let (dlc, remote) = (frame.dlc(), frame.format() == FrameFormat::Remote);
    let id =
        format!("{:X}{}", frame.id().number(), if frame.id().is_extended() { "x" } else { "" });
    let direction = if record.direction == Direction::Tx { "Tx" } else { "Rx" };
    let write_data =
        |out: &mut Vec<u8>| frame.data().iter().try_for_each(|byte| write!(out, " {byte:02X}"));
    write!(out, "{:>11} ", WallTime::from_micros(micros).to_string())?;
    match (frame.format(), record.fd()) {
        (FrameFormat::Error, None) => write!(out, "{channel}  ErrorFrame")?,
        (FrameFormat::Error, Some(_)) => write!(out, "CANFD {channel:>3} {direction} ErrorFrame")?,
        (_, None) => {
            let kind = if remote { 'r' } else { 'd' };
            write!(out, "{channel}  {id:<15} {direction}   {kind} {dlc:X}")?;
            write_data(out)?;
        }
        (_, Some(fd)) => {
            let (brs, esi, len) = (u32::from(fd.brs), u32::from(fd.esi), frame.data().len());
            write!(
                out,
                "CANFD {channel:>3} {direction} {id:>10} {:32} {brs} {esi} {dlc:x} {len:>2}",
                ""
            )?;
            write_data(out)?;
            let flags = if remote { flag::REMOTE } else { flag::FD }
                | (brs * flag::BRS)
                | (esi * flag::ESI);
            // The duration and the bit count, then the CRC and four bit timings, are not known.
            write!(out, " 0 0 {flags:X} 0 0 0 0 0")?;
        }
    }
    writeln!(out)
}
