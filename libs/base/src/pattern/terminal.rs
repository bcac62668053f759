//! A console's bytes as a terminal shows them: without escape sequences, and with one kind of line
//! end.
//!
//! A terminal's own parser would not do. Noise at a reset can look like the start of a string
//! sequence, and would hide everything after it. Here no sequence outlasts its line.

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Text,
    Escape,
    /// A sequence such as `ESC ( B` has begun.
    Intermediate,
    /// A sequence such as `ESC [ 31 m` has begun.
    Control,
    /// A window's title or a link has begun, with `ESC ]`.
    Command,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Column {
    #[default]
    InLine,
    /// The cursor was moved left, which a shell does before it erases its prompt.
    MovedLeft,
    /// A carriage return has ended the line, so the line feed after it ends no other.
    Returned,
    LineStart,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Terminal {
    state: State,
    column: Column,
}

/// What a terminal shows of `bytes`.
pub fn shown(bytes: &[u8]) -> Vec<u8> {
    // Nearly every line of a console is plain text, and a search goes through millions.
    let line = bytes.strip_suffix(b"\r\n").or_else(|| bytes.strip_suffix(b"\n"));
    if let Some(text) = line.filter(|text| text.iter().min().is_some_and(|&least| least >= b' ')) {
        return [text, b"\n"].concat();
    }
    let mut terminal = Terminal::default();
    bytes.iter().filter_map(|&byte| terminal.show(byte)).collect()
}

/// Whether a terminal shows nothing for this byte, even outside an escape sequence.
pub(super) const fn is_hidden(byte: u8) -> bool {
    matches!(byte, 0 | BELL | ESCAPE)
}

impl Terminal {
    pub fn show(&mut self, byte: u8) -> Option<u8> {
        match (std::mem::take(&mut self.state), byte) {
            (_, ESCAPE) => self.state = State::Escape,
            (State::Escape, b'[') | (State::Control, 0x20..=0x3f) => self.state = State::Control,
            (State::Escape, b']') | (State::Command, 0x20..) => self.state = State::Command,
            (State::Escape | State::Intermediate, 0x20..=0x2f) => self.state = State::Intermediate,
            (State::Escape | State::Intermediate, 0x30..=0x7e) => {}
            (State::Control, 0x40..=0x7e) => return self.control(byte),
            (_, b'\r') => return self.carriage_return(),
            (_, b'\n') => {
                let before = std::mem::replace(&mut self.column, Column::LineStart);
                return (before != Column::Returned).then_some(b'\n');
            }
            _ if is_hidden(byte) => {}
            _ => {
                self.column = Column::InLine;
                return Some(byte);
            }
        }
        None
    }

    /// Whether the latest line has ended with a carriage return, which a line feed may follow.
    pub fn awaits_line_feed(&self) -> bool {
        self.column == Column::Returned
    }

    /// What is printed after the cursor has been put elsewhere is a line of its own.
    fn control(&mut self, command: u8) -> Option<u8> {
        match (command, self.column) {
            (b'E' | b'F' | b'G' | b'H' | b'f', _) | (b'J', Column::MovedLeft) => {
                return self.carriage_return();
            }
            (b'D', Column::InLine) => self.column = Column::MovedLeft,
            _ => {}
        }
        None
    }

    fn carriage_return(&mut self) -> Option<u8> {
        matches!(self.column, Column::InLine | Column::MovedLeft).then(|| {
            self.column = Column::Returned;
            b'\n'
        })
    }
}
