//! What the text formats share: telling them apart, and what becomes of a line that is not read.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytes;
use rigd_frames::CanFrame;

use crate::lines::{End, Line, Lines, MAX_LINE_BYTES};
use crate::problem::Unreadable;
use crate::reading::Parsed;
use crate::words::{self, Words};
use crate::{Error, Format, Item, ReadOptions, Warning, asc, candump, trc};

/// How many lines of other text may come before one that shows the format.
const MOST_FOREIGN_LINES: u32 = 100;
const QUOTED_BYTES: usize = 80;

enum Parser {
    Candump(candump::Parser),
    Asc(asc::Parser),
    Trc(trc::Parser),
}

impl Parser {
    fn new(format: Format, options: &ReadOptions) -> Self {
        match format {
            Format::Asc => Self::Asc(asc::Parser::new(options)),
            Format::Trc => Self::Trc(trc::Parser::new(options.zone.clone())),
            _ => Self::Candump(candump::Parser::new(options.zone.clone())),
        }
    }

    #[inline]
    fn parse(&mut self, line: &[u8], end: End) -> Result<Parsed, Unreadable> {
        if end == End::TooLong {
            return Err(format!("it is longer than {} KiB", MAX_LINE_BYTES >> 10).into());
        }
        match self {
            Self::Candump(parser) => parser.parse(line),
            Self::Asc(parser) => parser.parse(line),
            Self::Trc(parser) => parser.parse(line),
        }
    }

    /// Whether a longer line that was cut could have given this one.
    fn may_be_cut(&self, line: &[u8], frame: &CanFrame) -> bool {
        match self {
            Self::Candump(_) => candump::Parser::may_be_cut(line, frame),
            Self::Asc(parser) => parser.may_be_cut(line),
            Self::Trc(_) => false,
        }
    }
}

pub struct TextReader<R> {
    lines: Lines<DecodeReaderBytes<R, Vec<u8>>>,
    options: ReadOptions,
    parser: Parser,
    /// This is `None` until a line has shown the format. Till then the parser is the extension's.
    format: Option<Format>,
    settled: bool,
    foreign_lines: u32,
    has_widened_an_id: bool,
    queued: Vec<Warning>,
}

impl<R: Read> TextReader<R> {
    pub fn new(input: R, likely: Option<Format>, options: ReadOptions) -> Self {
        Self {
            lines: Lines::new(DecodeReaderBytes::new(input)),
            parser: Parser::new(options.format.or(likely).unwrap_or(Format::Candump), &options),
            format: options.format,
            settled: options.format.is_some(),
            options,
            foreign_lines: 0,
            has_widened_an_id: false,
            queued: Vec::new(),
        }
    }

    pub const fn format(&self) -> Option<Format> {
        self.format
    }

    #[inline]
    pub fn next_item(&mut self) -> Result<Option<Item>, Error> {
        if let Some(warning) = self.queued.pop() {
            return Ok(Some(Item::Warning(warning)));
        }
        while let Some(line) = self.lines.next_line()? {
            // Files that were joined have a byte order mark in the middle.
            let text = line.text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line.text);
            let text = text.trim_ascii_start();
            if text.is_empty() {
                continue;
            }
            let mut parsed = match self.format {
                Some(_) => self.parser.parse(text, line.end),
                None => Ok(Parsed::Foreign),
            };
            // A title can look like another format's header, so only a frame settles the matter.
            if !self.settled && matches!(parsed, Ok(Parsed::Foreign)) {
                if let Some(format) = recognise(text).filter(|&found| Some(found) != self.format) {
                    self.format = Some(format);
                    self.parser = Parser::new(format, &self.options);
                }
                parsed = self.parser.parse(text, line.end);
            }
            let warning = match parsed {
                Ok(Parsed::Frame(mut record)) => {
                    self.settled = true;
                    if let Some(frame) = record.widened_frame() {
                        record.frame = frame;
                        if !std::mem::replace(&mut self.has_widened_an_id, true) {
                            let text = "an id above 0x7FF is not marked as extended; it and any \
                                        others like it were taken as extended";
                            self.queued.push(Warning::note(text).at_line(line.number));
                        }
                    }
                    if line.end == End::Input && self.parser.may_be_cut(text, &record.frame) {
                        let text = "the last line has no line end, so its data may be cut short";
                        self.queued.push(Warning::note(text).at_line(line.number));
                    }
                    return Ok(Some(Item::Frame(record)));
                }
                Ok(Parsed::Nothing) => continue,
                Ok(Parsed::Warning(warning)) => warning,
                Ok(Parsed::Fatal(cause)) => {
                    return Err(Error::Invalid(format!("line {}: {cause}", line.number)));
                }
                Ok(Parsed::Foreign) | Err(_) if line.end == End::Input => Warning::torn(),
                Ok(Parsed::Foreign) if recognise(text) == Some(Format::Candump) => {
                    Warning::loss(format!("{} is a frame of another format", quoted(&line)))
                }
                Ok(Parsed::Foreign) => {
                    Warning::note(format!("skipped text that is no frame: {}", quoted(&line)))
                }
                Err(Unreadable(cause)) => {
                    Warning::loss(format!("cannot read {}: {cause}", quoted(&line)))
                }
            };
            if self.format.is_none() {
                self.foreign_lines += 1;
                if self.foreign_lines > MOST_FOREIGN_LINES || line.end == End::TooLong {
                    return Err(Error::UnknownFormat);
                }
            }
            return Ok(Some(Item::Warning(warning.at_line(line.number))));
        }
        match self.format {
            None if self.foreign_lines > 0 => Err(Error::UnknownFormat),
            _ => Ok(None),
        }
    }
}

fn quoted(line: &Line) -> String {
    let text = line.text.trim_ascii();
    let shown = &text[..text.len().min(QUOTED_BYTES)];
    format!("`{}{}`", shown.escape_ascii(), if shown.len() < text.len() { "..." } else { "" })
}

/// The format that a line belongs to, if only one has such lines.
fn recognise(line: &[u8]) -> Option<Format> {
    let mut words = Words(line);
    let first = words.word();
    let is_number = |word| words::nanos(word).is_some();
    if candump::Parser::looks_like_frame(line) {
        Some(Format::Candump)
    } else if first.starts_with(b";") || first.strip_suffix(b")").is_some_and(is_number) {
        Some(Format::Trc)
    } else if words::is(first, "date")
        || words::is(first, "base")
        || words::is(first, "begin")
        || is_number(first) && first.contains(&b'.') && asc::Parser::looks_like_frame(words)
    {
        Some(Format::Asc)
    } else {
        None
    }
}
