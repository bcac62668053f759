//! Bytes at addresses, and joining the pieces that a file gives.

use std::ops::Range;

use crate::problem::{MOST_SEGMENTS, Problem};

/// Bytes at consecutive addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub address: u64,
    pub data: Vec<u8>,
}

impl Segment {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.data.len() as u64)
    }

    /// Puts `segments` in order of address, and joins those that touch.
    pub fn joined(segments: Vec<Self>) -> Result<Vec<Self>, Problem> {
        Pieces(segments).joined()
    }
}

/// Data in the order of the file.
#[derive(Default)]
pub(crate) struct Pieces(Vec<Segment>);

impl Pieces {
    pub(crate) fn add(&mut self, address: u64, data: &[u8]) -> Result<(), Problem> {
        if address.checked_add(data.len() as u64).is_none() {
            return Err(Problem::PastAddressSpace { address });
        }
        if data.is_empty() {
            return Ok(());
        }
        let is_full = self.0.len() == MOST_SEGMENTS;
        match self.0.last_mut() {
            Some(last) if last.range().end == address => last.data.extend(data),
            Some(_) if is_full => return Err(Problem::TooManySegments),
            _ => self.0.push(Segment { address, data: data.to_vec() }),
        }
        Ok(())
    }

    /// Merged images may repeat bytes. Only a contradiction is refused.
    pub(crate) fn joined(mut self) -> Result<Vec<Segment>, Problem> {
        self.0.sort_by_key(|piece| piece.address);
        let mut segments: Vec<Segment> = Vec::new();
        for piece in self.0 {
            let Some(last) = segments.last_mut().filter(|last| piece.address <= last.range().end)
            else {
                segments.push(piece);
                continue;
            };
            let known = &last.data[(piece.address - last.address) as usize..];
            if let Some(at) = known.iter().zip(&piece.data).position(|(old, new)| old != new) {
                return Err(Problem::Overlap { address: piece.address + at as u64 });
            }
            let repeated = known.len().min(piece.data.len());
            last.data.extend(&piece.data[repeated..]);
        }
        if segments.is_empty() { Err(Problem::NothingToLoad) } else { Ok(segments) }
    }
}
