//! A linker leaves the debug information of the functions that it drops at address 0, where many
//! chips have their real code. This moves it to the address that DWARF readers know to skip.

use std::ops::Range;
use std::sync::Arc;

use gimli::DebugInfo;

use super::Section;

#[derive(Clone, Debug)]
pub enum Dropped {
    Stays,
    Moves {
        to: u64,
        /// Places in the section where 0 means 0, in order.
        except: Arc<[Range<usize>]>,
    },
}

impl gimli::Relocate for Dropped {
    fn relocate_address(&self, offset: usize, address: u64) -> gimli::Result<u64> {
        let Self::Moves { to, except } = self else { return Ok(address) };
        let is_excepted = || {
            let next = except.get(except.partition_point(|place| place.end <= offset));
            next.is_some_and(|place| place.contains(&offset))
        };
        Ok(if address == 0 && !is_excepted() { *to } else { address })
    }

    fn relocate_offset(&self, _: usize, offset: usize) -> gimli::Result<usize> {
        Ok(offset)
    }
}

/// The first entry of each unit. Its address is the base of the unit's ranges, and often 0.
pub fn unit_entries(info: Section<'_>, abbreviations: Section<'_>) -> Arc<[Range<usize>]> {
    let mut units = DebugInfo::from(info).units();
    let units = std::iter::from_fn(|| units.next().ok().flatten());
    let first_entry = |unit: gimli::UnitHeader<_>| {
        let abbreviations = unit.abbreviations(&abbreviations.into()).ok()?;
        let mut entries = unit.entries_raw(&abbreviations, None).ok()?;
        let first = entries.read_abbreviation().ok()??;
        entries.skip_attributes(first.attributes()).ok()?;
        let start = unit.debug_info_offset()?.0;
        Some(start..start + entries.next_offset().0)
    };
    units.filter_map(first_entry).collect()
}
