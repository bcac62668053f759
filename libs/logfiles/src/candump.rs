//! The log format of can-utils: `(1631416556.275587) can0 0D0#1D00FDFF`.

use std::io::Write;

use rigd_frames::{CanFrame, CanId, FrameError, FrameFormat, Name, NameError, WallTime};

/// can-utils writes an error frame as an eight-digit id with this bit set.
const ERROR_FLAG: u32 = 0x2000_0000;
const BRS_FLAG: u32 = 1;
const ESI_FLAG: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error("expected `(SECONDS) BUS ID#DATA`")]
    Line,
    #[error("expected ID#DATA, ID#R or ID##FLAGS DATA, such as 123#01A2FF")]
    Separator,
    #[error("an id is 3 hex digits, or 8 if it is extended")]
    Id,
    #[error("data is pairs of hex digits")]
    Data,
    #[error("`##` is followed by one hex digit of flags: 1 switches the bitrate, 0 does not")]
    FdFlags,
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error(transparent)]
    Bus(#[from] NameError),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub time: WallTime,
    pub bus: Name,
    pub frame: CanFrame,
}

/// Appends one line, with its line end.
pub fn write_line(out: &mut Vec<u8>, time: WallTime, bus: &str, frame: &CanFrame) {
    // Writing to a `Vec` cannot fail.
    let _ = write!(out, "({time}) {bus} ");
    write_frame(out, frame);
    out.push(b'\n');
}

/// Appends a frame as `cansend` takes it.
pub fn write_frame(out: &mut Vec<u8>, frame: &CanFrame) {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value & 0xf)];
    let _ = match frame.format() {
        FrameFormat::Error => write!(out, "{:08X}#", frame.id().number() | ERROR_FLAG),
        _ => write!(out, "{}#", frame.id()),
    };
    match frame.format() {
        FrameFormat::Fd { brs, esi } => {
            out.extend([b'#', digit(u8::from(brs) | u8::from(esi) << 1)])
        }
        FrameFormat::Remote if frame.dlc() == 0 => out.push(b'R'),
        FrameFormat::Remote => out.extend([b'R', digit(frame.dlc().min(8))]),
        FrameFormat::Classic | FrameFormat::Error => {}
    }
    out.extend(frame.data().iter().flat_map(|&byte| [digit(byte >> 4), digit(byte)]));
    if frame.dlc() > 8 && !frame.is_fd() {
        out.extend([b'_', digit(frame.dlc())]);
    }
}

pub fn parse_line(line: &str) -> Result<Line, ParseError> {
    let mut words = line.split_ascii_whitespace();
    let (Some(time), Some(bus), Some(frame)) = (words.next(), words.next(), words.next()) else {
        return Err(ParseError::Line);
    };
    Ok(Line {
        time: parse_time(time).ok_or(ParseError::Line)?,
        bus: bus.parse()?,
        frame: parse_frame(frame)?,
    })
}

fn parse_time(word: &str) -> Option<WallTime> {
    let (seconds, fraction) = word.strip_prefix('(')?.strip_suffix(')')?.split_once('.')?;
    let digits = fraction.chars().chain(std::iter::repeat('0')).take(6);
    let micros =
        digits.map(|digit| digit.to_digit(10)).try_fold(0, |sum, digit| Some(sum * 10 + digit?))?;
    Some(WallTime::from_micros(
        i64::from(seconds.parse::<u32>().ok()?) * 1_000_000 + i64::from(micros),
    ))
}

/// Reads a frame as `cansend` takes it. The number of digits decides whether an id is extended.
pub fn parse_frame(text: &str) -> Result<CanFrame, ParseError> {
    let (id, rest) = text.split_once('#').ok_or(ParseError::Separator)?;
    let number = u32::from_str_radix(id, 16).map_err(|_| ParseError::Id)?;
    let error = number & ERROR_FLAG != 0;
    let id = match id.len() {
        1..=3 => CanId::new(number, false)?,
        8 if error => CanId::new(number & !ERROR_FLAG, number & !ERROR_FLAG > CanId::MAX_STANDARD)?,
        8 => CanId::new(number, true)?,
        _ => return Err(ParseError::Id),
    };
    if let Some(rest) = rest.strip_prefix('#') {
        let mut characters = rest.chars();
        let flags =
            characters.next().and_then(|digit| digit.to_digit(16)).ok_or(ParseError::FdFlags)?;
        let format = FrameFormat::Fd { brs: flags & BRS_FLAG != 0, esi: flags & ESI_FLAG != 0 };
        return Ok(CanFrame::new(id, format, &parse_data(characters.as_str())?)?);
    }
    let parse_dlc = |digit| u8::from_str_radix(digit, 16).map_err(|_| ParseError::Data);
    let (rest, long_dlc) = match rest.split_once('_') {
        Some((rest, digit)) => (rest, Some(parse_dlc(digit)?)),
        None => (rest, None),
    };
    if let Some(digit) = rest.strip_prefix(['R', 'r']) {
        let dlc = if digit.is_empty() { 0 } else { parse_dlc(digit)? };
        return Ok(CanFrame::with_dlc(id, FrameFormat::Remote, long_dlc.unwrap_or(dlc), &[])?);
    }
    let format = if error { FrameFormat::Error } else { FrameFormat::Classic };
    let data = parse_data(rest)?;
    Ok(match long_dlc {
        Some(dlc) => CanFrame::with_dlc(id, format, dlc, &data)?,
        None => CanFrame::new(id, format, &data)?,
    })
}

fn parse_data(text: &str) -> Result<Vec<u8>, ParseError> {
    hex::decode(text.replace('.', "")).map_err(|_| ParseError::Data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_frame_is_written_as_it_is_read() {
        for frame in [
            "123#",
            "123#01A2FF",
            "00000123#01",
            "7FF#R",
            "7FF#R3",
            "123#0001020304050607_E",
            "123##0",
            "00000001##3AABB",
            "20000040#0000000000000000",
        ] {
            let text = format!("(1631416556.000587) can0 {frame}\n");
            let line = parse_line(&text).unwrap();
            let mut out = Vec::new();
            write_line(&mut out, line.time, &line.bus, &line.frame);
            assert_eq!(String::from_utf8(out).unwrap(), text);
        }
    }

    #[test]
    fn the_width_of_the_id_decides() {
        assert!(parse_frame("00000123##1AA").unwrap().id().is_extended());
        assert!(!parse_frame("123##1AA").unwrap().id().is_extended());
        assert!(matches!(parse_frame("0123#AA"), Err(ParseError::Id)));
        assert_eq!(parse_frame("20000040#00").unwrap().format(), FrameFormat::Error);
    }

    #[test]
    fn what_no_bus_carries_is_refused() {
        for text in [
            "123",
            "800#00",
            "123#1",
            "123#000102030405060708",
            "123##",
            "123##10102030405060708090A0B",
            "123#Rz",
            "é#00",
        ] {
            assert!(parse_frame(text).is_err(), "{text}");
        }
    }
}
