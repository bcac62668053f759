//! From a path to the object that it names.

use std::cell::RefCell;
use std::rc::Rc;

use rigd_base::{ErrorType, Failure};

use super::allowed::{AllowList, is_called};
use super::memory::{Chip, Memory, extent, lies_in};
use super::object::{Object, Walker, optimised_out};
use super::path::{Index, Path, Step};
use super::scope::Scope;
use crate::program::entries::{Entry, Static};
use crate::program::locations::{Machine, Storage, variables_in};
use crate::program::types::Type;
use crate::program::{Frame, Program, Symbol, SymbolKind, ambiguous, last_part, quoted};

/// The variable that a path begins with.
pub struct Root {
    pub name: String,
    pub kind: SymbolKind,
    pub object: Object,
}

pub struct Lookup<'a, 'l> {
    pub walker: Walker<'a, 'l>,
    pub list: Option<AllowList<'l>>,
    /// The symbols of which the list has only some members.
    in_part: Vec<&'l Symbol>,
    /// The backtrace of a halted core, and the place in it of the frame that is meant.
    pub frames: Vec<Frame>,
    pub frame: usize,
}

impl<'a, 'l> Lookup<'a, 'l> {
    pub fn new(
        program: &'l Program<'a>,
        scope: &'l Scope,
        chip: Chip<'l>,
    ) -> Result<Self, Failure> {
        let (frames, frame) = scope.frames(program)?;
        let list = scope.allowed.as_deref().map(|entries| AllowList::new(entries, program));
        let mut lookup = Self { frames, frame, ..Self::unlisted(program, scope, chip) };
        let Some(list) = list else { return Ok(lookup) };
        // A part is found with no chip, so an entry cannot stand for wherever a pointer leads.
        let no_chip = |_| Err(optimised_out());
        let (free, mut listed) =
            (Lookup::unlisted(program, scope, &no_chip), list.extents(program));
        for path in list.parts() {
            let symbols = program.symbols_named(path.root);
            let part = (!symbols.is_empty()).then(|| free.find(&path).ok()).flatten();
            if let Some((_, part @ Object { address: Some(address), .. })) = part {
                listed.push(extent(address, part.size()));
                lookup.in_part.extend(symbols);
            }
        }
        (lookup.walker.memory.listed, lookup.list) = (Some(listed), Some(list));
        Ok(lookup)
    }

    fn unlisted(program: &'l Program<'a>, scope: &Scope, chip: Chip<'l>) -> Self {
        let too_large = program.symbols().iter().filter(|symbol| symbol.size > scope.max_size);
        let plain = scope.memory.iter().cloned().chain(program.linked_memory());
        let memory = Memory {
            chip,
            named: RefCell::default(),
            listed: None,
            max_size: scope.max_size,
            too_large: too_large.map(Symbol::extent).collect(),
            plain: (!scope.force).then(|| plain.collect()),
        };
        let walker = Walker::new(program, memory);
        Self { walker, list: None, in_part: Vec::new(), frames: Vec::new(), frame: 0 }
    }

    /// Returns where the path begins, and where it ends.
    pub fn find(&self, path: &Path<'_>) -> Result<(Root, Object), Failure> {
        // GCC calls the static `calls` of a function `calls.0`.
        let numbered = match path.steps.first() {
            Some(Step::Member(number)) if number.parse::<u32>().is_ok() => {
                Some(format!("{}.{number}", path.root)).filter(|name| self.is_symbol(name))
            }
            _ => None,
        };
        let root = self.root(numbered.as_deref().unwrap_or(path.root))?;
        let (walker, mut object) = (&self.walker, root.object.clone());
        for step in path.steps.iter().skip(numbered.iter().len()) {
            object = match step {
                Step::Member(name) => walker.named(&object, name),
                Step::Index(index) => walker.elements(&object, self.index(index)?, None),
                Step::Range(first, end) => {
                    walker.elements(&object, self.index(first)?, Some(self.index(end)?))
                }
                Step::Pointee => walker.pointee(&walker.unwrapped(object)?),
            }?;
        }
        Ok((root, object))
    }

    fn index(&self, index: &Index<'_>) -> Result<u64, Failure> {
        let object = match index {
            Index::Number(number) => return Ok(*number),
            Index::Variable(path) => self.walker.unwrapped(self.find(path)?.1)?,
        };
        let (raw, bytes) = (self.walker.raw(&object)?, self.walker.bytes(&object)?);
        if object.scalar().is_some_and(|scalar| scalar.number(&bytes) < 0.0) {
            return Err(Failure::invalid_argument("the index is negative", "the first is [0]"));
        }
        Ok(raw.try_into().unwrap_or(u64::MAX))
    }

    pub fn is_symbol(&self, name: &str) -> bool {
        !self.walker.program.symbols_named(name).is_empty()
    }

    /// As in the source, a local hides a member of `this`, and that hides a global.
    pub fn root(&self, name: &str) -> Result<Root, Failure> {
        if let Some(global) = name.strip_prefix("::") {
            return self.global(global);
        } else if let Some(local) = self.local(name)? {
            return Ok(local);
        }
        if let Some(mut this) = self.local("this")? {
            let own = self.walker.pointee(&this.object);
            if let Ok(Some(member)) = own.and_then(|own| self.walker.own_member(&own, name)) {
                (this.name, this.object) = (format!("this->{name}"), member);
                return Ok(this);
            }
        }
        self.global(name).map_err(|failure| match failure.error_type {
            ErrorType::SymbolNotFound => self.explain_missing(name, failure),
            _ => failure,
        })
    }

    fn explain_missing(&self, name: &str, mut failure: Failure) -> Failure {
        let has_it = |&frame: &usize| {
            self.variables_of(frame).iter().any(|(full_name, _)| is_called(full_name, name))
        };
        match (0..self.frames.len()).find(has_it) {
            Some(frame) => {
                let cause = format!("{} is a local of frame {frame}; give `frame`", quoted(name));
                failure.likely_causes.insert(0, cause);
                failure
            }
            None if self.frames.is_empty() => failure
                .or_cause("it is a local, and those can be read only while the core is halted"),
            None => failure,
        }
    }

    /// The variables that a frame can see, each with its full name.
    pub fn variables_of(&self, frame: usize) -> Vec<(String, Entry<'a, 'l>)> {
        let frames = self.frames.get(frame..).unwrap_or_default();
        let found = variables_in(self.walker.program.entries(), frames);
        let Some((function, variables)) = found else { return Vec::new() };
        let (function, mut all) = (function.full_name(), Vec::<(String, Entry<'a, 'l>)>::new());
        for variable in variables {
            let Some(name) = variable.name() else { continue };
            let name = format!("{function}::{name}");
            match all.iter_mut().find(|(known, _)| *known == name) {
                Some((_, hidden)) => *hidden = variable,
                None => all.push((name, variable)),
            }
        }
        all
    }

    pub fn local(&self, name: &str) -> Result<Option<Root>, Failure> {
        let mut variables = self.variables_of(self.frame).into_iter();
        let found = variables.find(|(full_name, _)| is_called(full_name, name));
        let Some((name, entry)) = found else { return Ok(None) };
        let object = self.allowed_object(&name, &entry)?;
        Ok(object.map(|object| Root { name, kind: SymbolKind::Variable, object }))
    }

    /// Gives `None` unless the list has the variable's name, or the symbol that it lies in.
    pub fn allowed_object(
        &self,
        name: &str,
        entry: &Entry<'a, 'l>,
    ) -> Result<Option<Object>, Failure> {
        let object = self.object_of(entry)?;
        let listed = self.walker.memory.listed.as_deref().unwrap_or_default();
        let is_allowed = self.list.as_ref().is_none_or(|list| list.has_variable(name))
            || object.address.is_some_and(|at| lies_in(listed, &extent(at, object.size().max(1))));
        Ok(is_allowed.then(|| self.allow(object)))
    }

    fn allow(&self, object: Object) -> Object {
        let own = object.address.map(|address| extent(address, object.size()));
        self.walker.memory.named.borrow_mut().extend(own);
        object
    }

    fn object_of(&self, variable: &Entry<'a, 'l>) -> Result<Object, Failure> {
        let read = |address, size| self.walker.memory.read_unchecked(address, size);
        let frames = self.frames.get(self.frame..).unwrap_or_default();
        let storage = Machine::new(frames, &read).storage_of(variable)?;
        Ok(Object::new(self.walker.program.types.of_variable(variable), storage))
    }

    fn global(&self, name: &str) -> Result<Root, Failure> {
        let (program, list) = (self.walker.program, self.list.as_ref());
        let is_whole = |symbol: &Symbol| list.is_none_or(|list| list.has_symbol(symbol));
        let is_wanted = |symbol: &Symbol| is_whole(symbol) || self.in_part.contains(&symbol);
        let mut symbols = program.symbols_named(name);
        symbols.retain(|symbol| is_wanted(symbol));
        let first = symbols.first().map(|&symbol| (symbol, self.static_of(symbol)));
        // LLVM splits a variable into a symbol for each member.
        let is_one = |found: Option<&Static>| {
            let is_a_piece = |symbol: &&Symbol| {
                found.is_some_and(|found| found.addresses.contains(&symbol.address))
            };
            symbols[1..].iter().all(is_a_piece)
        };
        let (symbol, found) = match first {
            Some((symbol, found)) if is_one(found) => (symbol, found),
            _ => {
                if first.is_none()
                    && let Some(root) = self.without_symbol(name)?
                {
                    return Ok(root);
                }
                // Whether there is such a symbol is not told.
                if let Some(list) = list.filter(|list| first.is_none() && !list.mentions(name)) {
                    return Err(list.refusal(name));
                }
                let noun = if list.is_some() { "allowed symbol" } else { "symbol" };
                (program.sole_symbol(name, noun, &is_wanted)?, None)
            }
        };
        let mut object = match found.and_then(|found| program.entries().get(found.id)) {
            Some(entry) => self.object_of(&entry)?,
            None => Object::new(Rc::default(), Storage::Memory(symbol.address)),
        };
        // An open array at the end of a structure makes the symbol larger than its type.
        if object.address.is_some() && symbol.size > object.size() {
            object.of = Rc::new(Type { size: symbol.size, ..(*object.of).clone() });
        }
        let object = match list {
            _ if is_whole(symbol) => self.allow(object),
            Some(list) if object.address.is_none() => return Err(list.refusal(name)),
            _ => object,
        };
        Ok(Root { name: symbol.name.clone(), kind: symbol.kind, object })
    }

    fn static_of(&self, symbol: &Symbol) -> Option<&'l Static> {
        let statics = self.walker.program.entries().statics().iter();
        let mut there = statics.filter(|found| found.addresses.contains(&symbol.address));
        // An alias has another name than the variable that it stands for.
        let named = there.clone().find(|found| found.name == last_part(symbol.plain_name()));
        named.or_else(|| there.next().filter(|_| symbol.kind == SymbolKind::Variable))
    }

    /// A constant that takes no memory, or a static by the name of its function.
    fn without_symbol(&self, name: &str) -> Result<Option<Root>, Failure> {
        let entries = self.walker.program.entries();
        let statics = entries.statics().iter().filter(|found| found.name == last_part(name));
        let mut all = Vec::new();
        for (found, entry) in statics.filter_map(|found| Some((found, entries.get(found.id)?))) {
            let full_name = entry.full_name();
            if is_called(&full_name, name)
                && let Some(object) = self.allowed_object(&full_name, &entry)?
            {
                all.push((found, Root { name: full_name, kind: SymbolKind::Variable, object }));
            }
        }
        // Each file that includes a header has its own copy of the constants in that.
        all.dedup_by(|(found, root), (other, kept)| {
            found.addresses == other.addresses && root.object.bytes == kept.object.bytes
        });
        match all.len() {
            0 | 1 => Ok(all.pop().map(|(_, root)| root)),
            count => Err(ambiguous(name, count, all.into_iter().map(|(_, root)| root.name))),
        }
    }
}
