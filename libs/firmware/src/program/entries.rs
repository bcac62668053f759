//! The entries of the debug information, and an index that finds one without a search of them all.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use gimli::{
    AttributeValue, DebuggingInformationEntry, DwAt, DwTag, Dwarf, Operation, Reader as _, Unit,
    UnitOffset, UnitRef, UnitType,
};
use serde::{Deserialize, Serialize};

use super::Reader;

/// References between entries can form a loop.
pub const MOST_HOPS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntryId {
    unit: usize,
    offset: usize,
}

/// A variable that lasts as long as the program does.
pub struct Static {
    pub id: EntryId,
    pub name: String,
    /// There are several if the compiler has split it, and none if it has become a constant.
    pub addresses: Vec<u64>,
}

pub struct Entries<'a> {
    dwarf: Arc<Dwarf<Reader<'a>>>,
    units: Vec<Unit<Reader<'a>>>,
    index: Index,
}

#[derive(Default)]
struct Index {
    /// Each variable, structure and scope with the scope around it, in order.
    parents: Vec<(EntryId, EntryId)>,
    statics: Vec<Static>,
    functions: Vec<(Range<u64>, EntryId)>,
    /// The structures whose members are given, by their own names.
    records: HashMap<String, Vec<EntryId>>,
}

#[derive(Clone)]
pub struct Entry<'a, 'e> {
    all: &'e Entries<'a>,
    pub id: EntryId,
    entry: DebuggingInformationEntry<Reader<'a>>,
}

const fn is_record(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type
    )
}

impl<'a> Entries<'a> {
    pub(super) fn index(dwarf: Arc<Dwarf<Reader<'a>>>) -> Self {
        let (mut of_code, mut of_types) = (dwarf.units(), dwarf.type_units());
        let headers = std::iter::from_fn(|| of_code.next().ok().flatten())
            .chain(std::iter::from_fn(|| of_types.next().ok().flatten()));
        let units = headers.filter_map(|header| dwarf.unit(header).ok()).collect();
        let mut entries = Self { dwarf, units, index: Index::default() };
        let mut index = Index::default();
        for unit in 0..entries.units.len() {
            // What comes before the damage in a unit is still of use.
            let _ = entries.index_unit(unit, &mut index);
        }
        entries.index = index;
        entries
    }

    /// Most entries are members, parameters and declarations, whose attributes are only skipped.
    fn index_unit(&self, unit: usize, index: &mut Index) -> gimli::Result<()> {
        let mut raw = self.units[unit].entries_raw(None)?;
        let mut scopes: Vec<(isize, EntryId, DwTag)> = Vec::new();
        while !raw.is_empty() {
            let (depth, id) = (raw.next_depth(), EntryId { unit, offset: raw.next_offset().0 });
            let Some(abbreviation) = raw.read_abbreviation()? else { continue };
            raw.skip_attributes(abbreviation.attributes())?;
            let tag = abbreviation.tag();
            let has = |name| abbreviation.attributes().iter().any(|given| given.name() == name);
            let is_scope =
                is_record(tag) || matches!(tag, gimli::DW_TAG_namespace | gimli::DW_TAG_subprogram);
            while scopes.pop_if(|(outer, ..)| *outer >= depth).is_some() {}
            if !is_scope && tag != gimli::DW_TAG_variable {
                continue;
            }
            let parent = scopes.last().copied();
            index.parents.extend(parent.map(|(_, parent, _)| (id, parent)));
            scopes.extend(is_scope.then_some((depth, id, tag)));
            let is_local = parent.is_some_and(|(.., tag)| tag == gimli::DW_TAG_subprogram);
            let is_constant = has(gimli::DW_AT_const_value) && !is_local;
            let is_wanted = match tag {
                gimli::DW_TAG_variable => is_constant || has(gimli::DW_AT_location),
                gimli::DW_TAG_subprogram => has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges),
                _ => is_record(tag) && !has(gimli::DW_AT_declaration),
            };
            let Some(entry) = is_wanted.then(|| self.get(id)).flatten() else { continue };
            if tag == gimli::DW_TAG_subprogram {
                index.functions.extend(entry.ranges().into_iter().map(|range| (range, id)));
            } else if tag == gimli::DW_TAG_variable {
                let addresses = entry.static_addresses();
                if is_constant || !addresses.is_empty() {
                    index.statics.extend(entry.name().map(|name| Static { id, name, addresses }));
                }
            } else if let Some(name) = entry.name() {
                index.records.entry(name).or_default().push(id);
            }
        }
        Ok(())
    }

    pub fn get(&self, id: EntryId) -> Option<Entry<'a, '_>> {
        let entry = self.units.get(id.unit)?.entry(UnitOffset(id.offset)).ok()?;
        Some(Entry { all: self, id, entry })
    }

    pub fn statics(&self) -> &[Static] {
        &self.index.statics
    }

    pub fn function_at(&self, address: u64) -> Option<Entry<'a, '_>> {
        self.get(self.index.functions.iter().find(|(code, _)| code.contains(&address))?.1)
    }

    fn referred_to(&self, from: EntryId, value: &AttributeValue<Reader<'a>>) -> Option<EntryId> {
        let mut units = self.units.iter().enumerate();
        let (unit, UnitOffset(offset)) = match *value {
            AttributeValue::UnitRef(offset) => (from.unit, offset),
            AttributeValue::DebugInfoRef(offset) => {
                units.find_map(|(at, unit)| Some((at, offset.to_unit_offset(&unit.header)?)))?
            }
            AttributeValue::DebugTypesRef(wanted) => {
                units.find_map(|(at, unit)| match unit.header.type_() {
                    UnitType::Type { type_signature, type_offset } if type_signature == wanted => {
                        Some((at, type_offset))
                    }
                    _ => None,
                })?
            }
            _ => return None,
        };
        Some(EntryId { unit, offset })
    }
}

impl<'a, 'e> Entry<'a, 'e> {
    pub fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    pub fn is_record(&self) -> bool {
        is_record(self.tag())
    }

    pub fn all(&self) -> &'e Entries<'a> {
        self.all
    }

    pub(super) fn unit(&self) -> UnitRef<'e, Reader<'a>> {
        self.all.units[self.id.unit].unit_ref(&self.all.dwarf)
    }

    pub(super) fn value(&self, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.entry.attr_value(name)
    }

    pub fn has(&self, name: DwAt) -> bool {
        self.entry.has_attr(name)
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        self.value(name)?.udata_value()
    }

    pub fn follow(&self, name: DwAt) -> Option<Self> {
        self.all.get(self.all.referred_to(self.id, &self.value(name)?)?)
    }

    /// Itself, and the entries to which it leaves its name and type: a definition leaves them to the
    /// declaration, and code that was inlined or optimised at link time to its origin.
    pub fn with_origins(&self) -> impl Iterator<Item = Self> + use<'a, 'e> {
        let origin = |entry: &Self| {
            (entry.follow(gimli::DW_AT_abstract_origin))
                .or_else(|| entry.follow(gimli::DW_AT_specification))
        };
        std::iter::successors(Some(self.clone()), origin).take(MOST_HOPS)
    }

    pub fn name(&self) -> Option<String> {
        let text = |entry: Self| entry.unit().attr_string(entry.value(gimli::DW_AT_name)?).ok();
        Some(self.with_origins().find_map(text)?.to_string_lossy().ok()?.into_owned())
    }

    pub fn type_entry(&self) -> Option<Self> {
        self.with_origins().find_map(|entry| entry.follow(gimli::DW_AT_type))
    }

    /// Its name after those of the namespaces, structures and function around it.
    pub fn full_name(&self) -> String {
        let parents = &self.all.index.parents;
        let parent = |entry: &Self| {
            let declared = entry.with_origins().last()?.id;
            let place = parents.binary_search_by_key(&declared, |&(child, _)| child).ok()?;
            self.all.get(parents[place].1)
        };
        let scopes = std::iter::successors(Some(self.clone()), parent).take(MOST_HOPS);
        let mut names = Vec::from_iter(scopes.filter_map(|scope| scope.name()));
        names.reverse();
        names.join("::")
    }

    /// The entry that has the members of a structure which this one only declares.
    pub fn definition(&self) -> Option<Self> {
        let of_that_name = || {
            let (name, all) = (self.full_name(), self.all.index.records.get(&self.name()?)?);
            all.iter().filter_map(|&id| self.all.get(id)).find(|found| found.full_name() == name)
        };
        self.follow(gimli::DW_AT_signature).or_else(of_that_name)
    }

    pub fn children(&self) -> Vec<Self> {
        let (unit, mut found) = (self.id.unit, Vec::new());
        let tree = self.all.units[unit].entries_tree(Some(UnitOffset(self.id.offset)));
        let Ok(mut tree) = tree else { return found };
        let Ok(root) = tree.root() else { return found };
        let mut children = root.children();
        while let Ok(Some(child)) = children.next() {
            let entry = child.entry().clone();
            let id = EntryId { unit, offset: entry.offset().0 };
            found.push(Self { all: self.all, id, entry });
        }
        found
    }

    pub fn children_tagged(&self, tag: DwTag) -> impl Iterator<Item = Self> + use<'a, 'e> {
        self.children().into_iter().filter(move |child| child.tag() == tag)
    }

    /// The code of a function or a block.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        let Ok(mut ranges) = self.unit().die_ranges(&self.entry) else { return Vec::new() };
        let all = std::iter::from_fn(|| ranges.next().ok().flatten());
        all.map(|range| range.begin..range.end).collect()
    }

    pub fn is_rust(&self) -> bool {
        let offset = self.unit().header.root_offset().0;
        let language = self.all.get(EntryId { offset, ..self.id });
        matches!(
            language.and_then(|root| root.value(gimli::DW_AT_language)),
            Some(AttributeValue::Language(gimli::DW_LANG_Rust))
        )
    }

    fn static_addresses(&self) -> Vec<u64> {
        let (unit, mut addresses) = (self.unit(), Vec::<u64>::new());
        let location = self.value(gimli::DW_AT_location).and_then(|value| value.exprloc_value());
        let Some(location) = location else { return addresses };
        let (mut operations, mut is_address) = (location.operations(unit.encoding()), false);
        while let Ok(Some(operation)) = operations.next() {
            let was_address = std::mem::replace(&mut is_address, true);
            match (operation, addresses.last_mut().filter(|_| was_address)) {
                (Operation::Address { address }, _) => addresses.push(address),
                (Operation::AddressIndex { index }, _) => addresses.extend(unit.address(index)),
                // LLVM merges small globals into one block.
                (Operation::PlusConstant { value }, Some(last)) => *last = last.wrapping_add(value),
                // This is a pointer that holds the address, and does not lie there.
                (Operation::StackValue, Some(_)) => drop(addresses.pop()),
                _ => is_address = false,
            }
        }
        addresses.retain(|&address| !unit.header.is_tombstone_address(address));
        addresses
    }
}
