//! What a call or a macro reads and writes.

use rigd_api::contract::Direction::{self, Input, Output};

use super::{Value, Walker, extend};
use crate::access::{AccessId, Kind, Storage};
use crate::conventions::{self, speaks_of_signals};
use crate::program::{Call, Code, Name, unscoped};
use crate::sources::Site;
use crate::words::{self, Weight};

impl Walker<'_, '_> {
    pub(super) fn call(&mut self, call: &Call) -> Value {
        let (name, site) = (unscoped(&call.name), call.site);
        let receiver = call.receiver.as_ref().map(|it| match it {
            Code::Name(this, ..) if &**this == "this" => {
                Value { type_name: self.class(), ..Value::default() }
            }
            _ => self.value(it),
        });
        let arguments: Vec<Value> = call.arguments.iter().map(|it| self.value(it)).collect();
        if let Some(direction) = conventions::com(name) {
            let ids = arguments.first().map(|it| it.ids.clone()).unwrap_or_default();
            let mut noted = self.note_ids(Kind::Id, direction, &ids, "", call);
            if ids.is_empty() {
                noted.push(self.note_unknown_id(direction, call, arguments.first()));
            }
            self.exchange(&noted, arguments.get(1..).unwrap_or_default(), true);
            return Value::default();
        }
        let program = self.program;
        let mut targets = self.targets(&call.name, receiver.as_ref(), self.here().file);
        let takes_them = |it: &usize| program.functions[*it].parameters.len() == arguments.len();
        if targets.iter().any(takes_them) {
            targets.retain(takes_them);
        }
        if let Some((direction, stem)) = conventions::packer(name) {
            extend(self.packed.entry(format!("{stem}_t").into()).or_default(), &[direction]);
        }
        if targets.iter().any(|&it| self.is_generated(&program.functions[it])) {
            return Value::default();
        }
        let is_own =
            targets.iter().any(|&it| self.sources.file(program.functions[it].site.file).own);
        if is_own
            && !self.own
            && conventions::port(name).is_none()
            && conventions::codec(name).is_none()
        {
            return self.call_into_component(targets[0], &arguments, site);
        }

        let by_id = self.note_by_id(call, receiver.as_ref(), &arguments);
        let by_name = match by_id.is_empty() {
            true => self.note_by_name(&call.name, site, &receiver_name(call), is_own),
            false => None,
        };
        let is_property = targets.is_empty() && receiver.is_some() && arguments.is_empty();
        let by_name = by_name.or_else(|| {
            (is_property && by_id.is_empty() && !conventions::is_elsewhere(&receiver_name(call)))
                .then(|| self.note(Kind::Property, Input, &call.name, site))
        });
        let noted = [by_id, Vec::from_iter(by_name)].concat();
        let mut result = self.exchange(&noted, &arguments, targets.is_empty());
        if targets.is_empty() {
            let given: Vec<_> =
                arguments.iter().chain(&receiver).map(|it| self.contents(it)).collect();
            let made = Value::made_from(&given);
            if let ("memcpy" | "memmove", [Value { place: Some(to), .. }, ..]) =
                (name, &arguments[..])
            {
                self.write(to, given.get(1).unwrap_or(&made));
            } else if let ("store", Some(Value { place: Some(to), .. })) = (name, &receiver) {
                self.write(to, &Value::made_from(&arguments));
            }
            if result.inputs.is_empty() {
                result.inputs = made.inputs;
            }
            return result;
        }
        let outer = (self.trail.clone(), self.parent);
        (self.trail, self.parent) =
            (Some(self.step(&call.name, site)), noted.first().copied().or(self.parent));
        let values: Vec<_> = targets.iter().map(|&it| self.enter(it, &arguments, site)).collect();
        (self.trail, self.parent) = outer;
        let mut value = values.into_iter().reduce(|all, it| all.or(&it)).unwrap_or_default();
        if value.inputs.is_empty() || conventions::codec(name).is_some() {
            extend(&mut value.inputs, &result.inputs);
        }
        value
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
        (self.trail, self.parent) = (Some(self.step(name, site)), noted.or(self.parent));
        let mut value = inside(self);
        (self.trail, self.parent) = outer;
        if value.inputs.is_empty() {
            value.inputs.extend(noted.filter(|&it| self.accesses[it].direction == Input));
        }
        value
    }

    /// With what it points to.
    fn contents(&mut self, value: &Value) -> Value {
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
                true => arguments.iter().map(|it| self.contents(it)).collect(),
                false => arguments.to_vec(),
            };
            let mut inputs = Value::made_from(&given).inputs;
            if inputs.is_empty() {
                inputs = self.frame.guards.clone();
            }
            noted.iter().for_each(|&it| self.accesses[it].fed_by = inputs.clone());
            return Value::default();
        }
        let value = Value { inputs: noted.to_vec(), ..Value::default() };
        let last = arguments.last().filter(|it| it.is_address && is_opaque);
        match last.and_then(|it| it.place.as_ref()) {
            Some(place) if self.accesses[first].kind != Kind::Codec => {
                self.overwrite(place, &value);
                Value::default()
            }
            _ => value,
        }
    }

    fn call_into_component(&mut self, target: usize, arguments: &[Value], site: Site) -> Value {
        let function = &self.program.functions[target];
        let given: Vec<_> = arguments.iter().map(|it| self.contents(it)).collect();
        let taken = self.hand_over(function, Output, site);
        self.accesses[taken].fed_by = Value::made_from(&given).inputs;
        let result =
            Value { inputs: vec![self.hand_over(function, Input, site)], ..Value::default() };
        if let Some(Value { place: Some(place), is_address: true, .. }) = arguments.last() {
            self.write(place, &result);
        }
        result
    }

    fn note_ids(
        &mut self,
        kind: Kind,
        direction: Direction,
        ids: &[Name],
        context: &str,
        call: &Call,
    ) -> Vec<AccessId> {
        // A table of ids holds other constants too.
        let some_say_so = ids.iter().any(|it| speaks_of_signals(it));
        let note = |id: &Name| {
            let noted = self.note(kind, direction, id, call.site);
            self.accesses[noted].trail = self.step(&call.name, call.site);
            self.accesses[noted].context = context.to_owned();
            noted
        };
        ids.iter().filter(|it| !some_say_so || speaks_of_signals(it)).map(note).collect()
    }

    fn note_unknown_id(
        &mut self,
        direction: Direction,
        call: &Call,
        id: Option<&Value>,
    ) -> AccessId {
        let shown = id.and_then(|it| it.number).map_or("?".to_owned(), |it| it.to_string());
        let noted = self.note(Kind::Id, direction, &call.name, call.site);
        self.accesses[noted].identifier = format!("{}({shown})", call.name).into();
        self.accesses[noted].name.clear();
        noted
    }

    /// For `can_get(SIG_SPEED)`, `bus.read<Speed>()` or `send("Lamp", "Mode", on)`.
    fn note_by_id(
        &mut self,
        call: &Call,
        receiver: Option<&Value>,
        arguments: &[Value],
    ) -> Vec<AccessId> {
        let whole = format!("{} {}", receiver_name(call), call.name);
        let accessor = conventions::accessor(unscoped(&call.name));
        let Some(accessor) = accessor.filter(|_| !conventions::is_elsewhere(&whole)) else {
            return Vec::new();
        };
        // The last argument of a write is the value.
        let count = arguments.len().saturating_sub(usize::from(accessor.direction == Output));
        let templates: Vec<Value> =
            call.template_arguments.iter().map(|it| self.value(it)).collect();
        let is_name = |it: &Name| !it.contains([' ', '%']) && !it.ends_with("_t");
        let keys: Vec<&Value> = (arguments[..count].iter().chain(&templates).chain(receiver))
            .filter(|it| !it.ids.is_empty() && it.ids.iter().all(is_name))
            .collect();
        let says_so = keys.iter().find(|it| it.ids.iter().any(|it| speaks_of_signals(it)));
        let is_place =
            |it: &&&Value| conventions::has_word(&it.ids[0], "msg message frame bus channel ch");
        let are_texts = call.arguments.iter().filter(|it| matches!(it, Code::Text(_))).count() > 1;
        let likeliest =
            keys.iter().filter(|it| !is_place(it)).nth(are_texts.into()).or(keys.first());
        let Some(key) = says_so.or(likeliest.filter(|_| accessor.is_general)) else {
            return Vec::new();
        };
        let others = keys.iter().filter(|it| !std::ptr::eq(**it, *key)).map(|it| &*it.ids[0]);
        let context = Vec::from_iter(others.chain([&*accessor.module])).join(" ");
        let is_sure = says_so.is_some()
            || speaks_of_signals(&whole)
            || conventions::has_word(&whole, "can com bus");
        self.note_ids(
            if is_sure { Kind::Id } else { Kind::Key },
            accessor.direction,
            &key.ids,
            &context,
            call,
        )
    }

    /// For a function or macro whose own name may be a signal's.
    fn note_by_name(
        &mut self,
        whole: &Name,
        site: Site,
        receiver: &str,
        is_own: bool,
    ) -> Option<AccessId> {
        let name = unscoped(whole);
        let (kind, direction, subject, context) = if let Some((direction, rest)) =
            conventions::port(name)
        {
            (Kind::Port, direction, rest.to_owned(), String::new())
        } else if let Some((direction, stem)) = conventions::codec(name) {
            (Kind::Codec, direction, stem.to_owned(), String::new())
        } else {
            let it =
                conventions::accessor(name).filter(|_| !conventions::is_elsewhere(receiver))?;
            let kind = if is_own { Kind::Wrapper } else { Kind::Accessor };
            let scopes = whole.strip_suffix(name).unwrap_or_default();
            match it.is_general {
                true if it.module.is_empty() => {
                    (kind, it.direction, receiver.to_owned(), scopes.to_owned())
                }
                true => (kind, it.direction, it.module, format!("{scopes} {receiver}")),
                false => {
                    (kind, it.direction, it.subject, format!("{scopes} {receiver} {}", it.module))
                }
            }
        };
        if !tells(&subject) {
            return None;
        }
        let id = self.note(kind, direction, whole, site);
        let access = &mut self.accesses[id];
        if kind == Kind::Port {
            // Where the RTE's source is missing, ports are taken to be joined by their elements.
            let element = subject.rsplit('_').position(|it| it.len() > 2 && tells(it)).unwrap_or(0);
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
    all.iter().flat_map(|it| words::meaning(it)).any(|it| words::weight(it) != Weight::Filler)
}

fn receiver_name(call: &Call) -> String {
    match &call.receiver {
        Some(Code::Name(name, ..) | Code::Field(_, name, _)) if &**name != "this" => {
            name.to_string()
        }
        Some(Code::Call(inner)) => unscoped(&inner.name).to_owned(),
        _ => String::new(),
    }
}
