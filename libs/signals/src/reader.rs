//! Reads one message, or one signal, as evidence: whose frames count, and which of them are valid.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rigd_base::text::{counted, printable};
use rigd_base::{ErrorType, Failure};
use rigd_frames::j1939::{self, Break, Reassembler};
use rigd_frames::stored::Schema;
use rigd_frames::{Body, CanId, Event, MonoTime, Name, Origin, Pdu, Selection};

use crate::catalog::{Catalog, FoundMessage, FoundSignal};
use crate::pace::Pace;
use crate::protect::{ChecksumError, Protection};
use crate::validity::{Carried, Flaw};
use crate::{Database, Message, Signal, Value};

/// A J1939 broadcast leaves at most this much time between its packets.
const LONGEST_PACKET_PAUSE: Duration = Duration::from_millis(200);

/// What counts only on request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Admitted {
    pub own: bool,
    pub invalid: bool,
}

impl Admitted {
    /// Takes the arguments `own` and `invalid` of a call.
    pub fn of(own: Option<bool>, invalid: Option<bool>) -> Self {
        Self { own: own.unwrap_or(false), invalid: invalid.unwrap_or(false) }
    }
}

/// What a frame of the message turned out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Received {
    /// The rig sent it, and that was not asked for.
    LeftOut,
    /// Its multiplexers select other signals.
    OtherPage,
    Sample(Sample),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub time: MonoTime,
    pub id: CanId,
    pub is_own: bool,
    /// There is none if a whole message is read, and an invalid frame may have none.
    pub value: Option<Value>,
    /// Why it does not count.
    pub flaw: Option<Flaw>,
    /// For a cyclic message's frame whose counter had none to be compared with: the time by which
    /// the next frame will show whether that counter runs.
    pub unconfirmed_until: Option<MonoTime>,
}

/// The latest counter of one sender.
#[derive(Clone, Copy, Debug)]
struct Count {
    value: u64,
    time: MonoTime,
    /// Whether it is from before the time that is judged. The device may have been reset since.
    is_recalled: bool,
}

#[derive(Clone, Debug)]
pub struct MessageReader {
    database: Arc<Database>,
    bus: Name,
    message: usize,
    signal: Option<usize>,
    /// The id of the latest frame that was of this message.
    known_id: Option<CanId>,
    /// The J1939 source address that was asked for, and the one that is taken.
    chosen_source: Option<u8>,
    source: Option<u8>,
    protection: Box<Protection>,
    admitted: Admitted,
    /// Values that the caller has named, and that therefore count even if they are invalid.
    named: Vec<Value>,
    /// The key is whether the rig sent it, and the addresses in its id.
    counts: BTreeMap<(bool, u16), Count>,
    message_pace: Pace,
    /// A J1939 message has this, but for those of the transport protocol itself.
    transfers: Option<Box<Reassembler>>,
    /// The bytes of the latest message, if that came in several frames.
    joined: Option<Vec<u8>>,
    sources: BTreeSet<u8>,
    left_out: u64,
    left_out_sources: BTreeSet<u8>,
}

fn refuse_doubt(doubt: Option<&String>, name: &str) -> Result<(), Failure> {
    let Some(doubt) = doubt else { return Ok(()) };
    Err(Failure::invalid_argument(
        printable(&format!("{name} cannot be read without a guess: {doubt}")),
        "mend the DBC, or look at the frame's bytes by its `id`",
    ))
}

fn addresses(sources: &BTreeSet<u8>) -> String {
    Vec::from_iter(sources.iter().take(8).map(|source| format!("{source:#04x}"))).join(" and ")
}

impl MessageReader {
    /// `found` is from `catalog`. A message that the database leaves in doubt is refused.
    pub fn of_message(
        catalog: &Catalog,
        found: FoundMessage<'_>,
        protection: Protection,
        admitted: Admitted,
    ) -> Result<Self, Failure> {
        let message = found.message;
        refuse_doubt(message.doubt.as_ref(), &message.name)?;
        // Where each sender has a message of its own, a stranger's frame belongs to none of them.
        let own_source =
            found.database.shares_its_pgn(message).then(|| message.source_of(message.id));
        Ok(Self {
            database: catalog.shared(found.bus).expect("the message was found there"),
            known_id: None,
            bus: found.bus.clone(),
            message: found.index(),
            signal: None,
            chosen_source: found.source,
            source: found.source.or(own_source.flatten()),
            protection: Box::new(protection),
            admitted,
            named: Vec::new(),
            counts: BTreeMap::new(),
            message_pace: Pace::new(message.cycle_time, 1),
            transfers: (message.j1939 && !j1939::is_transport(message.id)).then(Box::default),
            joined: None,
            sources: BTreeSet::new(),
            left_out: 0,
            left_out_sources: BTreeSet::new(),
        })
    }

    pub fn of_signal(
        catalog: &Catalog,
        found: FoundSignal<'_>,
        protection: Protection,
        admitted: Admitted,
    ) -> Result<Self, Failure> {
        let reader = Self::of_message(catalog, found.owner, protection, admitted)?;
        refuse_doubt(found.owner.message.doubt_about(found.signal), &found.to_string())?;
        Ok(Self { signal: Some(found.index), ..reader })
    }

    /// Lets these values count although they stand for "not available".
    #[must_use]
    pub fn naming(self, named: Vec<Value>) -> Self {
        Self { named, ..self }
    }

    /// Selects the events that it reads.
    pub fn selection(&self) -> Selection {
        let (database, message) = (Arc::clone(&self.database), self.message);
        let frames = Selection::of(std::slice::from_ref(&self.bus)).kinds(&[Schema::Can]);
        frames.ids(move |id| database.may_carry(id, message))
    }

    pub const fn bus(&self) -> &Name {
        &self.bus
    }

    pub fn message(&self) -> &Message {
        &self.database.messages()[self.message]
    }

    pub fn signal(&self) -> Option<&Signal> {
        Some(&self.message().signals[self.signal?])
    }

    /// Such as `Tyre.Pressure@0x31`, which is how a caller names it.
    pub fn name(&self) -> String {
        let mut name = self.message().name.clone();
        name.extend(self.signal().map(|signal| format!(".{}", signal.name)));
        name.extend(self.chosen_source.map(|source| format!("@{source:#04x}")));
        name
    }

    /// A new account of how often the signal comes, or the message if no signal is read.
    pub fn pace(&self) -> Pace {
        let pages = self.signal().map_or(1, |signal| self.message().pages_around(signal));
        Pace::new(self.message().cycle_time, pages)
    }

    /// Whether earlier frames bear on how a frame is read.
    fn has_a_past(&self) -> bool {
        self.protection.has_counter() || self.message().j1939
    }

    /// From how long before the time that is judged it wants to [recall](Self::recall) the frames.
    pub fn look_back(&self) -> Duration {
        let message = self.message();
        let packets =
            if message.needs_transport() { message.len.div_ceil(j1939::PACKET_LEN) } else { 0 };
        let transfer = LONGEST_PACKET_PAUSE * packets.min(u8::MAX.into()) as u32;
        if self.has_a_past() { self.message_pace.look_back() + transfer } else { Duration::ZERO }
    }

    /// Takes an event from before the time that is judged, which tells who sends and how it counts.
    pub fn recall(&mut self, event: &Event) -> Option<Sample> {
        let Received::Sample(sample) = self.take(event, true)? else { return None };
        Some(sample)
    }

    /// Returns `None` for an event that is no frame of the message.
    pub fn read(&mut self, event: &Event) -> Option<Received> {
        self.take(event, false)
    }

    /// The bytes of the message that was read last, unless its one frame has them all.
    pub fn joined(&self) -> Option<&[u8]> {
        self.joined.as_deref()
    }

    fn take(&mut self, event: &Event, is_recalled: bool) -> Option<Received> {
        if matches!(event.body, Body::Gap(_)) && event.concerns(&self.bus) {
            self.counts.clear();
        }
        let transfers = self.transfers.as_mut().filter(|_| event.concerns(&self.bus));
        let ended = transfers.and_then(|transfers| transfers.see(event));
        let frame = event.pdu().filter(|_| event.resource == self.bus)?;
        let (id, data, broken) = match ended {
            None => {
                self.joined = None;
                return self.take_message(frame, None, event.time, is_recalled);
            }
            Some(Ok(whole)) => (whole.id, whole.data.to_vec(), None),
            Some(Err(broken)) => (broken.header.id(), Vec::new(), Some(broken.cause)),
        };
        // An abort may come from the receiver, and the message is still its sender's.
        let is_by_sender = id.number() as u8 == frame.id.number() as u8;
        let origin = if is_by_sender { frame.origin } else { Origin::Device };
        let pdu = Pdu { id, data: &data, origin };
        let received = self.take_message(pdu, broken, event.time, is_recalled);
        self.joined = Some(data);
        received
    }

    /// A message whose transfer was `broken` has no data.
    #[inline]
    fn take_message(
        &mut self,
        pdu: Pdu<'_>,
        broken: Option<Break>,
        time: MonoTime,
        is_recalled: bool,
    ) -> Option<Received> {
        if self.known_id != Some(pdu.id) {
            self.database.index_of(pdu).filter(|&index| index == self.message)?;
            self.known_id = Some(pdu.id);
        }
        let source = self.message().source_of(pdu.id);
        if self.source.is_some() && self.source != source {
            return None;
        }
        let is_own = pdu.origin == Origin::Rig;
        if is_own && !self.admitted.own {
            self.left_out += u64::from(!is_recalled);
            self.left_out_sources.extend(source);
            return Some(Received::LeftOut);
        }
        if let Some(source) = source {
            self.sources.insert(source);
        }
        let checked = match (self.admitted.invalid, broken) {
            (true, Some(_)) => return None,
            (true, None) => Ok(None),
            (false, Some(cause)) => Err(Flaw::Transfer(cause)),
            (false, None) => self.check_protection(pdu, time, is_recalled),
        };
        if self.has_a_past() {
            self.message_pace.hear(time);
        }
        let carried = self.signal.map(|index| self.message().carried(index, pdu.data));
        let (value, flaw) = match carried {
            // The multiplexer of an invalid frame may be wrong too.
            Some(Carried::OtherPage) if checked.is_ok() => return Some(Received::OtherPage),
            Some(Carried::TooShort) if self.admitted.invalid => return Some(Received::OtherPage),
            Some(Carried::TooShort) => (None, Some(Flaw::TooShort)),
            Some(Carried::Value(value, flaw)) => {
                (Some(value), flaw.filter(|_| !self.admits(value)))
            }
            Some(Carried::OtherPage) | None => (None, None),
        };
        let (flaw, unconfirmed_until) = (checked.err().or(flaw), checked.ok().flatten());
        let id = pdu.id;
        Some(Received::Sample(Sample { time, id, is_own, value, flaw, unconfirmed_until }))
    }

    fn admits(&self, value: Value) -> bool {
        let is_it = |named: &Value| named.compare(value).is_some_and(std::cmp::Ordering::is_eq);
        self.admitted.invalid || self.named.iter().any(is_it)
    }

    /// Returns [`Sample::unconfirmed_until`].
    fn check_protection(
        &mut self,
        pdu: Pdu<'_>,
        time: MonoTime,
        is_recalled: bool,
    ) -> Result<Option<MonoTime>, Flaw> {
        let sender = (pdu.origin == Origin::Rig, pdu.id.number() as u16);
        let before = self.protection.has_counter().then(|| self.counts.remove(&sender)).flatten();
        self.protection.verify(pdu.data).map_err(|error| match error {
            ChecksumError::TooShort => Flaw::TooShort,
            ChecksumError::Wrong { .. } => Flaw::Checksum,
        })?;
        if !self.protection.has_counter() {
            return Ok(None);
        }
        let found = self.protection.counter_in(pdu.data).ok_or(Flaw::TooShort)?;
        self.counts.insert(sender, Count { value: found, time, is_recalled });
        let pause = self.message_pace.longest_pause();
        // After a pause the sender may have started anew, with any counter but the same one.
        let is_binding = |before: &Count| {
            let has_paused = pause.is_some_and(|pause| time.since(before.time) > pause);
            !before.is_recalled && (before.value == found || !has_paused)
        };
        match before {
            Some(before) if self.protection.counter_after(before.value) == found => Ok(None),
            Some(before) if is_binding(&before) => {
                Err(Flaw::Counter { found, before: before.value })
            }
            _ => Ok(pause.map(|pause| time + pause)),
        }
    }

    /// Whether frames from more than one J1939 address have counted.
    pub fn has_several_senders(&self) -> bool {
        self.sources.len() > 1
    }

    /// Fails if the values of several senders would be taken for one signal.
    pub fn check_one_sender(&self) -> Result<(), Failure> {
        let Some(first) = self.sources.first().filter(|_| self.has_several_senders()) else {
            return Ok(());
        };
        Err(Failure::new(
            ErrorType::Inconclusive,
            printable(&format!(
                "{} came from the addresses {}",
                self.message().name,
                addresses(&self.sources)
            )),
            printable(&format!("choose one sender, as in `{}@{first:#04x}`", self.name())),
        ))
    }

    /// Such as `2 frames that the rig itself sent`, if any were left out.
    pub fn left_out(&self) -> Option<String> {
        let mut words = format!("{} that the rig itself sent", counted(self.left_out, "frame"));
        if self.left_out_sources.len() > 1 {
            words += &format!(" from the addresses {}", addresses(&self.left_out_sources));
        }
        (self.left_out > 0).then_some(words)
    }

    /// Why a sample does not count, in words.
    pub fn flaw_in_words(&self, sample: &Sample) -> Option<String> {
        Some(match (sample.flaw?, sample.value.zip(self.signal())) {
            (Flaw::NotAvailable, Some((value, signal))) => {
                format!("it was {}, which marks no real value", signal.in_words(value))
            }
            (flaw, _) => flaw.to_string(),
        })
    }

    /// A remark on valid values outside the declared range, which are judged as they are.
    pub fn range_remark(&self, values: impl IntoIterator<Item = Value>) -> Option<String> {
        let signal = self.signal()?;
        let is_odd = |&value: &Value| signal.is_out_of_range(value) && !self.admits(value);
        let (value, range) = (values.into_iter().find(is_odd)?, signal.range.as_ref()?);
        let (value, least, most) = (signal.in_words(value), range.start(), range.end());
        Some(format!("{value} is outside the DBC's range of {least} to {most}"))
    }
}
