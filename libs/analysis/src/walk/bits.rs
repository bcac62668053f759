//! What shifts, masks and comparisons tell about a value that comes from a frame or goes into one.

use super::places::Place;
use super::shape::{Shape, shifted};
use super::{Value, Walker, extend};
use crate::access::{AccessId, FrameId, Kind};
use crate::conventions::frames::{IdLikeness, is_payload, names_a_frame};
use crate::conventions::speaks_of_signals;

const STANDARD_ID_MASK: i64 = 0x7ff;
/// A smaller number is more often a state or a kind than a frame's id.
const LARGEST_ENUMERATOR: i64 = 31;

#[derive(Clone, Default)]
pub struct Bits {
    /// The received bytes that are in it, each with the place of its lowest bit.
    pub bytes: Vec<(AccessId, i64)>,
    pub shape: Option<Shape>,
    /// The number that a variable was last given. It may have changed since.
    pub assigned: Option<i64>,
    pub id_likeness: IdLikeness,
    /// The frames of which the received one is one, if the value is true and if it is false.
    pub if_true: Vec<FrameId>,
    pub if_false: Vec<FrameId>,
}

impl Value {
    pub(super) fn shape(&self) -> Shape {
        self.number.map(Shape::exactly).or(self.bits.shape).unwrap_or(Shape::ANY)
    }

    /// The value as a variable holds it. A loop's counter or a static flag does not keep its first
    /// number.
    pub(super) fn stored(mut self) -> Self {
        self.bits.shape = Some(self.shape());
        self.bits.assigned = self.number.take().or(self.bits.assigned);
        self.is_certain = false;
        self
    }

    /// The payload that it points into, which a byte taken from one does not.
    pub(super) fn payload(&self) -> Option<&Place> {
        let place = self.place.as_ref().filter(|place| self.is_address || !place.is_element());
        place.filter(|place| is_payload(place.last_name()))
    }

    /// The frame that it stands for, if it is a constant.
    pub(super) fn frame_id(&self) -> Option<FrameId> {
        let name = match &self.ids[..] {
            [only] if only.contains(char::is_uppercase) => Some(only.clone()),
            _ => None,
        };
        let number = self.number.or(self.bits.assigned);
        (number.is_some() || name.is_some()).then_some(FrameId { number, name, depth: None })
    }
}

impl Bits {
    /// The bits of a value that is either `one` or `other`.
    pub(super) fn either(one: &Value, other: &Value) -> Self {
        let mut bytes = one.bits.bytes.clone();
        extend(&mut bytes, &other.bits.bytes);
        let assigned = |value: &Value| value.number.or(value.bits.assigned);
        Self {
            bytes,
            shape: Some(one.shape().with(other.shape())),
            assigned: assigned(one).filter(|_| assigned(one) == assigned(other)),
            id_likeness: one.bits.id_likeness.max(other.bits.id_likeness),
            ..Self::default()
        }
    }

    pub(super) fn negated(self) -> Self {
        Self::truth(self.if_false, self.if_true)
    }

    fn truth(if_true: Vec<FrameId>, if_false: Vec<FrameId>) -> Self {
        Self { if_true, if_false, shape: Some(Shape::exactly(1)), ..Self::default() }
    }
}

impl Walker<'_, '_> {
    /// The result of `left operator right`, but for its number.
    pub(super) fn combine(&mut self, operator: &str, left: &Value, right: &Value) -> Value {
        let mut value = Value::made_from([left, right]);
        let (one, other) = (&left.bits, &right.bits);
        let any = |one: &Vec<_>, other: &Vec<_>| if one.is_empty() { other } else { one }.clone();
        let both = |one: &[FrameId], other: &[FrameId]| match one.is_empty() || other.is_empty() {
            true => Vec::new(),
            false => [one, other].concat(),
        };
        match (operator, left.number, right.number) {
            ("&&", ..) => {
                let if_true = any(&one.if_true, &other.if_true);
                value.bits = Bits::truth(if_true, both(&one.if_false, &other.if_false));
            }
            ("||", ..) => {
                let if_false = any(&one.if_false, &other.if_false);
                value.bits = Bits::truth(both(&one.if_true, &other.if_true), if_false);
            }
            ("==" | "!=", ..) => {
                let frame =
                    self.tested_frame(left, right).or_else(|| self.tested_frame(right, left));
                let bits = Bits::truth(Vec::from_iter(frame), Vec::new());
                value.bits = if operator == "==" { bits } else { bits.negated() };
            }
            ("<" | ">" | "<=" | ">=", ..) => value.bits.shape = Some(Shape::exactly(1)),
            ("&", _, Some(mask)) => self.mask(&mut value, left, mask),
            ("&", Some(mask), _) => self.mask(&mut value, right, mask),
            ("<<", _, Some(by @ 0..64)) => {
                let Shape { sure, possible } = left.shape();
                value.bits.shape = Some(Shape { sure: sure << by, possible: possible << by });
                value.bits.bytes = one.bytes.iter().map(|&(id, at)| (id, at + by)).collect();
            }
            (">>", _, Some(by @ 0..64)) => {
                self.keep_bits(&mut value, left, !0 << by);
                value.bits.bytes.iter_mut().for_each(|(_, at)| *at -= by);
            }
            ("|" | "^", ..) => {
                value.bits = Bits { assigned: None, ..Bits::either(left, right) };
                // As in `0x123 | CAN_EFF_FLAG`.
                if right.ids.iter().any(|id| id.ends_with("_FLAG")) {
                    (value.ids, value.bits.assigned) = (left.ids.clone(), left.number);
                }
            }
            ("+", _, by) => {
                value.bits.bytes = Bits::either(left, right).bytes;
                value.place = left
                    .payload()
                    .filter(|_| left.is_address || one.shape.is_none())
                    .and_then(|place| place.advanced(by));
                value.is_address = value.place.is_some();
            }
            _ => {}
        }
        value
    }

    fn mask(&mut self, value: &mut Value, of: &Value, mask: i64) {
        self.keep_bits(value, of, mask);
        let possible = of.shape().possible & mask;
        // `& 0xFF` only cuts a value to its byte, and says nothing of its width.
        let sure = if mask & 0xff == 0xff { of.shape().sure & mask } else { possible };
        value.bits.shape = Some(Shape { sure, possible });
        if mask & STANDARD_ID_MASK == STANDARD_ID_MASK {
            value.bits.id_likeness = of.bits.id_likeness;
        }
    }

    /// Puts a narrower read in the place of each that loses bits. The old one is not narrowed
    /// itself, since a variable may hold it for other masks.
    fn keep_bits(&mut self, value: &mut Value, of: &Value, mask: i64) {
        for &(id, at) in &of.bits.bytes {
            let mut narrower = self.accesses[id].clone();
            let Some(packed) = &mut narrower.packed else { continue };
            let kept = packed.possible & shifted(mask, -at) as u8;
            if kept == packed.possible || self.is_spent() {
                value.bits.bytes.push((id, at));
                continue;
            }
            (packed.sure, packed.possible, narrower.kind) = (kept, kept, Kind::Bytes);
            self.accesses[id].kind = Kind::Superseded;
            value.inputs.retain(|&input| input != id);
            if kept != 0 {
                value.inputs.push(self.accesses.len());
                value.bits.bytes.push((self.accesses.len(), at));
                self.accesses.push(narrower);
            }
        }
    }

    /// The frame that `subject == label` asks for.
    pub(super) fn tested_frame(&mut self, subject: &Value, label: &Value) -> Option<FrameId> {
        let frame = label.frame_id().filter(|_| label.number.is_some() || label.is_certain)?;
        if frame.name.as_deref().is_some_and(speaks_of_signals) {
            return None;
        }
        let is_named = frame.name.as_deref().is_some_and(names_a_frame);
        let is_large = frame.number.is_some_and(|number| number > LARGEST_ENUMERATOR);
        // `hdr.IDE == CAN_ID_STD` tests no id.
        let is_id = subject.bits.id_likeness > IdLikeness::None;
        if !(is_id || is_named && is_large) {
            return None;
        }
        let frame = FrameId { depth: Some(self.depth()), ..frame };
        if is_named || is_large || subject.bits.id_likeness == IdLikeness::Clear {
            let site = subject.place.as_ref().map_or(self.here(), |place| place.site);
            self.note_frame(&frame, label.site.unwrap_or(site));
        }
        Some(frame)
    }
}
