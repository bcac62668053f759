//! A typed piece of the firmware's state, and the ways from it to its parts.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rigd_base::text::{counted, printable};
use rigd_base::{ErrorType, Failure, suggest};

use super::memory::Memory;
use super::value::{Encoding, Scalar};
use crate::program::entries::MOST_HOPS;
use crate::program::locations::{Machine, Storage};
use crate::program::types::{Bits, Member, Offset, Shape, Type, TypeId};
use crate::program::{Program, listed, quoted};

/// How many members and elements one call may visit. A damaged type can have no end of them.
const MOST_PARTS: usize = 20_000;
const LISTED_MEMBERS: usize = 20;

#[derive(Clone)]
pub struct Object {
    pub of: Rc<Type>,
    pub address: Option<u64>,
    /// Its bytes, if they have been read or it has no address.
    pub bytes: Option<Vec<Option<u8>>>,
    pub bits: Option<Bits>,
}

impl Object {
    pub fn new(of: Rc<Type>, storage: Storage) -> Self {
        match storage {
            Storage::Memory(address) => {
                Self { of, address: Some(address), bytes: None, bits: None }
            }
            Storage::Bytes(bytes) => Self { of, address: None, bytes: Some(bytes), bits: None },
        }
    }

    pub fn size(&self) -> u64 {
        self.bits.map_or(self.of.size, |bits| (bits.shift + bits.width).div_ceil(8).into())
    }

    pub fn part(&self, of: &Rc<Type>, offset: u64, bits: Option<Bits>) -> Self {
        let address = self.address.map(|address| address.saturating_add(offset));
        let mut part = Self { of: Rc::clone(of), address, bytes: None, bits };
        let own = self.bytes.as_ref().map(|bytes| {
            let rest = bytes.iter().skip(offset.try_into().unwrap_or(usize::MAX));
            Vec::from_iter(rest.take(part.size().try_into().unwrap_or(usize::MAX)).copied())
        });
        // What lies beyond the bytes that were read is still in memory.
        part.bytes = own.filter(|own| address.is_none() || own.len() as u64 == part.size());
        part
    }

    pub fn scalar(&self) -> Option<Scalar> {
        let encoding = match self.of.shape {
            Shape::Float => Encoding::Float,
            Shape::Integer { is_signed: true, .. } | Shape::Enumeration { is_signed: true, .. } => {
                Encoding::Signed
            }
            Shape::Integer { .. }
            | Shape::Enumeration { .. }
            | Shape::Boolean
            | Shape::Pointer { .. } => Encoding::Unsigned,
            _ => return None,
        };
        let width = u32::try_from(self.of.size).ok()?.checked_mul(8)?;
        Scalar::new(encoding, self.bits.unwrap_or(Bits { shift: 0, width }))
    }

    pub fn labels(&self) -> BTreeMap<String, f64> {
        let whole = Self { bits: None, ..self.clone() }.scalar();
        let (Shape::Enumeration { labels, .. }, Some(whole)) = (&self.of.shape, whole) else {
            return BTreeMap::new();
        };
        labels
            .iter()
            .map(|(bits, name)| (name.clone(), whole.number(&bits.to_le_bytes())))
            .collect()
    }

    fn type_name(&self) -> String {
        self.of.name.as_deref().map_or_else(|| "its type".to_owned(), quoted)
    }
}

pub fn optimised_out() -> Failure {
    Failure::new(
        ErrorType::NoValue,
        "the compiler has not kept that value at this point of the code",
        "stop where it is in use, or build with -Og",
    )
}

fn refuse<T>(summary: String, remedy: &str) -> Result<T, Failure> {
    Err(Failure::invalid_argument(summary, remedy))
}

/// Takes objects apart.
pub struct Walker<'a, 'w> {
    pub program: &'w Program<'a>,
    pub memory: Memory<'w>,
    visited: Cell<usize>,
}

impl<'a, 'w> Walker<'a, 'w> {
    pub const fn new(program: &'w Program<'a>, memory: Memory<'w>) -> Self {
        Self { program, memory, visited: Cell::new(0) }
    }

    /// Counts `parts` as visited, and returns whether there is room for them.
    pub fn may_visit(&self, parts: usize) -> bool {
        self.visited.set(self.visited.get().saturating_add(parts));
        self.visited.get() <= MOST_PARTS
    }

    pub fn count_anew(&self) {
        self.visited.set(0);
    }

    pub fn type_of(&self, id: &TypeId) -> Rc<Type> {
        self.program.types.get(self.program.entries(), id)
    }

    pub fn bytes(&self, object: &Object) -> Result<Vec<u8>, Failure> {
        match (&object.bytes, object.address) {
            (None, Some(address)) => self.memory.read(address, object.size()),
            (bytes, _) => {
                let own =
                    bytes.as_ref().and_then(|bytes| bytes.get(..object.size().try_into().ok()?));
                own.and_then(|own| own.iter().copied().collect()).ok_or_else(optimised_out)
            }
        }
    }

    /// The bits of an integer or a pointer.
    pub fn raw(&self, object: &Object) -> Result<u128, Failure> {
        match object.scalar().filter(|_| !matches!(object.of.shape, Shape::Float)) {
            Some(scalar) => Ok(scalar.raw(&self.bytes(object)?)),
            None => refuse(format!("{} is no integer", object.type_name()), "an index must be one"),
        }
    }

    pub fn member(&self, object: &Object, member: &Member) -> Result<Object, Failure> {
        let offset = match member.offset {
            Offset::Bytes(offset) => offset,
            Offset::Computed(entry) => {
                let entry = self.program.entries().get(entry).zip(object.address);
                let (entry, address) = entry.ok_or_else(optimised_out)?;
                let read = |address, size| self.memory.read_unchecked(address, size);
                let base = Machine::new(&[], &read).base_in(&entry, address)?;
                base.and_then(|base| base.checked_sub(address)).ok_or_else(optimised_out)?
            }
        };
        Ok(object.part(&member.of, offset, member.bits))
    }

    /// What an atomic, a cell or the like holds.
    pub fn content(&self, object: &Object) -> Result<Option<Object>, Failure> {
        let Shape::Record { members, is_wrapper: true } = &object.of.shape else { return Ok(None) };
        let held = members.iter().find(|member| member.of.size > 0);
        held.map(|member| self.member(object, member)).transpose()
    }

    pub fn unwrapped(&self, mut object: Object) -> Result<Object, Failure> {
        while let Some(content) = self.content(&object)? {
            object = content;
        }
        Ok(object)
    }

    /// The name and the data of the variant that an enumeration holds, if its tag is valid.
    pub fn variant(&self, object: &Object) -> Result<Option<(String, Object)>, Failure> {
        let Shape::Variants { tag, variants } = &object.of.shape else { return Ok(None) };
        let tag = tag.as_ref().map(|tag| self.raw(&self.member(object, tag)?)).transpose()?;
        let numbered = |wanted: Option<u128>| variants.iter().find(|(number, _)| *number == wanted);
        let Some((_, data)) = numbered(tag).or_else(|| numbered(None)) else { return Ok(None) };
        Ok(Some((data.name.clone().unwrap_or_default(), self.member(object, data)?)))
    }

    /// What a pointer points at, or the elements of a slice.
    pub fn pointee(&self, object: &Object) -> Result<Object, Failure> {
        match &object.of.shape {
            Shape::Pointer { to, .. } => match self.raw(object)? as u64 {
                0 => Err(Failure::new(
                    ErrorType::MemoryReadFailed,
                    "the pointer is null",
                    "the firmware has not set it yet",
                )),
                address => Ok(Object::new(self.type_of(to), Storage::Memory(address))),
            },
            Shape::Slice { start, length, .. } => {
                let first = self.pointee(&self.member(object, start)?)?;
                let length = self.raw(&self.member(object, length)?)? as u64;
                Ok(first.part(&Type::array(Rc::clone(&first.of), Some(length)), 0, None))
            }
            Shape::Array { .. } => self.elements(object, 0, None),
            _ => refuse(format!("{} is no pointer", object.type_name()), "leave the `*` out"),
        }
    }

    /// The element at `first`, or an array of those from there to `end`.
    pub fn elements(&self, of: &Object, first: u64, end: Option<u64>) -> Result<Object, Failure> {
        let mut all = self.unwrapped(of.clone())?;
        if let Shape::Pointer { .. } | Shape::Slice { .. } = all.of.shape {
            let is_bare = matches!(all.of.shape, Shape::Pointer { is_reference: false, .. });
            all = self.pointee(&all)?;
            all = match is_bare {
                true => all.part(&Type::array(Rc::clone(&all.of), None), 0, None),
                false => self.unwrapped(all)?,
            };
        }
        let Shape::Array { of, length } = &all.of.shape else {
            let summary = format!("{} has no elements", all.type_name());
            return refuse(summary, "only an array, a slice or a pointer takes an index");
        };
        let needed = end.unwrap_or(first.saturating_add(1));
        if let Some(length) = length.filter(|&length| needed > length) {
            let summary = format!("that is beyond the end of {}", counted(length, "element"));
            return refuse(summary, "the first is [0], and the end of a range is not part of it");
        } else if needed <= first {
            return refuse("the range is empty".to_owned(), "its end is not part of it");
        }
        let part = end.map_or(Rc::clone(of), |end| Type::array(Rc::clone(of), Some(end - first)));
        Ok(all.part(&part, first.saturating_mul(of.size), None))
    }

    /// A member of a structure, or of its bases and its members that have no name.
    pub fn own_member(&self, object: &Object, name: &str) -> Result<Option<Object>, Failure> {
        let Shape::Record { members, .. } = &object.of.shape else { return Ok(None) };
        if let Some(member) = members.iter().find(|member| member.name.as_deref() == Some(name)) {
            return self.member(object, member).map(Some);
        }
        for merged in members.iter().filter(|member| member.is_merged && self.may_visit(1)) {
            if let Some(found) = self.own_member(&self.member(object, merged)?, name)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Looks for the member through pointers, wrappers and the variant that is held.
    pub fn named(&self, object: &Object, name: &str) -> Result<Object, Failure> {
        let (mut object, mut held) = (object.clone(), None);
        for _ in 0..MOST_HOPS {
            if let Some(found) = self.own_member(&object, name)? {
                return Ok(found);
            }
            object = if let Some((variant, data)) = self.variant(&object)? {
                if variant == name {
                    return Ok(data);
                }
                held = Some(variant);
                data
            } else if let Shape::Pointer { .. } = object.of.shape {
                self.pointee(&object)?
            } else if let Some(content) = self.content(&object)? {
                content
            } else {
                break;
            };
        }
        let names = self.member_names(&object.of);
        let guess = printable(&suggest::did_you_mean(name, names.iter().map(String::as_str)));
        let owner = held
            .map_or_else(|| object.type_name(), |held| format!("it is {}, which", quoted(&held)));
        Err(Failure::new(
            ErrorType::SymbolNotFound,
            format!("{owner} has no member {}{guess}", quoted(name)),
            match object.of.shape {
                Shape::Unknown => {
                    "the ELF does not describe that type; build it with -g".to_owned()
                }
                _ => format!("it has: {}", listed(names.into_iter(), LISTED_MEMBERS)),
            },
        ))
    }

    fn member_names(&self, of: &Type) -> Vec<String> {
        let Shape::Record { members, .. } = &of.shape else { return Vec::new() };
        let names = |member: &Member| match member.is_merged {
            true => self.member_names(&member.of),
            false => Vec::from_iter(member.name.clone()),
        };
        members.iter().filter(|_| self.may_visit(1)).flat_map(names).collect()
    }
}
