//! A node that claims an address and keeps it, accepts connections, and sends its messages.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_frames::j1939::{self, FRAME_LEN, GLOBAL, Header, NULL};
use rigd_frames::{CanFrame, MonoTime};

use super::receiver::Receiver;
use super::sender::Sender;
use super::values::NodeName;
use super::{ACKNOWLEDGEMENT, ADDRESS_CLAIMED, Message, REQUEST, USUAL_PRIORITY};
use crate::dialogue::Dialogue;

/// An address is a node's own once its claim has stood for this long.
pub const CLAIM_TIME: Duration = Duration::from_millis(250);
const NEGATIVE: u8 = 1;

/// A message that a node sends on request, and by itself if it has a period.
#[derive(Clone, Debug)]
pub struct Offer {
    pub message: Message,
    pub period: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Node {
    address: u8,
    name: NodeName,
    /// Each offer has the time at which it is next sent unasked.
    offers: Vec<(Offer, MonoTime)>,
    /// When the first claim went out.
    claimed: Option<MonoTime>,
    is_kept: bool,
    now: MonoTime,
    owed: VecDeque<CanFrame>,
    /// The offers that are to be sent, by their index, each with its destination.
    wanted: Vec<(usize, u8)>,
    /// There is one transfer to each destination at a time.
    senders: Vec<Sender>,
    receiver: Receiver,
    /// The name that has won the address.
    pub lost_to: Option<NodeName>,
}

impl Node {
    /// Its dialogue is over once the claim has stood, and goes on after [`Self::keep`].
    pub fn new(address: u8, name: NodeName, offers: Vec<Offer>) -> Self {
        let mut node = Self {
            address,
            name,
            offers: offers.into_iter().map(|offer| (offer, MonoTime::MAX)).collect(),
            claimed: None,
            is_kept: false,
            now: MonoTime::MIN,
            owed: VecDeque::new(),
            wanted: Vec::new(),
            senders: Vec::new(),
            receiver: Receiver::new(address),
            lost_to: None,
        };
        node.claim(address);
        node
    }

    pub const fn address(&self) -> u8 {
        self.address
    }

    /// Begins its cyclic messages. Its dialogue now ends only if it loses the address.
    pub fn keep(&mut self, now: MonoTime) {
        self.is_kept = true;
        for (_, due) in self.offers.iter_mut().filter(|(offer, _)| offer.period.is_some()) {
            *due = now;
        }
    }

    fn owe(&mut self, pgn: u32, source: u8, data: &[u8]) {
        let frame =
            Header { priority: USUAL_PRIORITY, pgn, source, destination: GLOBAL }.frame(data);
        if !self.owed.contains(&frame) {
            self.owed.push_back(frame);
        }
    }

    fn claim(&mut self, source: u8) {
        self.owe(ADDRESS_CLAIMED, source, &self.name.0.to_le_bytes());
    }

    fn answer(&mut self, request: Header, pgn: u32) {
        let is_direct = request.destination == self.address;
        let offered = self.offers.iter().position(|(offer, _)| offer.message.header.pgn == pgn);
        if pgn == ADDRESS_CLAIMED {
            self.claim(self.address);
        } else if let Some(index) = offered {
            let has_address = request.source < NULL;
            want(
                &mut self.wanted,
                index,
                if is_direct && has_address { request.source } else { GLOBAL },
            );
        } else if is_direct {
            let head = [NEGATIVE, 0xff, 0xff, 0xff, request.source];
            self.owe(ACKNOWLEDGEMENT, self.address, &[&head[..], &j1939::pgn_bytes(pgn)].concat());
        }
    }

    fn start_due(&mut self, now: MonoTime) {
        for (index, (offer, due)) in self.offers.iter_mut().enumerate() {
            if let Some(period) = offer.period.filter(|_| *due <= now) {
                *due = Some(*due + period).filter(|&next| next > now).unwrap_or(now + period);
                want(&mut self.wanted, index, offer.message.header.destination);
            }
        }
        self.senders.retain(|sender| !sender.is_over());
        self.wanted.retain(|&(index, destination)| {
            let mut message = self.offers[index].0.message.clone();
            message.header.destination = destination;
            let is_busy = |sender: &Sender| sender.header().destination == destination;
            if message.data.len() <= FRAME_LEN {
                self.owed.push_back(message.header.frame(&message.data));
            } else if self.senders.iter().any(is_busy) {
                return true;
            } else {
                self.senders.push(Sender::new(message, now));
            }
            false
        });
    }
}

/// Long messages wait in turn, and one that is waiting already is not queued twice.
fn want(wanted: &mut Vec<(usize, u8)>, index: usize, destination: u8) {
    if !wanted.contains(&(index, destination)) {
        wanted.push((index, destination));
    }
}

impl Dialogue for Node {
    fn hears(&self, frame: &CanFrame) -> bool {
        Header::of(frame.id()).is_some_and(|heard| match heard.pgn {
            ADDRESS_CLAIMED => heard.source == self.address,
            REQUEST => [GLOBAL, self.address].contains(&heard.destination),
            _ => j1939::is_transport(frame.id()) && heard.destination == self.address,
        })
    }

    fn receive(&mut self, frame: &CanFrame, time: MonoTime) {
        let Some(heard) = Header::of(frame.id()).filter(|_| self.lost_to.is_none()) else { return };
        match (heard.pgn, frame.data().first_chunk(), frame.data().first_chunk()) {
            (ADDRESS_CLAIMED, Some(&name), _) => {
                let rival = NodeName(u64::from_le_bytes(name));
                if rival > self.name {
                    return self.claim(self.address);
                }
                self.lost_to = Some(rival);
                self.owed.clear();
                self.claim(NULL);
            }
            (REQUEST, _, Some(&pgn)) => self.answer(heard, j1939::pgn_from(pgn)),
            _ => {
                self.receiver.receive(heard, frame.data(), time);
                self.senders.iter_mut().for_each(|sender| sender.receive(frame, time));
            }
        }
    }

    fn poll(&mut self, now: MonoTime) -> Option<CanFrame> {
        self.now = now;
        if !self.is_kept || self.lost_to.is_some() {
            return self.owed.pop_front();
        }
        self.start_due(now);
        let frame = self.owed.pop_front().or_else(|| self.receiver.poll(now));
        frame.or_else(|| self.senders.iter_mut().find_map(|sender| sender.poll(now)))
    }

    fn confirm(&mut self, time: MonoTime) {
        self.claimed.get_or_insert(time);
        // Each frame that was handed out is confirmed before the next look, at which `now` moves on.
        let now = self.now;
        let has_just_sent = |sender: &&mut Sender| sender.last_active() >= now;
        self.senders.iter_mut().filter(has_just_sent).for_each(|sender| sender.confirm(time));
    }

    fn next_due(&self) -> MonoTime {
        if !self.owed.is_empty() {
            return MonoTime::MIN;
        } else if !self.is_kept {
            return self.claimed.map_or(MonoTime::MAX, |claimed| claimed + CLAIM_TIME);
        }
        let cycles = self.offers.iter().map(|&(_, due)| due);
        cycles
            .chain(self.senders.iter().map(Sender::next_due))
            .fold(self.receiver.next_due(), Ord::min)
    }

    fn is_over(&self) -> bool {
        let has_stood = self.claimed.is_some_and(|claimed| claimed + CLAIM_TIME <= self.now);
        self.lost_to.is_some() || has_stood && !self.is_kept
    }
}
