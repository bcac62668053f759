//! Events as results and JSON lines show them.

use std::fmt;

use rigd_frames::stored::Schema;
use rigd_frames::{
    Body, CanFrame, ChannelValue, Event, FrameFormat, Gap, GapCause, Name, Origin, Outcome, Pdu,
    Seq, TargetEventKind,
};
use rigd_signals::Database;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Rx,
    Tx,
}

impl From<Origin> for Direction {
    fn from(origin: Origin) -> Self {
        if origin == Origin::Rig { Self::Tx } else { Self::Rx }
    }
}

/// A CAN frame, with python-can's field names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FrameView {
    /// The time in seconds since the Unix epoch, by the bench's clock.
    pub timestamp: f64,
    /// The bus.
    pub channel: Name,
    /// The identifier; for an error frame, the error class.
    pub id: u32,
    pub extended: bool,
    pub remote: bool,
    pub error: bool,
    pub fd: bool,
    pub brs: bool,
    /// This is `tx` if the rig sent it.
    pub direction: Direction,
    /// The frame's bytes in hex.
    pub data: String,
    /// The length code on the wire.
    pub dlc: u8,
    /// This is present on an FD frame whose sender was error-passive.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub esi: bool,
    pub origin: Origin,
    /// Its position on the timeline.
    pub seq: Seq,
    /// The frame's message, if a DBC of the bus describes it. Only can_read gives this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The physical value of each signal of `message` that is in the frame.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signals: Option<Box<Map<String, Value>>>,
    /// What the value tables call those values, where they do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labels: Option<Box<Map<String, Value>>>,
    /// The length that the DBC gives, if the frame has another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_length: Option<usize>,
}

/// Returns `None` for NaN and infinity, which JSON does not have.
pub fn json_number(value: rigd_signals::Value) -> Option<Number> {
    match value {
        rigd_signals::Value::Signed(number) => Some(number.into()),
        rigd_signals::Value::Unsigned(number) => Some(number.into()),
        rigd_signals::Value::Float(number) => Number::from_f64(number),
    }
}

impl FrameView {
    pub fn new(event: &Event, frame: &CanFrame, origin: Origin) -> Self {
        let format = frame.format();
        Self {
            timestamp: event.wall_time().as_secs_f64(),
            channel: event.resource.clone(),
            id: frame.id().number(),
            extended: frame.id().is_extended(),
            remote: format == FrameFormat::Remote,
            error: format == FrameFormat::Error,
            fd: frame.is_fd(),
            brs: matches!(format, FrameFormat::Fd { brs: true, .. }),
            direction: origin.into(),
            data: hex::encode(frame.data()),
            dlc: frame.dlc(),
            esi: matches!(format, FrameFormat::Fd { esi: true, .. }),
            origin,
            seq: event.seq,
            message: None,
            signals: None,
            labels: None,
            expected_length: None,
        }
    }

    /// Adds what `database` says of `frame`, or of the `whole` J1939 message that it completes.
    /// Returns how many values that is.
    pub fn decode(
        &mut self,
        frame: &CanFrame,
        whole: Option<Pdu<'_>>,
        database: &Database,
    ) -> usize {
        let Some((index, pdu)) = database.identify(whole, frame.pdu(self.origin)) else { return 0 };
        let message = &database.messages()[index];
        let data = pdu.data;
        let mut signals = Map::new();
        message.decode(data, |index, value| {
            let signal = &message.signals[index];
            signals.insert(signal.name.clone(), json_number(value).into());
            if let Some(label) = signal.label(data) {
                self.labels.get_or_insert_default().insert(signal.name.clone(), label.into());
            }
        });
        let fits = [message.len, message.frame_len()].contains(&data.len());
        self.expected_length = (!fits).then_some(message.len);
        self.message = Some(message.name.clone());
        self.signals.insert(Box::new(signals)).len()
    }
}

/// Bytes of a serial port.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UartView {
    /// When the first of the bytes was read or written, in seconds since the Unix epoch.
    pub timestamp: f64,
    pub port: Name,
    /// This is `tx` if the rig wrote them.
    pub direction: Direction,
    pub text: String,
    /// The exact bytes, present when they are not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hex: Option<String>,
    /// The position of the first byte on the timeline.
    pub seq: Seq,
}

impl UartView {
    pub fn new(event: &Event, bytes: &[u8], origin: Origin) -> Self {
        Self {
            timestamp: event.wall_time().as_secs_f64(),
            port: event.resource.clone(),
            direction: origin.into(),
            text: String::from_utf8_lossy(bytes).into_owned(),
            hex: str::from_utf8(bytes).is_err().then(|| hex::encode(bytes)),
            seq: event.seq,
        }
    }
}

/// A span in which data may be missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GapView {
    /// The bus or port, or `rig` for all of them.
    pub resource: Name,
    pub cause: GapCause,
    /// When the gap began, in seconds since the Unix epoch.
    pub from: f64,
    /// When the gap ended, or null while it lasts.
    pub to: Option<f64>,
    /// How many frames or bytes were lost, or null where that is not known.
    pub lost: Option<u64>,
}

impl GapView {
    pub fn new(event: &Event, gap: &Gap) -> Self {
        let seconds = |time| event.wall_offset.to_wall(time).as_secs_f64();
        Self {
            resource: event.resource.clone(),
            cause: gap.cause,
            from: seconds(gap.from),
            to: gap.to.map(seconds),
            lost: gap.lost,
        }
    }

    /// The gaps among `events`, with an outage that both began and ended there shown once. Parts
    /// of a resource's history that were not kept are shown as one if they touch.
    pub fn all_in<'a>(events: impl IntoIterator<Item = &'a Event>) -> Vec<Self> {
        let mut gaps: Vec<(&Event, Gap)> = Vec::new();
        for event in events {
            let Body::Gap(gap) = event.body else { continue };
            let latest = gaps.iter_mut().rfind(|(earlier, _)| earlier.resource == event.resource);
            if let Some((_, earlier)) = latest
                && [earlier.cause, gap.cause] == [GapCause::NotKept; 2]
                && earlier.to.is_some_and(|to| (earlier.from..=to).contains(&gap.from))
            {
                earlier.to = earlier.to.max(gap.to);
                continue;
            }
            let opening = gaps.iter_mut().rev().find(|(earlier, opened)| {
                opened.to.is_none()
                    && opened.cause == gap.cause
                    && earlier.resource == event.resource
            });
            match opening {
                Some(opening) if opening.1.from == gap.from => *opening = (event, gap),
                _ => gaps.push((event, gap)),
            }
        }
        gaps.into_iter().map(|(event, gap)| Self::new(event, &gap)).collect()
    }
}

impl fmt::Display for GapView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gap on {}: ", self.resource)?;
        if let Some(lost) = self.lost {
            write!(f, "{lost} lost, ")?;
        }
        match self.to {
            Some(to) => write!(f, "{:.3} s from {:.6}", to - self.from, self.from)?,
            None => write!(f, "since {:.6}", self.from)?,
        }
        write!(f, " ({}: {})", self.cause.name(), self.cause.meaning())
    }
}

/// The end of a summary: what makes the result less than the whole truth.
pub fn caveats(gaps: &[GapView], truncated: bool) -> String {
    let mut text = String::new();
    if let Some(first) = gaps.first() {
        text += &format!(
            "; data may be missing: {} ({})",
            rigd_base::text::counted(gaps.len(), "gap"),
            first.cause.meaning()
        );
    }
    if truncated {
        text += "; there is more: call again with `cursor`";
    }
    text
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutcomeView {
    Allowed,
    Refused,
    Failed,
}

/// An entry of the audit trail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActionView {
    /// The time in seconds since the Unix epoch.
    pub timestamp: f64,
    pub resource: Name,
    pub tool: String,
    pub caller: String,
    pub arguments: serde_json::Value,
    /// `allowed` is recorded before driving; a `failed` entry follows if driving went wrong.
    pub outcome: OutcomeView,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    pub seq: Seq,
}

/// A channel was set, or was found with another value than before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelView {
    /// The time in seconds since the Unix epoch.
    pub timestamp: f64,
    /// The channel.
    pub resource: Name,
    pub value: ChannelValue,
    pub unit: Option<String>,
    /// This is `rig` if the channel was set, and `device` if it was read.
    pub origin: Origin,
    pub seq: Seq,
}

/// A crash or a reset that a target's probe has noticed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TargetView {
    /// When it was noticed, in seconds since the Unix epoch.
    pub timestamp: f64,
    /// The target.
    pub resource: Name,
    pub event: TargetEventKind,
    pub summary: String,
    pub seq: Seq,
}

/// A message of DoIP, to or from an ECU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DoipView {
    /// When it was read or written, in seconds since the Unix epoch.
    pub timestamp: f64,
    /// The ECU.
    pub resource: Name,
    /// This is `local` for another tester's message to a virtual ECU.
    pub origin: Origin,
    /// Its kind and its addresses.
    pub summary: String,
    /// The whole message with its header, in hex.
    pub data: String,
    pub seq: Seq,
}

/// A step of the bench's wall clock. Timestamps after it jump by as much.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClockView {
    /// The new time, in seconds since the Unix epoch.
    pub timestamp: f64,
    /// The step in seconds, which is negative if the clock went back.
    pub step: f64,
    pub seq: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Can,
    Uart,
    Action,
    Gap,
    Clock,
    Channel,
    Target,
    Doip,
}

impl EventKind {
    pub const fn schema(self) -> Schema {
        match self {
            Self::Can => Schema::Can,
            Self::Uart => Schema::Uart,
            Self::Action => Schema::Action,
            Self::Gap => Schema::Gap,
            Self::Clock => Schema::Clock,
            Self::Channel => Schema::Channel,
            Self::Target => Schema::Target,
            Self::Doip => Schema::Doip,
        }
    }

    pub const fn of(body: &Body) -> Self {
        match body {
            Body::Can { .. } => Self::Can,
            Body::Uart { .. } => Self::Uart,
            Body::Action(_) => Self::Action,
            Body::Gap(_) => Self::Gap,
            Body::ClockStep { .. } => Self::Clock,
            Body::Channel(_) => Self::Channel,
            Body::Target(_) => Self::Target,
            Body::Doip { .. } => Self::Doip,
        }
    }
}

/// Any event, told apart by `kind`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventView {
    Can(FrameView),
    Uart(UartView),
    Action(ActionView),
    Gap(GapView),
    Clock(ClockView),
    Channel(ChannelView),
    Target(TargetView),
    Doip(DoipView),
}

impl From<&Event> for EventView {
    fn from(event: &Event) -> Self {
        let timestamp = event.wall_time().as_secs_f64();
        let seq = event.seq;
        match &event.body {
            Body::Can { frame, origin } => Self::Can(FrameView::new(event, frame, *origin)),
            Body::Uart { bytes, origin } => Self::Uart(UartView::new(event, bytes, *origin)),
            Body::Gap(gap) => Self::Gap(GapView::new(event, gap)),
            Body::ClockStep { before } => Self::Clock(ClockView {
                timestamp,
                step: event.wall_offset.step_seconds_from(*before),
                seq,
            }),
            Body::Channel(change) => Self::Channel(ChannelView {
                timestamp,
                resource: event.resource.clone(),
                value: change.value,
                unit: change.unit.clone(),
                origin: change.origin,
                seq,
            }),
            Body::Target(noticed) => Self::Target(TargetView {
                timestamp,
                resource: event.resource.clone(),
                event: noticed.kind,
                summary: noticed.summary.clone(),
                seq,
            }),
            Body::Doip { bytes, origin } => Self::Doip(DoipView {
                timestamp,
                resource: event.resource.clone(),
                origin: *origin,
                summary: rigd_diag::doip::describe(bytes),
                data: hex::encode(bytes),
                seq,
            }),
            Body::Action(action) => {
                let (outcome, error) = match &action.outcome {
                    Outcome::Allowed => (OutcomeView::Allowed, None),
                    Outcome::Refused { error_type, summary } => {
                        (OutcomeView::Refused, Some((error_type, summary)))
                    }
                    Outcome::Failed { error_type, summary } => {
                        (OutcomeView::Failed, Some((error_type, summary)))
                    }
                };
                Self::Action(ActionView {
                    timestamp,
                    resource: event.resource.clone(),
                    tool: action.tool.clone(),
                    caller: action.caller.clone(),
                    arguments: serde_json::from_str(&action.arguments).unwrap_or_default(),
                    outcome,
                    error_type: error.map(|(error_type, _)| error_type.clone()),
                    summary: error.map(|(_, summary)| summary.clone()),
                    seq,
                })
            }
        }
    }
}

/// How many bytes at the end of `bytes` begin a UTF-8 character whose rest has not come yet.
pub fn unfinished_character(bytes: &[u8]) -> usize {
    let tail = &bytes[bytes.len().saturating_sub(3)..];
    let invalid = tail.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let unfinished = str::from_utf8(invalid).is_err_and(|error| error.error_len().is_none());
    if unfinished { invalid.len() } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_true_beginning_is_unfinished() {
        let crab = "a🦀".as_bytes();
        assert_eq!([1, 2, 3, 4, 5].map(|end| unfinished_character(&crab[..end])), [0, 1, 2, 3, 0]);
        assert_eq!(unfinished_character(b"a\xff"), 0);
        assert_eq!(unfinished_character(b""), 0);
    }
}
