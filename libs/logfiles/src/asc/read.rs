//! Parsing the lines of an ASC log.

use jiff::civil::DateTime;
use rigd_frames::{CanFrame, CanId, FrameFormat, WallTime};

use super::flag;
use crate::problem::Unreadable;
use crate::reading::Parsed;
use crate::record::bare_error_frame;
use crate::words::{self, Words, is};
use crate::{Channel, Direction, FdMark, ReadOptions, Record, Zone, time};

/// English and German, as Vector's tools write them, but for `Mär`, which has many encodings.
const MONTHS: [&[&str]; 12] = [
    &["jan"],
    &["feb"],
    &["mar", "mrz"],
    &["apr"],
    &["may", "mai"],
    &["jun"],
    &["jul"],
    &["aug"],
    &["sep"],
    &["oct", "okt"],
    &["nov"],
    &["dec", "dez"],
];

/// A word of hex digits that begins with a letter, such as `EEC1`, is a name up to this length.
/// J1939's ids of the highest priorities are longer.
const LONGEST_HEX_NAME: usize = 6;

pub struct Parser {
    radix: u8,
    /// Whether each time counts from the event before it.
    relative: bool,
    last_nanos: i64,
    /// The zone of the header's date, if that date is to be added to the times.
    dated_in: Option<Zone>,
    start: Option<WallTime>,
}

impl Parser {
    pub fn new(options: &ReadOptions) -> Self {
        let dated_in = options.absolute_times.then(|| options.zone.clone());
        let start = dated_in.is_none().then(WallTime::default);
        Self { radix: 16, relative: false, last_nanos: 0, dated_in, start }
    }

    /// Judges the words after the time. A line with one damaged word must still count.
    pub fn looks_like_frame(mut words: Words) -> bool {
        let (first, second) = (words.word(), words.word());
        if is(first, "CANFD") || is(first, "CANXL") || is(second, "ErrorFrame") {
            return true;
        }
        let is_id = parse_id(second, 16).is_some();
        let is_channel = words::number(first, 10).is_some();
        let near = [second, words.word(), words.word(), words.word()];
        let is_direction = |word: &[u8]| Direction::from_word(word).is_some();
        let is_type = |word: &[u8]| is(word, "d") || is(word, "r");
        if near.windows(2).any(|pair| is_direction(pair[0]) && is_type(pair[1])) {
            return !is(second, "J1939TP");
        }
        let has_direction = near[1..3].iter().any(|word| is_direction(word));
        let has_type = near[1..3].iter().any(|word| is_type(word));
        // LIN's channels are `Li` or `L1`, and its lines have a direction but no type.
        if is_channel {
            second.is_empty() || (is_id || has_direction) && !is(second, "J1939TP")
        } else {
            has_direction && has_type
        }
    }

    /// A decimal byte that has lost a digit is still a byte.
    pub fn may_be_cut(&self, line: &[u8]) -> bool {
        self.radix == 10 && line.last().is_some_and(u8::is_ascii_digit) && !line.contains(&b'=')
    }

    pub fn parse(&mut self, line: &[u8]) -> Result<Parsed, Unreadable> {
        let mut words = Words(line);
        let first = words.word();
        let Some(nanos) = words::nanos(first) else {
            return self.parse_header(first, words);
        };
        self.last_nanos = if self.relative { self.last_nanos.saturating_add(nanos) } else { nanos };
        if words.peek().is_empty() {
            return Err("nothing follows the time".into());
        }
        if !Self::looks_like_frame(words.clone()) {
            return Ok(Parsed::Nothing);
        }
        let Some(start) = self.start else {
            return Ok(Parsed::Fatal("no `date` line says when the measurement began".into()));
        };
        let time = time::after(start, self.last_nanos);
        let record = if words.accept("CANXL") {
            return Err("CAN XL frames are not supported".into());
        } else if words.accept("CANFD") {
            self.parse_fd(time, words)?
        } else {
            self.parse_classic(time, words)?
        };
        Ok(record.map_or(Parsed::Nothing, Parsed::Frame))
    }

    fn parse_header(&mut self, first: &[u8], mut words: Words) -> Result<Parsed, Unreadable> {
        let known = ["begin", "end", "internal", "no", "start"];
        if is(first, "base") {
            self.radix = match words.word() {
                base if is(base, "hex") => 16,
                base if is(base, "dec") => 10,
                _ => return Ok(Parsed::Fatal("the base is neither `hex` nor `dec`".into())),
            };
            self.relative = words.accept("timestamps") && words.accept("relative");
        } else if is(first, "date") {
            self.last_nanos = 0;
            if let Some(zone) = &self.dated_in {
                self.start = parse_date(words).and_then(|date| zone.instant(date));
                if self.start.is_none() {
                    let cause = "the date is not like `Tue Mar 5 08:15:00.000 am 2024`";
                    return Ok(Parsed::Fatal(cause.into()));
                }
            }
        } else if !first.starts_with(b"//") && !known.iter().any(|word| is(first, word)) {
            return if !words.peek().is_empty() && Self::looks_like_frame(words) {
                Err("the time is not a number".into())
            } else {
                Ok(Parsed::Foreign)
            };
        }
        Ok(Parsed::Nothing)
    }

    /// `1 123x Rx d 2 01 02`, where some tools put the message's name before the direction.
    fn parse_classic(
        &self,
        time: WallTime,
        mut words: Words,
    ) -> Result<Option<Record>, Unreadable> {
        let channel = Channel::from_vector(words.number(10, "the channel")?);
        if words.accept("ErrorFrame") {
            return Ok(Some(Record::new(time, channel, bare_error_frame(), Direction::Rx)));
        }
        // A name in place of the id may look like one, as EEC1 does.
        let id = words.word();
        let (number, trailing) = (parse_id(id, self.radix), || trailing_id(words.clone()));
        let may_be_name = id.first().is_some_and(u8::is_ascii_alphabetic);
        let id = if may_be_name { trailing().or(number) } else { number.or_else(trailing) };
        let id = id.ok_or(BAD_ID)?;
        if may_be_name && id.is_too_wide() && id.hex_digits() <= LONGEST_HEX_NAME {
            return Err(
                "it has a message's name in place of the id, and no `ID =` at its end".into()
            );
        }
        let mut word = words.word();
        if Direction::from_word(word).is_none() && !is(word, "TxRq") {
            word = words.word();
        }
        let Some(direction) = parse_direction(word)? else { return Ok(None) };
        let frame = if words.accept("r") {
            let dlc = words::number(words.word(), self.radix).unwrap_or(0);
            CanFrame::with_dlc(id, FrameFormat::Remote, dlc.try_into()?, &[])?
        } else if words.accept("d") {
            self.parse_data(id, &mut words)?
        } else {
            return Err("expected `d` or `r` after the direction".into());
        };
        check_end(words)?;
        Ok(Some(Record::new(time, channel, frame, direction)))
    }

    /// `2 01 02`. Some tools write an FD frame so too, with either its DLC or its length.
    fn parse_data(&self, id: CanId, words: &mut Words) -> Result<CanFrame, Unreadable> {
        let is_byte = |word: &[u8]| word.len() <= 3 && words::number(word, self.radix).is_some();
        let size: u8 = words.number(self.radix, "the DLC")?;
        let mut buffer = [0; CanFrame::MAX_LEN];
        let mut all_bytes = words.clone();
        let data = words.data(size.min(8).into(), self.radix, &mut buffer)?;
        if !is_byte(words.peek()) {
            return Ok(CanFrame::with_dlc(id, FrameFormat::Classic, size, data)?);
        }
        let mut len = data.len();
        while is_byte(words.peek()) {
            words.word();
            len += 1;
        }
        if size <= 8 || len != usize::from(size) && CanFrame::fd_len(size) != Some(len) {
            return Err("it has more bytes than its DLC says".into());
        }
        let data = all_bytes.data(len, self.radix, &mut buffer)?;
        Ok(CanFrame::unpadded_fd(id, false, false, data)?)
    }

    /// `1 Rx 123 [NAME] BRS ESI DLC LENGTH BYTES [DURATION BITS FLAGS ...]`
    fn parse_fd(&self, time: WallTime, mut words: Words) -> Result<Option<Record>, Unreadable> {
        let channel = Channel::from_vector(words.number(10, "the channel")?);
        let Some(direction) = parse_direction(words.word())? else { return Ok(None) };
        let record = |frame, fd_mark| Ok(Some(Record { time, channel, frame, direction, fd_mark }));
        if words.accept("ErrorFrame") {
            return record(bare_error_frame(), Some(FdMark::default()));
        }
        let id = parse_id(words.word(), self.radix).ok_or(BAD_ID)?;
        if words::number(words.peek(), 10).is_none() {
            words.word();
        }
        let brs = words.number::<u8>(2, "the BRS flag")? == 1;
        let esi = words.number::<u8>(2, "the ESI flag")? == 1;
        // Decimal logs differ in how they write a DLC above 9.
        let dlc = match words.word() {
            [digit] => words::hex_digit(*digit),
            word => words::number(word, 10).and_then(|dlc| dlc.try_into().ok()),
        };
        let dlc = dlc.ok_or("the DLC is missing or not a number")?;
        let mut buffer = [0; CanFrame::MAX_LEN];
        let len = words.number(10, "the data length")?;
        let data = words.data(len, self.radix, &mut buffer)?;
        check_end(words.clone())?;
        let [_duration, _bits, flags] = [words.word(), words.word(), words.word()];
        // Many tools leave the flags at zero.
        let flags = words::number(flags, 16).unwrap_or(0);
        if data.is_empty() && (dlc != 0 || flags & flag::REMOTE != 0) {
            let frame = CanFrame::with_dlc(id, FrameFormat::Remote, dlc, &[])?;
            record(frame, Some(FdMark { brs, esi }))
        } else if flags != 0 && flags & flag::FD == 0 && len <= 8 && !brs {
            record(CanFrame::with_dlc(id, FrameFormat::Classic, dlc, data)?, None)
        } else {
            record(CanFrame::unpadded_fd(id, brs, esi, data)?, None)
        }
    }
}

fn check_end(words: Words) -> Result<(), Unreadable> {
    let mut words = words.0.split(u8::is_ascii_whitespace);
    let Some(word) = words.find(|word| is(word, "Rx") || is(word, "Tx")) else { return Ok(()) };
    Err(format!("it has a second `{}`: two lines have run together", word.escape_ascii()).into())
}

const BAD_ID: &str = "the id is not a number of at most 29 bits";

/// Returns `None` for a request to send, which is logged again when the frame is on the bus.
fn parse_direction(word: &[u8]) -> Result<Option<Direction>, Unreadable> {
    match Direction::from_word(word) {
        None if !is(word, "TxRq") => Err("the direction is neither Rx nor Tx".into()),
        direction => Ok(direction),
    }
}

fn parse_id(word: &[u8], radix: u8) -> Option<CanId> {
    let (digits, extended) = match word {
        [digits @ .., b'x' | b'X'] => (digits, true),
        digits => (digits, false),
    };
    let number = words::number(digits, radix).filter(|&number| number <= CanId::MAX_EXTENDED)?;
    Some(CanId::as_logged(number, extended))
}

/// A symbolic log has the message's name in place of the id, and ends the line with `ID = 291x`.
fn trailing_id(mut words: Words) -> Option<CanId> {
    while !words.peek().is_empty() {
        if is(words.word(), "ID") && words.accept("=") {
            return parse_id(words.word(), 10);
        }
    }
    None
}

/// `Tue Mar 5 08:15:00.250 am 2024`. The fraction and `am` are optional.
fn parse_date(mut words: Words) -> Option<DateTime> {
    let [_weekday, month, day, clock] = [words.word(), words.word(), words.word(), words.word()];
    let month = match month {
        [b'M' | b'm', 0x80..=0xff, ..] => 2,
        _ => MONTHS.iter().position(|names| names.iter().any(|name| is(month, name)))?,
    };
    let mut clock = clock.split(|&byte| byte == b':');
    let small = |word| i8::try_from(words::number(word, 10)?).ok();
    let (mut hour, minute) = (small(clock.next()?)?, small(clock.next()?)?);
    let nanos = words::nanos(clock.next()?)?;
    // CANalyzer can write `am` after an hour of the 24-hour clock.
    if words.accept("am") {
        hour = if hour == 12 { 0 } else { hour };
    } else if words.accept("pm") && hour < 12 {
        hour += 12;
    }
    let year = words::number(words.word(), 10)?.try_into().ok()?;
    let (second, nanos) =
        ((nanos / 1_000_000_000).try_into().ok()?, (nanos % 1_000_000_000) as i32);
    DateTime::new(year, month as i8 + 1, small(day)?, hour, minute, second, nanos).ok()
}
