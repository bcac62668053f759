//! Lines that end in LF, CRLF or CR, lent from one buffer.

use std::io::{self, Read};

pub const MAX_LINE_BYTES: usize = 64 << 10;

pub struct Line<'a> {
    pub number: u64,
    pub text: &'a [u8],
    pub end: End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Newline,
    /// The input ends within the line, which may therefore be torn.
    Input,
    /// The text is only the start of the line, and the rest is skipped.
    TooLong,
}

pub struct Lines<R> {
    input: R,
    buffer: Box<[u8]>,
    start: usize,
    filled: usize,
    number: u64,
    after_cr: bool,
    skipping: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        let buffer = vec![0; MAX_LINE_BYTES].into();
        Self { input, buffer, start: 0, filled: 0, number: 0, after_cr: false, skipping: false }
    }

    #[inline]
    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        let mut searched = 0;
        let (len, end) = loop {
            let unread = &self.buffer[self.start..self.filled];
            if !unread.is_empty() && std::mem::take(&mut self.after_cr) && unread[0] == b'\n' {
                self.start += 1;
            } else if let Some(found) = memchr::memchr2(b'\n', b'\r', &unread[searched..]) {
                let len = std::mem::take(&mut searched) + found;
                self.after_cr = unread[len] == b'\r';
                if !std::mem::take(&mut self.skipping) {
                    break (len, End::Newline);
                }
                self.start += len + 1;
            } else if unread.len() == MAX_LINE_BYTES && !self.skipping {
                self.skipping = true;
                break (MAX_LINE_BYTES, End::TooLong);
            } else {
                if self.skipping {
                    self.start = self.filled;
                }
                searched = self.filled - self.start;
                match self.refill()? {
                    0 if searched == 0 => return Ok(None),
                    0 => break (searched, End::Input),
                    _ => {}
                }
            }
        };
        let text = &self.buffer[self.start..self.start + len];
        self.start += len + usize::from(end == End::Newline);
        self.number += 1;
        Ok(Some(Line { number: self.number, text, end }))
    }

    fn refill(&mut self) -> io::Result<usize> {
        self.buffer.copy_within(self.start..self.filled, 0);
        self.filled -= std::mem::take(&mut self.start);
        let count = self.input.read(&mut self.buffer[self.filled..])?;
        self.filled += count;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(input: impl Read) -> Vec<(u64, usize)> {
        let mut lines = Lines::new(input);
        std::iter::from_fn(|| lines.next_line().unwrap().map(|line| (line.number, line.text.len())))
            .collect()
    }

    #[test]
    fn a_crlf_split_between_reads_is_one_line_end() {
        let input = b"a\r".chain(&b"\nbb\r\r"[..]).chain(&b"cc"[..]).chain(&b"c"[..]);
        assert_eq!(read(input), [(1, 1), (2, 2), (3, 0), (4, 3)]);
    }

    #[test]
    fn a_long_line_counts_once() {
        let input = io::repeat(b'x').take(3 * MAX_LINE_BYTES as u64 + 5).chain(&b"\r\nab\n"[..]);
        assert_eq!(read(input), [(1, MAX_LINE_BYTES), (2, 2)]);
    }
}
