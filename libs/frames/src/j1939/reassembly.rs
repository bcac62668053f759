//! Joining the packets of long messages, as a node that only listens does.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{AbortReason, Control, Header, PACKET, PACKET_LEN, is_transport};
use crate::{Body, Event, MonoTime, Name, Pdu};

/// The longest pause that the standard allows in a transfer (T2 and T3).
const TIMEOUT: Duration = Duration::from_millis(1250);
/// Every node of a bus can broadcast, and send to one other, at the same time.
const MOST_TRANSFERS: usize = 1024;

/// Why a transfer has given no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Break {
    #[error("{by:#04x} aborted it with {reason}")]
    Aborted { by: u8, reason: AbortReason },
    #[error("packet {got} came where {expected} was due")]
    Sequence { expected: u8, got: u8 },
    #[error("packet {0} was too short")]
    ShortPacket(u8),
    #[error("it stopped after {received} of {len} bytes")]
    Stalled { received: u16, len: u16 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Broken {
    pub header: Header,
    pub cause: Break,
}

#[derive(Clone, Debug)]
struct Transfer {
    header: Header,
    len: u16,
    data: Vec<u8>,
    /// The time of its latest frame, from either side.
    time: MonoTime,
}

impl Transfer {
    const fn broken(&self, cause: Break) -> Broken {
        Broken { header: self.header, cause }
    }

    const fn stalled(&self) -> Broken {
        self.broken(Break::Stalled { received: self.data.len() as u16, len: self.len })
    }

    fn append(&mut self, packet: &[u8], time: MonoTime) -> Result<(), Broken> {
        let expected = (self.data.len() / PACKET_LEN + 1) as u8;
        let (&got, piece) = packet.split_first().unwrap_or((&0, &[]));
        if time.since(self.time) > TIMEOUT {
            return Err(self.stalled());
        } else if got != expected {
            return Err(self.broken(Break::Sequence { expected, got }));
        }
        let due = (usize::from(self.len) - self.data.len()).min(PACKET_LEN);
        let piece = piece.get(..due).ok_or(self.broken(Break::ShortPacket(got)))?;
        self.data.extend(piece);
        self.time = time;
        Ok(())
    }
}

/// Follows the transfers on any number of buses.
#[derive(Clone, Debug)]
pub struct Reassembler<Bus = Name> {
    /// The key is the bus, the source and the destination.
    open: BTreeMap<(Bus, u8, u8), Transfer>,
    /// The message that was completed last.
    whole: Vec<u8>,
}

impl<Bus> Default for Reassembler<Bus> {
    fn default() -> Self {
        Self { open: BTreeMap::new(), whole: Vec::new() }
    }
}

impl<Bus: Ord + Clone> Reassembler<Bus> {
    /// Takes any frame. If that ends a transfer, this gives the message under the id that it would
    /// have in one frame, or tells why there is none.
    #[inline]
    pub fn add(
        &mut self,
        bus: &Bus,
        frame: Pdu<'_>,
        time: MonoTime,
    ) -> Option<Result<Pdu<'_>, Broken>> {
        if !is_transport(frame.id) {
            return None;
        }
        let ended = self.follow(bus, frame, time)?;
        Some(ended.map(|header| Pdu { id: header.id(), data: &self.whole, origin: frame.origin }))
    }

    fn follow(
        &mut self,
        bus: &Bus,
        frame: Pdu<'_>,
        time: MonoTime,
    ) -> Option<Result<Header, Broken>> {
        let header = Header::of(frame.id)?;
        let onward = (bus.clone(), header.source, header.destination);
        if header.pgn == PACKET {
            let mut transfer = self.open.remove(&onward)?;
            if let Err(broken) = transfer.append(frame.data, time) {
                return Some(Err(broken));
            } else if transfer.data.len() == usize::from(transfer.len) {
                self.whole = transfer.data;
                return Some(Ok(transfer.header));
            }
            self.open.insert(onward, transfer);
            return None;
        }
        let back = (bus.clone(), header.destination, header.source);
        let (control, pgn) = Control::parse(frame.data)?;
        let is_meant = |transfer: &Transfer| transfer.header.pgn == pgn;
        match control {
            Control::Request { len, .. } | Control::Broadcast { len } => {
                let new = Transfer { header: Header { pgn, ..header }, len, data: vec![], time };
                let old = self.open.insert(onward, new);
                // A request may be repeated until it is answered.
                let lost = old.filter(|old| !(is_meant(old) && old.data.is_empty()));
                lost.or_else(|| self.make_room()).map(|lost| Err(lost.stalled()))
            }
            Control::Clear { count, next } => {
                let transfer = self.open.get_mut(&back).filter(|open| is_meant(open))?;
                transfer.time = time;
                if count > 0 && next > 0 {
                    transfer.data.truncate(usize::from(next - 1) * PACKET_LEN);
                }
                None
            }
            Control::End { .. } => None,
            Control::Abort(reason) => {
                let is_open = |key: &(Bus, u8, u8)| self.open.get(key).is_some_and(is_meant);
                let key = [onward, back].into_iter().find(is_open)?;
                let cause = Break::Aborted { by: header.source, reason };
                Some(Err(self.open.remove(&key)?.broken(cause)))
            }
        }
    }

    fn make_room(&mut self) -> Option<Transfer> {
        if self.open.len() <= MOST_TRANSFERS {
            return None;
        }
        let (oldest, _) = self.open.iter().min_by_key(|(_, transfer)| transfer.time)?;
        let oldest = oldest.clone();
        self.open.remove(&oldest)
    }

    /// Each transfer that is under way, with the time at which it stalls unless a frame comes.
    pub fn under_way(&self) -> impl Iterator<Item = (Header, MonoTime)> {
        self.open.values().map(|transfer| (transfer.header, transfer.time + TIMEOUT))
    }

    /// Gives up one transfer that has stalled by `now`.
    pub fn expire(&mut self, now: MonoTime) -> Option<Broken> {
        let mut stalled = self.open.extract_if(.., |_, transfer| transfer.time + TIMEOUT <= now);
        stalled.next().map(|(_, transfer)| transfer.stalled())
    }
}

impl Reassembler {
    /// As [`Self::add`], for any event. Packets from the two sides of a gap make no message.
    #[inline]
    pub fn see(&mut self, event: &Event) -> Option<Result<Pdu<'_>, Broken>> {
        if let Body::Gap(_) = event.body {
            self.open.retain(|(bus, ..), _| !event.concerns(bus));
        }
        self.add(&event.resource, event.pdu()?, event.time)
    }
}
