//! What a device under test sends, or holds in its memory.

use std::time::Duration;

use rigd_base::pattern::{Pattern, Search};
use rigd_diag::j1939::{Inquiry, Message, Node, NodeName, Offer, Report, Sender};
use rigd_diag::uds::dtc;
use rigd_diag::{Dialogue, Exchange, Server, UdsConfig, doip};
use rigd_frames::j1939::Header;
use rigd_frames::{Body, CanFrame, Event, FrameFormat, MonoTime, Name, Origin, Seq, WallOffset};
use rigd_probe::Memory;
use rigd_probe::probe_rs::Error;
use rigd_probe::rtt::ControlBlock;
use rigd_suite::on_target::{Ending, Judge};
use serde_json::json;

use crate::scpi_reply;

/// Takes the first line for a pattern, and the rest for what a console prints, a few bytes at a time.
pub fn console(bytes: &[u8]) {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let typed = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let Ok(pattern) = Pattern::new("the pattern", &typed) else { return };
    let mut search = Search::new(pattern);
    for piece in parts.next().unwrap_or_default().chunks(1 + bytes.len() % 7) {
        if search.add(piece).is_some() {
            search.next_match();
        }
    }
}

/// Takes the bytes for the output of tests on the target. A pass must rest on a case that passed.
pub fn target_tests(bytes: &[u8]) {
    let mut judge = Judge::default();
    for piece in bytes.chunks(1 + bytes.len() % 97) {
        judge.observe(&Event {
            seq: Seq::FIRST,
            time: MonoTime::from_micros(0),
            wall_offset: WallOffset::default(),
            resource: Name::rig(),
            body: Body::Uart { bytes: piece.to_vec(), origin: Origin::Device },
        });
    }
    if let Ok(tests) = judge.conclude(Ending::TimedOut(Default::default()), Vec::new(), Seq::FIRST)
    {
        assert!(!tests.cases.is_empty() && !tests.cases.iter().any(|case| case.status.is_bad()));
    }
}

/// Reads a line as each kind of an instrument's reply.
pub fn scpi(bytes: &[u8]) {
    let line = String::from_utf8_lossy(bytes);
    let _ = (scpi_reply::value(&line, false, Some("V")), scpi_reply::value(&line, true, None));
    let _ = (scpi_reply::bit(&line, 4), scpi_reply::error_code(&line));
    let _ = scpi_reply::is_identity(&line);
}

/// Gives a tester and a virtual ECU the same frames. Each is a byte of length, and then its data.
pub fn diagnostics(mut bytes: &[u8]) {
    let _ = dtc::listed(bytes);
    let config = json!({"request_id": 0x7e0, "response_id": 0x7e8, "fd": true});
    let config: UdsConfig = serde_json::from_value(config).expect("it is sound");
    let [request_id, response_id] = config.ids();
    let mut now = MonoTime::from_micros(0);
    let mut tester = Exchange::new(&config, &[0x22; 100], now, Duration::from_secs(10));
    let mut ecu = Server::new(&config);
    while let Some((&len, rest)) = bytes.split_first() {
        let data;
        (data, bytes) = rest.split_at(rest.len().min(usize::from(len) % 65));
        now = now + Duration::from_millis(len.into());
        while tester.poll(now).is_some() {
            tester.confirm(now);
        }
        while ecu.poll(now).is_some() {}
        let format = FrameFormat::Fd { brs: false, esi: false };
        if let Ok(frame) = CanFrame::new(request_id, format, data) {
            ecu.receive(&frame, now);
            tester.receive(&frame.with_id(response_id), now);
        }
    }
}

/// Gives the same frames to each part of J1939. Each is a byte that chooses its id and its time,
/// and then eight of data.
pub fn j1939(bytes: &[u8]) {
    let _ = Report::parse(bytes);
    let header = Header { priority: 6, pgn: 0xef00, source: 0xf9, destination: 0x31 };
    let message = Message { header, data: vec![0; 100] };
    let mut now = MonoTime::from_micros(0);
    let mut node =
        Node::new(0xf9, NodeName(1), vec![Offer { message: message.clone(), period: None }]);
    node.keep(now);
    let mut sender = Sender::new(message, now);
    let mut inquiry = Inquiry::new(header, Duration::from_secs(9), false);
    for [choice, data @ ..] in bytes.as_chunks::<9>().0 {
        now = now + Duration::from_millis(u64::from(choice >> 3) * 50);
        let pgn = [0xec00, 0xeb00, 0xec00, 0xeb00, 0xe800, 0xea00, 0xee00, 0xef00]
            [usize::from(choice & 7)];
        let frame = Header { pgn, ..header.reversed() }.frame(data);
        for dialogue in [&mut node as &mut dyn Dialogue, &mut sender, &mut inquiry] {
            while dialogue.poll(now).is_some() {
                dialogue.confirm(now);
            }
            dialogue.receive(&frame, now);
        }
    }
}

/// A message that can be read means the same once it is written and read again.
pub fn doip(bytes: &[u8]) {
    let _ = doip::describe(bytes);
    if let Ok(message) = doip::Message::parse(bytes) {
        assert_eq!(doip::Message::parse(&message.to_bytes(doip::VERSION)), Ok(message));
    }
}

/// A chip's RAM from address 0.
struct Ram(Vec<u8>);

impl Ram {
    fn at(&mut self, address: u64, len: usize) -> Result<&mut [u8], Error> {
        let rest = usize::try_from(address).ok().and_then(|start| self.0.get_mut(start..));
        rest.and_then(|rest| rest.get_mut(..len)).ok_or_else(|| Error::Other("no RAM".into()))
    }
}

impl Memory for Ram {
    fn read_bytes(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        bytes.copy_from_slice(self.at(address, bytes.len())?);
        Ok(())
    }

    fn read_words(&mut self, address: u64, words: &mut [u32]) -> Result<(), Error> {
        let (found, _) = self.at(address, size_of_val(words))?.as_chunks();
        words.iter_mut().zip(found).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        Ok(())
    }

    fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        self.at(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    fn write_word(&mut self, address: u64, word: u32) -> Result<(), Error> {
        self.write_bytes(address, &word.to_le_bytes())
    }
}

/// Takes the bytes for what follows the id of an RTT control block, and uses each of its rings.
pub fn rtt(bytes: &[u8]) {
    let mut ram = Ram([b"SEGGER RTT\0\0\0\0\0\0", bytes].concat());
    let Ok(Some(block)) = ControlBlock::read(&mut ram, 0) else { return };
    for mut ring in block.up.into_iter().flatten() {
        let _ = (ring.is_named(&mut ram, "defmt"), ring.take(&mut ram), ring.take(&mut ram));
    }
    for mut ring in block.down.into_iter().flatten() {
        let _ = ring.give(&mut ram, b"a line for the shell\n");
    }
}
