//! Variables and their fields: finding, reading and writing them.

use rigd_base::contract::Direction;

use super::shape::Shape;
use super::{Value, Walker, extend};
use crate::access::overlap;
use crate::conventions::speaks_of_signals;
use crate::program::{Code, Declared, Name, Variable, unscoped};
use crate::sources::Site;

pub const MOST_FIELDS: usize = 8;
/// How many values one local variable may have.
const MOST_VALUES: usize = 64;

#[derive(Clone)]
pub enum Root {
    Local(usize),
    Lasting { key: Name, is_shared: bool },
}

#[derive(Clone)]
pub struct Place {
    pub root: Root,
    pub root_name: Name,
    pub fields: Vec<Name>,
    pub type_name: Option<Name>,
    /// The struct that the last field is in.
    pub owner: Option<Name>,
    /// The constants that it was given at first.
    ids: Vec<Name>,
    pub site: Site,
    /// Whether it is an element of a payload whose index is not known.
    pub is_computed: bool,
}

pub struct Local {
    /// What its name stands for: itself, unless it is a reference.
    place: Place,
    /// The values by field, each with the branch that wrote it.
    values: Vec<(Vec<Name>, usize, Value)>,
}

impl Place {
    /// A variable as a whole.
    fn whole(root: Root, name: &Name, type_name: Option<Name>, site: Site) -> Self {
        let (root_name, fields, ids) = (name.clone(), Vec::new(), Vec::new());
        Self { root, root_name, fields, type_name, owner: None, ids, site, is_computed: false }
    }
}

impl Walker<'_, '_> {
    pub(super) fn new_local(&mut self, name: &Name, type_name: Option<Name>, site: Site) -> Place {
        let place = Place::whole(Root::Local(self.locals.len()), name, type_name, site);
        self.frame.names.insert(name.clone(), self.locals.len());
        self.locals.push(Local { place: place.clone(), values: Vec::new() });
        place
    }

    pub(super) fn bind(&mut self, declared: &Declared, site: Site, mut value: Value) {
        // An array is passed as its address.
        value.is_address |= declared.is_pointer && value.place.is_some();
        let type_name = declared.type_name.clone().or(value.type_name.clone());
        let place = self.new_local(&declared.name, type_name, site);
        match (self.locals.last_mut(), &value.place) {
            (Some(local), Some(other)) if declared.is_reference => local.place = other.clone(),
            _ => self.write(&place, &value),
        }
    }

    fn named(&mut self, name: &Name, site: Site) -> Place {
        if let Some(&local) = self.frame.names.get(name) {
            return Place { site, ..self.locals[local].place.clone() };
        }
        let variable = self.variable(name);
        let initial = variable.map(|variable| self.initial(variable)).unwrap_or_default();
        if let Some(pointee) = initial.place.filter(|_| initial.is_address) {
            return Place { site, ..pointee };
        }
        let bare = unscoped(name);
        let key = match variable {
            Some(Variable { class: Some(class), .. }) => format!("{class}::{bare}"),
            Some(Variable { is_static: true, file, .. }) => format!("{}:{bare}", file.0),
            _ => bare.to_owned(),
        };
        let is_shared = variable.is_none_or(|variable| {
            !variable.is_constant
                && (!variable.is_static && variable.class.is_none()
                    || !self.sources.file(variable.file).own)
        });
        let root = Root::Lasting { key: key.into(), is_shared };
        let type_name = variable.and_then(|variable| variable.type_name.clone());
        Place { ids: initial.ids, ..Place::whole(root, name, type_name, site) }
    }

    pub(super) fn field(&self, mut place: Place, name: &Name, site: Site) -> Place {
        place.owner = place.type_name.take();
        let member = place.owner.as_ref().and_then(|owner| self.program.member(owner, name));
        place.type_name = member.and_then(|member| member.type_name.clone());
        if place.fields.len() < MOST_FIELDS {
            place.fields.push(name.clone());
        }
        Place { site, ..place }
    }

    pub(super) fn place(&mut self, code: &Code) -> Option<Place> {
        match code {
            Code::Name(name, site, _) => Some(self.named(name, *site)),
            Code::Field(base, name, site) => match &**base {
                Code::Name(base, ..) if &**base == "this" => {
                    let local = self.frame.names.remove_entry(name);
                    let place = self.named(name, *site);
                    self.frame.names.extend(local);
                    Some(place)
                }
                _ => self.pointee(base).map(|owner| self.field(owner, name, *site)),
            },
            Code::Index(base, index, site) => {
                let (index, mut place) = (self.value(index), self.pointee(base)?);
                let is_signal = index.ids.iter().any(|id| speaks_of_signals(id));
                if let Some(byte) = place
                    .advanced(index.number)
                    .filter(|_| !is_signal && (index.number.is_some() || !index.is_certain))
                {
                    return Some(Place { site: *site, ..byte });
                }
                let element = match (&index.ids[..], index.number) {
                    ([id], _) if index.is_certain => Some(id.clone()),
                    (_, number) => number.map(|number| number.to_string().into()),
                };
                place.fields.extend(element.filter(|_| place.fields.len() < MOST_FIELDS));
                Some(Place { site: *site, ..place })
            }
            Code::Pointee(inner) => {
                let place = self.pointee(inner)?;
                let is_cast = matches!(**inner, Code::Cast(..)) && place.width() > 1;
                Some(place.advanced(Some(0)).filter(|_| is_cast).unwrap_or(place))
            }
            Code::Macro { name, site, takes_arguments, code } if is_place(code) => {
                let mut place = None;
                self.in_macro(name, *site, *takes_arguments, |walker| {
                    place = walker.place(code);
                    Value::default()
                });
                place.map(|place| Place { site: *site, ..place })
            }
            _ => {
                let value = self.value(code);
                Some(self.behind(value))
            }
        }
    }

    /// What a value points to, or else a nameless variable that holds it.
    fn behind(&mut self, value: Value) -> Place {
        if let Some(place) = value.place {
            return Place { type_name: value.type_name.or(place.type_name.clone()), ..place };
        }
        let place = self.new_local(&Name::default(), value.type_name.clone(), self.here());
        self.write(&place, &value);
        place
    }

    /// What `code` points to or is a copy of, as far as that is known, or else itself.
    fn pointee(&mut self, code: &Code) -> Option<Place> {
        let place = self.place(code)?;
        let (Root::Local(local), true) = (&place.root, is_place(code)) else { return Some(place) };
        let values = self.locals[*local].values.iter().rev();
        let mut values = values.filter(|(fields, ..)| *fields == place.fields);
        let Some(other) = values.find_map(|(.., value)| value.place.clone()) else {
            return Some(place);
        };
        let type_name = place.type_name.or(other.type_name.clone());
        Some(Place { type_name, site: place.site, ..other })
    }

    pub(super) fn read_through(&mut self, code: &Code) -> Value {
        self.place(code).map(|place| self.read(&place)).unwrap_or_default()
    }

    pub(super) fn read(&mut self, place: &Place) -> Value {
        let mut value = match &place.root {
            Root::Local(local) => {
                let stored = self.locals[*local].values.iter();
                let stored = stored.filter(|(fields, ..)| overlap(fields, &place.fields));
                Value::any_of(stored.map(|(fields, _, value)| match *fields == place.fields {
                    true => value.clone(),
                    false => Value { ids: value.ids.clone(), ..Value::made_from([value]) },
                }))
            }
            Root::Lasting { .. } => Value { ids: place.ids.clone(), ..Value::default() },
        };
        let access = self.touch(place, Direction::Input);
        extend(&mut value.inputs, access.as_slice());
        value.bits.id_likeness = value.bits.id_likeness.max(place.id_likeness());
        if place.is_element() && self.assigned == Some(self.storage(place)) {
            // What `data[0] = data[0] & 0xF0 | x` keeps, it does not write.
            value.bits.shape = Some(Shape::exactly(0));
        } else if place.is_element() {
            self.read_bytes(place, Some(place.width()), &mut value);
        }
        value.place = value.place.or_else(|| Some(place.clone()));
        value.type_name = place.type_name.clone().or(value.type_name);
        value
    }

    pub(super) fn write(&mut self, place: &Place, value: &Value) {
        let mut value = Value { inputs: self.causes(value), ..value.clone() };
        if let Some(call) = value.origin {
            self.records.insert((self.storage(place), self.accesses[call].direction), call);
        }
        if let Some(access) = self.touch(place, Direction::Output) {
            self.accesses[access].fed_by = value.inputs.clone();
        }
        if let Root::Local(local) = place.root {
            // A copy of a plain variable is not that variable.
            value.place.take_if(|source| {
                !value.is_address
                    && source.type_name.is_none()
                    && matches!(source.root, Root::Local(_))
            });
            let values = &mut self.locals[local].values;
            values.retain(|(fields, branch, _)| *fields != place.fields || *branch < self.branch);
            if values.len() < MOST_VALUES {
                values.push((place.fields.clone(), self.branch, value));
            }
        }
    }

    /// Stores what a call puts into a variable, whichever branch gave it its old value.
    pub(super) fn overwrite(&mut self, place: &Place, value: &Value) {
        if let Root::Local(local) = place.root {
            self.locals[local].values.retain(|(fields, ..)| *fields != place.fields);
        }
        self.write(place, value);
    }
}

fn is_place(code: &Code) -> bool {
    match code {
        Code::Macro { code, .. } => is_place(code),
        _ => matches!(code, Code::Name(..) | Code::Field(..) | Code::Index(..) | Code::Pointee(_)),
    }
}
