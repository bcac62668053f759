//! What an expectation looks at, and what it makes of one event.

use std::time::Duration;

use rigd_api::ops::{Expect, Occurrence, Operation};
use rigd_base::values::IdNumber;
use rigd_base::{Failure, pattern};
use rigd_frames::{Body, CanFrame, Event, FrameFormat, Name, Origin, Seq};
use rigd_rigfile::{ResourceKind, RigFile};
use rigd_signals::catalog::{Catalog, FoundMessage};
use rigd_signals::{Message, Signal, Value};

use super::values::Accepted;
use super::{check_companions, refuse};
use crate::search::Search;

#[derive(Clone, Debug)]
enum Kind {
    AnyFrame,
    Id(u32),
    Message { catalog: Catalog, index: usize, signal: Option<(usize, Option<Accepted>)> },
    Text(Option<Search>),
}

#[derive(Clone, Debug)]
pub struct Subject {
    pub resource: Name,
    /// Whether what the rig sent counts.
    pub own: bool,
    kind: Kind,
}

/// What one event says about the subject.
pub(super) struct Sighting {
    /// The number of frames or bytes.
    pub count: u64,
    pub by_the_rig: bool,
    /// `None` if it is left out, or is a frame of the message that does not carry the signal.
    pub matches: Option<bool>,
    /// It would match, unless the next byte undoes that.
    pub may_match: bool,
    pub value: Option<Value>,
    /// The position after the frame, or after the match.
    pub end: Seq,
}

impl Subject {
    pub(super) fn new(arguments: &Occurrence, rig: &RigFile) -> Result<Self, Failure> {
        let Occurrence { signal, message, id, bus, port, pattern, own, .. } = arguments;
        let Occurrence { equals, not_equals, min, max, tolerance, .. } = arguments;
        check_companions(&[
            ("equals", equals.is_some(), "`signal`", signal.is_some()),
            ("not_equals", not_equals.is_some(), "`signal`", signal.is_some()),
            ("min", min.is_some(), "`signal`", signal.is_some()),
            ("max", max.is_some(), "`signal`", signal.is_some()),
            ("tolerance", tolerance.is_some(), "`signal`", signal.is_some()),
        ])?;
        let on_bus = || rig.named_or_only(bus.as_ref(), ResourceKind::Can);
        if bus.is_some() {
            on_bus()?;
        }
        let of_message = |found: FoundMessage<'_>, signal| {
            let (catalog, index) = (rig.catalog.clone(), found.index());
            (found.bus.clone(), Kind::Message { catalog, index, signal })
        };
        let (resource, kind) = match (signal, message, id, port.is_some() || pattern.is_some()) {
            (Some(signal), message, None, false) => {
                let found = match message {
                    Some(message) => rig.catalog.message(bus.as_ref(), message)?.signal(signal)?,
                    None => rig.catalog.signal(bus.as_ref(), signal)?,
                };
                of_message(found.owner, Some((found.index, Accepted::new(arguments, found)?)))
            }
            (None, Some(message), None, false) => {
                of_message(rig.catalog.message(bus.as_ref(), message)?, None)
            }
            (None, None, Some(IdNumber(id)), false) => (on_bus()?, Kind::Id(*id)),
            (None, None, None, false) if bus.is_some() => (on_bus()?, Kind::AnyFrame),
            (None, None, None, true) if bus.is_none() => {
                let pattern = pattern.as_ref().map(|typed| pattern::compile("`pattern`", typed));
                let search = pattern.transpose()?.map(Search::new);
                (rig.named_or_only(port.as_ref(), ResourceKind::Uart)?, Kind::Text(search))
            }
            _ => {
                return refuse(
                    "it looks at one of a `signal`, a `message`, an `id`, a `bus`, and a `port` with its `pattern`",
                    &Expect::SPEC.remedy(),
                );
            }
        };
        Ok(Self { resource, own: own.unwrap_or(false), kind })
    }

    pub fn message(&self) -> Option<&Message> {
        let Kind::Message { catalog, index, .. } = &self.kind else { return None };
        Some(&catalog.of(&self.resource)?.messages()[*index])
    }

    pub fn signal(&self) -> Option<&Signal> {
        let Kind::Message { signal: Some((index, _)), .. } = &self.kind else { return None };
        Some(&self.message()?.signals[*index])
    }

    pub(super) fn accepted(&self) -> Option<&Accepted> {
        let Kind::Message { signal: Some((_, accepted)), .. } = &self.kind else { return None };
        accepted.as_ref()
    }

    pub fn pattern(&self) -> Option<&str> {
        let Kind::Text(search) = &self.kind else { return None };
        search.as_ref().map(Search::pattern)
    }

    pub(super) fn cycle_time(&self) -> Option<Duration> {
        self.message()?.cycle_time.filter(|time| !time.is_zero())
    }

    pub(super) const fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text(_))
    }

    pub(super) fn has_condition(&self) -> bool {
        self.accepted().is_some() || self.pattern().is_some()
    }

    pub(super) fn lacks_condition(&self) -> bool {
        (self.is_text() || self.signal().is_some()) && !self.has_condition()
    }

    /// What the frames are of, or the port.
    pub(super) fn carrier(&self) -> String {
        match (&self.kind, self.message()) {
            (_, Some(message)) => message.name.clone(),
            (Kind::Id(id), _) => format!("id {id:#x}"),
            _ => self.resource.to_string(),
        }
    }

    pub fn name(&self) -> String {
        match self.signal() {
            Some(signal) => format!("{}.{}", self.carrier(), signal.name),
            None => self.carrier(),
        }
    }

    /// Text on either side of a gap must not make one match.
    pub(super) fn forget_text(&mut self) {
        if let Kind::Text(Some(search)) = &mut self.kind {
            search.use_up();
        }
    }

    fn is_about(&self, frame: &CanFrame, origin: Origin) -> bool {
        let pdu = frame.pdu(origin);
        match &self.kind {
            Kind::AnyFrame => frame.format() != FrameFormat::Error,
            Kind::Id(id) => pdu.is_some_and(|pdu| pdu.id.number() == *id),
            Kind::Message { catalog, index, .. } => {
                pdu.and_then(|pdu| catalog.of(&self.resource)?.index_of(pdu)) == Some(*index)
            }
            Kind::Text(_) => false,
        }
    }

    pub(super) fn look(&mut self, event: &Event) -> Option<Sighting> {
        if event.resource != self.resource {
            return None;
        }
        let (count, origin) = match &event.body {
            Body::Can { frame, origin } if self.is_about(frame, *origin) => (1, *origin),
            Body::Uart { bytes, origin } if self.is_text() => (bytes.len() as u64, *origin),
            _ => return None,
        };
        let by_the_rig = origin == Origin::Rig;
        let end = event.end();
        let mut sighting =
            Sighting { count, by_the_rig, matches: None, may_match: false, value: None, end };
        if by_the_rig && !self.own {
            return Some(sighting);
        }
        match (&event.body, &mut self.kind) {
            (Body::Uart { bytes, .. }, Kind::Text(Some(search))) => {
                let found = search.add(bytes);
                sighting.matches = Some(found.certain.is_some());
                sighting.may_match = found.doubtful.is_some();
                sighting.end = Seq(end.0 - found.bytes_after as u64);
            }
            (Body::Can { frame, .. }, Kind::Message { signal: Some((index, Some(_))), .. }) => {
                let index = *index;
                sighting.value = self.message()?.decode_signal(index, frame.data());
                let accepts = |value| Some(self.accepted()?.contains(value));
                sighting.matches = sighting.value.and_then(accepts);
            }
            _ => sighting.matches = Some(true),
        }
        Some(sighting)
    }

    /// The end of what the port has said.
    pub(super) fn latest_text(&self) -> &[u8] {
        match &self.kind {
            Kind::Text(Some(search)) => search.held(),
            _ => &[],
        }
    }
}
