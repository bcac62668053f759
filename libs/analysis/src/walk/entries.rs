//! Where a walk begins, and how it goes into a function.

use std::collections::HashSet;

use rigd_base::contract::Direction;

use super::{Frame, Value, Walker};
use crate::access::{AccessId, Kind, Storage};
use crate::conventions::{self, generators};
use crate::limits;
use crate::program::{Code, Declared, Function, Name, unscoped};
use crate::sources::{FileId, Site};

/// How often a function that is given no id is visited. More visits would only find the same again.
const MOST_VISITS: usize = 32;
/// The same while a frame may be handled, since a helper finds other bytes each time.
const MOST_FRAME_VISITS: usize = 1024;
/// How many of the functions that a call may mean are entered, as with a virtual method.
const MOST_CALLEES: usize = 4;

impl Walker<'_, '_> {
    /// Walks from the entry points of the component, or from those of everything else.
    pub(super) fn enter_all(&mut self, own: bool) {
        let program = self.program;
        (self.own, self.steps, self.visits) = (own, 0, vec![0; program.functions.len()]);
        let libraries = self.libraries();
        let mut entries: Vec<usize> = (0..program.functions.len())
            .filter(|&index| self.is_entry(&program.functions[index], &libraries))
            .collect();
        // One that is called is better seen with its arguments.
        entries.sort_by_key(|&index| program.callers.contains_key(&program.functions[index].name));
        // A table of tasks or handlers makes its functions entry points.
        let variables = program.variables.values().flatten();
        let (mut listed, mut rows) = (Vec::new(), Vec::new());
        for variable in variables.filter(|variable| self.sources.file(variable.file).own == own) {
            variable.initial.iter().for_each(|code| names_in(code, &mut listed, &mut rows));
        }
        listed.sort();
        rows.sort_by_key(|(site, _)| *site);
        for (_, row) in rows {
            self.route(row.iter().map(|(_, code)| code));
        }
        entries.extend(listed.iter().flat_map(|(name, site)| self.callees(name, None, site.file)));
        for entry in entries {
            let function = &program.functions[entry];
            if self.visits[entry] == 0 && self.is_in_component(entry) == own {
                self.enter(entry, &[], function.site);
                self.locals.clear();
                self.entries += 1;
            }
            if self.steps > limits::STEPS {
                let problem = format!("the analysis stopped here, after {} steps", limits::STEPS);
                return self.sources.complain(function.site, problem);
            }
        }
        for function in program.functions.iter().filter(|function| own && !function.is_static) {
            if self.sources.file(function.site.file).own {
                self.hand_over(function, Direction::Input, function.site);
                self.hand_over(function, Direction::Output, function.site);
            }
        }
    }

    /// The files that offer getters and setters to others, and so may offer more than are used.
    fn libraries(&self) -> HashSet<FileId> {
        let is_used = |function: &&Function| {
            let mut callers = self.program.callers.get(&function.name).into_iter().flatten();
            let stem = self.sources.file(function.site.file).stem();
            conventions::accessor(&function.name).is_some()
                && callers.any(|&file| {
                    let caller = self.sources.file(file);
                    caller.own && caller.stem() != stem && caller.stem() != "main"
                })
        };
        self.program.functions.iter().filter(is_used).map(|function| function.site.file).collect()
    }

    fn is_entry(&self, function: &Function, libraries: &HashSet<FileId>) -> bool {
        let name = &function.name;
        let is_offered = libraries.contains(&function.site.file)
            && conventions::accessor(name).is_some_and(|accessor| {
                !conventions::has_word(name, "update poll rx tx inputs outputs all")
                    || accessor.is_general && !function.parameters.is_empty()
            });
        let is_api = conventions::port(name).is_some() || conventions::com(name).is_some();
        let is_hidden = function.is_static || self.program.is_private(function);
        !(is_hidden || is_api || (self.own && is_offered) || self.is_generated(function))
    }

    /// Whether it is one of those that cantools, coderdbc or dbcc makes for a message.
    pub(super) fn is_generated(&self, function: &Function) -> bool {
        let name = &function.name;
        let stem = generators::packer(name).map(|packer| packer.1).or(name.strip_suffix("_init"));
        let is_its_struct = |stem: &str| {
            let types =
                function.parameters.iter().filter_map(|parameter| parameter.type_name.as_deref());
            types.filter_map(|type_name| type_name.strip_suffix("_t")).any(|packed| packed == stem)
        };
        let is_of_others = |first: &Declared| {
            let type_name = first.type_name.as_deref().unwrap_or_default();
            generators::is_of_dbcc(name, type_name)
                || &*first.name == "_m" && generators::packer_of(name, type_name).is_some()
        };
        stem.is_some_and(|stem| is_its_struct(stem) && self.program.has_packer(stem))
            || function.parameters.first().is_some_and(is_of_others)
    }

    /// The functions that a call of `name` may mean.
    pub(super) fn callees(&self, name: &str, receiver: Option<&Value>, file: FileId) -> Vec<usize> {
        let functions = &self.program.functions;
        let named = self.program.functions_named.get(unscoped(name)).into_iter().flatten();
        let class = match receiver {
            Some(receiver) => receiver
                .type_name
                .as_deref()
                .map(|type_name| self.program.real_type(type_name).into()),
            None => name.rsplit("::").nth(1).map(Name::from).or_else(|| self.class()),
        };
        let fit = |index: usize| {
            let function = &functions[index];
            let is_visible =
                !function.is_static || self.sources.file(function.site.file).is_header();
            match &function.class {
                Some(_) if function.class == class => 4,
                Some(_) => u8::from(receiver.is_some() || class.is_some()),
                None if receiver.is_some() || name.starts_with("std::") => 0,
                None if function.site.file == file => 3,
                None => 2 * u8::from(is_visible),
            }
        };
        let best = named.clone().map(|&index| fit(index)).max().filter(|&best| best > 0);
        named.copied().filter(|&index| Some(fit(index)) == best).take(MOST_CALLEES).collect()
    }

    /// A function whose address is taken will be called.
    pub(super) fn enter_callback(&mut self, name: &Name, site: Site) {
        if self.frame.names.contains_key(name) {
            return;
        }
        for callee in self.callees(name, None, self.here().file) {
            if self.visits[callee] == 0 && (self.own || !self.is_in_component(callee)) {
                self.enter(callee, &[], site);
            }
        }
    }

    pub(super) fn enter(&mut self, index: usize, arguments: &[Value], site: Site) -> Value {
        let function = &self.program.functions[index];
        let is_open =
            self.callers.iter().chain([&self.frame]).any(|frame| frame.function == Some(index));
        let has_payload = arguments.iter().any(|argument| argument.payload().is_some());
        let unpacks = has_payload && !self.received.is_empty();
        let most =
            if has_payload || !self.received.is_empty() { MOST_FRAME_VISITS } else { MOST_VISITS };
        let is_worn = self.visits[index] >= most
            && !unpacks
            && arguments.iter().all(|argument| argument.ids.is_empty())
            && self.parent.is_none();
        if is_open || is_worn {
            return Value::made_from(arguments);
        } else if self.callers.len() >= limits::CALL_DEPTH {
            self.sources.complain(site, format!("calls are over {} deep", limits::CALL_DEPTH));
            return Value::made_from(arguments);
        }
        self.visits[index] += 1;
        let frame = Frame { function: Some(index), ..Frame::default() };
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        for (at, parameter) in function.parameters.iter().enumerate() {
            self.bind(parameter, function.site, arguments.get(at).cloned().unwrap_or_default());
        }
        self.run(&function.body);
        let frame = std::mem::replace(&mut self.frame, self.callers.pop().unwrap_or_default());
        let value = frame.returned.unwrap_or_default();
        // What a stub returns says nothing about which of its caller's branches are live.
        let type_name = function.returns.clone().or(value.type_name);
        Value { number: None, is_certain: false, type_name, ..value }
    }

    /// The arguments and the result of a function of the component, as two shared variables.
    pub(super) fn hand_over(
        &mut self,
        function: &Function,
        direction: Direction,
        site: Site,
    ) -> AccessId {
        let is_arguments = self.own == (direction == Direction::Input);
        let class = function.class.as_deref().unwrap_or_default();
        let root = format!("{class}::{}({is_arguments})", function.name).into();
        let id = self.note(Kind::Handover, direction, &function.name, site);
        self.accesses[id].storage = Some(Storage { root, fields: Vec::new() });
        id
    }
}

/// The values between one pair of braces.
type Row<'a> = &'a [(Option<(Name, Site)>, Code)];

/// Each row comes with the place of a name in it.
fn names_in<'a>(code: &'a Code, found: &mut Vec<(Name, Site)>, rows: &mut Vec<(Site, Row<'a>)>) {
    match code {
        Code::Name(name, site, _) => found.push((name.clone(), *site)),
        Code::AddressOf(code) | Code::Cast(_, code) | Code::Macro { code, .. } => {
            names_in(code, found, rows)
        }
        Code::List(entries) => {
            let first = found.len();
            entries.iter().for_each(|(_, code)| names_in(code, found, rows));
            rows.extend(found.get(first).map(|(_, site)| (*site, &entries[..])));
        }
        _ => {}
    }
}
