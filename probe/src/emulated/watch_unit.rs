//! The registers of the data watchpoint unit, which QEMU lacks.

use std::ops::Range;

use super::cpu::Watch;
use crate::cortex_m::registers::*;

/// An nRF51 has two, and most later chips have this many.
const COMPARATORS: usize = 4;
const MASK_BITS: u32 = 0x1f;
const FUNCTION_BITS: u32 = 0x0f;

#[derive(Clone, Copy, Debug, Default)]
struct Comparator {
    address: u32,
    mask: u32,
    function: u32,
}

#[derive(Debug, Default)]
pub struct WatchUnit([Comparator; COMPARATORS]);

impl WatchUnit {
    pub const REGISTERS: Range<u64> = DWT_CTRL..DWT_COMP + DWT_STRIDE * COMPARATORS as u64;

    /// The comparator that `address` belongs to, and the same register of the first comparator.
    fn at(&mut self, address: u64) -> Option<(&mut Comparator, u64)> {
        let offset = address.checked_sub(DWT_COMP)?;
        Some((&mut self.0[(offset / DWT_STRIDE) as usize], DWT_COMP + offset % DWT_STRIDE))
    }

    pub fn load(&mut self, address: u64) -> u32 {
        match self.at(address) {
            Some((comparator, DWT_COMP)) => comparator.address,
            Some((comparator, DWT_MASK)) => comparator.mask,
            Some((Comparator { function, .. }, DWT_FUNCTION)) => {
                let found = *function;
                *function &= !DWT_MATCHED;
                found
            }
            None if address == DWT_CTRL => (COMPARATORS as u32) << DWT_NUMCOMP_SHIFT,
            _ => 0,
        }
    }

    pub fn store(&mut self, address: u64, value: u32) {
        match self.at(address) {
            Some((comparator, DWT_COMP)) => comparator.address = value,
            Some((comparator, DWT_MASK)) => comparator.mask = value & MASK_BITS,
            Some((comparator, DWT_FUNCTION)) => comparator.function = value & FUNCTION_BITS,
            _ => {}
        }
    }

    pub fn watches(&self) -> Vec<Watch> {
        self.0.iter().filter_map(Comparator::watch).collect()
    }

    pub fn note_match(&mut self, address: u32) {
        let is_there = |watch: Watch| watch.address == address;
        if let Some(found) = self.0.iter_mut().find(|found| found.watch().is_some_and(is_there)) {
            found.function |= DWT_MATCHED;
        }
    }
}

impl Comparator {
    fn watch(&self) -> Option<Watch> {
        let kind = match self.function & FUNCTION_BITS {
            DWT_WRITES => 2,
            DWT_READS => 3,
            DWT_ACCESSES => 4,
            _ => return None,
        };
        Some(Watch { kind, address: self.address >> self.mask << self.mask, size: 1 << self.mask })
    }
}
