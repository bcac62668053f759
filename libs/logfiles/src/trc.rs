//! PEAK's trace files, versions 1.0 to 3.0.

use jiff::SignedDuration;
use jiff::civil::date;
use rigd_frames::{CanFrame, CanId, FrameFormat, WallTime};

use crate::problem::Unreadable;
use crate::reading::Parsed;
use crate::record::bare_error_frame;
use crate::words::{self, Words, is};
use crate::{Channel, Direction, Record, Warning, Zone, time};

/// The columns of each version that has fixed ones, in the letters of `$COLUMNS`. Before 2.0 one
/// column, here `d`, holds either the direction or the type of a row that is no frame.
const LAYOUTS: [(&str, &str); 7] = [
    ("1.0", "NOILD"),
    ("1.1", "NOdILD"),
    ("1.2", "NOBdILD"),
    ("1.3", "NOBdIRLD"),
    ("2.0", "NOTIdlD"),
    ("2.1", "NOTBIdRLD"),
    ("3.0", "NOTBIdRLD"),
];
const MICROS_PER_DAY: f64 = 86_400e6;

pub struct Parser {
    zone: Zone,
    columns: Vec<u8>,
    start: WallTime,
}

/// The words of a row before its data. A column that the file lacks is empty.
#[derive(Default)]
struct Row<'a> {
    offset: &'a [u8],
    kind: &'a [u8],
    bus: &'a [u8],
    id: &'a [u8],
    direction: &'a [u8],
    dlc: &'a [u8],
    len: &'a [u8],
}

impl Parser {
    pub fn new(zone: Zone) -> Self {
        Self { zone, columns: LAYOUTS[0].1.into(), start: WallTime::default() }
    }

    pub fn parse(&mut self, line: &[u8]) -> Result<Parsed, Unreadable> {
        if let Some(comment) = line.strip_prefix(b";") {
            return Ok(self.parse_header(comment).map_or_else(Parsed::Fatal, |()| Parsed::Nothing));
        }
        let mut words = Words(line);
        let row = self.split(&mut words);
        let Some(nanos) = words::scaled(row.offset, 6) else {
            let numbered = line[0].is_ascii_digit();
            return if numbered {
                Err("the time is not a number".into())
            } else {
                Ok(Parsed::Foreign)
            };
        };
        let kind = match row.kind {
            [first, second] => [first.to_ascii_uppercase(), second.to_ascii_uppercase()],
            b"" if is(row.direction, "Warng") || is(row.id, "FFFFFFFF") => *b"ST",
            b"" if is(row.direction, "Error") || words.accept("ERROR") => *b"ER",
            b"" if words.accept("RTR") => *b"RR",
            b"" => *b"DT",
            _ => return Err("its type is not known".into()),
        };
        let frame = match &kind {
            b"ST" => return Ok(overrun(line).map_or(Parsed::Nothing, Parsed::Warning)),
            b"EC" | b"EV" => return Ok(Parsed::Nothing),
            b"ER" => bare_error_frame(),
            b"XL" => return Err("CAN XL frames are not supported".into()),
            // CAN XL's protocol exception, overload and error notification.
            b"PE" | b"OF" | b"EN" => return Ok(Parsed::Nothing),
            _ => self.parse_frame(kind, &row, words)?,
        };
        let direction = match Direction::from_word(row.direction) {
            Some(direction) => direction,
            None if &kind == b"ER" || !self.columns.contains(&b'd') => Direction::Rx,
            None => return Err("the direction is neither Rx nor Tx".into()),
        };
        let bus = match row.bus {
            b"" | b"-" => 1,
            bus => Words(bus).number(10, "the bus")?,
        };
        let time = time::after(self.start, nanos);
        Ok(Parsed::Frame(Record::new(time, Channel::Number(bus), frame, direction)))
    }

    fn split<'a>(&self, words: &mut Words<'a>) -> Row<'a> {
        let mut row = Row::default();
        for &column in self.columns.iter().take_while(|&&column| column != b'D') {
            // Version 2.0 leaves the id blank in a row that has none.
            if column == b'I' && Direction::from_word(words.peek()).is_some() {
                continue;
            }
            let word = words.word();
            match column {
                b'O' => row.offset = word,
                b'T' => row.kind = word,
                b'B' => row.bus = word,
                b'I' => row.id = word,
                b'd' => row.direction = word,
                b'L' => row.dlc = word,
                b'l' => row.len = word,
                _ => {}
            }
        }
        row
    }

    fn parse_frame(
        &self,
        kind: [u8; 2],
        row: &Row,
        mut words: Words,
    ) -> Result<CanFrame, Unreadable> {
        let number = words::number(row.id, 16).filter(|&number| number <= CanId::MAX_EXTENDED);
        let number = number.ok_or("the id is not a hex number of at most 29 bits")?;
        let id = CanId::as_logged(number, row.id.len() > 4);
        let has_len = self.columns.contains(&b'l');
        let size: u8 = Words(if has_len { row.len } else { row.dlc }).number(10, "the length")?;
        let mut buffer = [0; CanFrame::MAX_LEN];
        let frame = match &kind {
            b"RR" => return Ok(CanFrame::with_dlc(id, FrameFormat::Remote, size, &[])?),
            b"DT" => {
                let data = words.data(size.min(8).into(), 16, &mut buffer)?;
                CanFrame::with_dlc(id, FrameFormat::Classic, size, data)?
            }
            b"FD" | b"FB" | b"FE" | b"BI" => {
                let len = if has_len { Some(size.into()) } else { CanFrame::fd_len(size) };
                let data = words.data(len.ok_or("the DLC is above 15")?, 16, &mut buffer)?;
                let (brs, esi) = (matches!(&kind, b"FB" | b"BI"), matches!(&kind, b"FE" | b"BI"));
                CanFrame::unpadded_fd(id, brs, esi, data)?
            }
            _ => return Err("its type is not known".into()),
        };
        match words::number(words.word(), 16) {
            Some(_) => Err("it has more bytes than its length says".into()),
            None => Ok(frame),
        }
    }

    fn parse_header(&mut self, comment: &[u8]) -> Result<(), String> {
        let comment = String::from_utf8_lossy(comment);
        let Some((key, value)) = comment.split_once('=') else { return Ok(()) };
        let value = value.trim();
        match key.trim().to_ascii_uppercase().as_str() {
            "$FILEVERSION" => {
                let layout = LAYOUTS.iter().find(|(version, _)| *version == value);
                self.columns = layout.ok_or("only TRC versions 1.0 to 3.0 are read")?.1.into();
            }
            "$COLUMNS" => {
                self.columns = value.bytes().filter(u8::is_ascii_alphabetic).take(32).collect();
                if !b"OID".iter().all(|column| self.columns.contains(column)) {
                    return Err("$COLUMNS lacks the time O, the id I or the data D".into());
                }
            }
            "$STARTTIME" => {
                self.start = self.start_time(value).ok_or("$STARTTIME is not a number of days")?;
            }
            _ => {}
        }
        Ok(())
    }

    /// The start is in days since 30 December 1899, local time.
    fn start_time(&self, text: &str) -> Option<WallTime> {
        let days = text.replace(',', ".").parse().ok().filter(|days| (0.0..1e6).contains(days));
        let days: f64 = days?;
        let micros = days.trunc() as i64 * MICROS_PER_DAY as i64
            + (days.fract() * MICROS_PER_DAY).round() as i64;
        let epoch = date(1899, 12, 30).at(0, 0, 0, 0);
        self.zone.instant(epoch.checked_add(SignedDuration::from_micros(micros)).ok()?)
    }
}

/// A status row ends in PCAN's four status bytes, which version 1 follows with their names.
fn overrun(line: &[u8]) -> Option<Warning> {
    const CONTROLLER_OR_QUEUE_OVERRUN: u32 = 0x02 | 0x40;
    let mut last_first = line.rsplit(u8::is_ascii_whitespace).filter(|word| word.len() == 2);
    let status = last_first.find_map(|word| words::number(word, 16))?;
    (status & CONTROLLER_OR_QUEUE_OVERRUN != 0)
        .then(|| Warning::loss("the adapter reported an overrun, so frames are missing here"))
}
