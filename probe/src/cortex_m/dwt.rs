//! Watchpoints, which probe-rs does not have, through the data watchpoint and trace unit.

use std::ops::Range;

use probe_rs::{CoreType, Error};

use super::registers::*;
use crate::Memory;

/// ARMv8-M has a size in place of a mask, and its own codes in DWT_FUNCTION.
const V8_LARGEST_BLOCK: u64 = 4;
const V8_SIZE_SHIFT: u32 = 10;
const V8_HALTS: u32 = 1 << 4;
const V8_ACCESSES: u32 = 4;
const V8_WRITES: u32 = 5;
const V8_READS: u32 = 6;
/// The widest mask is the maker's choice, and this is a Cortex-M3's.
const LARGEST_BLOCK: u64 = 1 << 15;

/// What one comparator watches: a block whose size is a power of two and divides its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparator {
    pub address: u64,
    pub size: u64,
    pub reads: bool,
    pub writes: bool,
}

/// The address and size of the fewest blocks that are exactly `range`.
pub fn blocks(core: CoreType, mut range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    let largest = if core == CoreType::Armv8m { V8_LARGEST_BLOCK } else { LARGEST_BLOCK };
    std::iter::from_fn(move || {
        let fits = range.end.checked_sub(range.start)?.min(largest).checked_ilog2()?;
        let block = (range.start, 1 << fits.min(range.start.trailing_zeros()));
        range.start += block.1;
        Some(block)
    })
}

/// Gives the first comparators to `wanted` and switches the others off, if the core has so many.
/// Returns how many it has.
pub fn set(memory: &mut dyn Memory, core: CoreType, wanted: &[Comparator]) -> Result<usize, Error> {
    if !core.is_cortex_m() {
        return Ok(0);
    }
    let control = memory.read_word(DEMCR)?;
    memory.write_word(DEMCR, control | TRCENA)?;
    let count = (memory.read_word(DWT_CTRL)? >> DWT_NUMCOMP_SHIFT) as usize;
    if wanted.len() <= count {
        for index in 0..count {
            let offset = index as u64 * DWT_STRIDE;
            memory.write_word(DWT_FUNCTION + offset, 0)?;
            if let Some(comparator) = wanted.get(index) {
                comparator.write(memory, core, offset)?;
            }
        }
    }
    if wanted.is_empty() {
        memory.write_word(DEMCR, control)?;
    }
    Ok(count)
}

/// The first of the first `count` comparators that has matched since this was last asked.
pub fn matched(memory: &mut dyn Memory, count: usize) -> Result<Option<usize>, Error> {
    let mut first = None;
    for index in (0..count).rev() {
        if memory.read_word(DWT_FUNCTION + index as u64 * DWT_STRIDE)? & DWT_MATCHED != 0 {
            first = Some(index);
        }
    }
    Ok(first)
}

impl Comparator {
    fn write(&self, memory: &mut dyn Memory, core: CoreType, offset: u64) -> Result<(), Error> {
        let (function, v8_function) = match (self.reads, self.writes) {
            (true, true) => (DWT_ACCESSES, V8_ACCESSES),
            (true, false) => (DWT_READS, V8_READS),
            (false, _) => (DWT_WRITES, V8_WRITES),
        };
        let bits = self.size.ilog2();
        memory.write_word(DWT_COMP + offset, self.address as u32)?;
        if core == CoreType::Armv8m {
            let function = v8_function | V8_HALTS | bits << V8_SIZE_SHIFT;
            return memory.write_word(DWT_FUNCTION + offset, function);
        }
        memory.write_word(DWT_MASK + offset, bits)?;
        if memory.read_word(DWT_MASK + offset)? != bits {
            return Err(Error::Other(format!("the core cannot watch {} bytes at once", self.size)));
        }
        memory.write_word(DWT_FUNCTION + offset, function)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_cut_into_aligned_blocks_that_cover_nothing_else() {
        let cut = |core, range| Vec::from_iter(blocks(core, range));
        assert_eq!(cut(CoreType::Armv6m, 0x104..0x114), [(0x104, 4), (0x108, 8), (0x110, 4)]);
        assert_eq!(cut(CoreType::Armv7em, 0..3), [(0, 2), (2, 1)]);
        assert_eq!(cut(CoreType::Armv8m, 0x100..0x108), [(0x100, 4), (0x104, 4)]);
        assert_eq!(cut(CoreType::Armv6m, 8..8), []);
    }
}
