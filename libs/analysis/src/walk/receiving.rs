//! Bytes that are taken out of a frame by hand, once its id has been tested.

use rigd_base::contract::Direction::Input;

use super::places::Place;
use super::{Value, Walker, extend};
use crate::access::{FrameId, Kind, Packed};
use crate::conventions::{self, frames};
use crate::program::{Code, unscoped};
use crate::sources::Site;

/// A longer copy moves the payload elsewhere, and takes no signal out of it.
const WIDEST_VALUE: usize = 4;

impl Walker<'_, '_> {
    /// Runs `inside` as the handler of `frames`, or of the same frames as before if there are none.
    pub(super) fn receiving<T>(
        &mut self,
        frames: &[FrameId],
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.received.clone();
        if !frames.is_empty() {
            self.received = frames.into();
        }
        let result = inside(self);
        self.received = outer;
        result
    }

    /// Notes a frame, so that it is listed even if nothing that is done with it is understood.
    pub(super) fn note_frame(&mut self, frame: &FrameId, site: Site) {
        let id = self.note(Kind::Frame, Input, &frame.to_string().into(), site);
        self.accesses[id].packed = Some(Packed::whole([frame.clone()].into(), None));
    }

    /// Enters the handler in `{0x123, on_brake}` or `subscribe(0x123, on_brake)`.
    pub(super) fn route<'c>(&mut self, row: impl IntoIterator<Item = &'c Code>) {
        let mut id = None;
        for code in row {
            let code = if let Code::AddressOf(inner) = code { inner } else { code };
            let (callees, site) = match code {
                Code::Name(name, site, _) if !self.frame.names.contains_key(name) => {
                    (self.callees(unscoped(name), None, site.file), *site)
                }
                Code::Number(_) => (Vec::new(), self.here()),
                _ => continue,
            };
            let Some(&handler) = callees.first() else {
                id = id.or(Some(code));
                continue;
            };
            let function = &self.program.functions[handler];
            let takes_frame = function.parameters.iter().any(|parameter| {
                frames::is_payload(&parameter.name)
                    || parameter.type_name.as_deref().is_some_and(frames::speaks_of_frames)
            });
            let id = id.filter(|_| takes_frame && self.is_in_component(handler) == self.own);
            if let Some(frame) = id.and_then(|id| self.value(id).frame_id()) {
                let frame = FrameId { depth: Some(self.depth()), ..frame };
                self.note_frame(&frame, site);
                self.receiving(&[frame], |walker| walker.enter(handler, &[], site));
            }
        }
    }

    /// How many calls and macros the present statement is in.
    pub(super) fn depth(&self) -> usize {
        std::iter::successors(self.trail.as_deref(), |trail| trail.outer.as_deref()).count()
    }

    fn is_given_an_id(&self) -> bool {
        let mut parameters = self.function().into_iter().flat_map(|function| &function.parameters);
        parameters.any(|parameter| frames::may_be_id(&parameter.name))
    }

    /// Adds the `width` bytes at `place` to `value`, if that is in a received payload.
    pub(super) fn read_bytes(&mut self, place: &Place, width: Option<usize>, value: &mut Value) {
        if !frames::is_payload(place.last_name()) {
            return;
        }
        let (buffer, first) = self.buffer(place);
        let names = place.names();
        let is_outgoing = conventions::has_word(&names, "tx out") || self.outgoing.has(&buffer);
        let is_frame =
            !self.received.is_empty() || frames::speaks_of_frames(&names) || self.is_given_an_id();
        if is_outgoing || !is_frame || conventions::is_elsewhere(&names) {
            return;
        }
        let first = first.filter(|_| width.is_some());
        for at in 0..width.filter(|_| first.is_some()).unwrap_or(1) {
            let byte = first.map(|first| first + at);
            let id = self.note(Kind::Bytes, Input, &place.byte_name(byte), place.site);
            self.accesses[id].packed = Some(Packed::whole(self.received.clone(), byte));
            extend(&mut value.inputs, &[id]);
            extend(&mut value.bits.bytes, &[(id, 8 * at as i64)]);
        }
    }

    /// Follows `memcpy`, and the likes of `get_le16`, `put_be32` and `get_bits` that have no body.
    pub(super) fn copy_bytes(&mut self, name: &str, arguments: &[Value]) -> Value {
        let mut value = Value::default();
        let place = |at: usize| arguments.get(at).and_then(|argument| argument.place.as_ref());
        if let ("memcpy" | "memmove", [_, from, size]) = (name, arguments) {
            let is_inside = |at| place(at).is_some_and(|place| place.is_element());
            let width = match size.number {
                Some(size) => {
                    usize::try_from(size).ok().filter(|size| (1..=WIDEST_VALUE).contains(size))
                }
                None => (is_inside(0) || is_inside(1)).then_some(1),
            };
            let is_move =
                width.is_none() && place(0).is_some_and(|to| frames::is_payload(to.last_name()));
            if let Some(from) = place(1).filter(|_| !is_move) {
                self.read_bytes(from, width, &mut value);
            }
            if let Some(to) = place(0).filter(|to| frames::is_payload(to.last_name())) {
                let given = self.contents(from);
                self.write_bytes(to, width, &Value::made_from([&given, &value]));
            }
        } else if let Some(width) = frames::width_in(name).filter(|_| !name.contains("crc")) {
            // A further argument may be an offset, in bits or in bytes.
            let writes = conventions::has_word(name, "put set write store append");
            match (arguments.iter().find_map(Value::payload), writes) {
                (Some(to), true) => {
                    let width = (arguments.len() == 2).then_some(width);
                    self.write_bytes(to, width, &Value::made_from(arguments));
                }
                (Some(from), false) => {
                    self.read_bytes(from, (arguments.len() == 1).then_some(width), &mut value);
                    // The helper may swap the bytes, so a later mask cannot be placed.
                    value.bits.bytes.clear();
                }
                (None, _) => {}
            }
        } else if conventions::has_word(name, "bit bits bytes extract")
            && !self.received.is_empty()
            && let Some(from) = arguments.iter().find_map(Value::payload)
        {
            self.read_bytes(from, None, &mut value);
        }
        value
    }
}
