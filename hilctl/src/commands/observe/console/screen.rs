//! A device's bytes, left with no power over the terminal beyond colour and editing the line.
//!
//! A full parser of escape sequences would take line noise for the start of a title or the like,
//! and hide all output until its end. Here only short CSI sequences are ever hidden.

use rigd_api::view::unfinished_character;
use rigd_base::text::printable;

const ESCAPE: char = '\x1b';
const BELL: char = '\x07';
const BACKSPACE: char = '\x08';
const LONGEST_SEQUENCE: usize = 64;

pub struct Screen {
    terminal: bool,
    colour: bool,
    /// These are the first bytes of a character.
    unfinished: Vec<u8>,
    /// This is an escape sequence so far.
    sequence: String,
    coloured: bool,
    mid_line: bool,
}

impl Screen {
    pub const fn new(terminal: bool, colour: bool) -> Self {
        Self {
            terminal,
            colour,
            unfinished: Vec::new(),
            sequence: String::new(),
            coloured: false,
            mid_line: false,
        }
    }

    /// Says what to write for the device's next bytes.
    pub fn show(&mut self, bytes: &[u8]) -> String {
        let mut bytes = [&self.unfinished, bytes].concat();
        self.unfinished = bytes.split_off(bytes.len() - unfinished_character(&bytes));
        let mut shown = String::new();
        for character in String::from_utf8_lossy(&bytes).chars() {
            self.add(character, &mut shown);
        }
        shown
    }

    /// Says what was held back, and what leaves the terminal fit for the shell's prompt.
    pub fn finish(self) -> String {
        let rest = printable(&self.sequence) + &String::from_utf8_lossy(&self.unfinished);
        let reset = if self.coloured { "\x1b[0m" } else { "" };
        let end = if self.terminal && (self.mid_line || !rest.is_empty()) { "\n" } else { "" };
        [&rest, reset, end].concat()
    }

    fn add(&mut self, character: char, shown: &mut String) {
        match (self.sequence.len(), character) {
            (0, ESCAPE) | (1, '[') | (2..LONGEST_SEQUENCE, ' '..='?') => {
                self.sequence.push(character)
            }
            (0, BELL | '\0') => {}
            (0, '\r' | BACKSPACE) => shown.push(character),
            (0, _) => {
                self.mid_line = character != '\n';
                if character.is_control() && character != '\n' {
                    shown.push_str(&printable(&character.to_string()));
                } else {
                    shown.push(character);
                }
            }
            (2.., '@'..='~') => self.end_sequence(character, shown),
            _ => {
                shown.push_str(&printable(&std::mem::take(&mut self.sequence)));
                self.add(character, shown);
            }
        }
    }

    fn end_sequence(&mut self, command: char, shown: &mut String) {
        let sequence = std::mem::take(&mut self.sequence);
        let parameters = &sequence[2..];
        if !parameters.chars().all(|c| c.is_ascii_digit() || c == ';' || c == ':') {
            return;
        }
        let command = match command {
            'm' if self.colour => {
                self.coloured = true;
                command
            }
            // Move along the line, and insert, delete or erase in it.
            'C' | 'D' | 'G' | '@' | 'P' | 'K' if self.terminal => command,
            // Shells erase to the end of the screen when they mean the end of the line.
            'J' if self.terminal && matches!(parameters, "" | "0") => 'K',
            _ => return,
        };
        shown.push_str(&sequence);
        shown.push(command);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Also checks that it does not matter how the bytes are split into reads.
    fn shown(bytes: &[u8]) -> String {
        let mut screen = Screen::new(true, true);
        let bytewise: String = bytes.chunks(1).map(|byte| screen.show(byte)).collect();
        assert_eq!(Screen::new(true, true).show(bytes), bytewise);
        bytewise
    }

    #[test]
    fn colour_and_line_editing_pass() {
        let text = "\x1b[1;32mgrün🦀\x1b[0m\tx\x08\x1b[2D\x1b[K\r\n";
        assert_eq!(shown(text.as_bytes()), text);
        assert_eq!(shown(b"a\x1b[J"), "a\x1b[K");
    }

    #[test]
    fn other_commands_are_dropped() {
        assert_eq!(shown(b"a\x1b[2J\x1b[H\x1b[6n\x1b[?1049h\x1b[>4;2m\x1b[21t\x1b[5A\x07b"), "ab");
    }

    #[test]
    fn what_is_no_csi_sequence_is_spelled_out_and_hides_nothing() {
        assert_eq!(shown(b"\x1b]52;c;aGk=\x07"), r"\u{1b}]52;c;aGk=");
        assert_eq!(shown(b"\x1bc\x1bPboot\x0e\x05"), r"\u{1b}c\u{1b}Pboot\u{e}\u{5}");
        assert_eq!(shown(b"\xc2\x9b2J\x9b2J"), "\\u{9b}2J\u{fffd}2J");
        assert_eq!(shown(b"\x1b[1\n\x1b\x1b[2Jx"), "\\u{1b}[1\n\\u{1b}x");
        let digits = "1".repeat(100);
        assert_eq!(shown(format!("\x1b[{digits}m").as_bytes()), format!("\\u{{1b}}[{digits}m"));
    }

    #[test]
    fn a_file_gets_no_sequences() {
        let mut screen = Screen::new(false, false);
        assert_eq!(screen.show(b"\x1b[31mred\x1b[K"), "red");
        assert_eq!(screen.finish(), "");
    }

    #[test]
    fn leaving_resets_the_colour_and_ends_the_line() {
        let mut screen = Screen::new(true, true);
        screen.show(b"\x1b[31m> \x1b[");
        assert_eq!(screen.finish(), "\\u{1b}[\x1b[0m\n");
    }
}
