//! A request for a PGN, and the answers to it.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_frames::j1939::{self, Break, Broken, GLOBAL, Header, Reassembler};
use rigd_frames::{CanFrame, MonoTime, Origin};

use super::receiver::Receiver;
use super::{ACKNOWLEDGEMENT, ADDRESS_CLAIMED, Message, REQUEST};
use crate::dialogue::Dialogue;

/// What one node has said.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Message(Message, MonoTime),
    /// It has done what was asked, and has no data to send.
    Done(MonoTime),
    /// This has the control byte of a negative acknowledgement.
    Refused(u8),
    Broken(Break),
}

#[derive(Clone, Debug)]
pub struct Inquiry {
    /// The addresses of the request, and the PGN that it asks for.
    asked: Header,
    timeout: Duration,
    /// When the request went out, once it has been handed out.
    sent: Option<MonoTime>,
    is_confirmed: bool,
    /// The time up to which all frames have been received.
    now: MonoTime,
    transfers: Reassembler<()>,
    receiver: Option<Receiver>,
    /// The first reply of each node, by its address.
    pub replies: BTreeMap<u8, Reply>,
}

impl Inquiry {
    /// An answer must begin within `timeout`. If the source `is_held`, its node accepts connections.
    pub fn new(asked: Header, timeout: Duration, is_held: bool) -> Self {
        Self {
            asked,
            timeout,
            sent: None,
            is_confirmed: false,
            now: MonoTime::MIN,
            transfers: Reassembler::default(),
            receiver: (!is_held).then(|| Receiver::new(asked.source)),
            replies: BTreeMap::new(),
        }
    }

    fn deadline(&self) -> MonoTime {
        self.sent.map_or(MonoTime::MAX, |sent| sent + self.timeout)
    }

    /// When each answer that is under way stalls.
    fn awaited(&self) -> impl Iterator<Item = MonoTime> {
        let is_awaited = |header: Header| {
            header.pgn == self.asked.pgn && !self.replies.contains_key(&header.source)
        };
        self.transfers
            .under_way()
            .filter(move |&(header, _)| is_awaited(header))
            .map(|(_, due)| due)
    }

    fn note(&mut self, header: Header, reply: Reply) {
        if header.pgn == self.asked.pgn {
            self.replies.entry(header.source).or_insert(reply);
        }
    }

    fn expire(&mut self, now: MonoTime) {
        self.now = self.now.max(now);
        while let Some(Broken { header, cause }) = self.transfers.expire(now) {
            self.note(header, Reply::Broken(cause));
        }
    }
}

impl Dialogue for Inquiry {
    fn hears(&self, frame: &CanFrame) -> bool {
        Header::of(frame.id()).is_some_and(|heard| {
            let is_relevant = [self.asked.pgn, ACKNOWLEDGEMENT].contains(&heard.pgn)
                || j1939::is_transport(frame.id());
            // Our own acknowledgements of a connection are no answer.
            let is_other = heard.source != self.asked.source || heard.pgn == ADDRESS_CLAIMED;
            is_relevant
                && is_other
                && [GLOBAL, heard.source].contains(&self.asked.destination)
                && [GLOBAL, self.asked.source].contains(&heard.destination)
        })
    }

    fn receive(&mut self, frame: &CanFrame, time: MonoTime) {
        self.expire(time);
        let (Some(heard), Some(pdu)) = (Header::of(frame.id()), frame.pdu(Origin::Device)) else {
            return;
        };
        if self.is_over() {
            return;
        }
        if let Some(receiver) = &mut self.receiver {
            receiver.receive(heard, pdu.data, time);
        }
        let (id, data) = match self.transfers.add(&(), pdu, time) {
            Some(Err(Broken { header, cause })) => return self.note(header, Reply::Broken(cause)),
            Some(Ok(whole)) => (whole.id, whole.data.to_vec()),
            None => (pdu.id, pdu.data.to_vec()),
        };
        let Some(header) = Header::of(id) else { return };
        match data[..] {
            // An old node leaves out the address of the one that has asked.
            [control, _, _, _, asker, low, middle, high] if header.pgn == ACKNOWLEDGEMENT => {
                let reply = if control == 0 { Reply::Done(time) } else { Reply::Refused(control) };
                if [GLOBAL, self.asked.source].contains(&asker) {
                    self.note(
                        Header { pgn: j1939::pgn_from([low, middle, high]), ..header },
                        reply,
                    );
                }
            }
            _ => self.note(header, Reply::Message(Message { header, data }, time)),
        }
    }

    fn poll(&mut self, now: MonoTime) -> Option<CanFrame> {
        if self.sent.is_none() {
            self.sent = Some(now);
            let request = Header { pgn: REQUEST, ..self.asked };
            return Some(request.frame(&j1939::pgn_bytes(self.asked.pgn)));
        }
        self.expire(now);
        self.receiver.as_mut()?.poll(now)
    }

    fn confirm(&mut self, time: MonoTime) {
        if !std::mem::replace(&mut self.is_confirmed, true) {
            self.sent = Some(time);
        }
    }

    fn next_due(&self) -> MonoTime {
        let deadline = Some(self.deadline()).filter(|&deadline| deadline > self.now);
        let owed = self.receiver.as_ref().map(Receiver::next_due);
        self.awaited().chain(deadline).chain(owed).fold(MonoTime::MAX, Ord::min)
    }

    fn is_over(&self) -> bool {
        self.replies.contains_key(&self.asked.destination)
            || self.deadline() <= self.now && self.awaited().next().is_none()
    }
}
