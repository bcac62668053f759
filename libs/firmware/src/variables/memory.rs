//! The chip's memory, as far as the rig file lets it be read.
//!
//! Names decide only where a path may begin. Each read after that is checked by its addresses, so
//! no pointer, index or union leads out of what is allowed.

use std::cell::RefCell;
use std::ops::Range;

use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Read {
    pub address: u64,
    pub size: u64,
    /// A register must be read in one access of its own width, which leaves its neighbours alone.
    pub is_register: bool,
}

/// This gives as many bytes as were asked for, or fails.
pub type Chip<'c> = &'c dyn Fn(Read) -> Result<Vec<u8>, Failure>;

pub fn extent(address: u64, size: u64) -> Range<u64> {
    address..address.saturating_add(size)
}

pub fn lies_in(ranges: &[Range<u64>], part: &Range<u64>) -> bool {
    ranges.iter().any(|range| range.start <= part.start && part.end <= range.end)
}

pub struct Memory<'c> {
    pub chip: Chip<'c>,
    /// The variables that were asked for by a name that is allowed.
    pub named: RefCell<Vec<Range<u64>>>,
    /// What the rig file lists, if it has a list.
    pub listed: Option<Vec<Range<u64>>>,
    pub max_size: u64,
    /// The symbols that are larger than that.
    pub too_large: Vec<Range<u64>>,
    /// Where a read changes nothing. It is `None` if the caller does not mind.
    pub plain: Option<Vec<Range<u64>>>,
}

impl Memory<'_> {
    pub fn check_listed(&self, part: &Range<u64>) -> Result<(), Failure> {
        let is_listed = self.listed.as_ref().is_none_or(|listed| lies_in(listed, part));
        if is_listed || lies_in(&self.named.borrow(), part) {
            return Ok(());
        }
        Err(Failure::new(
            ErrorType::PermissionDenied,
            "that leads out of the variables that the rig file allows",
            "the bench's owner can add what it leads to to the target's `allowed_symbols`",
        ))
    }

    pub fn check(&self, part: &Range<u64>) -> Result<(), Failure> {
        self.check_listed(part)?;
        let overlaps = |other: &&Range<u64>| other.start < part.end && part.start < other.end;
        let whole = self.too_large.iter().find(overlaps).unwrap_or(part);
        if whole.end - whole.start > self.max_size {
            let (size, limit) = (Size(whole.end - whole.start), Size(self.max_size));
            return Err(Failure::new(
                ErrorType::PermissionDenied,
                format!("the variable has {size}, and the rig file allows {limit}"),
                "the bench's owner can raise the target's `max_symbol_size`",
            ));
        }
        let is_plain = self.plain.as_ref().is_none_or(|plain| lies_in(plain, part));
        if is_plain || lies_in(&self.named.borrow(), part) {
            return Ok(());
        }
        Err(Failure::new(
            ErrorType::MemoryReadFailed,
            format!("{:#010x} is not in RAM or flash, so a read may change the chip", part.start),
            "it is a peripheral: name its register from the SVD, or give `force`",
        )
        .or_cause("the pointer is not valid"))
    }

    pub fn read(&self, address: u64, size: u64) -> Result<Vec<u8>, Failure> {
        self.check(&extent(address, size))?;
        self.read_unchecked(address, size)
    }

    /// This is for what only tells where a variable is, and for the variable's own pieces.
    pub fn read_unchecked(&self, address: u64, size: u64) -> Result<Vec<u8>, Failure> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let is_plain = self.plain.is_some() || !matches!(size, 1 | 2 | 4);
        (self.chip)(Read { address, size, is_register: !is_plain && address.is_multiple_of(size) })
    }
}
