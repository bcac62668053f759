//! A place in the code that reads or writes something that may be a signal.

use std::fmt;
use std::rc::Rc;

use rigd_base::contract::Direction;

use crate::program::Name;
use crate::sources::Site;

/// An index into the list of all accesses.
pub type AccessId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The id that is given to a COM call, or to another function that serves any signal.
    Id,
    /// The same, where nothing says that the function is about signals.
    Key,
    /// An RTE call.
    Port,
    /// A function that scales one signal.
    Codec,
    /// A getter or setter from outside the component.
    Accessor,
    /// A call of one of the component's own functions. Its name counts only for an id that has no
    /// match.
    Wrapper,
    /// A variable or a field.
    Variable {
        /// Whether code outside the component can see it.
        is_shared: bool,
    },
    /// A method with no verb and no argument, whose body is not known.
    Property,
    /// What other code gives to a function of the component, or gets from it.
    Handover,
    /// A signal's id that is given to a function of which nothing is known.
    Mention,
    /// A test for a frame's id, or a call that sends a frame.
    Frame,
    /// A byte of a payload, or some of its bits.
    Bytes,
    /// A byte of which only parts are used, or that is in no frame after all.
    Superseded,
}

/// A constant that stands for a frame. Its number is missing where its header is.
#[derive(Clone, PartialEq, Eq)]
pub struct FrameId {
    pub number: Option<i64>,
    pub name: Option<Name>,
    /// The step of a trail at which the handling of a received frame begins.
    pub depth: Option<usize>,
}

/// The place of an access in its frames.
#[derive(Clone)]
pub struct Packed {
    /// This is empty if the frames are not known.
    pub frames: Rc<[FrameId]>,
    pub byte: Option<usize>,
    /// The bits of that byte which the code singles out, and all that it may use.
    pub sure: u8,
    pub possible: u8,
}

/// A variable that outlives a call, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Storage {
    pub root: Name,
    pub fields: Vec<Name>,
}

/// The calls that led to a place, the innermost first.
pub struct Trail {
    pub call: Name,
    pub site: Site,
    pub is_macro: bool,
    pub outer: Option<Rc<Trail>>,
}

#[derive(Clone)]
pub struct Access {
    pub kind: Kind,
    pub direction: Direction,
    /// The name as the code has it.
    pub identifier: Name,
    /// The part of that which may name a signal.
    pub name: String,
    /// Names around it, which may name the message.
    pub context: String,
    /// Whether the walk began in the component.
    pub own: bool,
    pub trail: Rc<Trail>,
    /// The port, getter or setter in whose body it is.
    pub parent: Option<AccessId>,
    pub storage: Option<Storage>,
    /// Whether a field's struct is packed or unpacked, if it is only one of the two.
    pub struct_direction: Option<Direction>,
    /// The inputs that an output's value is made from.
    pub fed_by: Vec<AccessId>,
    /// The call that reads or writes the whole struct of a field.
    pub record: Option<AccessId>,
    pub packed: Option<Packed>,
}

impl fmt::Display for FrameId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.number, &self.name) {
            (Some(number), _) => write!(out, "frame {number:#X}"),
            (None, name) => write!(out, "frame {}", name.as_deref().unwrap_or("?")),
        }
    }
}

impl Access {
    /// The frames that it is in, as far as they are known.
    pub fn frames(&self) -> &[FrameId] {
        self.packed.as_ref().map_or(&[], |packed| &packed.frames)
    }

    /// The step that is about a received byte's frame alone. Later steps may be in a helper.
    pub fn handling_step(&self) -> Option<usize> {
        self.frames().first()?.depth
    }
}

impl Packed {
    pub fn whole(frames: Rc<[FrameId]>, byte: Option<usize>) -> Self {
        Self { frames, byte, sure: 0, possible: u8::MAX }
    }
}

pub fn overlap(one: &[Name], other: &[Name]) -> bool {
    one.iter().zip(other).all(|(one, other)| one == other)
}

impl Trail {
    /// The outermost first.
    pub fn steps(&self) -> Vec<&Self> {
        let all = std::iter::successors(Some(self), |trail| trail.outer.as_deref());
        let mut steps: Vec<_> = all.collect();
        steps.reverse();
        steps
    }
}
