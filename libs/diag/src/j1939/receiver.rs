//! The answers that a node owes to those who send it a long message. The data is not kept here,
//! since whoever wants it joins the packets as any listener does.

use std::collections::{BTreeMap, VecDeque};

use rigd_frames::j1939::{AbortReason, CONTROL, Control, Header, PACKET, PACKET_LEN};
use rigd_frames::{CanFrame, MonoTime};

use super::TIMEOUT;

#[derive(Clone, Copy, Debug)]
struct Connection {
    /// The header of our answers.
    header: Header,
    len: u16,
    window: u8,
    received: u8,
    /// The last packet that the sender has been cleared for.
    cleared: u8,
    since: MonoTime,
}

impl Connection {
    fn next_answer(&mut self) -> Control {
        let left = usize::from(self.len).div_ceil(PACKET_LEN) as u8 - self.received;
        let count = left.min(self.window.max(1));
        self.cleared = self.received + count;
        match count {
            0 => Control::End { len: self.len },
            _ => Control::Clear { count, next: self.received + 1 },
        }
    }
}

#[derive(Clone, Debug)]
pub struct Receiver {
    address: u8,
    /// The key is the sender's address.
    connections: BTreeMap<u8, Connection>,
    owed: VecDeque<CanFrame>,
}

impl Receiver {
    pub const fn new(address: u8) -> Self {
        Self { address, connections: BTreeMap::new(), owed: VecDeque::new() }
    }

    pub fn receive(&mut self, heard: Header, data: &[u8], time: MonoTime) {
        if heard.destination != self.address {
            return;
        }
        let open = self.connections.get(&heard.source).copied();
        let control = Control::parse(data).filter(|_| heard.pgn == CONTROL);
        let mut connection = match (control, open) {
            (Some((Control::Request { len, window }, pgn)), _) => {
                let header = Header { pgn, ..heard.reversed() };
                Connection { header, len, window, received: 0, cleared: 0, since: time }
            }
            (Some((Control::Abort(_), pgn)), Some(open)) if pgn == open.header.pgn => {
                self.connections.remove(&heard.source);
                return;
            }
            (None, Some(open)) if heard.pgn == PACKET => {
                if data.first() != Some(&(open.received + 1)) {
                    return self.end(open, Control::Abort(AbortReason::BAD_SEQUENCE));
                }
                Connection { received: open.received + 1, since: time, ..open }
            }
            _ => return,
        };
        if connection.received == connection.cleared {
            match connection.next_answer() {
                end @ Control::End { .. } => return self.end(connection, end),
                clear => self.owed.push_back(clear.frame(connection.header)),
            }
        }
        self.connections.insert(heard.source, connection);
    }

    fn end(&mut self, connection: Connection, last_word: Control) {
        self.connections.remove(&connection.header.destination);
        self.owed.push_back(last_word.frame(connection.header));
    }

    pub fn poll(&mut self, now: MonoTime) -> Option<CanFrame> {
        let stalled = self.connections.values().find(|open| open.since + TIMEOUT <= now);
        if let Some(&stalled) = stalled {
            self.end(stalled, Control::Abort(AbortReason::TIMEOUT));
        }
        self.owed.pop_front()
    }

    pub fn next_due(&self) -> MonoTime {
        let owed = self.owed.front().map(|_| MonoTime::MIN);
        let timeouts = self.connections.values().map(|open| open.since + TIMEOUT);
        timeouts.chain(owed).fold(MonoTime::MAX, Ord::min)
    }
}
