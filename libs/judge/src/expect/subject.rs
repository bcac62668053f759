//! What an expectation looks at, and what it makes of one event.

use std::time::Duration;

use rigd_api::ops::{Expect, Occurrence, Operation};
use rigd_base::pattern::{Pattern, Search};
use rigd_base::values::IdNumber;
use rigd_base::{BytePattern, Failure};
use rigd_frames::{Body, CanFrame, Event, FrameFormat, MonoTime, Name, Origin, Seq, j1939};
use rigd_rigfile::condition::references;
use rigd_rigfile::{ResourceKind, RigFile};
use rigd_signals::reader::{Admitted, MessageReader, Received, Sample};
use rigd_signals::{Message, Pace, Signal, Value};

use super::values::{self, Accepted, Labels};
use super::{check_companions, refuse};
use crate::quiet::PAUSE;
use crate::until::text_before;

#[derive(Clone, Debug)]
enum Kind {
    AnyFrame,
    Id(u32),
    Message(Box<MessageReader>),
    Text(Option<Box<Search>>),
    /// A variable of the firmware, and the period of its samples.
    Sampled(Box<Signal>, Duration),
}

#[derive(Clone, Debug)]
pub struct Subject {
    pub resource: Name,
    /// Whether what the rig sent counts.
    pub own: bool,
    kind: Kind,
    pub(super) accepted: Option<Accepted>,
    data: Option<BytePattern>,
    /// When the latest text came that only led up to what is judged, until there is some of that.
    led_up: Option<MonoTime>,
}

/// What one event says about the subject.
pub(super) struct Sighting {
    /// The number of frames or bytes.
    pub count: u64,
    pub by_the_rig: bool,
    pub finding: Finding,
    pub value: Option<Value>,
    pub frame: Option<CanFrame>,
    /// As [`Sample::unconfirmed_until`].
    pub unconfirmed_until: Option<MonoTime>,
    /// The position after the frame, or after the match.
    pub end: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Finding {
    /// The rig sent it, and that was not asked for.
    LeftOut,
    /// It is a frame of the message that does not carry the signal.
    OtherPage,
    Invalid(Sample),
    Differs,
    /// It would match, unless the next byte undoes that.
    MayMatch,
    Matches,
}

impl Finding {
    const fn of(matches: bool) -> Self {
        if matches { Self::Matches } else { Self::Differs }
    }
}

/// Refuses a pattern of a length that no frame has. A `never` could not fail with it.
fn check_length(data: &BytePattern, message: Option<&Message>) -> Result<(), Failure> {
    let (len, remedy) = (data.least_len(), "give every byte, or end `data` with * for the rest");
    let fits = |frame_len: usize| len == frame_len || (data.is_open() && len < frame_len);
    match message {
        // A J1939 message such as DM1 is as long as its content.
        Some(message) if message.j1939 && len > message.len && len <= j1939::MAX_LEN => Ok(()),
        Some(message) if !fits(message.len) && !fits(message.frame_len()) => {
            let problem =
                format!("{} has {} bytes, and `data` has {len}", message.name, message.len);
            refuse(problem, &format!("{remedy}; for a frame of another length, give its `id`"))
        }
        None if !(0..16).filter_map(CanFrame::fd_len).any(fits) => {
            refuse(format!("no frame has {len} bytes, as `data` has"), remedy)
        }
        _ => Ok(()),
    }
}

impl Subject {
    pub(super) fn new(
        arguments: &Occurrence,
        rig: &RigFile,
        labels: Labels<'_>,
    ) -> Result<Self, Failure> {
        let Occurrence { signal, message, id, bus, port, pattern, data, own, invalid, .. } =
            arguments;
        let Occurrence { equals, not_equals, min, max, tolerance, .. } = arguments;
        let is_text = port.is_some() || pattern.is_some();
        let is_in_a_dbc = signal.is_some() || message.is_some();
        let has_values = signal.is_some() || arguments.channel.is_some();
        check_companions(&[
            ("equals", equals.is_some(), "`signal`", has_values),
            ("not_equals", not_equals.is_some(), "`signal`", has_values),
            ("min", min.is_some(), "`signal`", has_values),
            ("max", max.is_some(), "`signal`", has_values),
            ("tolerance", tolerance.is_some(), "`signal`", has_values),
            ("invalid", *invalid == Some(true), "`signal` or `message`", is_in_a_dbc),
        ])?;
        if let Some(channel) = &arguments.channel {
            let on_a_bus = id.is_some() || bus.is_some() || data.is_some() || own.is_some();
            if is_text || is_in_a_dbc || on_a_bus {
                let problem = "a `channel` goes with values, and with nothing of a bus or a port";
                return refuse(problem, "make an expectation of each");
            }
            return Self::of_channel(channel, arguments, rig, labels);
        }
        if data.is_some() && (signal.is_some() || is_text) {
            let problem = "`data` is for a `message`, an `id` or a `bus`";
            return refuse(problem, "make an expectation of each");
        }
        let on_bus = || rig.named_or_only(bus.as_ref(), ResourceKind::Can);
        if bus.is_some() {
            on_bus()?;
        }
        let admitted = Admitted::of(*own, *invalid);
        let read_by = |reader: MessageReader| (reader.bus().clone(), Kind::Message(reader.into()));
        let mut accepted = None;
        let (resource, kind) = match (signal, message, id, is_text) {
            (Some(signal), message, None, false) => {
                let found = match message {
                    Some(message) => {
                        rig.catalog.received_message(bus.as_ref(), message)?.signal(signal)?
                    }
                    None => rig.catalog.received_signal(bus.as_ref(), signal)?,
                };
                let reader = rig.signal_reader(found, admitted)?;
                accepted = Accepted::new(arguments, found.signal, &|typed, is_equality| {
                    references(found, typed, is_equality)
                })?;
                read_by(reader.naming(accepted.as_ref().map(Accepted::named).unwrap_or_default()))
            }
            (None, Some(message), None, false) => {
                let found = rig.catalog.received_message(bus.as_ref(), message)?;
                read_by(rig.message_reader(found, admitted)?)
            }
            (None, None, Some(IdNumber(id)), false) => (on_bus()?, Kind::Id(*id)),
            (None, None, None, false) if bus.is_some() => (on_bus()?, Kind::AnyFrame),
            (None, None, None, true) if bus.is_none() => {
                let pattern = pattern.as_ref().map(|typed| Pattern::new("`pattern`", typed));
                let search = pattern.transpose()?.map(|pattern| Box::new(Search::new(pattern)));
                (rig.named_or_only(port.as_ref(), ResourceKind::Uart)?, Kind::Text(search))
            }
            _ => {
                return refuse(
                    "it looks at one of a `signal`, a `message`, an `id`, a `bus`, and a `port` with its `pattern`",
                    &Expect::SPEC.remedy(),
                );
            }
        };
        let own = admitted.own;
        let subject = Self { resource, own, kind, accepted, data: data.clone(), led_up: None };
        data.as_ref().map_or(Ok(()), |data| check_length(data, subject.message()))?;
        Ok(subject)
    }

    /// Other channels are recorded only when they are set or read, so nothing tells how they were
    /// in between.
    fn of_channel(
        name: &Name,
        arguments: &Occurrence,
        rig: &RigFile,
        labels: Labels<'_>,
    ) -> Result<Self, Failure> {
        let signal = Signal::of_channel(name, rig.channel(name)?.unit.as_deref());
        let Some(sampled) = rig.sampled(name) else {
            return refuse(format!("{name} is no sampled variable"), "judge it with `measure`");
        };
        let accepted = Accepted::new(arguments, &signal, &|typed, _| {
            values::of_channel(typed, &signal, |label| labels(name, label))
        })?;
        let kind = Kind::Sampled(signal.into(), sampled.period());
        Ok(Self { resource: name.clone(), own: false, kind, accepted, data: None, led_up: None })
    }

    pub(super) const fn is_sampled(&self) -> bool {
        matches!(self.kind, Kind::Sampled(..))
    }

    /// What it comes in.
    pub(super) const fn noun(&self) -> &'static str {
        match self.kind {
            Kind::Text(_) => "byte",
            Kind::Sampled(..) => "sample",
            _ => "frame",
        }
    }

    pub(super) fn reader(&self) -> Option<&MessageReader> {
        let Kind::Message(reader) = &self.kind else { return None };
        Some(reader)
    }

    pub fn message(&self) -> Option<&Message> {
        self.reader().map(MessageReader::message)
    }

    pub fn signal(&self) -> Option<&Signal> {
        match &self.kind {
            Kind::Sampled(signal, _) => Some(signal),
            _ => self.reader()?.signal(),
        }
    }

    pub fn pattern(&self) -> Option<&str> {
        let Kind::Text(search) = &self.kind else { return None };
        search.as_deref().map(Search::pattern)
    }

    /// The text or the bytes that it looks for.
    pub fn sought(&self) -> Option<String> {
        self.pattern().map(str::to_owned).or_else(|| self.data().map(BytePattern::to_string))
    }

    /// The bytes that a frame must have.
    pub(super) const fn data(&self) -> Option<&BytePattern> {
        self.data.as_ref()
    }

    pub(super) fn cycle_time(&self) -> Option<Duration> {
        self.message()?.cycle_time.filter(|time| !time.is_zero())
    }

    pub(super) fn pace(&self) -> Pace {
        match self.kind {
            Kind::Sampled(_, period) => Pace::new(Some(period), 1),
            _ => self.reader().map(MessageReader::pace).unwrap_or_default(),
        }
    }

    pub const fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text(_))
    }

    pub(super) fn has_condition(&self) -> bool {
        self.accepted.is_some() || self.pattern().is_some() || self.data.is_some()
    }

    pub(super) fn lacks_condition(&self) -> bool {
        (self.is_text() || self.signal().is_some()) && !self.has_condition()
    }

    /// What the frames are of, or the port.
    pub(super) fn carrier(&self) -> String {
        match &self.kind {
            Kind::Message(reader) if reader.signal().is_some() => reader.message().name.clone(),
            Kind::Message(reader) => reader.name(),
            Kind::Id(id) => format!("id {id:#x}"),
            Kind::AnyFrame | Kind::Text(_) | Kind::Sampled(..) => self.resource.to_string(),
        }
    }

    pub fn name(&self) -> String {
        self.reader().map_or_else(|| self.carrier(), MessageReader::name)
    }

    /// What comes on the two sides of a gap makes neither one match nor one run of a counter.
    pub(super) fn note_gap(&mut self, event: &Event) {
        match &mut self.kind {
            Kind::Text(Some(search)) if event.concerns(&self.resource) => search.note_gap(),
            Kind::Message(reader) => {
                reader.read(event);
            }
            _ => {}
        }
    }

    /// Whether a frame of its bus is one of a subject that no DBC describes.
    fn selects(&self, frame: &CanFrame, origin: Origin) -> bool {
        match &self.kind {
            Kind::AnyFrame => frame.format() != FrameFormat::Error,
            Kind::Id(id) => frame.pdu(origin).is_some_and(|pdu| pdu.id.number() == *id),
            Kind::Message(_) | Kind::Text(_) | Kind::Sampled(..) => false,
        }
    }

    /// Takes an event from before the time that is judged. Returns whether it was the subject.
    pub(super) fn recall(&mut self, event: &Event) -> bool {
        if let Kind::Message(reader) = &mut self.kind {
            return reader.recall(event).is_some();
        } else if let Body::Channel(_) = event.body {
            return event.resource == self.resource;
        }
        let Body::Can { frame, origin } = &event.body else { return false };
        let counts = self.own || *origin != Origin::Rig;
        event.resource == self.resource && counts && self.selects(frame, *origin)
    }

    /// Takes the text of `event` that lies before `end`, where judging begins. A match may begin in
    /// that text only if it `may_straddle`.
    pub(super) fn lead_up(&mut self, event: &Event, end: Seq, may_straddle: bool) {
        let Kind::Text(Some(search)) = &mut self.kind else { return };
        let bytes = text_before(event, end);
        if event.resource == self.resource && !bytes.is_empty() {
            search.lead_up(bytes);
            if !may_straddle {
                search.use_up();
            }
            self.led_up = Some(event.time);
        }
    }

    pub(super) fn look(&mut self, event: &Event) -> Option<Sighting> {
        if event.resource != self.resource {
            return None;
        }
        // What follows a prompt after a pause or a command is a line of its own to the device.
        if let (Kind::Text(Some(search)), Body::Uart { origin, .. }) = (&mut self.kind, &event.body)
            && let Some(last) = self.led_up.take()
            && (*origin == Origin::Rig || event.time.since(last) >= PAUSE)
        {
            search.forget_lead_up();
        }
        let (count, origin, frame) = match &event.body {
            Body::Can { frame, origin } if !self.is_text() => (1, *origin, Some(*frame)),
            Body::Uart { bytes, origin } if self.is_text() => (bytes.len() as u64, *origin, None),
            Body::Channel(change) if self.is_sampled() => (1, change.origin, None),
            _ => return None,
        };
        let mut sighting = Sighting {
            count,
            by_the_rig: origin == Origin::Rig,
            finding: Finding::Matches,
            value: None,
            frame,
            unconfirmed_until: None,
            end: event.end(),
        };
        if self.reader().is_none() && frame.is_some_and(|frame| !self.selects(&frame, origin)) {
            return None;
        }
        let has_data = |joined: Option<&[u8]>| {
            let data = joined.or_else(|| Some(event.pdu()?.data));
            self.data.as_ref().is_none_or(|wanted| data.is_some_and(|data| wanted.matches(data)))
        };
        sighting.finding = match (&mut self.kind, &event.body) {
            (Kind::Message(reader), _) => match reader.read(event)? {
                Received::LeftOut => Finding::LeftOut,
                Received::OtherPage => Finding::OtherPage,
                Received::Sample(sample) if sample.flaw.is_some() => Finding::Invalid(sample),
                Received::Sample(Sample { value, unconfirmed_until, .. }) => {
                    (sighting.value, sighting.unconfirmed_until) = (value, unconfirmed_until);
                    let condition = self.accepted.as_ref().zip(value);
                    let is_accepted =
                        condition.is_none_or(|(accepted, value)| accepted.contains(value));
                    Finding::of(is_accepted && has_data(reader.joined()))
                }
            },
            (Kind::Sampled(..), Body::Channel(change)) => {
                let value = *sighting.value.insert(Value::Float(change.value.as_number()));
                Finding::of(self.accepted.as_ref().is_none_or(|accepted| accepted.contains(value)))
            }
            _ if sighting.by_the_rig && !self.own => Finding::LeftOut,
            (Kind::Text(Some(search)), Body::Uart { bytes, .. }) => match search.add(bytes) {
                None => Finding::Differs,
                Some(found) if found.is_doubtful => Finding::MayMatch,
                Some(found) => {
                    sighting.end = Seq(sighting.end.0 - found.bytes_after.min(bytes.len()) as u64);
                    Finding::Matches
                }
            },
            _ => Finding::of(has_data(None)),
        };
        Some(sighting)
    }

    /// The end of what the port has said.
    pub(super) fn latest_text(&self) -> &[u8] {
        match &self.kind {
            Kind::Text(Some(search)) => search.latest_text(),
            _ => &[],
        }
    }
}
