//! The firmware's variables and the chip's registers, read by name and with their types.
//!
//! The caller lends the chip's memory as a function, so no device is touched here.

mod allowed;
mod lookup;
mod memory;
mod object;
mod path;
mod reading;
mod registers;
mod scope;
mod value;

use std::collections::BTreeMap;
use std::rc::Rc;

use rigd_base::limits::SYMBOL_RESULT_BYTES;
use rigd_base::text::{counted, printable, shortened};
use rigd_base::{ErrorType, Failure};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::lookup::{Lookup, Root};
use self::memory::extent;
pub use self::memory::{Chip, Read};
use self::object::Object;
use self::path::Path;
use self::reading::or_missing;
use self::registers::Found;
pub use self::registers::Peripherals;
pub use self::scope::Scope;
pub use self::value::Scalar;
use self::value::{Value, object_of};
use crate::program::types::{Bits, Shape, TypeId};
use crate::program::{Place, Program, SymbolKind, last_part, quoted};

/// The text of a value is cut after so many characters, and that of a local sooner.
const TEXT_CHARACTERS: usize = 400;
const LOCAL_CHARACTERS: usize = 120;
const MOST_LOCALS: usize = 200;

/// A symbol, a variable, a register, or a part of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// This is `None` for what the SVD describes.
    pub kind: Option<SymbolKind>,
    pub type_name: Option<String>,
    /// This is `None` if it is in the core's registers, in pieces, or optimised out.
    pub address: Option<u64>,
    pub size: u64,
    /// How to read its bytes, if it is a number.
    pub scalar: Option<Scalar>,
    /// The numbers of its enumeration, by their names.
    pub labels: BTreeMap<String, f64>,
    /// Where a function begins.
    pub place: Option<Place>,
    of: TypeId,
    bits: Option<Bits>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reading {
    pub variable: Variable,
    /// This is null if the type is not known, or the variable is too large or optimised out.
    pub value: Json,
    pub label: Option<String>,
    /// The fields of a register.
    pub fields: Option<Json>,
    /// The value as one line.
    pub text: String,
    /// Its bytes from the offset on, up to the limit of a result.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Local {
    pub name: String,
    pub type_name: Option<String>,
    /// The value as one line.
    pub value: String,
    pub is_argument: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Locals {
    pub frame: usize,
    pub place: Place,
    pub variables: Vec<Local>,
    /// How many more there are that the rig file does not allow.
    pub withheld: usize,
}

/// This gives the SVD's peripherals, if the rig file names one. It is called only for a name that
/// the ELF does not have.
pub type Svd<'s> = &'s dyn Fn() -> Result<Option<Rc<Peripherals>>, Failure>;

/// One look at the firmware's state.
pub struct Inspection<'a, 'i> {
    lookup: Lookup<'a, 'i>,
    scope: &'i Scope,
    svd: Svd<'i>,
}

/// What a name has turned out to mean.
enum Named<'p> {
    Object(Object),
    Register(Found<'p>),
}

fn one_line(value: &Value, characters: usize) -> String {
    printable(&shortened(&value.to_string(), characters))
}

fn about(typed: &str, mut failure: Failure) -> Failure {
    let name = quoted(typed);
    if !failure.summary.contains(&name) {
        failure.summary = format!("{name}: {}", failure.summary);
    }
    failure
}

impl<'a, 'i> Inspection<'a, 'i> {
    pub fn new(
        program: &'i Program<'a>,
        scope: &'i Scope,
        svd: Svd<'i>,
        chip: Chip<'i>,
    ) -> Result<Self, Failure> {
        Ok(Self { lookup: Lookup::new(program, scope, chip)?, scope, svd })
    }

    /// Tells of something that is allowed, however large it is.
    pub fn describe(&self, typed: &str) -> Result<Variable, Failure> {
        self.with(typed, |variable, _| Ok(variable))
    }

    /// Finds something that may be read.
    pub fn locate(&self, typed: &str) -> Result<Variable, Failure> {
        self.with(typed, |variable, named| self.check(&variable, &named).map(|()| variable))
    }

    pub fn read(&self, typed: &str, offset: u64) -> Result<Reading, Failure> {
        self.with(typed, |variable, named| {
            self.check(&variable, &named)?;
            if offset >= variable.size.max(1) {
                return Err(Failure::invalid_argument(
                    format!("`offset` is {offset}, and it has {}", counted(variable.size, "byte")),
                    "leave it out, or give the last result's `next_offset`",
                ));
            }
            let (value, bytes) = match named {
                Named::Object(object) => self.read_object(&object, offset)?,
                Named::Register(found) => {
                    found.read(self.lookup.walker.memory.chip, self.scope.force)?
                }
            };
            let (json, label) = value.with_label();
            let (text, fields) = match &value {
                Value::Labelled(number, label) => (printable(&format!("{label} ({number})")), None),
                Value::Register(_, fields) if !fields.is_empty() => {
                    (one_line(&value, TEXT_CHARACTERS), Some(object_of(fields)))
                }
                _ => (one_line(&value, TEXT_CHARACTERS), None),
            };
            Ok(Reading { variable, value: json, label, fields, text, bytes })
        })
    }

    /// The value, as one line, that is now where `variable` was [located](Self::locate).
    pub fn reread(&self, variable: &Variable) -> Result<String, Failure> {
        let (walker, Variable { address, size, bits, .. }) = (&self.lookup.walker, variable);
        if variable.kind.is_none() {
            return Ok(self.read(&variable.name, 0)?.text);
        }
        walker.memory.named.borrow_mut().extend(address.map(|address| extent(address, *size)));
        let of = walker.type_of(&variable.of);
        let value = match *address {
            Some(address) if matches!(of.shape, Shape::Unknown) => {
                let bytes = walker.memory.read(address, (*size).min(LOCAL_CHARACTERS as u64))?;
                Value::List(bytes.into_iter().map(|byte| Value::Unsigned(byte.into())).collect())
            }
            address => {
                or_missing(walker.value(&Object { of, address, bytes: None, bits: *bits }, 0))?
            }
        };
        Ok(one_line(&value, LOCAL_CHARACTERS))
    }

    /// The arguments and the locals of the frame.
    pub fn locals(&self) -> Result<Locals, Failure> {
        let Lookup { walker, frames, frame, .. } = &self.lookup;
        let place = frames.get(*frame).ok_or_else(scope::not_halted)?.place.clone();
        let mut locals = Locals { frame: *frame, place, variables: Vec::new(), withheld: 0 };
        for (name, entry) in self.lookup.variables_of(*frame).into_iter().take(MOST_LOCALS) {
            let value = match self.lookup.allowed_object(&name, &entry).transpose() {
                Some(object) => or_missing(object.and_then(|object| walker.value(&object, 0)))?,
                None => {
                    locals.withheld += 1;
                    continue;
                }
            };
            walker.count_anew();
            locals.variables.push(Local {
                name: printable(last_part(&name)),
                type_name: walker.program.types.of_variable(&entry).name.clone(),
                value: one_line(&value, LOCAL_CHARACTERS),
                is_argument: entry.tag() == gimli::DW_TAG_formal_parameter,
            });
        }
        Ok(locals)
    }

    fn read_object(&self, object: &Object, offset: u64) -> Result<(Value, Vec<u8>), Failure> {
        let walker = &self.lookup.walker;
        let object = walker.loaded(object)?;
        let size = (object.size() - offset).min(SYMBOL_RESULT_BYTES as u64);
        let bytes = match (&object.bytes, object.address) {
            (None, Some(address)) => walker.memory.read(address.saturating_add(offset), size)?,
            // The bytes of a bit field have its neighbours in them.
            _ if object.bits.is_some() => Vec::new(),
            _ => {
                let all = walker.bytes(&object).unwrap_or_default().into_iter();
                all.skip(offset as usize).take(size as usize).collect()
            }
        };
        match walker.value(&object, 0) {
            Err(failure) if failure.error_type == ErrorType::PermissionDenied => Err(failure),
            value => Ok((or_missing(value)?, bytes)),
        }
    }

    fn check(&self, variable: &Variable, named: &Named<'_>) -> Result<(), Failure> {
        let object = match named {
            Named::Register(found) => return found.check_readable(self.scope.force),
            Named::Object(object) => object,
        };
        if variable.size == 0 && matches!(object.of.shape, Shape::Unknown) {
            return Err(Failure::invalid_argument(
                "it has no size, so there is nothing to read",
                "it is only an address, from a linker script, assembly or a pointer to `void`; \
                 debug_symbol_info gives it",
            ));
        }
        let memory = &self.lookup.walker.memory;
        object.address.map_or(Ok(()), |address| memory.check(&extent(address, variable.size)))
    }

    /// Finds what `typed` names, and hands that to `work`.
    fn with<T>(
        &self,
        typed: &str,
        work: impl FnOnce(Variable, Named<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (typed, lookup) = (typed.trim(), &self.lookup);
        // A symbol's own name may have anything in it, as that of a C++ function does.
        let path = match lookup.is_symbol(typed) {
            true => Path { root: typed, steps: Vec::new() },
            false => Path::parse(typed)?,
        };
        let is_variable =
            lookup.is_symbol(path.root) || !matches!(lookup.local(path.root), Ok(None));
        let svd = if is_variable { Ok(None) } else { (self.svd)() };
        let peripherals = svd.as_ref().ok().and_then(Option::as_ref);
        let found = match peripherals.and_then(|all| all.find(typed)) {
            Some((found, miss)) => self.register(typed, found, miss),
            _ => lookup
                .find(&path)
                .and_then(|(root, object)| self.object(typed, &path, &root, object)),
        };
        let (variable, named) = found.map_err(|mut failure| {
            if let Err(unread) = &svd {
                failure.summary += &format!("; {}", unread.summary);
                failure.likely_causes.splice(..0, unread.likely_causes.clone());
            }
            about(typed, failure)
        })?;
        work(variable, named).map_err(|failure| about(typed, failure))
    }

    fn register<'p>(
        &self,
        typed: &str,
        found: Found<'p>,
        miss: Option<Failure>,
    ) -> Result<(Variable, Named<'p>), Failure> {
        if let Some(list) = &self.lookup.list
            && !found.names().iter().any(|name| list.has_register(name))
        {
            return Err(list.refusal(typed));
        }
        miss.map_or(Ok(()), Err)?;
        let variable = Variable {
            name: found.name(),
            kind: None,
            type_name: None,
            address: Some(found.extent().start),
            size: found.extent().end - found.extent().start,
            scalar: found.scalar(),
            labels: found.labels(),
            place: None,
            of: TypeId::default(),
            bits: None,
        };
        Ok((variable, Named::Register(found)))
    }

    fn object<'p>(
        &self,
        typed: &str,
        path: &Path<'_>,
        root: &Root,
        object: Object,
    ) -> Result<(Variable, Named<'p>), Failure> {
        let walker = &self.lookup.walker;
        if let Some(address) = object.address {
            walker.memory.check_listed(&extent(address, object.size()))?;
        }
        let is_whole = path.steps.is_empty();
        let function = object.address.filter(|_| is_whole && root.kind == SymbolKind::Function);
        // A number may be all that a structure holds, as in `struct Millis(u32)`.
        let mut number = object.clone();
        while let Shape::Record { members, .. } = &number.of.clone().shape
            && let [only] = Vec::from_iter(members.iter().filter(|member| member.of.size > 0))[..]
            && only.of.size == number.size()
            && only.bits.is_none()
        {
            number = walker.member(&number, only)?;
        }
        let variable = Variable {
            name: if is_whole { root.name.clone() } else { typed.to_owned() },
            kind: Some(if is_whole { root.kind } else { SymbolKind::Variable }),
            type_name: object.of.name.clone(),
            address: object.address,
            size: object.size(),
            scalar: number.scalar(),
            labels: number.labels(),
            // Code that was inlined at a function's very start must not lend it its name.
            place: function.and_then(|address| walker.program.places_at(address).pop()),
            of: object.of.id.clone(),
            bits: object.bits,
        };
        Ok((variable, Named::Object(object)))
    }
}
