//! Whether one term of a condition is true.

use std::ops::Not;
use std::time::Duration;

use rigd_base::pattern::{Match, Search};
use rigd_base::values::{Hex, IdFilter};
use rigd_frames::{Body, CanFrame, Event, FrameFormat, MonoTime, Origin};
use rigd_rigfile::condition::{Term, TermKind};
use rigd_signals::reader::Received;
use rigd_signals::{Pace, Value};

use crate::quiet::Quiet;
use crate::stretch::{Blind, Place};

/// A line of text that began so long before a search can still match in it.
const TEXT_LOOK_BACK: Duration = Duration::from_secs(1);

/// In this order, `and` is the least of its parts and `or` the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    False,
    Unknown,
    True,
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::False => Self::True,
            Self::Unknown => Self::Unknown,
            Self::True => Self::False,
        }
    }
}

/// Why a term is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    NotYet,
    Invalid,
    Stopped,
    Gap,
}

/// The order of what happens at one time. A frame at the very edge of a gap lies outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Before,
    Events,
    After,
}

pub type Due = (MonoTime, Phase);

/// What the passing of time has shown about an earlier one.
pub enum Passed {
    /// A match in the text that was read here counts.
    Text(Place),
    /// The frame at this time was a sender's last.
    Stopped(MonoTime),
}

/// The rig, or a device with its J1939 address. Each is followed by itself.
struct Sender {
    is_own: bool,
    address: Option<u8>,
    pace: Pace,
    /// Its latest value, while that stands.
    value: Option<Value>,
    /// Whether its latest valid value met the comparison, however long ago that was.
    meets: bool,
}

pub struct Tracker {
    term: Term,
    blind: Blind,
    is_in_gap: bool,
    /// How often a new sender is expected.
    pace: Pace,
    senders: Vec<Sender>,
    /// The index of the sender that the present event has made meet the comparison.
    risen: Option<usize>,
    /// Why the last value was lost.
    lost_to: Doubt,
    /// The frame or the text of the present instant.
    instant: Option<Instant>,
    search: Option<Box<Search>>,
    /// A match that the next byte could undo.
    doubtful: Option<(Place, Match)>,
    /// The read of a port that has had a match, and may have another.
    read: Option<Place>,
}

enum Instant {
    Frame(CanFrame),
    Text(Match),
}

impl Tracker {
    pub fn new(term: Term) -> Self {
        let (pace, search) = match &term.kind {
            TermKind::Signal(comparison) => (comparison.reader.pace(), None),
            TermKind::Sampled(sampled) => (Pace::new(Some(sampled.period), 1), None),
            TermKind::Text(pattern) => {
                (Pace::default(), Some(Box::new(Search::new(pattern.clone()))))
            }
            _ => (Pace::default(), None),
        };
        Self {
            term,
            blind: Blind::default(),
            is_in_gap: false,
            pace,
            senders: Vec::new(),
            risen: None,
            lost_to: Doubt::NotYet,
            instant: None,
            search,
            doubtful: None,
            read: None,
        }
    }

    pub fn look_back(&self) -> Duration {
        if self.term.is_instant() { TEXT_LOOK_BACK } else { self.pace.look_back() }
    }

    pub fn longest_pause(&self) -> Duration {
        let paces = self.senders.iter().map(|sender| &sender.pace);
        paces.map(Pace::longest_pause_so_far).max().unwrap_or_default()
    }

    pub fn is_sure_of(&self, time: MonoTime) -> bool {
        let can_stop = |it: &&Sender| it.value.is_some() && it.pace.fresh_until().is_some();
        self.senders.iter().filter(can_stop).all(|it| it.pace.last_heard() >= Some(time))
    }

    pub fn truth(&self) -> Truth {
        let verdicts = self.senders.iter().filter(|sender| sender.value.is_some());
        match verdicts.map(|sender| sender.meets).max() {
            Some(true) => Truth::True,
            Some(false) => Truth::False,
            None if self.instant.is_some() => Truth::True,
            None if self.term.is_instant() && !self.is_in_gap => Truth::False,
            None => Truth::Unknown,
        }
    }

    pub const fn has_risen(&self) -> bool {
        self.risen.is_some()
    }

    pub fn note_gap(&mut self, event: &Event) {
        if let Body::Gap(gap) = &event.body
            && event.concerns(&self.term.resource)
        {
            self.blind.note(gap);
        }
    }

    /// When it next changes, unless an event comes.
    #[inline]
    pub fn due(&self) -> Option<Due> {
        let mut first = self.gap_edge();
        let mut consider = |due: Due| first = Some(first.map_or(due, |first| first.min(due)));
        for sender in self.senders.iter().filter(|sender| sender.value.is_some()) {
            sender.pace.fresh_until().into_iter().for_each(|time| consider((time, Phase::After)));
        }
        self.quiet().into_iter().for_each(consider);
        first
    }

    fn gap_edge(&self) -> Option<Due> {
        match self.blind.first()? {
            (_, MonoTime::MAX) if self.is_in_gap => None,
            (_, to) if self.is_in_gap => Some((to, Phase::Before)),
            (from, _) => Some((from, Phase::After)),
        }
    }

    fn quiet(&self) -> Option<Due> {
        let (read, _) = self.doubtful.as_ref()?;
        Some((Quiet::after(read.time).due(), Phase::Before))
    }

    /// Does what is `due`.
    pub fn pass(&mut self, due: Due) -> Option<Passed> {
        if self.quiet() == Some(due) {
            return self.confirm_text().map(Passed::Text);
        } else if self.gap_edge() != Some(due) {
            let is_stale =
                |it: &&mut Sender| it.value.is_some() && it.pace.fresh_until() == Some(due.0);
            let sender = self.senders.iter_mut().find(is_stale)?;
            (sender.value, self.lost_to) = (None, Doubt::Stopped);
            return sender.pace.last_heard().map(Passed::Stopped);
        } else if self.is_in_gap {
            self.blind.pass();
            self.is_in_gap = self.blind.first().is_some_and(|(from, _)| from <= due.0);
        } else {
            self.is_in_gap = true;
            self.forget();
        }
        None
    }

    fn forget(&mut self) {
        self.senders.iter_mut().for_each(|sender| sender.value = None);
        self.lost_to = Doubt::Gap;
    }

    pub fn confirm_text(&mut self) -> Option<Place> {
        let (read, found) = self.doubtful.take()?;
        self.search.as_mut()?.use_up();
        self.instant = Some(Instant::Text(found));
        Some(read)
    }

    /// Returns whether the truth may have changed.
    #[inline]
    pub fn see(&mut self, event: &Event, now: MonoTime) -> bool {
        if !event.concerns(&self.term.resource) {
            return false;
        }
        let is_met = match (&mut self.term.kind, &event.body) {
            (TermKind::Signal(comparison), _) => {
                let Some(Received::Sample(sample)) = comparison.reader.read(event) else {
                    return false;
                };
                let value = sample.value.filter(|_| sample.flaw.is_none());
                let verdict = value.map(|value| (value, comparison.holds_for(value)));
                let address = comparison.reader.message().source_of(sample.id);
                return self.hear((sample.is_own, address), verdict, now);
            }
            (TermKind::Bits(bits), _) => {
                let Some(pdu) = event.pdu().filter(|pdu| pdu.id.number() == bits.id) else {
                    return false;
                };
                let verdict = |value: u8| (Value::Unsigned(value.into()), bits.holds_for(value));
                let verdict = bits.value_in(pdu.data).map(verdict);
                return self.hear((pdu.origin == Origin::Rig, None), verdict, now);
            }
            (TermKind::Sampled(sampled), Body::Channel(change)) => {
                let value = change.value.as_number();
                let verdict = (Value::Float(value), sampled.holds_for(value));
                return self.hear((false, None), Some(verdict), now);
            }
            (TermKind::Frame { ids, data }, Body::Can { frame, .. }) => {
                IdFilter::any_selects(&[*ids], frame)
                    && data.as_ref().is_none_or(|data| data.matches(frame.data()))
            }
            (TermKind::ErrorFrame, Body::Can { frame, .. }) => frame.format() == FrameFormat::Error,
            (TermKind::Text(_), Body::Uart { bytes, origin: Origin::Device }) => {
                let found = self.search.as_mut().and_then(|search| search.add(bytes));
                return self.take_match(Place::of(event), found);
            }
            // Bytes from the two sides of a gap do not make one match.
            (TermKind::Text(_), Body::Gap(_)) => {
                self.search.iter_mut().for_each(|search| search.note_gap());
                false
            }
            _ => false,
        };
        if is_met && let Body::Can { frame, .. } = &event.body {
            self.instant = Some(Instant::Frame(*frame));
        }
        is_met
    }

    /// `verdict` is a valid value, and whether it meets the comparison.
    fn hear(
        &mut self,
        (is_own, address): (bool, Option<u8>),
        verdict: Option<(Value, bool)>,
        now: MonoTime,
    ) -> bool {
        let known = self.senders.iter().position(|it| (it.is_own, it.address) == (is_own, address));
        let index = known.unwrap_or_else(|| {
            let pace = self.pace.clone();
            self.senders.push(Sender { is_own, address, pace, value: None, meets: false });
            self.senders.len() - 1
        });
        let sender = &mut self.senders[index];
        let before = sender.value.map(|_| sender.meets);
        sender.pace.hear(now);
        sender.value = verdict.map(|(value, _)| value);
        match verdict {
            Some((_, meets)) => {
                self.risen = (meets && !sender.meets).then_some(index);
                sender.meets = meets;
            }
            None => self.lost_to = Doubt::Invalid,
        }
        before != verdict.map(|(_, meets)| meets)
    }

    fn take_match(&mut self, read: Place, found: Option<Match>) -> bool {
        self.doubtful = None;
        match found {
            Some(found) if found.is_doubtful => self.doubtful = Some((read, found)),
            found => self.instant = found.map(Instant::Text),
        }
        self.read = self.instant.as_ref().map(|_| read);
        self.read.is_some()
    }

    /// Returns whether the truth may have changed. Within a gap, a value tells only of its instant.
    pub fn end_instant(&mut self) -> bool {
        self.risen = None;
        if self.is_in_gap {
            self.forget();
        }
        self.instant.take().is_some() || self.is_in_gap
    }

    /// Takes up the next match in the read that has just had one.
    pub fn next_instant(&mut self) -> bool {
        let Some((read, search)) = self.read.zip(self.search.as_mut()) else { return false };
        let found = search.next_match();
        self.take_match(read, found)
    }

    pub fn doubt(&self) -> Option<Doubt> {
        let doubt = if self.is_in_gap { Doubt::Gap } else { self.lost_to };
        (self.truth() == Truth::Unknown).then_some(doubt)
    }

    pub fn doubt_in_words(&self, doubt: Doubt) -> String {
        let Term { subject, resource, .. } = &self.term;
        match doubt {
            Doubt::NotYet => format!("{subject} had not come"),
            Doubt::Invalid => format!("{subject} was invalid"),
            Doubt::Stopped => format!("{subject} had stopped coming"),
            Doubt::Gap => format!("{resource} had a gap"),
        }
    }

    /// Says what it sees, as in `BrakeStatus.Pressure was 75.4 bar on can0`.
    pub fn in_words(&self) -> String {
        let Term { subject, resource, kind } = &self.term;
        let known = self.senders.iter().filter(|sender| sender.value.is_some());
        let sender = self.risen.map(|at| &self.senders[at]).or(known.max_by_key(|it| it.meets));
        let Some((sender, value)) = sender.and_then(|sender| Some((sender, sender.value?))) else {
            return self.instant_in_words();
        };
        let signal = match kind {
            TermKind::Sampled(it) => {
                return format!("{subject} was {value} {}", it.unit).trim_end().to_owned();
            }
            TermKind::Signal(it) => it.reader.signal().map(|signal| (it.reader.message(), signal)),
            _ => None,
        };
        let mut words = match signal {
            Some((message, signal)) => {
                let mut amount =
                    format!("{} {}", signal.as_meant(value), signal.unit).trim_end().to_owned();
                amount.extend(signal.label_of(value).map(|label| format!(" ({label})")));
                format!("{}.{} was {amount} on {resource}", message.name, signal.name)
            }
            None => format!("{subject} was {:#04x} on {resource}", value.as_f64() as u8),
        };
        words.extend(sender.address.map(|address| format!(", from {address:#04x}")));
        words.extend(sender.is_own.then_some(", in a frame that the rig itself sent"));
        words
    }

    fn instant_in_words(&self) -> String {
        let Term { subject, resource, kind } = &self.term;
        match (&self.instant, kind) {
            (Some(Instant::Text(found)), _) => {
                format!("{resource} said {:?}", String::from_utf8_lossy(&found.text))
            }
            (Some(Instant::Frame(frame)), TermKind::ErrorFrame) => {
                format!("an error frame of class {:#x} on {resource}", frame.id().number())
            }
            (Some(Instant::Frame(frame)), _) => {
                let data = Hex(frame.data().to_vec()).to_string();
                format!("{}#{} came on {resource}", frame.id(), data.to_uppercase())
            }
            (None, TermKind::Text(pattern)) => {
                format!("{resource} did not say /{}/", pattern.as_str())
            }
            (None, _) => format!("{resource} had no {subject}"),
        }
    }
}
