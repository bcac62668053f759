//! The types of variables, as far as it takes to read a scalar.

use gimli::{AttributeValue, DebuggingInformationEntry, Reader as _, Unit, UnitOffset};
use serde::{Deserialize, Serialize};

use super::{Program, Reader};

/// References between entries can form a loop.
const MOST_HOPS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariableType {
    pub name: Option<String>,
    pub scalar: Option<Scalar>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    Unsigned,
    Signed,
    Float,
    Boolean,
    Pointer,
    /// An enumeration, with each name and its value.
    Enumeration(Vec<(String, i64)>),
}

struct Units<'a, 'p> {
    program: &'p Program<'a>,
    all: Vec<Unit<Reader<'a>>>,
}

struct Entry<'a, 'u> {
    unit: &'u Unit<Reader<'a>>,
    entry: DebuggingInformationEntry<Reader<'a>>,
}

impl Program<'_> {
    /// The type of the variable that begins at `address`.
    pub fn type_at(&self, address: u64) -> Option<VariableType> {
        let units = Units { program: self, all: self.units().collect() };
        let mut variable = units.variable_at(address)?;
        // A definition leaves its type to the declaration, and so does link-time optimisation.
        for _ in 0..MOST_HOPS {
            if let Some(of) = units.follow(&variable, gimli::DW_AT_type) {
                return Some(VariableType { name: units.name(&of, 0), scalar: units.scalar(of) });
            }
            variable = units
                .follow(&variable, gimli::DW_AT_specification)
                .or_else(|| units.follow(&variable, gimli::DW_AT_abstract_origin))?;
        }
        None
    }
}

impl<'a> Units<'a, '_> {
    fn variable_at(&self, address: u64) -> Option<Entry<'a, '_>> {
        for unit in &self.all {
            let mut entries = unit.entries();
            while let Ok(Some(entry)) = entries.next_dfs() {
                if entry.tag() == gimli::DW_TAG_variable
                    && self.address(unit, entry) == Some(address)
                {
                    return Some(Entry { unit, entry: entry.clone() });
                }
            }
        }
        None
    }

    fn address(
        &self,
        unit: &Unit<Reader<'a>>,
        variable: &DebuggingInformationEntry<Reader<'a>>,
    ) -> Option<u64> {
        let location = variable.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
        let mut operations = location.operations(unit.encoding());
        let base = match operations.next().ok()?? {
            gimli::Operation::Address { address } => address,
            gimli::Operation::AddressIndex { index } => {
                self.program.dwarf.address(unit, index).ok()?
            }
            _ => return None,
        };
        match operations.next().ok()? {
            None => Some(base),
            // LLVM merges small globals into one block.
            Some(gimli::Operation::PlusConstant { value }) => base.checked_add(value),
            Some(_) => None,
        }
    }

    fn follow<'u>(&'u self, from: &Entry<'a, 'u>, attribute: gimli::DwAt) -> Option<Entry<'a, 'u>> {
        let (unit, offset): (_, UnitOffset) = match from.entry.attr_value(attribute)? {
            AttributeValue::UnitRef(offset) => (from.unit, offset),
            AttributeValue::DebugInfoRef(offset) => self
                .all
                .iter()
                .find_map(|unit| Some((unit, offset.to_unit_offset(&unit.header)?)))?,
            _ => return None,
        };
        Some(Entry { unit, entry: unit.entry(offset).ok()? })
    }

    fn children<'u>(&self, of: &Entry<'a, 'u>, tag: gimli::DwTag) -> Vec<Entry<'a, 'u>> {
        let mut found = Vec::new();
        let Ok(mut tree) = of.unit.entries_tree(Some(of.entry.offset())) else { return found };
        let Ok(root) = tree.root() else { return found };
        let mut children = root.children();
        while let Ok(Some(child)) = children.next() {
            if child.entry().tag() == tag {
                found.push(Entry { unit: of.unit, entry: child.entry().clone() });
            }
        }
        found
    }

    fn own_name(&self, of: &Entry<'a, '_>) -> Option<String> {
        let name = of.entry.attr_value(gimli::DW_AT_name)?;
        let name = self.program.dwarf.attr_string(of.unit, name).ok()?;
        Some(name.to_string_lossy().ok()?.into_owned())
    }

    fn name(&self, of: &Entry<'a, '_>, hops: usize) -> Option<String> {
        let inner = || {
            let inner = self.follow(of, gimli::DW_AT_type).filter(|_| hops < MOST_HOPS)?;
            self.name(&inner, hops + 1)
        };
        self.own_name(of).or_else(|| match of.entry.tag() {
            gimli::DW_TAG_pointer_type => Some(format!("{} *", inner().unwrap_or("void".into()))),
            gimli::DW_TAG_array_type => Some(format!("{}[]", inner()?)),
            gimli::DW_TAG_enumeration_type => None,
            _ => inner(),
        })
    }

    fn scalar<'u>(&'u self, mut of: Entry<'a, 'u>) -> Option<Scalar> {
        for _ in 0..MOST_HOPS {
            of = match of.entry.tag() {
                gimli::DW_TAG_base_type => return base_type(&of),
                gimli::DW_TAG_pointer_type => return Some(Scalar::Pointer),
                gimli::DW_TAG_enumeration_type => return Some(self.enumeration(&of)),
                gimli::DW_TAG_typedef
                | gimli::DW_TAG_const_type
                | gimli::DW_TAG_volatile_type
                | gimli::DW_TAG_atomic_type => self.follow(&of, gimli::DW_AT_type)?,
                // Rust's atomics and cells are structures around one scalar.
                gimli::DW_TAG_structure_type => {
                    let [only] = &self.children(&of, gimli::DW_TAG_member)[..] else { return None };
                    let whole = only.entry.attr_value(gimli::DW_AT_bit_size).is_none();
                    let inner = self.follow(only, gimli::DW_AT_type).filter(|_| whole)?;
                    if size(&inner).is_some_and(|inner| Some(inner) != size(&of)) {
                        return None;
                    }
                    inner
                }
                _ => return None,
            };
        }
        None
    }

    fn enumeration(&self, of: &Entry<'a, '_>) -> Scalar {
        let labelled = |label: &Entry<'a, '_>| {
            let value = label.entry.attr_value(gimli::DW_AT_const_value)?;
            let value =
                value.udata_value().map(u64::cast_signed).or_else(|| value.sdata_value())?;
            Some((self.own_name(label)?, value))
        };
        let labels = self.children(of, gimli::DW_TAG_enumerator);
        Scalar::Enumeration(labels.iter().filter_map(labelled).collect())
    }
}

fn size(of: &Entry<'_, '_>) -> Option<u64> {
    of.entry.attr_value(gimli::DW_AT_byte_size)?.udata_value()
}

fn base_type(of: &Entry<'_, '_>) -> Option<Scalar> {
    let AttributeValue::Encoding(encoding) = of.entry.attr_value(gimli::DW_AT_encoding)? else {
        return None;
    };
    match encoding {
        gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => Some(Scalar::Signed),
        gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF => {
            Some(Scalar::Unsigned)
        }
        gimli::DW_ATE_float => Some(Scalar::Float),
        gimli::DW_ATE_boolean => Some(Scalar::Boolean),
        _ => None,
    }
}
