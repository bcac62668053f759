//! The types of variables, with what differs between languages and compilers evened out.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use gimli::{AttributeValue, Operation};
use serde::{Deserialize, Serialize};

use super::entries::{Entries, Entry, EntryId, MOST_HOPS};
use super::locations::constant;

const DEEPEST_NESTING: usize = 100;
/// A structure of these libraries that holds one thing stands for that thing, as an atomic does.
const WRAPPERS: [&str; 8] = [
    "core::",
    "alloc::",
    "std::",
    "bare_metal::",
    "critical_section::",
    "portable_atomic::",
    "vcell::",
    "volatile_register::",
];

/// Finds a type again: the entry of its elements, and the lengths of the arrays around them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeId(Option<EntryId>, Vec<Option<u64>>);

#[derive(Clone, Default)]
pub struct Type {
    pub id: TypeId,
    pub name: Option<String>,
    pub size: u64,
    pub shape: Shape,
}

#[derive(Clone, Default)]
pub enum Shape {
    /// This is `void`, a function, or something that the debug information does not describe.
    #[default]
    Unknown,
    Integer {
        is_signed: bool,
        /// Whether it is C's plain `char`, of which text is made.
        is_char: bool,
    },
    Boolean,
    Float,
    Enumeration {
        is_signed: bool,
        labels: Vec<(u128, String)>,
    },
    Pointer {
        to: TypeId,
        /// Whether the source treats it as what it points at.
        is_reference: bool,
    },
    Array {
        of: Rc<Type>,
        length: Option<u64>,
    },
    /// One of Rust's pointers with a length.
    Slice {
        start: Member,
        length: Member,
        is_text: bool,
    },
    Record {
        members: Vec<Member>,
        is_wrapper: bool,
    },
    /// One of Rust's enumerations with data. The variant with no number takes all the others.
    Variants {
        tag: Option<Member>,
        variants: Vec<(Option<u128>, Member)>,
    },
}

#[derive(Clone)]
pub struct Member {
    pub name: Option<String>,
    pub of: Rc<Type>,
    pub offset: Offset,
    pub bits: Option<Bits>,
    /// Whether its members count as those of the structure: it is a base class, or has no name.
    pub is_merged: bool,
}

#[derive(Clone, Copy)]
pub enum Offset {
    Bytes(u64),
    /// This entry tells how to find a virtual base class from the object's address.
    Computed(EntryId),
}

/// Where a bit field lies in the bytes that it touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bits {
    pub shift: u32,
    pub width: u32,
}

impl Type {
    pub fn array(of: Rc<Self>, length: Option<u64>) -> Rc<Self> {
        let count = length.map(|length| length.to_string()).unwrap_or_default();
        let name = of.name.as_ref().map(|name| {
            // The outer length is written first, as in `int[2][3]`.
            let is_nested = matches!(of.shape, Shape::Array { .. });
            let inner = name.find('[').filter(|_| is_nested).unwrap_or(name.len());
            format!("{}[{count}]{}", &name[..inner], &name[inner..])
        });
        let mut id = of.id.clone();
        id.1.push(length);
        let size = of.size.saturating_mul(length.unwrap_or(0));
        Rc::new(Self { id, name, size, shape: Shape::Array { of, length } })
    }
}

/// The types that have been read so far.
#[derive(Default)]
pub struct Types(RefCell<HashMap<EntryId, Rc<Type>>>);

impl Types {
    pub fn get(&self, entries: &Entries<'_>, TypeId(entry, lengths): &TypeId) -> Rc<Type> {
        let element = self.read(entry.and_then(|id| entries.get(id)), 0);
        lengths.iter().fold(element, |of, &length| Type::array(of, length))
    }

    pub fn of_variable(&self, variable: &Entry<'_, '_>) -> Rc<Type> {
        self.read(variable.type_entry(), 0)
    }

    fn read(&self, entry: Option<Entry<'_, '_>>, depth: usize) -> Rc<Type> {
        let Some(entry) = entry.filter(|_| depth < DEEPEST_NESTING) else { return Rc::default() };
        if let Some(known) = self.0.borrow().get(&entry.id) {
            return Rc::clone(known);
        }
        let (size, shape) = self.layout(&entry, depth + 1);
        let id = TypeId(Some(entry.id), Vec::new());
        let made = Rc::new(Type { id, name: name_of(&entry, 0), size, shape });
        self.0.borrow_mut().insert(entry.id, Rc::clone(&made));
        made
    }

    fn layout(&self, entry: &Entry<'_, '_>, depth: usize) -> (u64, Shape) {
        let like = |other: Rc<Type>| (other.size, other.shape.clone());
        let inner = || self.read(entry.type_entry(), depth);
        let size = entry.number(gimli::DW_AT_byte_size);
        if entry.has(gimli::DW_AT_signature)
            || (entry.is_record() && entry.has(gimli::DW_AT_declaration))
        {
            return like(self.read(entry.definition(), depth));
        }
        match entry.tag() {
            gimli::DW_TAG_base_type => (size.unwrap_or(0), base_type(entry)),
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type => like(inner()),
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => {
                let to = TypeId(entry.type_entry().map(|to| to.id), Vec::new());
                let is_reference = entry.tag() != gimli::DW_TAG_pointer_type
                    || entry.name().is_some_and(|name| name.starts_with('&'));
                let size = size.unwrap_or(entry.unit().encoding().address_size.into());
                (size, Shape::Pointer { to, is_reference })
            }
            gimli::DW_TAG_enumeration_type => {
                let underlying = inner();
                let size = size.unwrap_or(underlying.size);
                (size, enumeration(entry, &underlying, size))
            }
            gimli::DW_TAG_array_type => {
                like(lengths(entry).into_iter().rev().fold(inner(), Type::array))
            }
            _ if entry.is_record() => (size.unwrap_or(0), self.record(entry, depth)),
            _ => (size.unwrap_or(0), Shape::Unknown),
        }
    }

    fn record(&self, entry: &Entry<'_, '_>, depth: usize) -> Shape {
        let children = entry.children();
        if let Some(part) = children.iter().find(|child| child.tag() == gimli::DW_TAG_variant_part)
        {
            return self.variants(part, depth);
        }
        // A static member is only declared here, and the pointer to a vtable is not in the source.
        let is_member = |child: &&Entry<'_, '_>| {
            matches!(child.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance)
                && !child.has(gimli::DW_AT_declaration)
                && !child.has(gimli::DW_AT_artificial)
        };
        let members = children.iter().filter(is_member);
        let members = Vec::from_iter(members.map(|member| self.member(member, depth)));
        let name = entry.full_name();
        let named = |name| members.iter().find(|member| member.name.as_deref() == Some(name));
        if let (Some(start), Some(length), true) =
            (named("data_ptr"), named("length"), members.len() == 2 && entry.is_rust())
        {
            let is_text = matches!(&*name, "&str" | "&mut str");
            return Shape::Slice { start: start.clone(), length: length.clone(), is_text };
        }
        if matches!(&*name, "core::sync::atomic::AtomicBool" | "core::sync::atomic::Atomic<bool>") {
            return Shape::Boolean;
        }
        let is_wrapper = WRAPPERS.iter().any(|library| name.starts_with(library))
            && members.iter().filter(|member| member.of.size > 0).count() == 1;
        Shape::Record { members, is_wrapper }
    }

    fn variants(&self, part: &Entry<'_, '_>, depth: usize) -> Shape {
        let tag = part.follow(gimli::DW_AT_discr).map(|tag| self.member(&tag, depth));
        let size = tag.as_ref().map_or(0, |tag| tag.of.size);
        let variants = part.children_tagged(gimli::DW_TAG_variant).filter_map(|variant| {
            let data = variant.children_tagged(gimli::DW_TAG_member).next()?;
            Some((bits_of(&variant, gimli::DW_AT_discr_value, size), self.member(&data, depth)))
        });
        Shape::Variants { variants: variants.collect(), tag }
    }

    fn member(&self, entry: &Entry<'_, '_>, depth: usize) -> Member {
        let (of, name) = (self.read(entry.type_entry(), depth), entry.name());
        let (mut offset, mut bits) = (offset_of(entry), None);
        if let (Some(width @ 1..=128), Offset::Bytes(bytes)) =
            (entry.number(gimli::DW_AT_bit_size), offset)
        {
            // The older form counts from the most significant bit of the unit that holds the field.
            let older = || {
                let unit = entry.number(gimli::DW_AT_byte_size).unwrap_or(of.size);
                let above = bits_of(entry, gimli::DW_AT_bit_offset, 8)? as u64;
                let end = bytes.wrapping_add(unit).wrapping_mul(8);
                Some(end.wrapping_sub(above).wrapping_sub(width))
            };
            let first = entry.number(gimli::DW_AT_data_bit_offset).or_else(older);
            let first = first.unwrap_or(bytes.wrapping_mul(8));
            offset = Offset::Bytes(first / 8);
            bits = Some(Bits { shift: (first % 8) as u32, width: width as u32 });
        }
        let is_merged = name.is_none();
        let name = match name {
            _ if entry.tag() == gimli::DW_TAG_inheritance => of.name.clone(),
            // Rust's `pair.0` is recorded as `__0`.
            Some(name) => Some(match name.strip_prefix("__").map(str::parse::<u32>) {
                Some(Ok(place)) => place.to_string(),
                _ => name,
            }),
            None => None,
        };
        Member { name, of, offset, bits, is_merged }
    }
}

fn offset_of(member: &Entry<'_, '_>) -> Offset {
    let Some(value) = member.value(gimli::DW_AT_data_member_location) else {
        return Offset::Bytes(0);
    };
    let Some(expression) = value.exprloc_value() else {
        return Offset::Bytes(value.udata_value().unwrap_or(0));
    };
    let mut operations = expression.operations(member.unit().encoding());
    match (operations.next(), operations.next()) {
        (Ok(Some(Operation::PlusConstant { value })), Ok(None)) => Offset::Bytes(value),
        _ => Offset::Computed(member.id),
    }
}

/// The bits that a variable of `size` bytes has when it holds the constant of this attribute.
fn bits_of(entry: &Entry<'_, '_>, name: gimli::DwAt, size: u64) -> Option<u128> {
    let bytes = constant(entry, name)?.into_iter().take(size.min(16) as usize);
    Some(bytes.rev().fold(0, |bits, byte| bits << 8 | u128::from(byte)))
}

fn base_type(entry: &Entry<'_, '_>) -> Shape {
    let Some(AttributeValue::Encoding(encoding)) = entry.value(gimli::DW_AT_encoding) else {
        return Shape::Unknown;
    };
    let is_char = entry.name().is_some_and(|name| matches!(&*name, "char" | "char8_t"))
        && entry.number(gimli::DW_AT_byte_size) == Some(1);
    match encoding {
        // This is Rust's `()`.
        _ if entry.number(gimli::DW_AT_byte_size) == Some(0) => {
            Shape::Record { members: Vec::new(), is_wrapper: false }
        }
        gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => {
            Shape::Integer { is_signed: true, is_char }
        }
        gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF => {
            Shape::Integer { is_signed: false, is_char }
        }
        gimli::DW_ATE_float => Shape::Float,
        gimli::DW_ATE_boolean => Shape::Boolean,
        _ => Shape::Unknown,
    }
}

fn enumeration(entry: &Entry<'_, '_>, underlying: &Type, size: u64) -> Shape {
    let all = Vec::from_iter(entry.children_tagged(gimli::DW_TAG_enumerator));
    let is_signed = match underlying.shape {
        Shape::Integer { is_signed, .. } => is_signed,
        _ => all.iter().any(|label| {
            matches!(label.value(gimli::DW_AT_const_value), Some(AttributeValue::Sdata(..0)))
        }),
    };
    let labels = all
        .iter()
        .filter_map(|label| Some((bits_of(label, gimli::DW_AT_const_value, size)?, label.name()?)));
    Shape::Enumeration { is_signed, labels: labels.collect() }
}

/// The lengths of an array, the outermost first. One that only the running program knows is `None`.
fn lengths(array: &Entry<'_, '_>) -> Vec<Option<u64>> {
    let ranges = array.children_tagged(gimli::DW_TAG_subrange_type).take(MOST_HOPS);
    let lengths = ranges.map(|range| {
        let last = || range.number(gimli::DW_AT_upper_bound).filter(|&last| last < u32::MAX.into());
        let length = range.number(gimli::DW_AT_count).or_else(|| Some(last()? + 1));
        // In C, a length of 0 is the older way to leave it open.
        length.filter(|&length| length > 0 || array.is_rust())
    });
    lengths.collect()
}

fn name_of(entry: &Entry<'_, '_>, hops: usize) -> Option<String> {
    let inner = || {
        let inner = entry.follow(gimli::DW_AT_signature).or_else(|| entry.type_entry());
        name_of(&inner.filter(|_| hops < MOST_HOPS)?, hops + 1)
    };
    entry.name().or_else(|| match entry.tag() {
        gimli::DW_TAG_pointer_type => Some(format!("{} *", inner().unwrap_or("void".into()))),
        gimli::DW_TAG_reference_type => Some(format!("{} &", inner()?)),
        gimli::DW_TAG_subroutine_type => Some("function".to_owned()),
        gimli::DW_TAG_array_type => {
            let counts = lengths(entry).into_iter().map(|length| {
                format!("[{}]", length.map(|length| length.to_string()).unwrap_or_default())
            });
            Some(inner()? + &String::from_iter(counts))
        }
        gimli::DW_TAG_enumeration_type => None,
        _ => inner(),
    })
}
