//! Bytes that are put into a frame by hand, and the ids that they are sent with.
//!
//! The id may be set before the bytes or after them, or in another function. So all is noted in
//! its order, and paired when the walk is over.

use std::collections::HashMap;

use rigd_base::contract::Direction::Output;

use super::places::Place;
use super::shape::{Shape, shifted};
use super::{Value, Walker};
use crate::access::{Access, AccessId, FrameId, Kind, Packed, Storage};
use crate::conventions::frames::{self, IdLikeness};
use crate::conventions::{has_word, speaks_of_signals};
use crate::sources::Site;

/// The largest length or flag that a call of a classic CAN driver is given.
const LARGEST_LENGTH: i64 = 8;
/// How far into a struct its id or payload may be, as in `frame.header.id`.
const MOST_LEVELS: usize = 2;

/// An access's number tells its order too.
#[derive(Default)]
pub struct Outgoing {
    /// The writes by buffer, each with the branch that made it.
    writes: HashMap<Storage, Vec<(AccessId, usize)>>,
    /// The ids, by the structs that hold them.
    ids: HashMap<Storage, Vec<Assigned>>,
    /// The sending calls, by the buffers and structs that they are given.
    sends: HashMap<Storage, Vec<AccessId>>,
    /// The buffer that each struct points to, as a `Can_PduType` does.
    pointers: HashMap<Storage, Storage>,
    /// The structs of each call that is given no id of its own.
    headers: HashMap<AccessId, Vec<Storage>>,
}

struct Assigned {
    at: AccessId,
    branch: usize,
    frame: Option<FrameId>,
}

/// Itself, and the structs that it is in.
fn holders(Storage { root, fields }: &Storage) -> impl Iterator<Item = Storage> {
    let lengths = (0..=fields.len()).rev().take(MOST_LEVELS + 1);
    lengths.map(|length| Storage { root: root.clone(), fields: fields[..length].to_vec() })
}

impl Walker<'_, '_> {
    /// Notes what `place` is given, if it may be a frame's id, its payload or a byte of that.
    pub(super) fn fill_frame(&mut self, place: &Place, value: &Value) {
        if place.is_element() {
            self.write_bytes(place, Some(place.width()), value);
        } else if place.is_field() && place.id_likeness() > IdLikeness::None {
            let (at, branch) = (self.accesses.len(), self.branch);
            for holder in holders(&self.storage(place)).skip(1) {
                let assigned = Assigned { at, branch, frame: value.frame_id() };
                self.outgoing.ids.entry(holder).or_default().push(assigned);
            }
        } else if let Some(array) = value
            .place
            .as_ref()
            .filter(|array| !array.is_element() && frames::is_payload(place.last_name()))
        {
            let holder = holders(&self.storage(place)).nth(1);
            self.outgoing.pointers.extend(holder.zip(Some(self.storage(array))));
        }
    }

    pub(super) fn write_bytes(&mut self, place: &Place, width: Option<usize>, value: &Value) {
        let is_padding = matches!(value.number, Some(0 | 0xff));
        let (buffer, first) = self.buffer(place);
        let first = first.filter(|_| width.is_some());
        let is_copy = first.is_none() && value.place.as_ref().is_some_and(Place::is_element);
        if is_padding || first.is_none() && (is_copy || !frames::is_payload(place.last_name())) {
            return;
        }
        let shape = Some(value.shape()).filter(|shape| shape.possible != 0).unwrap_or(Shape::ANY);
        for at in 0..width.filter(|_| first.is_some()).unwrap_or(1) {
            let byte = first.map(|first| first + at);
            let [sure, possible] =
                [shape.sure, shape.possible].map(|bits| shifted(bits, -8 * at as i64) as u8);
            let id = self.note(Kind::Superseded, Output, &place.byte_name(byte), place.site);
            self.accesses[id].packed = Some(Packed { frames: [].into(), byte, sure, possible });
            self.accesses[id].fed_by = self.causes(value);
            self.outgoing.writes.entry(buffer.clone()).or_default().push((id, self.branch));
        }
    }

    /// Notes the call, if it sends a frame, and tells whether it does.
    pub(super) fn send_frame(&mut self, name: &str, arguments: &[Value], site: Site) -> bool {
        let sending = frames::sending(name);
        let mut constants = Value::certain_ids(arguments);
        if sending == IdLikeness::None || constants.any(|id| speaks_of_signals(id)) {
            return false;
        }
        let places = || arguments.iter().filter_map(|argument| argument.place.as_ref());
        places().for_each(|place| self.recall_initial_id(place));
        let mut given = Vec::from_iter(places().map(|place| self.buffer(place).0));
        given.extend(
            places().filter_map(|place| self.outgoing.pointers.get(&self.storage(place)).cloned()),
        );
        let has_header = given.iter().any(|buffer| self.outgoing.ids.contains_key(buffer));
        let is_buffer = |argument: &Value| {
            let array =
                argument.place.as_ref().filter(|place| argument.is_address || !place.is_element());
            argument.payload().is_some()
                || array.is_some_and(|array| self.outgoing.has(&self.buffer(array).0))
        };
        let address = arguments.iter().rposition(|argument| argument.is_address);
        let as_struct = || address.filter(|_| frames::speaks_of_frames(name));
        let buffer = arguments.iter().position(is_buffer).or_else(as_struct);
        let buffer = buffer.filter(|_| sending == IdLikeness::Clear);
        let frame = buffer.filter(|_| !has_header).and_then(|at| id_among(arguments, at));
        let is_filled = given.iter().any(|buffer| self.outgoing.has(buffer));
        // In `can_send(TORQUE, &value)` the name may be a signal's.
        let is_frame = match &frame {
            Some(frame) => {
                is_filled
                    || frame.name.as_deref().is_none_or(|name| {
                        frames::names_a_frame(name) || has_word(name, "msg frame")
                    })
            }
            None => is_filled && buffer.is_some() && frames::speaks_of_frames(name),
        };
        if !has_header && !is_frame {
            return false;
        }
        let id = self.note(Kind::Frame, Output, &name.into(), site);
        self.accesses[id].packed = Some(Packed::whole(frame.into_iter().collect(), None));
        given
            .iter()
            .for_each(|buffer| self.outgoing.sends.entry(buffer.clone()).or_default().push(id));
        if has_header {
            self.outgoing.headers.insert(id, given);
        }
        true
    }

    /// Takes the id from a variable such as `static struct can_frame frame = { .can_id = 0x123 }`.
    fn recall_initial_id(&mut self, place: &Place) {
        let storage = self.storage(place);
        if let Some(value) = self.initial_field(place, frames::may_be_id) {
            let assigned = Assigned { at: 0, branch: 0, frame: value.frame_id() };
            let all = self.outgoing.ids.entry(storage).or_default();
            if all.first().is_none_or(|first| first.at > 0) {
                all.insert(0, assigned);
            }
        }
    }
}

/// The argument that is the id, where that at `buffer` is the payload.
fn id_among(arguments: &[Value], buffer: usize) -> Option<FrameId> {
    let named = arguments.iter().find(|argument| argument.bits.id_likeness > IdLikeness::None);
    if let Some(named) = named {
        return named.frame_id();
    }
    let is_id = |frame: &FrameId| match frame.number {
        Some(number) if number > LARGEST_LENGTH => true,
        _ => frame.name.as_deref().is_some_and(|name| has_word(name, "id canid msg frame")),
    };
    let before = arguments[..buffer].iter().filter_map(Value::frame_id);
    let first = arguments.first().and_then(Value::frame_id);
    let sole = first.filter(|frame| buffer == 1 && frame.number > Some(0));
    before.filter(is_id).max_by_key(|frame| frame.number).or(sole)
}

impl Outgoing {
    /// Whether bytes have been put into `buffer`.
    pub(super) fn has(&self, buffer: &Storage) -> bool {
        self.writes.contains_key(buffer)
    }

    /// Gives each call and each written byte its frame.
    pub(super) fn pair(&self, accesses: &mut [Access]) {
        for (&send, headers) in &self.headers {
            set_frame(&mut accesses[send], self.id_for(headers, (send, usize::MAX), Some(send)));
        }
        for (buffer, writes) in &self.writes {
            let holders = Vec::from_iter(holders(buffer));
            let mut sends = Vec::from_iter(
                holders.iter().filter_map(|holder| self.sends.get(holder)).flatten(),
            );
            sends.sort();
            let frames = |send: &AccessId| accesses[*send].frames();
            let has_one_frame = sends.iter().all(|send| frames(send) == frames(sends[0]));
            let is_payload = buffer.fields.last().map(|field| frames::is_payload(field));
            for &write in writes {
                let next = sends.get(sends.partition_point(|&&send| send < write.0));
                let frame = match next.or(sends.first().filter(|_| has_one_frame)) {
                    Some(&&send) => match self.headers.get(&send) {
                        Some(headers) => self.id_for(headers, write, Some(send)),
                        None => accesses[send].frames().first().cloned(),
                    },
                    None if !sends.is_empty() => None,
                    // A function may fill a frame for its caller to send.
                    None if is_payload == Some(true) => {
                        let Some(frame) = self.id_for(&holders, write, None) else { continue };
                        Some(frame)
                    }
                    None => continue,
                };
                if frame.is_none() && is_payload == Some(false) {
                    continue;
                }
                accesses[write.0].kind = Kind::Bytes;
                set_frame(&mut accesses[write.0], frame);
            }
        }
    }

    /// The id that one of `headers` has for a write, which `send` then sends.
    fn id_for(
        &self,
        headers: &[Storage],
        (write, branch): (AccessId, usize),
        send: Option<AccessId>,
    ) -> Option<FrameId> {
        let (header, all) = headers.iter().find_map(|header| self.ids.get_key_value(header))?;
        let (before, after) = all.split_at(all.partition_point(|assigned| assigned.at <= write));
        let earlier = self
            .sends
            .get(header)
            .and_then(|sends| sends[..sends.partition_point(|&send| send < write)].last().copied());
        // One that was set for an earlier frame counts only if no other is set for this one.
        let last = before.last().filter(|assigned| earlier.is_none_or(|sent| sent < assigned.at));
        let next = after.first().filter(|assigned| send.is_none_or(|send| assigned.at <= send));
        let in_branch =
            [last, next].into_iter().flatten().find(|assigned| assigned.branch == branch);
        let only = all.first().filter(|_| all.len() == 1);
        in_branch.or(last).or(next).or(before.last()).or(only)?.frame.clone()
    }
}

fn set_frame(access: &mut Access, frame: Option<FrameId>) {
    if let Some(packed) = &mut access.packed {
        packed.frames = frame.into_iter().collect();
    }
}
