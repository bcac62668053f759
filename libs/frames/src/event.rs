//! What the timeline holds.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CanFrame, ChannelChange, MonoTime, Name, Origin, TargetEvent, WallOffset, WallTime};

/// A position on the timeline. Numbers rise with arrival and are never used twice.
///
/// As a cursor it names the first position that has not been read yet.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct Seq(pub u64);

impl Seq {
    /// The first position of a rig that has recorded nothing.
    pub const FIRST: Self = Self(0);

    #[must_use]
    pub const fn advanced(self, positions: u64) -> Self {
        Self(self.0.saturating_add(positions))
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub seq: Seq,
    pub time: MonoTime,
    /// The offset in force when the event happened.
    pub wall_offset: WallOffset,
    pub resource: Name,
    pub body: Body,
}

impl Event {
    /// The gap from `from` until a rig `began` to record. It is made for one reader, and shares its
    /// position with the first event.
    pub fn before_recording(from: MonoTime, began: MonoTime, wall_offset: WallOffset) -> Self {
        let gap = Gap { cause: GapCause::DaemonDown, from, to: Some(began), lost: None };
        Self {
            seq: Seq::FIRST,
            time: began,
            wall_offset,
            resource: Name::rig(),
            body: Body::Gap(gap),
        }
    }

    pub const fn wall_time(&self) -> WallTime {
        self.wall_offset.to_wall(self.time)
    }

    /// The position after this event.
    #[inline]
    pub fn end(&self) -> Seq {
        self.seq.advanced(self.body.positions())
    }

    /// Whether a reader of `resource` should see this event: its own, and those of the whole rig.
    pub fn concerns(&self, resource: &Name) -> bool {
        self.resource == *resource || self.resource.is_rig()
    }

    /// The part of the event at or after `cursor`, which can point into a run of UART bytes.
    pub fn from_cursor(&self, cursor: Seq) -> Option<Self> {
        if self.end() <= cursor {
            return None;
        }
        let mut rest = self.clone();
        if let Body::Uart { bytes, .. } = &mut rest.body
            && self.seq < cursor
        {
            bytes.drain(..(cursor.0 - self.seq.0) as usize);
            rest.seq = cursor;
        }
        Some(rest)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Can {
        frame: CanFrame,
        origin: Origin,
    },
    /// The bytes of one read or write. Each has a position, so a cursor can fall between two.
    Uart {
        bytes: Vec<u8>,
        origin: Origin,
    },
    /// One whole message of DoIP, with its header.
    Doip {
        bytes: Vec<u8>,
        origin: Origin,
    },
    Gap(Gap),
    Action(Box<Action>),
    Channel(Box<ChannelChange>),
    Target(Box<TargetEvent>),
    /// The wall clock was stepped, from this offset to the event's own.
    ClockStep {
        before: WallOffset,
    },
}

impl Body {
    #[inline]
    pub fn positions(&self) -> u64 {
        match self {
            Self::Uart { bytes, .. } => bytes.len().max(1) as u64,
            _ => 1,
        }
    }
}

/// A span of time in which a resource's data may be missing.
///
/// An outage is recorded twice: with no `to` when it begins, and in full when it is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub cause: GapCause,
    pub from: MonoTime,
    pub to: Option<MonoTime>,
    /// Frames or bytes lost, where that is known.
    pub lost: Option<u64>,
}

macro_rules! gap_causes {
    ($($cause:ident $name:literal $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        pub enum GapCause {
            $(#[doc = $meaning] #[serde(rename = $name)] $cause,)*
            /// A cause that a later version of rigd recorded.
            #[serde(other, rename = "unknown")]
            Unknown,
        }

        impl GapCause {
            pub const ALL: &[Self] = &[$(Self::$cause),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$cause => $name,)*
                    Self::Unknown => "unknown",
                }
            }

            pub const fn meaning(self) -> &'static str {
                match self {
                    $(Self::$cause => $meaning,)*
                    Self::Unknown => "recorded by a later version of rigd",
                }
            }

            pub fn from_name(name: &str) -> Self {
                Self::ALL.iter().copied().find(|cause| cause.name() == name).unwrap_or(Self::Unknown)
            }
        }
    };
}

gap_causes! {
    SocketOverflow "socket_overflow" "the kernel's receive buffer filled before rigd read it";
    RingOverrun "ring_overrun" "rigd's own ring filled before the timeline took from it";
    ControllerOverflow "controller_overflow" "the CAN controller overflowed before its driver read it";
    DriverDrop "driver_drop" "the kernel dropped frames before they reached a socket";
    CanXl "can_xl" "a CAN XL frame came, which rigd cannot record";
    BadFrame "bad_frame" "a CAN bridge handed over frames that cannot be read";
    UartOverrun "uart_overrun" "the UART or its driver overran";
    UartError "uart_error" "bytes had framing or parity errors: the baud rate is wrong, or the line is noisy or unpowered";
    RttOverflow "rtt_overflow" "the firmware's RTT ring was so full that it may have dropped output";
    RttInterrupted "rtt_interrupted" "the firmware restarted by itself, damaged its RTT ring, or sent defmt that cannot be decoded";
    InterfaceDown "interface_down" "the CAN interface was down";
    BusOff "bus_off" "the CAN controller was bus-off";
    Unplugged "unplugged" "the interface or device was absent or could not be opened";
    DaemonDown "daemon_down" "rigd was not recording";
    NotKept "not_kept" "this part of history is no longer in memory and is not on disk";
    Unreadable "unreadable" "a part of a log cannot be read, or its time steps back";
    BridgeLate "bridge_late" "a CAN bridge handed frames over so late that their times are not known";
    SampleMissed "sample_missed" "the probe or the bench computer was too late for a variable's samples";
    NotSampled "not_sampled" "a variable could not be sampled, for the reason that its channel's status gives";
}

impl GapCause {
    /// Whether this is a state of the link, recorded when it begins and again when it is over.
    /// A resource is in at most one at a time.
    pub const fn is_outage(self) -> bool {
        matches!(self, Self::InterfaceDown | Self::BusOff | Self::Unplugged | Self::NotSampled)
    }
}

/// An entry of the audit trail: a call that drives hardware, or was refused the right to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub tool: String,
    pub caller: String,
    /// A JSON object, as text.
    pub arguments: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// This is recorded before anything is driven. If driving then fails, a second entry says so.
    Allowed,
    Refused {
        error_type: String,
        summary: String,
    },
    Failed {
        error_type: String,
        summary: String,
    },
}
