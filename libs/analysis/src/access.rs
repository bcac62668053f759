//! A place in the code that reads or writes something that may be a signal.

use std::rc::Rc;

use rigd_api::contract::Direction;

use crate::program::Name;
use crate::sources::Site;

/// An index into the list of all accesses.
pub type AccessId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// One of the component's own. Its name counts only for an id that has no match.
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
    pub outer: Option<Rc<Trail>>,
}

pub struct Access {
    pub kind: Kind,
    pub direction: Direction,
    /// As the code has it.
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
    /// For a field, the way that its struct is packed or unpacked, if only one.
    pub struct_direction: Option<Direction>,
    /// For an output, the inputs that its value is made from.
    pub fed_by: Vec<AccessId>,
}

pub fn overlap(one: &[Name], other: &[Name]) -> bool {
    one.iter().zip(other).all(|(one, other)| one == other)
}

impl Trail {
    /// The outermost first.
    pub fn steps(&self) -> Vec<(Name, Site)> {
        let all = std::iter::successors(Some(self), |it| it.outer.as_deref());
        let mut steps: Vec<_> = all.map(|it| (it.call.clone(), it.site)).collect();
        steps.reverse();
        steps
    }
}
