//! Version 1 of every payload. These types are a file format: never change them.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{MAX_PACKET_EVENTS, Packet, Schema};
use crate::{
    Action, Body, CanFrame, ChannelChange, ChannelValue, Event, FrameError, FrameFormat, Gap,
    GapCause, MonoTime, Origin, Outcome, Seq, TargetEvent, TargetEventKind, WallOffset,
};

/// The start of every payload. Columns of small differences compress far better than rows.
#[derive(Default, Serialize, Deserialize)]
struct Stamps {
    wall_offset: i64,
    first_seq: u64,
    first_time: i64,
    /// Positions skipped before each event: those of other resources and kinds.
    seq_skips: Vec<u64>,
    time_steps: Vec<i64>,
}

#[derive(Serialize, Deserialize)]
struct CanPayload {
    shapes: Vec<Shape>,
    /// The index in `shapes` of each frame.
    order: Vec<u32>,
}

/// All of a frame but its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Header {
    id: u32,
    flags: u8,
    dlc: u8,
    len: u8,
}

impl Header {
    #[inline]
    pub fn of(frame: &CanFrame, origin: Origin) -> Self {
        let (id, dlc, len) = (frame.id_word(), frame.dlc(), frame.data().len() as u8);
        Self { id, flags: flags_of(frame.format(), origin), dlc, len }
    }

    /// The header as one number, which is quick to hash.
    #[inline]
    pub fn key(self) -> u64 {
        u64::from(self.id)
            | u64::from(u32::from_le_bytes([self.flags, self.dlc, self.len, 0])) << 32
    }

    /// Returns a frame whose data is all zeros, or `None` if no frame has such a header.
    pub fn to_frame(self) -> Option<(CanFrame, Origin)> {
        self.with_data([0; CanFrame::MAX_LEN].get(..self.len.into())?).ok()
    }

    #[inline]
    fn with_data(self, data: &[u8]) -> Result<(CanFrame, Origin), Damage> {
        let (id, format) = (CanFrame::id_from_word(self.id), format_from(self.flags));
        Ok((
            CanFrame::with_dlc(id, format, self.dlc, data)?,
            origin_from(self.flags >> ORIGIN_SHIFT)?,
        ))
    }
}

/// All frames of a packet that differ only in their data.
#[derive(Serialize, Deserialize)]
struct Shape {
    header: Header,
    /// Byte 0 of every frame, then byte 1, and so on; each less its value in the frame before.
    #[serde(with = "serde_bytes")]
    data: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct StoredBytes {
    origin: u8,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct StoredGap {
    cause: String,
    from: i64,
    to: Option<i64>,
    lost: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct StoredAction {
    tool: String,
    caller: String,
    arguments: String,
    outcome: StoredOutcome,
}

#[derive(Serialize, Deserialize)]
enum StoredOutcome {
    Allowed,
    Refused(String, String),
    Failed(String, String),
}

#[derive(Serialize, Deserialize)]
struct StoredChannel {
    origin: u8,
    value: StoredValue,
    unit: Option<String>,
}

#[derive(Serialize, Deserialize)]
enum StoredValue {
    Switch(bool),
    Number(f64),
}

#[derive(Serialize, Deserialize)]
enum StoredTarget {
    Crash(String),
    Reset(String),
}

const REMOTE: u8 = 0x01;
const ERROR: u8 = 0x02;
const FD: u8 = 0x04;
const BRS: u8 = 0x08;
const ESI: u8 = 0x10;
const ORIGIN_SHIFT: u8 = 6;

const fn origin_code(origin: Origin) -> u8 {
    match origin {
        Origin::Device => 0,
        Origin::Local => 1,
        Origin::Rig => 2,
    }
}

fn origin_from(code: u8) -> Result<Origin, Damage> {
    match code {
        0 => Ok(Origin::Device),
        1 => Ok(Origin::Local),
        2 => Ok(Origin::Rig),
        _ => Err(Damage::Origin(code)),
    }
}

#[inline]
fn flags_of(format: FrameFormat, origin: Origin) -> u8 {
    let format = match format {
        FrameFormat::Classic => 0,
        FrameFormat::Remote => REMOTE,
        FrameFormat::Error => ERROR,
        FrameFormat::Fd { brs, esi } => FD | (u8::from(brs) * BRS) | (u8::from(esi) * ESI),
    };
    format | origin_code(origin) << ORIGIN_SHIFT
}

fn format_from(flags: u8) -> FrameFormat {
    let has = |flag| flags & flag != 0;
    if has(FD) {
        FrameFormat::Fd { brs: has(BRS), esi: has(ESI) }
    } else if has(ERROR) {
        FrameFormat::Error
    } else if has(REMOTE) {
        FrameFormat::Remote
    } else {
        FrameFormat::Classic
    }
}

#[derive(Default)]
pub(super) struct Builder {
    stamps: Stamps,
    next_seq: u64,
    last_time: i64,
    /// While building, a shape's `data` holds its frames one after another.
    shapes: Vec<Shape>,
    shape_index: FxHashMap<u64, u32>,
    order: Vec<u32>,
    /// The serialized rows of every kind but CAN.
    rows: Vec<u8>,
}

impl Builder {
    pub(super) fn starting_at(event: &Event) -> Self {
        let (first_seq, first_time) = (event.seq.0, event.time.as_micros());
        Self {
            stamps: Stamps {
                wall_offset: event.wall_offset.as_micros(),
                first_seq,
                first_time,
                ..Stamps::default()
            },
            next_seq: first_seq,
            last_time: first_time,
            ..Self::default()
        }
    }

    pub(super) fn accepts(&self, event: &Event) -> bool {
        self.stamps.wall_offset == event.wall_offset.as_micros()
            && self.stamps.seq_skips.len() < MAX_PACKET_EVENTS
    }

    #[inline]
    pub(super) fn push(&mut self, event: &Event) {
        let time = event.time.as_micros();
        self.stamps.seq_skips.push(event.seq.0.wrapping_sub(self.next_seq));
        self.stamps.time_steps.push(time.wrapping_sub(self.last_time));
        self.next_seq = event.end().0;
        self.last_time = time;
        match &event.body {
            Body::Can { frame, origin } => self.push_frame(frame, *origin),
            other => self.push_row(other),
        }
    }

    // Kept apart, so that the path of a frame is short enough to be inlined.
    #[inline(never)]
    fn push_row(&mut self, body: &Body) {
        match body {
            Body::Can { .. } => {}
            Body::Uart { bytes, origin } | Body::Doip { bytes, origin } => {
                append(
                    &mut self.rows,
                    &StoredBytes { origin: origin_code(*origin), bytes: bytes.clone() },
                );
            }
            Body::Gap(gap) => append(&mut self.rows, &StoredGap::from(gap)),
            Body::Action(action) => {
                append(&mut self.rows, &StoredAction::from(Action::clone(action)))
            }
            Body::ClockStep { before } => append(&mut self.rows, &before.as_micros()),
            Body::Channel(change) => {
                let value = match change.value {
                    ChannelValue::Switch(on) => StoredValue::Switch(on),
                    ChannelValue::Number(number) => StoredValue::Number(number),
                };
                let (origin, unit) = (origin_code(change.origin), change.unit.clone());
                append(&mut self.rows, &StoredChannel { origin, value, unit });
            }
            Body::Target(event) => {
                let stored = match event.kind {
                    TargetEventKind::Crash => StoredTarget::Crash,
                    TargetEventKind::Reset => StoredTarget::Reset,
                };
                append(&mut self.rows, &stored(event.summary.clone()));
            }
        }
    }

    #[inline]
    fn push_frame(&mut self, frame: &CanFrame, origin: Origin) {
        let header = Header::of(frame, origin);
        let key = header.key();
        let index = self.shape_index.get(&key).copied().unwrap_or_else(|| {
            let index = self.shapes.len() as u32;
            self.shapes.push(Shape { header, data: Vec::new() });
            self.shape_index.insert(key, index);
            index
        });
        self.shapes[index as usize].data.extend_from_slice(frame.data());
        self.order.push(index);
    }

    pub(super) fn finish(mut self, schema: Schema) -> Vec<u8> {
        let mut payload = Vec::new();
        append(&mut payload, &self.stamps);
        if schema == Schema::Can {
            for shape in &mut self.shapes {
                shape.data = to_columns(&shape.data, shape.header.len.into());
            }
            append(&mut payload, &CanPayload { shapes: self.shapes, order: self.order });
        }
        payload.extend(self.rows);
        payload
    }
}

fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    *bytes =
        postcard::to_extend(value, std::mem::take(bytes)).expect("plain data always serializes");
}

/// Signals change slowly and counters by one, so most differences repeat.
fn to_columns(frames: &[u8], len: usize) -> Vec<u8> {
    let mut columns = Vec::with_capacity(frames.len());
    for column in 0..len {
        let mut before = 0;
        columns.extend(frames.chunks_exact(len).map(|frame| {
            frame[column].wrapping_sub(std::mem::replace(&mut before, frame[column]))
        }));
    }
    columns
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Damage {
    #[error(transparent)]
    Encoding(#[from] postcard::Error),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("its columns do not fit together")]
    Columns,
    #[error("origin {0} is not defined")]
    Origin(u8),
}

pub(super) fn read(schema: Schema, packet: &Packet, events: &mut Vec<Event>) -> Result<(), Damage> {
    let mut rest = packet.payload.as_slice();
    let stamps: Stamps = take(&mut rest)?;
    let count = stamps.seq_skips.len();
    if count != stamps.time_steps.len() || count > MAX_PACKET_EVENTS {
        return Err(Damage::Columns);
    }
    let mut frames = match schema {
        Schema::Can => FrameReader::new(take(&mut rest)?),
        _ => FrameReader::default(),
    };
    let (mut seq, mut time) = (stamps.first_seq, stamps.first_time);
    events.reserve(count);
    for (skip, step) in stamps.seq_skips.into_iter().zip(stamps.time_steps) {
        let body = match schema {
            Schema::Can => frames.next_body()?,
            Schema::Uart => {
                let StoredBytes { origin, bytes } = take(&mut rest)?;
                Body::Uart { bytes, origin: origin_from(origin)? }
            }
            Schema::Gap => Body::Gap(take::<StoredGap>(&mut rest)?.into()),
            Schema::Action => Body::Action(Box::new(take::<StoredAction>(&mut rest)?.into())),
            Schema::Clock => Body::ClockStep { before: WallOffset::from_micros(take(&mut rest)?) },
            Schema::Channel => {
                let StoredChannel { origin, value, unit } = take(&mut rest)?;
                let value = match value {
                    StoredValue::Switch(on) => ChannelValue::Switch(on),
                    StoredValue::Number(number) => ChannelValue::Number(number),
                };
                Body::Channel(Box::new(ChannelChange { value, unit, origin: origin_from(origin)? }))
            }
            Schema::Doip => {
                let StoredBytes { origin, bytes } = take(&mut rest)?;
                Body::Doip { bytes, origin: origin_from(origin)? }
            }
            Schema::Target => {
                let (kind, summary) = match take(&mut rest)? {
                    StoredTarget::Crash(summary) => (TargetEventKind::Crash, summary),
                    StoredTarget::Reset(summary) => (TargetEventKind::Reset, summary),
                };
                Body::Target(Box::new(TargetEvent { kind, summary }))
            }
        };
        time = time.wrapping_add(step);
        let event = Event {
            seq: Seq(seq.wrapping_add(skip)),
            time: MonoTime::from_micros(time),
            wall_offset: WallOffset::from_micros(stamps.wall_offset),
            resource: packet.resource.clone(),
            body,
        };
        seq = event.end().0;
        events.push(event);
    }
    Ok(())
}

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, postcard::Error> {
    let (value, rest) = postcard::take_from_bytes(bytes)?;
    *bytes = rest;
    Ok(value)
}

#[derive(Default)]
struct FrameReader {
    /// Each shape, with the number of its frames read so far.
    shapes: Vec<(Shape, usize)>,
    order: std::vec::IntoIter<u32>,
}

impl FrameReader {
    fn new(payload: CanPayload) -> Self {
        Self {
            shapes: payload.shapes.into_iter().map(|shape| (shape, 0)).collect(),
            order: payload.order.into_iter(),
        }
    }

    fn next_body(&mut self) -> Result<Body, Damage> {
        let index = self.order.next().ok_or(Damage::Columns)?;
        let (shape, row) = self.shapes.get_mut(index as usize).ok_or(Damage::Columns)?;
        let mut buffer = [0; CanFrame::MAX_LEN];
        let data = buffer.get_mut(..shape.header.len.into()).ok_or(Damage::Columns)?;
        if let Some(rows) = shape.data.len().checked_div(data.len()) {
            if *row >= rows {
                return Err(Damage::Columns);
            }
            for (byte, column) in data.iter_mut().zip(shape.data.chunks_exact_mut(rows)) {
                let before = row.checked_sub(1).map_or(0, |earlier| column[earlier]);
                column[*row] = column[*row].wrapping_add(before);
                *byte = column[*row];
            }
        }
        *row += 1;
        let (frame, origin) = shape.header.with_data(data)?;
        Ok(Body::Can { frame, origin })
    }
}

impl From<&Gap> for StoredGap {
    fn from(gap: &Gap) -> Self {
        Self {
            cause: gap.cause.name().to_owned(),
            from: gap.from.as_micros(),
            to: gap.to.map(MonoTime::as_micros),
            lost: gap.lost,
        }
    }
}

impl From<StoredGap> for Gap {
    fn from(stored: StoredGap) -> Self {
        Self {
            cause: GapCause::from_name(&stored.cause),
            from: MonoTime::from_micros(stored.from),
            to: stored.to.map(MonoTime::from_micros),
            lost: stored.lost,
        }
    }
}

impl From<Action> for StoredAction {
    fn from(Action { tool, caller, arguments, outcome }: Action) -> Self {
        let outcome = match outcome {
            Outcome::Allowed => StoredOutcome::Allowed,
            Outcome::Refused { error_type, summary } => StoredOutcome::Refused(error_type, summary),
            Outcome::Failed { error_type, summary } => StoredOutcome::Failed(error_type, summary),
        };
        Self { tool, caller, arguments, outcome }
    }
}

impl From<StoredAction> for Action {
    fn from(StoredAction { tool, caller, arguments, outcome }: StoredAction) -> Self {
        let outcome = match outcome {
            StoredOutcome::Allowed => Outcome::Allowed,
            StoredOutcome::Refused(error_type, summary) => Outcome::Refused { error_type, summary },
            StoredOutcome::Failed(error_type, summary) => Outcome::Failed { error_type, summary },
        };
        Self { tool, caller, arguments, outcome }
    }
}
