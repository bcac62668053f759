//! The lines of candump's log form, and of its screen form: `(1.5) can0 123 [2] 01 02`.

use jiff::civil::DateTime;
use rigd_frames::{CanFrame, FrameFormat, WallTime};

use super::{ParseError, parse_id, parse_logged_frame, parse_time};
use crate::problem::Unreadable;
use crate::reading::Parsed;
use crate::words::{self, Words};
use crate::{Channel, Direction, Record, Warning, Zone};

const REMEMBERED_CHANNELS: usize = 32;

pub struct Parser {
    zone: Zone,
    /// The channels seen so far are kept, so that a line costs no allocation.
    channels: Vec<(Box<[u8]>, Channel)>,
    /// `candump -e` explains an error frame on the lines after it.
    after_error: bool,
}

impl Parser {
    pub const fn new(zone: Zone) -> Self {
        Self { zone, channels: Vec::new(), after_error: false }
    }

    pub fn looks_like_frame(line: &[u8]) -> bool {
        let follows_id = |pair: &[u8]| pair[0].is_ascii_hexdigit() && pair[1] == b'#';
        match line {
            [b'#' | b';', ..] | [b'/', b'/', ..] => false,
            [b'(', b'0'..=b'9', ..] => true,
            _ => {
                line.windows(2).any(follows_id)
                    || line.split(u8::is_ascii_whitespace).any(|word| screen_length(word).is_some())
            }
        }
    }

    /// The log form gives no length, so a frame that was cut between two bytes still reads.
    pub fn may_be_cut(line: &[u8], frame: &CanFrame) -> bool {
        let most = if frame.is_fd() { CanFrame::MAX_LEN } else { 8 };
        let last = line.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
        last.contains(&b'#') && frame.data().len() < most && frame.format() != FrameFormat::Remote
    }

    #[inline]
    pub fn parse(&mut self, line: &[u8]) -> Result<Parsed, Unreadable> {
        if line.starts_with(b"#") {
            return Ok(Parsed::Nothing);
        }
        match self.parse_record(line) {
            Ok(record) => {
                self.after_error = record.frame.format() == FrameFormat::Error;
                Ok(Parsed::Frame(record))
            }
            Err(_) if line.starts_with(b"DROPCOUNT") => {
                let told = line[..line.len().min(120)].escape_ascii().to_string().replace('\\', "");
                Ok(Parsed::Warning(Warning::loss(format!("candump lost frames: {told}"))))
            }
            Err(cause) if line.starts_with(b"(") || Self::looks_like_frame(line) => Err(cause),
            Err(_) if self.after_error => Ok(Parsed::Nothing),
            Err(_) => Ok(Parsed::Foreign),
        }
    }

    #[inline]
    fn parse_record(&mut self, line: &[u8]) -> Result<Record, Unreadable> {
        let mut words = Words(line);
        let time = if line.starts_with(b"(") {
            let first = words.word();
            parse_time(first).or_else(|| self.date(first, words.word())).ok_or(ParseError::Line)?
        } else {
            WallTime::default()
        };
        let (bus, rest) = (words.word(), words.clone());
        let word = words.word();
        let (frame, direction) = if word.contains(&b'#') {
            let frame = parse_logged_frame(word)?;
            let direction = match words.word() {
                b"" | [b'#', ..] => {
                    return Ok(Record::new(time, self.channel(bus), frame, Direction::Rx));
                }
                b"R" | b"r" => Some(Direction::Rx),
                b"T" | b"t" => Some(Direction::Tx),
                _ => None,
            };
            let direction = direction.filter(|_| matches!(words.word(), b"" | [b'#', ..]));
            (frame, direction.ok_or("only R or T may follow the frame")?)
        } else {
            parse_screen(rest)?
        };
        Ok(Record::new(time, self.channel(bus), frame, direction))
    }

    /// `candump -t A` writes `(2024-03-05 08:15:00.250000)`.
    #[cold]
    fn date(&self, day: &[u8], time: &[u8]) -> Option<WallTime> {
        let text = [day.strip_prefix(b"(")?, time.strip_suffix(b")")?].join(&b'T');
        self.zone.instant(str::from_utf8(&text).ok()?.parse::<DateTime>().ok()?)
    }

    #[inline(always)]
    fn channel(&mut self, word: &[u8]) -> Channel {
        if let Some((_, channel)) = self.channels.iter().find(|(known, _)| **known == *word) {
            return channel.clone();
        }
        self.channels.truncate(REMEMBERED_CHANNELS - 1);
        let channel = Channel::named(word);
        self.channels.push((word.into(), channel.clone()));
        channel
    }
}

/// `[8]` for a classic frame, `[08]` for an FD frame, and `{E}` for a raw DLC. The flag says FD.
fn screen_length(word: &[u8]) -> Option<(u8, bool)> {
    match word {
        [b'{', digit, b'}'] => Some((words::hex_digit(*digit)?, false)),
        [b'[', digits @ .., b']'] => {
            Some((words::number(digits, 10)?.try_into().ok()?, digits.len() > 1))
        }
        _ => None,
    }
}

fn parse_screen(mut words: Words) -> Result<(CanFrame, Direction), Unreadable> {
    // `candump -x` adds `RX B E`.
    let (direction, brs, esi) = match Direction::from_word(words.peek()) {
        Some(direction) => {
            words.word();
            (direction, words::is(words.word(), "B"), words::is(words.word(), "E"))
        }
        None => (Direction::Rx, false, false),
    };
    let id = words.word();
    let (len, fd) = screen_length(words.word())
        .ok_or("expected `(SECONDS) BUS ID#DATA` or `BUS ID [LENGTH] BYTES`")?;
    let (id, error) = parse_id(id)?;
    if words.accept("remote") {
        return Ok((CanFrame::with_dlc(id, FrameFormat::Remote, len, &[])?, direction));
    }
    let mut buffer = [0; CanFrame::MAX_LEN];
    let data = words.data(if fd { len } else { len.min(8) }.into(), 16, &mut buffer)?;
    if words::number(words.word(), 16).is_some() {
        return Err("it has more bytes than its length says".into());
    }
    let frame = match (error, fd) {
        (true, _) => CanFrame::with_dlc(id, FrameFormat::Error, len, data)?,
        (false, true) => CanFrame::unpadded_fd(id, brs, esi, data)?,
        (false, false) => CanFrame::with_dlc(id, FrameFormat::Classic, len, data)?,
    };
    Ok((frame, direction))
}
