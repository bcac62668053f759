//! The form in which events are recorded and streamed; `docs/reference/recording-format.md` specifies it.
//!
//! Postcard is positional, so a released schema never changes: a new layout gets a new tag, and
//! readers skip the tags that they do not know.

mod v1;

use serde::{Deserialize, Serialize};

pub use self::v1::Header;
use crate::{Body, Event, Name};

/// The most events in one packet. It bounds what a reader allocates for a hostile one.
pub const MAX_PACKET_EVENTS: usize = 1 << 16;

/// Events of one kind and one resource, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packet {
    /// The name and version of the payload's schema, such as `rigd.can.v1`.
    pub tag: String,
    pub resource: Name,
    #[serde(with = "serde_bytes")]
    pub payload: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("a {tag} packet of {resource} is damaged: {reason}")]
pub struct DamagedPacket {
    tag: String,
    resource: Name,
    reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schema {
    Can,
    Uart,
    Gap,
    Action,
    Clock,
    Channel,
    Target,
    Doip,
}

impl Schema {
    pub const ALL: [Self; 8] = [
        Self::Can,
        Self::Uart,
        Self::Gap,
        Self::Action,
        Self::Clock,
        Self::Channel,
        Self::Target,
        Self::Doip,
    ];

    pub const fn of(body: &Body) -> Self {
        match body {
            Body::Can { .. } => Self::Can,
            Body::Uart { .. } => Self::Uart,
            Body::Gap(_) => Self::Gap,
            Body::Action(_) => Self::Action,
            Body::ClockStep { .. } => Self::Clock,
            Body::Channel(_) => Self::Channel,
            Body::Target(_) => Self::Target,
            Body::Doip { .. } => Self::Doip,
        }
    }

    pub const fn tag(self) -> &'static str {
        match self {
            Self::Can => "rigd.can.v1",
            Self::Uart => "rigd.uart.v1",
            Self::Gap => "rigd.gap.v1",
            Self::Action => "rigd.action.v1",
            Self::Clock => "rigd.clock.v1",
            Self::Channel => "rigd.channel.v1",
            Self::Target => "rigd.target.v1",
            Self::Doip => "rigd.doip.v1",
        }
    }

    pub fn from_tag(tag: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|schema| schema.tag() == tag)
    }
}

/// Sorts events into packets. They must be pushed in the order of their sequence numbers.
#[derive(Default)]
pub struct Packer {
    open: Vec<OpenPacket>,
    closed: Vec<Packet>,
    events: usize,
}

struct OpenPacket {
    resource: Name,
    schema: Schema,
    builder: v1::Builder,
}

impl OpenPacket {
    fn close(self) -> Packet {
        Packet {
            tag: self.schema.tag().to_owned(),
            resource: self.resource,
            payload: self.builder.finish(self.schema),
        }
    }
}

impl Packer {
    pub fn push(&mut self, event: &Event) {
        let schema = Schema::of(&event.body);
        let found = self
            .open
            .iter()
            .position(|open| open.schema == schema && open.resource == event.resource);
        let index = match found {
            Some(index) if self.open[index].builder.accepts(event) => index,
            _ => {
                self.closed.extend(found.map(|index| self.open.remove(index).close()));
                let builder = v1::Builder::starting_at(event);
                self.open.push(OpenPacket { resource: event.resource.clone(), schema, builder });
                self.open.len() - 1
            }
        };
        self.open[index].builder.push(event);
        self.events += 1;
    }

    /// The number of events pushed since the last [`Self::take`].
    pub const fn events(&self) -> usize {
        self.events
    }

    pub fn take(&mut self) -> Vec<Packet> {
        self.events = 0;
        self.closed.drain(..).chain(self.open.drain(..).map(OpenPacket::close)).collect()
    }
}

/// The events of `packets` in the order of their sequence numbers. Unknown tags are skipped.
pub fn unpack(packets: &[Packet]) -> Result<Vec<Event>, DamagedPacket> {
    let mut events = Vec::new();
    for packet in packets {
        let Some(schema) = Schema::from_tag(&packet.tag) else { continue };
        v1::read(schema, packet, &mut events).map_err(|reason| DamagedPacket {
            tag: packet.tag.clone(),
            resource: packet.resource.clone(),
            reason: reason.to_string(),
        })?;
    }
    // A stable sort merges the sorted runs that are already there.
    events.sort_by_key(|event| event.seq);
    Ok(events)
}
