//! Going through the live code from each entry point, into every call, and noting its accesses.

mod assignments;
mod bits;
mod calls;
mod constants;
mod entries;
mod flow;
mod ids;
mod naming;
mod places;
mod receiving;
mod sending;
mod shape;

use std::collections::HashMap;
use std::rc::Rc;

use bits::Bits;
use places::{Local, Place};
use rigd_base::contract::Direction;

use crate::access::{Access, AccessId, FrameId, Kind, Storage, Trail};
use crate::limits;
use crate::program::{Code, Function, Name, Program, Variable};
use crate::sources::{Site, Sources};

/// How many ids, and how many inputs, one value keeps.
const MOST_KEPT: usize = 512;

/// What is known of the value of an expression.
#[derive(Clone, Default)]
struct Value {
    number: Option<i64>,
    /// The names of constants and the strings that it may be.
    ids: Vec<Name>,
    /// Whether it can be nothing but its one id.
    is_certain: bool,
    /// The reads that it is made from.
    inputs: Vec<AccessId>,
    /// What it points to, or is a copy of.
    place: Option<Place>,
    is_address: bool,
    type_name: Option<Name>,
    bits: Bits,
    /// The call that returned it, or filled it.
    origin: Option<AccessId>,
    /// The place where it is written, if it is a named constant.
    site: Option<Site>,
}

#[derive(Default)]
struct Frame {
    function: Option<usize>,
    /// Indices into `Walker::locals`.
    names: HashMap<Name, usize>,
    returned: Option<Value>,
    /// The reads that decide whether the present statement runs.
    guards: Vec<AccessId>,
}

struct Walker<'a, 's> {
    program: &'a Program,
    sources: &'a mut Sources<'s>,
    accesses: Vec<Access>,
    /// Whether this walk began in the component.
    own: bool,
    frame: Frame,
    callers: Vec<Frame>,
    locals: Vec<Local>,
    trail: Option<Rc<Trail>>,
    parent: Option<AccessId>,
    /// Numbers the branches in the order that they are entered.
    branch: usize,
    branches: usize,
    /// How often each function was entered.
    visits: Vec<usize>,
    steps: usize,
    /// Constants whose initial values are being looked at.
    open_constants: usize,
    /// The ways that each type of struct is packed and unpacked.
    packed: HashMap<Name, Vec<Direction>>,
    /// Each access to a field, with the type of its struct.
    fields: Vec<(AccessId, Name, Storage)>,
    /// The calls that read or write whole structs.
    records: HashMap<(Storage, Direction), AccessId>,
    /// How many entry points were walked from, which tells their locals apart.
    entries: usize,
    /// The frames of which the present statement handles one.
    received: Rc<[FrameId]>,
    outgoing: sending::Outgoing,
    /// The element whose new value is being worked out.
    assigned: Option<Storage>,
}

pub fn accesses(program: &Program, sources: &mut Sources<'_>) -> Vec<Access> {
    let mut walker = Walker {
        program,
        sources,
        accesses: Vec::new(),
        own: true,
        frame: Frame::default(),
        callers: Vec::new(),
        locals: Vec::new(),
        trail: None,
        parent: None,
        branch: 0,
        branches: 0,
        visits: Vec::new(),
        steps: 0,
        open_constants: 0,
        packed: HashMap::new(),
        fields: Vec::new(),
        records: HashMap::new(),
        entries: 0,
        received: [].into(),
        outgoing: sending::Outgoing::default(),
        assigned: None,
    };
    walker.enter_all(true);
    walker.enter_all(false);
    walker.finish_fields();
    walker.outgoing.pair(&mut walker.accesses);
    walker.accesses
}

fn extend<T: PartialEq + Clone>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if list.len() < MOST_KEPT && !list.contains(item) {
            list.push(item.clone());
        }
    }
}

impl Value {
    fn made_from<'v>(parts: impl IntoIterator<Item = &'v Self>) -> Self {
        let mut made = Self::default();
        parts.into_iter().for_each(|part| extend(&mut made.inputs, &part.inputs));
        made
    }

    /// A value that is any of `values`.
    fn any_of(values: impl IntoIterator<Item = Self>) -> Self {
        values.into_iter().reduce(|all, value| all.or(&value)).unwrap_or_default()
    }

    /// The ids of those of `values` that can be nothing else.
    fn certain_ids(values: &[Self]) -> impl Iterator<Item = &Name> {
        values.iter().filter(|value| value.is_certain).flat_map(|value| &value.ids)
    }

    /// A value that is either this one or `other`.
    fn or(mut self, other: &Self) -> Self {
        self.bits = Bits::either(&self, other);
        self.origin = self.origin.or(other.origin);
        self.number = self.number.filter(|_| self.number == other.number);
        self.is_certain &= other.is_certain && self.ids == other.ids;
        extend(&mut self.ids, &other.ids);
        extend(&mut self.inputs, &other.inputs);
        self.place = self.place.or_else(|| other.place.clone());
        self.type_name = self.type_name.or_else(|| other.type_name.clone());
        self.is_address |= other.is_address;
        self
    }

    fn equals(&self, other: &Self) -> Option<bool> {
        match (self.number, other.number, &self.ids[..], &other.ids[..]) {
            (Some(one), Some(other), ..) => Some(one == other),
            (_, _, [one], [two]) if self.is_certain && other.is_certain => {
                Some(crate::program::unscoped(one) == crate::program::unscoped(two))
            }
            _ => None,
        }
    }
}

impl<'a> Walker<'a, '_> {
    fn step(&self, call: &Name, site: Site) -> Rc<Trail> {
        Rc::new(Trail { call: call.clone(), site, is_macro: false, outer: self.trail.clone() })
    }

    /// The caller may go on to fill in the rest.
    fn note(&mut self, kind: Kind, direction: Direction, name: &Name, site: Site) -> AccessId {
        self.accesses.push(Access {
            kind,
            direction,
            identifier: name.clone(),
            name: name.to_string(),
            context: String::new(),
            own: self.own,
            trail: self.step(name, site),
            parent: self.parent,
            storage: None,
            struct_direction: None,
            fed_by: Vec::new(),
            record: None,
            packed: None,
        });
        self.accesses.len() - 1
    }

    fn is_spent(&mut self) -> bool {
        self.steps += 1;
        self.steps > limits::STEPS
    }

    fn value(&mut self, code: &Code) -> Value {
        if self.is_spent() {
            return Value::default();
        }
        match code {
            Code::Number(number) => Value { number: Some(*number), ..Value::default() },
            Code::Text(text) => {
                Value { ids: vec![text.clone()], is_certain: true, ..Value::default() }
            }
            Code::Name(name, site, number) => {
                self.constant(name, *site, *number).unwrap_or_else(|| self.read_through(code))
            }
            Code::Field(..) | Code::Index(..) | Code::Pointee(_) => self.read_through(code),
            Code::AddressOf(inner) => {
                if let Code::Name(name, site, _) = &**inner {
                    self.enter_callback(name, *site);
                }
                let place = self.place(inner);
                let type_name = place.as_ref().and_then(|place| place.type_name.clone());
                Value { place, type_name, is_address: true, ..Value::default() }
            }
            Code::Cast(type_name, inner) => match &**inner {
                Code::List(_) => {
                    let place = self.new_local(&Name::default(), type_name.clone(), self.here());
                    self.initialize(&place, inner);
                    self.read(&place)
                }
                _ => {
                    let value = self.value(inner);
                    Value { type_name: type_name.clone().or(value.type_name), ..value }
                }
            },
            Code::Not(inner) => {
                let value = self.value(inner);
                Value {
                    number: value.number.map(|number| (number == 0).into()),
                    bits: value.bits.clone().negated(),
                    ..Value::made_from([&value])
                }
            }
            Code::Binary(operator, left, right) => self.binary(operator, left, right),
            Code::Assign { destination, value, operator } => {
                self.assign(destination, operator.as_deref(), value)
            }
            Code::Call(call) => self.call(call),
            Code::Macro { name, site, takes_arguments, code } => {
                self.in_macro(name, *site, *takes_arguments, |walker| walker.value(code))
            }
            Code::List(entries) => Value::any_of(entries.iter().map(|(_, code)| self.value(code))),
            Code::Declare(declared, site, value) => self.declare(declared, *site, value),
            Code::Lambda(parameters, body) => {
                let (returned, site) = (self.frame.returned.take(), self.here());
                parameters
                    .iter()
                    .for_each(|parameter| self.bind(parameter, site, Value::default()));
                self.run(body);
                std::mem::replace(&mut self.frame.returned, returned).unwrap_or_default()
            }
            Code::Nothing => Value::default(),
            _ => self.run(code).1,
        }
    }

    fn binary(&mut self, operator: &str, left: &Code, right: &Code) -> Value {
        let left = self.value(left);
        let settled = |left: &Value| match (operator, left.number?) {
            ("&&", 0) => Some(0),
            ("||", number) if number != 0 => Some(1),
            _ => None,
        };
        if let Some(number) = settled(&left) {
            return Value { number: Some(number), ..Value::default() };
        }
        let tested = match operator {
            "&&" => &left.bits.if_true[..],
            "||" => &left.bits.if_false,
            _ => &[],
        };
        let right = self.receiving(tested, |walker| walker.value(right));
        let number = match operator {
            "==" | "!=" => left.equals(&right).map(|same| (same == (operator == "==")).into()),
            _ => settled(&right).or_else(|| {
                crate::preprocess::arithmetic::apply(operator, left.number?, right.number?)
            }),
        };
        Value { number, ..self.combine(operator, &left, &right) }
    }

    /// The function that the present statement is in.
    fn function(&self) -> Option<&'a Function> {
        Some(&self.program.functions[self.frame.function?])
    }

    fn here(&self) -> Site {
        self.function().map(|function| function.site).unwrap_or_default()
    }

    fn class(&self) -> Option<Name> {
        self.function()?.class.clone()
    }

    fn variable(&self, name: &str) -> Option<&'a Variable> {
        self.program.variable(name, self.class().as_ref(), self.here().file)
    }

    fn is_in_component(&self, function: usize) -> bool {
        self.sources.file(self.program.functions[function].site.file).own
    }

    /// The reads that `value` is made from, or else those that decide whether it is used.
    fn causes(&self, value: &Value) -> Vec<AccessId> {
        if value.inputs.is_empty() { &self.frame.guards } else { &value.inputs }.clone()
    }
}
