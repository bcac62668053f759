//! The end of what was said on the serial ports, as lines in order of time.

use std::collections::{BTreeMap, VecDeque};

use rigd_api::runs::ConsoleLine;
use rigd_base::pattern::shown;
use rigd_frames::Name;

/// The last lines are kept: a test ends where it fails.
const MOST_LINES: usize = 100;
const LINE_BYTES: usize = 240;
/// What comes after a pause of so many seconds gets a line, and so a time, of its own.
const LONGEST_PAUSE: f64 = 0.1;

struct Unfinished {
    began: f64,
    last: f64,
    is_own: bool,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Console {
    /// The line that each port is in the middle of.
    unfinished: BTreeMap<Name, Unfinished>,
    lines: VecDeque<ConsoleLine>,
    left_out: u64,
}

impl Console {
    /// A line ends when the other side speaks. Otherwise the answer to a command would continue the
    /// prompt's line, and stand before the command.
    pub fn add(&mut self, port: &Name, is_own: bool, t: f64, bytes: &[u8]) {
        let is_interrupted =
            |line: &Unfinished| line.is_own != is_own || t - line.last > LONGEST_PAUSE;
        if self.unfinished.get(port).is_some_and(is_interrupted) {
            self.end_line(port);
        }
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let begin = || Unfinished { began: t, last: t, is_own, bytes: Vec::new() };
            let line = self.unfinished.entry(port.clone()).or_insert_with(begin);
            line.last = t;
            line.bytes.extend(piece.iter().take(LINE_BYTES.saturating_sub(line.bytes.len())));
            if piece.ends_with(b"\n") {
                self.end_line(port);
            }
        }
    }

    fn end_line(&mut self, port: &Name) {
        let Some((port, line)) = self.unfinished.remove_entry(port) else { return };
        let text = String::from_utf8_lossy(&shown(&line.bytes)).into_owned();
        let text = text.trim_end_matches(['\r', '\n']).to_owned();
        let place = self.lines.partition_point(|earlier| earlier.t <= line.began);
        self.lines.insert(place, ConsoleLine { t: line.began, port, own: line.is_own, text });
        if self.lines.len() > MOST_LINES {
            self.lines.pop_front();
            self.left_out += 1;
        }
    }

    pub fn is_within_line(&self, port: &Name) -> bool {
        self.unfinished.contains_key(port)
    }

    /// Gives up the lines that have ended.
    pub fn take_lines(&mut self) -> VecDeque<ConsoleLine> {
        std::mem::take(&mut self.lines)
    }

    /// The lines, and the number of earlier ones that were left out.
    pub fn finish(mut self) -> (Vec<ConsoleLine>, u64) {
        for port in Vec::from_iter(self.unfinished.keys().cloned()) {
            self.end_line(&port);
        }
        (self.lines.into(), self.left_out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(said: &[(&str, bool, f64, &str)]) -> Vec<(f64, String)> {
        let mut console = Console::default();
        for &(port, is_own, t, text) in said {
            console.add(&port.parse().unwrap(), is_own, t, text.as_bytes());
        }
        console.finish().0.into_iter().map(|line| (line.t, line.text)).collect()
    }

    #[test]
    fn an_answer_stands_after_its_command_though_it_continues_the_prompts_line() {
        let lines = lines_of(&[
            ("console", false, 0.00, "> "),
            ("console", true, 0.01, "version\r"),
            ("console", false, 0.02, "\x1b[32m1."),
            ("console", false, 0.03, "4\x1b[0m\r\n> "),
            ("console", true, 0.04, "reboot\r"),
        ]);
        let expected =
            [(0.00, "> "), (0.01, "version"), (0.02, "1.4"), (0.03, "> "), (0.04, "reboot")];
        assert_eq!(lines, expected.map(|(t, text)| (t, text.to_owned())));
    }

    #[test]
    fn what_follows_a_pause_stands_after_what_another_port_said_meanwhile() {
        let lines = lines_of(&[
            ("console", false, 0.0, "erasing... "),
            ("modem", false, 1.0, "RING\n"),
            ("console", false, 2.0, "done\n"),
        ]);
        let expected = [(0.0, "erasing... "), (1.0, "RING"), (2.0, "done")];
        assert_eq!(lines, expected.map(|(t, text)| (t, text.to_owned())));
    }
}
