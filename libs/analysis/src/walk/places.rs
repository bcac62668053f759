//! Variables and their fields: finding, reading and writing them.

use rigd_api::contract::Direction;

use super::{Value, Walker, extend};
use crate::access::{AccessId, Kind, Storage, overlap};
use crate::conventions;
use crate::program::{Code, Declared, Name, Variable, unscoped};
use crate::sources::Site;

const MOST_FIELDS: usize = 8;
const MOST_OPEN_CONSTANTS: usize = 4;
/// Of the values that one local variable may have.
const MOST_VALUES: usize = 64;

#[derive(Clone)]
enum Root {
    Local(usize),
    Lasting { key: Name, is_shared: bool },
}

#[derive(Clone)]
pub struct Place {
    root: Root,
    root_name: Name,
    fields: Vec<Name>,
    pub type_name: Option<Name>,
    /// The struct that the last field is in.
    owner: Option<Name>,
    /// The constants that it was given at first.
    ids: Vec<Name>,
    site: Site,
}

pub struct Local {
    /// What its name stands for: itself, unless it is a reference.
    place: Place,
    /// By field, with the branch that wrote it.
    values: Vec<(Vec<Name>, usize, Value)>,
}

impl Walker<'_, '_> {
    pub(super) fn new_local(&mut self, name: &Name, type_name: Option<Name>, site: Site) -> Place {
        let (root, root_name) = (Root::Local(self.locals.len()), name.clone());
        let (fields, ids) = (Vec::new(), Vec::new());
        let place = Place { root, root_name, fields, type_name, owner: None, ids, site };
        self.frame.names.insert(name.clone(), self.locals.len());
        self.locals.push(Local { place: place.clone(), values: Vec::new() });
        place
    }

    pub(super) fn bind(&mut self, declared: &Declared, site: Site, value: Value) {
        let type_name = declared.type_name.clone().or(value.type_name.clone());
        let place = self.new_local(&declared.name, type_name, site);
        match (self.locals.last_mut(), &value.place) {
            (Some(local), Some(other)) if declared.is_reference => local.place = other.clone(),
            _ => self.write(&place, &value),
        }
    }

    pub(super) fn declare(&mut self, declared: &Declared, site: Site, code: &Code) -> Value {
        if matches!(code, Code::List(_) | Code::Nothing) {
            let place = self.new_local(&declared.name, declared.type_name.clone(), site);
            return self.initialize(&place, code);
        }
        let mut value = self.value(code);
        // A loop's counter or a static flag does not keep the number that it starts with.
        value.number = None;
        value.is_certain = false;
        self.bind(declared, site, value.clone());
        value
    }

    pub(super) fn initialize(&mut self, place: &Place, code: &Code) -> Value {
        match code {
            Code::List(entries) if entries.iter().any(|(name, _)| name.is_some()) => {
                for (name, code) in entries {
                    match name {
                        Some((name, site)) => {
                            self.initialize(&self.field(place.clone(), name, *site), code)
                        }
                        None => self.value(code),
                    };
                }
                Value::default()
            }
            _ => {
                let value = self.value(code);
                self.write(place, &Value { number: None, is_certain: false, ..value.clone() });
                value
            }
        }
    }

    fn variable(&self, name: &str) -> Option<&'_ Variable> {
        self.program.variable(name, self.class().as_ref(), self.here().file)
    }

    /// Its value, if `name` is an enumerator, a macro, a constant or a function.
    pub(super) fn constant(
        &mut self,
        name: &Name,
        site: Site,
        number: Option<i64>,
    ) -> Option<Value> {
        if self.frame.names.contains_key(name) || &**name == "this" {
            return None;
        }
        let mut value =
            Value { number, ids: vec![name.clone()], is_certain: true, ..Value::default() };
        match self.program.variable(name, self.class().as_ref(), self.here().file) {
            Some(variable) if variable.is_constant => {
                let initial = self.initial(variable);
                if !initial.ids.is_empty() || initial.is_address {
                    return Some(initial);
                }
                (value.number, value.is_certain) = (initial.number, initial.number.is_some());
            }
            Some(_) => return None,
            // One whose header is missing.
            None if name.starts_with("g_") || name.ends_with('_') => return None,
            None => {
                self.enter_callback(name, site);
                value.is_certain = name.contains("::") || !name.starts_with(char::is_lowercase);
            }
        }
        Some(value)
    }

    fn initial(&mut self, variable: &Variable) -> Value {
        let code = variable.initial.as_ref().filter(|_| self.open_constants < MOST_OPEN_CONSTANTS);
        let Some(code) = code else { return Value::default() };
        let names = std::mem::take(&mut self.frame.names);
        self.open_constants += 1;
        let mut value = self.value(code);
        self.open_constants -= 1;
        self.frame.names = names;
        if matches!(code, Code::List(entries) if entries.len() != 1) {
            (value.number, value.is_certain, value.place) = (None, false, None);
        }
        value
    }

    fn named(&mut self, name: &Name, site: Site) -> Place {
        if let Some(&local) = self.frame.names.get(name) {
            return Place { site, ..self.locals[local].place.clone() };
        }
        let variable = self.program.variable(name, self.class().as_ref(), self.here().file);
        let initial = variable.map(|it| self.initial(it)).unwrap_or_default();
        if let Some(pointee) = initial.place.filter(|_| initial.is_address) {
            return Place { site, ..pointee };
        }
        let bare = unscoped(name);
        let key = match self.variable(name) {
            Some(Variable { class: Some(class), .. }) => format!("{class}::{bare}"),
            Some(Variable { is_static: true, file, .. }) => format!("{}:{bare}", file.0),
            _ => bare.to_owned(),
        };
        let is_shared = variable
            .is_none_or(|it| !it.is_constant && (it.is_extern || !self.sources.file(it.file).own));
        Place {
            root: Root::Lasting { key: key.into(), is_shared },
            root_name: name.clone(),
            fields: Vec::new(),
            type_name: variable.and_then(|it| it.type_name.clone()),
            owner: None,
            ids: initial.ids,
            site,
        }
    }

    fn field(&self, mut place: Place, name: &Name, site: Site) -> Place {
        place.owner = place.type_name.take();
        let member = place.owner.as_ref().and_then(|it| self.program.member(it, name));
        place.type_name = member.and_then(|it| it.type_name.clone());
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
                _ => self.pointee(base).map(|it| self.field(it, name, *site)),
            },
            Code::Index(base, index, site) => {
                let (index, mut place) = (self.value(index), self.pointee(base)?);
                let element = match (&index.ids[..], index.number) {
                    ([id], _) if index.is_certain => Some(id.clone()),
                    (_, number) => number.map(|it| it.to_string().into()),
                };
                place.fields.extend(element.filter(|_| place.fields.len() < MOST_FIELDS));
                Some(Place { site: *site, ..place })
            }
            Code::Pointee(inner) => self.pointee(inner),
            Code::Macro { name, site, takes_arguments, code } if is_place(code) => {
                let mut place = None;
                self.in_macro(name, *site, *takes_arguments, |it| {
                    place = it.place(code);
                    Value::default()
                });
                place.map(|it| Place { site: *site, ..it })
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
        let other = values.filter(|it| it.0 == place.fields).find_map(|it| it.2.place.clone());
        Some(match other {
            Some(other) => {
                let type_name = place.type_name.or(other.type_name.clone());
                Place { type_name, site: place.site, ..other }
            }
            None => place,
        })
    }

    pub(super) fn read_through(&mut self, code: &Code) -> Value {
        self.place(code).map(|it| self.read(&it)).unwrap_or_default()
    }

    pub(super) fn read(&mut self, place: &Place) -> Value {
        let mut value = match &place.root {
            Root::Local(local) => {
                let all =
                    self.locals[*local].values.iter().filter(|it| overlap(&it.0, &place.fields));
                let of = |(fields, _, value): &(Vec<Name>, usize, Value)| match *fields
                    == place.fields
                {
                    true => value.clone(),
                    false => Value { ids: value.ids.clone(), ..Value::made_from([value]) },
                };
                all.map(of).reduce(|all, it| all.or(&it)).unwrap_or_default()
            }
            Root::Lasting { .. } => Value { ids: place.ids.clone(), ..Value::default() },
        };
        let access = self.touch(place, Direction::Input);
        extend(&mut value.inputs, access.as_slice());
        value.place = value.place.or_else(|| Some(place.clone()));
        value.type_name = place.type_name.clone().or(value.type_name);
        value
    }

    pub(super) fn write(&mut self, place: &Place, value: &Value) {
        let mut value = value.clone();
        if value.inputs.is_empty() {
            value.inputs = self.frame.guards.clone();
        }
        if let Some(access) = self.touch(place, Direction::Output) {
            self.accesses[access].fed_by = value.inputs.clone();
        }
        if let Root::Local(local) = place.root {
            // A copy of a plain variable is not that variable.
            value.place.take_if(|it| {
                !value.is_address && it.type_name.is_none() && matches!(it.root, Root::Local(_))
            });
            let values = &mut self.locals[local].values;
            values.retain(|(fields, branch, _)| *fields != place.fields || *branch < self.branch);
            if values.len() < MOST_VALUES {
                values.push((place.fields.clone(), self.branch, value));
            }
        }
    }

    /// For what a call puts into a variable, whichever branch gave it its old value.
    pub(super) fn overwrite(&mut self, place: &Place, value: &Value) {
        if let Root::Local(local) = place.root {
            self.locals[local].values.retain(|(fields, ..)| *fields != place.fields);
        }
        self.write(place, value);
    }

    fn touch(&mut self, place: &Place, direction: Direction) -> Option<AccessId> {
        let (storage, is_shared) = match &place.root {
            Root::Local(_) if place.fields.is_empty() => return None,
            Root::Local(_) => (None, false),
            Root::Lasting { key, is_shared } => {
                (Some(Storage { root: key.clone(), fields: place.fields.clone() }), *is_shared)
            }
        };
        let path =
            Vec::from_iter([&place.root_name].into_iter().chain(&place.fields).map(|it| &**it));
        let is_number = |it: &&str| it.starts_with(char::is_numeric);
        let last = path.iter().rposition(|it| !is_number(it)).unwrap_or(0);
        // An element such as `table[SIG_SPEED]`.
        let is_id = last > 0
            && path[last].contains(char::is_uppercase)
            && conventions::speaks_of_signals(&format!("{} {}", path[last - 1], path[last]))
            && place.owner.as_ref().is_none_or(|it| self.program.member(it, path[last]).is_none());
        let kind = if is_id { Kind::Key } else { Kind::Variable { is_shared } };
        let id =
            self.note(kind, direction, &path.join(".").trim_start_matches('.').into(), place.site);
        let owner = place.owner.as_deref().unwrap_or_default();
        let real = self.program.real_type(owner);
        let access = &mut self.accesses[id];
        access.name = path[last..].join("_");
        access.context = format!("{} {owner} {real}", path[..last].join(" "));
        access.storage = storage;
        self.fields.extend(place.owner.as_ref().map(|_| (id, real.into())));
        Some(id)
    }
}

fn is_place(code: &Code) -> bool {
    match code {
        Code::Macro { code, .. } => is_place(code),
        _ => matches!(code, Code::Name(..) | Code::Field(..) | Code::Index(..) | Code::Pointee(_)),
    }
}
