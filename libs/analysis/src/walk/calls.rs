//! What a call or a macro reads and writes.

use rigd_base::contract::Direction::{Input, Output};

use super::{Value, Walker, extend};
use crate::access::{AccessId, Kind, Storage, Trail};
use crate::conventions::{self, Accessor, frames, generators};
use crate::program::{Call, Code, Name, unscoped};
use crate::sources::Site;
use crate::words::{self, Weight};

impl Walker<'_, '_> {
    pub(super) fn call(&mut self, call: &Call) -> Value {
        let (name, site) = (unscoped(&call.name), call.site);
        let receiver = call.receiver.as_ref().map(|receiver| match receiver {
            Code::Name(this, ..) if &**this == "this" => {
                Value { type_name: self.class(), ..Value::default() }
            }
            _ => self.value(receiver),
        });
        self.route(&call.arguments);
        let arguments: Vec<Value> =
            call.arguments.iter().map(|argument| self.value(argument)).collect();
        if let Some(direction) = conventions::com(name) {
            let ids = arguments.first().map(|first| first.ids.clone()).unwrap_or_default();
            let mut noted = self.note_ids(Kind::Id, direction, &ids, "", call);
            if ids.is_empty() {
                noted.push(self.note_unknown_id(direction, call, arguments.first()));
            }
            self.exchange(&noted, arguments.get(1..).unwrap_or_default(), true);
            return Value::default();
        }
        let program = self.program;
        let mut callees = self.callees(&call.name, receiver.as_ref(), self.here().file);
        let takes_them =
            |index: &usize| program.functions[*index].parameters.len() == arguments.len();
        if callees.iter().any(takes_them) {
            callees.retain(takes_them);
        }
        if let Some((direction, stem)) = generators::packer(name) {
            extend(self.packed.entry(format!("{stem}_t").into()).or_default(), &[direction]);
        }
        let struct_name = arguments.first().and_then(|first| first.type_name.as_ref());
        if let Some((name, direction)) = struct_name
            .and_then(|type_name| Some((type_name, generators::packer_of(name, type_name)?)))
        {
            extend(self.packed.entry(program.real_type(name).into()).or_default(), &[direction]);
        }
        if callees.iter().any(|&index| self.is_generated(&program.functions[index])) {
            if generators::codec(name).is_none() {
                return Value::default();
            }
            callees.clear();
        }
        let is_own = callees.iter().any(|&index| self.is_in_component(index));
        let is_plain = conventions::port(name).is_none() && generators::codec(name).is_none();
        if is_own && !self.own && is_plain {
            return self.call_into_component(callees[0], &arguments, site);
        }

        let object = receiver_name(call);
        let whole = format!("{object} {name}");
        let sends_frame = self.send_frame(whole.trim(), &arguments, site);
        let by_id = match sends_frame {
            true => Vec::new(),
            false => self.note_by_id(call, receiver.as_ref(), &arguments, callees.is_empty()),
        };
        let bytes =
            if callees.is_empty() { self.copy_bytes(name, &arguments) } else { Value::default() };
        let by_name = match by_id.is_empty() && !sends_frame && bytes.inputs.is_empty() {
            true => self.note_by_name(&call.name, site, &object, is_own),
            false => None,
        };
        let is_property = callees.is_empty() && receiver.is_some() && arguments.is_empty();
        let by_name = by_name.or_else(|| {
            (is_property && by_id.is_empty() && !conventions::is_elsewhere(&object))
                .then(|| self.note(Kind::Property, Input, &call.name, site))
        });
        let noted = [by_id, Vec::from_iter(by_name)].concat();
        let mut result = self.exchange(&noted, &arguments, callees.is_empty());
        if callees.is_empty() {
            if conventions::is_elsewhere(&whole) && !call.name.starts_with("std::") {
                // What a driver is given by its address is its handle or its buffer.
                return Value::made_from(&arguments);
            } else if noted.is_empty() {
                self.note_mentions(call, &arguments);
            }
            let inputs = self.without_body(name, &arguments, receiver.as_ref(), bytes);
            if result.inputs.is_empty() {
                result.inputs = inputs;
            }
            result.bits.id_likeness = frames::id_likeness(name, || whole.clone());
            return result;
        }
        let outer = (self.trail.clone(), self.parent);
        (self.trail, self.parent) =
            (Some(self.step(&call.name, site)), noted.first().copied().or(self.parent));
        let values = callees.iter().map(|&index| self.enter(index, &arguments, site));
        let mut value = Value::any_of(values);
        (self.trail, self.parent) = outer;
        if value.inputs.is_empty() || generators::codec(name).is_some() {
            extend(&mut value.inputs, &result.inputs);
        }
        value
    }

    /// The inputs that such a call is given. `bytes` are those that it takes from a payload.
    fn without_body(
        &mut self,
        name: &str,
        arguments: &[Value],
        receiver: Option<&Value>,
        bytes: Value,
    ) -> Vec<AccessId> {
        let given: Vec<_> =
            arguments.iter().chain(receiver).map(|argument| self.contents(argument)).collect();
        match (name, arguments, receiver) {
            ("memcpy" | "memmove", [Value { place: Some(to), .. }, _, ..], _) => {
                self.write(to, if bytes.inputs.is_empty() { &given[1] } else { &bytes });
            }
            ("store", _, Some(Value { place: Some(to), .. })) => {
                self.write(to, &Value::made_from(arguments));
            }
            _ => {}
        }
        Value::made_from(given.iter().chain([&bytes])).inputs
    }

    pub(super) fn in_macro(
        &mut self,
        name: &Name,
        site: Site,
        takes_arguments: bool,
        inside: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let is_call = takes_arguments || conventions::port(name).is_some();
        let noted = is_call.then(|| self.note_by_name(name, site, "", false)).flatten();
        let outer = (self.trail.clone(), self.parent);
        let step = Trail { call: name.clone(), site, is_macro: true, outer: self.trail.clone() };
        (self.trail, self.parent) = (Some(step.into()), noted.or(self.parent));
        let mut value = inside(self);
        (self.trail, self.parent) = outer;
        value.bits.id_likeness = value.bits.id_likeness.max(frames::id_likeness(name, String::new));
        value.origin = value.origin.or(noted);
        if value.inputs.is_empty() {
            value.inputs.extend(noted.filter(|&id| self.accesses[id].direction == Input));
        }
        value
    }

    /// The value together with what it points to.
    pub(super) fn contents(&mut self, value: &Value) -> Value {
        match &value.place {
            Some(place) if value.is_address => self.read(place),
            _ => value.clone(),
        }
    }

    /// Lets outputs take the arguments, and inputs fill them if the function's body will not.
    fn exchange(&mut self, noted: &[AccessId], arguments: &[Value], is_opaque: bool) -> Value {
        let Some(&first) = noted.first() else { return Value::default() };
        if self.accesses[first].direction == Output {
            let given: Vec<_> = match is_opaque {
                true => arguments.iter().map(|argument| self.contents(argument)).collect(),
                false => arguments.to_vec(),
            };
            let inputs = self.causes(&Value::made_from(&given));
            noted.iter().for_each(|&id| self.accesses[id].fed_by = inputs.clone());
            if let Some(whole) = arguments.last().and_then(|last| last.place.as_ref()) {
                self.records.insert((self.storage(whole), Output), first);
            }
            return Value { origin: Some(first), ..Value::default() };
        }
        let value = Value { inputs: noted.to_vec(), origin: Some(first), ..Value::default() };
        let last = arguments.last().filter(|last| last.is_address && is_opaque);
        match last.and_then(|last| last.place.as_ref()) {
            Some(place) if self.accesses[first].kind != Kind::Codec || arguments.len() > 1 => {
                self.overwrite(place, &value);
                Value::default()
            }
            _ => value,
        }
    }

    fn call_into_component(&mut self, callee: usize, arguments: &[Value], site: Site) -> Value {
        let function = &self.program.functions[callee];
        // Of a message's struct the component has the fields that it names, and no others.
        let program = self.program;
        let is_message = |argument: &&Value| {
            let stem =
                argument.type_name.as_deref().and_then(|type_name| type_name.strip_suffix("_t"));
            stem.is_some_and(|stem| program.has_packer(stem))
        };
        let plain = arguments.iter().filter(|argument| !is_message(argument));
        let given: Vec<_> = plain.map(|argument| self.contents(argument)).collect();
        let taken = self.hand_over(function, Output, site);
        self.accesses[taken].fed_by = Value::made_from(&given).inputs;
        let result =
            Value { inputs: vec![self.hand_over(function, Input, site)], ..Value::default() };
        if let Some(Value { place: Some(place), is_address: true, .. }) =
            arguments.last().filter(|last| !is_message(last))
        {
            self.write(place, &result);
        }
        result
    }

    /// Notes a function or macro whose own name may be a signal's.
    fn note_by_name(
        &mut self,
        whole: &Name,
        site: Site,
        receiver: &str,
        is_own: bool,
    ) -> Option<AccessId> {
        let name = unscoped(whole);
        let (kind, direction, subject, context) =
            if let Some((direction, rest)) = conventions::port(name) {
                (Kind::Port, direction, rest.to_owned(), String::new())
            } else if let Some((direction, stem)) = generators::codec(name) {
                (Kind::Codec, direction, stem.to_owned(), String::new())
            } else {
                let accessor =
                    conventions::accessor(name).filter(|_| !conventions::is_elsewhere(receiver))?;
                let kind = if is_own { Kind::Wrapper } else { Kind::Accessor };
                let scopes = whole.strip_suffix(name).unwrap_or_default();
                let Accessor { direction, module, subject, is_general } = accessor;
                match is_general {
                    true if module.is_empty() => (kind, direction, receiver.into(), scopes.into()),
                    true => (kind, direction, module, format!("{scopes} {receiver}")),
                    false => (kind, direction, subject, format!("{scopes} {receiver} {module}")),
                }
            };
        if !tells(&subject) {
            return None;
        }
        let id = self.note(kind, direction, whole, site);
        let access = &mut self.accesses[id];
        if kind == Kind::Port {
            // Where the RTE's source is missing, ports are taken to be joined by their elements.
            let element =
                subject.rsplit('_').position(|part| part.len() > 2 && tells(part)).unwrap_or(0);
            let parts: Vec<_> = subject.rsplit('_').take(element + 1).collect();
            access.storage =
                Some(Storage { root: format!("port {parts:?}").into(), fields: Vec::new() });
        } else if !receiver.is_empty() {
            access.identifier = format!("{receiver}.{name}").into();
        }
        (access.name, access.context) = (subject, context);
        Some(id)
    }
}

fn tells(name: &str) -> bool {
    let all = words::split(name);
    all.iter()
        .flat_map(|word| words::meaning(word))
        .any(|meaning| words::weight(meaning) != Weight::Filler)
}

pub fn receiver_name(call: &Call) -> String {
    match &call.receiver {
        Some(Code::Name(name, ..) | Code::Field(_, name, _)) if &**name != "this" => {
            name.to_string()
        }
        Some(Code::Call(inner)) => unscoped(&inner.name).to_owned(),
        _ => String::new(),
    }
}
