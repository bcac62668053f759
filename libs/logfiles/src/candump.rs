//! The log format of can-utils: `(1631416556.275587) can0 0D0#1D00FDFF`.

mod read;

use rigd_frames::{CanFrame, CanId, FrameError, FrameFormat, WallTime};

pub(crate) use self::read::Parser;
use crate::{time, words};

/// can-utils writes an error frame as an eight-digit id with this bit set.
const ERROR_FLAG: u32 = 0x2000_0000;
const BRS_FLAG: u8 = 1;
const ESI_FLAG: u8 = 2;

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
    #[error("a frame holds at most 64 bytes")]
    TooLong,
    #[error(transparent)]
    Frame(#[from] FrameError),
}

/// Appends one line, with its line end.
pub fn write_line(out: &mut Vec<u8>, time: WallTime, bus: &str, frame: &CanFrame) {
    write_time(out, time);
    out.extend_from_slice(bus.as_bytes());
    out.push(b' ');
    write_frame(out, frame);
    out.push(b'\n');
}

/// Appends what stands before the bus.
pub fn write_time(out: &mut Vec<u8>, time: WallTime) {
    out.push(b'(');
    time::write_seconds(out, time);
    out.extend_from_slice(b") ");
}

/// Appends a frame as `cansend` takes it.
pub fn write_frame(out: &mut Vec<u8>, frame: &CanFrame) {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value & 0xf)];
    let (id, width) = match frame.format() {
        FrameFormat::Error => (frame.id().number() | ERROR_FLAG, 8),
        _ => (frame.id().number(), frame.id().hex_digits()),
    };
    out.extend((0..width).rev().map(|place| digit((id >> (4 * place)) as u8)));
    out.push(b'#');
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

#[inline]
fn parse_time(word: &[u8]) -> Option<WallTime> {
    words::nanos(word.strip_prefix(b"(")?.strip_suffix(b")")?).map(time::from_nanos)
}

/// Reads a frame as `cansend` takes it. The number of digits decides whether an id is extended.
pub fn parse_frame(text: &str) -> Result<CanFrame, ParseError> {
    let frame = parse_logged_frame(text.as_bytes())?;
    match frame.format() {
        format @ FrameFormat::Fd { .. } => Ok(CanFrame::new(frame.id(), format, frame.data())?),
        _ => Ok(frame),
    }
}

/// The id, and whether it is an error frame's.
#[inline]
fn parse_id(word: &[u8]) -> Result<(CanId, bool), ParseError> {
    let number = words::number(word, 16).ok_or(ParseError::Id)?;
    let (error, class) = (number & ERROR_FLAG != 0, number & !ERROR_FLAG);
    let id = match word.len() {
        1..=3 => CanId::new(number, false)?,
        8 if error => CanId::new(class, class > CanId::MAX_STANDARD)?,
        8 => CanId::new(number, true)?,
        _ => return Err(ParseError::Id),
    };
    Ok((id, error))
}

/// Unlike [`parse_frame`], this takes the FD frames of any length that a virtual bus carries.
#[inline(always)]
fn parse_logged_frame(text: &[u8]) -> Result<CanFrame, ParseError> {
    let separator = text.iter().position(|&byte| byte == b'#').ok_or(ParseError::Separator)?;
    let (id, error) = parse_id(&text[..separator])?;
    let mut buffer = [0; CanFrame::MAX_LEN];
    let parse_dlc = |digit| words::hex_digit(digit).ok_or(ParseError::Data);
    let (rest, long_dlc) = match &text[separator + 1..] {
        [b'#', rest @ ..] => {
            let (&flags, data) = rest.split_first().ok_or(ParseError::FdFlags)?;
            let flags = words::hex_digit(flags).ok_or(ParseError::FdFlags)?;
            let data = parse_data(data, &mut buffer)?;
            let (brs, esi) = (flags & BRS_FLAG != 0, flags & ESI_FLAG != 0);
            return Ok(CanFrame::unpadded_fd(id, brs, esi, data)?);
        }
        [rest @ .., b'_', digit] => (rest, Some(parse_dlc(*digit)?)),
        rest => (rest, None),
    };
    let format = if error { FrameFormat::Error } else { FrameFormat::Classic };
    let remote = |dlc| CanFrame::with_dlc(id, FrameFormat::Remote, long_dlc.unwrap_or(dlc), &[]);
    Ok(match (rest, long_dlc) {
        ([b'R' | b'r'], _) => remote(0)?,
        ([b'R' | b'r', digit], _) => remote(parse_dlc(*digit)?)?,
        (_, Some(dlc)) => CanFrame::with_dlc(id, format, dlc, parse_data(rest, &mut buffer)?)?,
        (_, None) => CanFrame::new(id, format, parse_data(rest, &mut buffer)?)?,
    })
}

#[inline]
fn parse_data<'a>(
    mut text: &[u8],
    buffer: &'a mut [u8; CanFrame::MAX_LEN],
) -> Result<&'a [u8], ParseError> {
    let mut len = 0;
    loop {
        text = match text {
            [] => return Ok(&buffer[..len]),
            [b'.', rest @ ..] => rest,
            [high, low, rest @ ..] => {
                let slot = buffer.get_mut(len).ok_or(ParseError::TooLong)?;
                *slot = words::hex_pair(*high, *low).ok_or(ParseError::Data)?;
                len += 1;
                rest
            }
            [_] => return Err(ParseError::Data),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_written_as_it_is_displayed_and_loses_no_digit() {
        for (number, extended, digits) in
            [(1, false, "001"), (1, true, "00000001"), (0x12345, false, "12345")]
        {
            let id = CanId::as_logged(number, extended);
            let mut text = Vec::new();
            write_frame(&mut text, &CanFrame::new(id, FrameFormat::Classic, &[]).unwrap());
            assert_eq!(text, format!("{digits}#").as_bytes());
            assert_eq!(id.to_string(), digits);
        }
    }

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
            let parsed = Parser::new(crate::Zone::default()).parse(text.trim_end().as_bytes());
            let Ok(crate::reading::Parsed::Frame(line)) = parsed else {
                panic!("{text} is no frame")
            };
            let mut out = Vec::new();
            write_line(&mut out, line.time, &line.channel.to_name(), &line.frame);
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
